//! Scoring many words at once.
//!
//! A word's longer n-grams depend only on the previous word's shorter ones. So a few hundred words
//! go through the orders together, and each step's memory is fetched while the others are served.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::table::{Family, Node, Table};
use super::{Model, Score};
use crate::parallel::{in_order, pieces};
use crate::text::{Piece, words};
use crate::vocabulary::Word;
use crate::{MAX_ORDER, WordId};

/// The scores of several sentences, from [`Model::score_ids`] or [`Model::score_sentences`].
///
/// A sentence has a score for each of its words, and one for `</s>` if the model has markers.
#[derive(Debug, Clone, Default)]
pub struct Scores {
    scores: Vec<Score>,
    ends: Vec<usize>,
}

impl Scores {
    /// Each sentence's scores, in the order given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Score]> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends.iter().enumerate().map(move |(index, &end)| &self.scores[start(index)..end])
    }

    /// The scores of all the sentences, end to end.
    pub fn as_flattened(&self) -> &[Score] {
        &self.scores
    }
}

impl Model {
    /// Scores sentences of word ids, in parallel. The model adds its own markers.
    pub fn score_ids(&self, sentences: &[impl AsRef<[WordId]> + Sync]) -> Scores {
        let length = |sentence: &_| AsRef::<[WordId]>::as_ref(sentence).len();
        self.score_all(sentences, length, |batch, sentence| batch.add_words(sentence.as_ref()))
    }

    /// Tokenizes and scores sentences, in parallel. A newline within one is white space.
    pub fn score_sentences(&self, sentences: &[impl AsRef<[u8]> + Sync]) -> Scores {
        let length = |sentence: &_| AsRef::<[u8]>::as_ref(sentence).len() / 4;
        self.score_all(sentences, length, |batch, sentence| {
            batch.add_words(&self.word_ids(sentence))
        })
    }

    /// Tokenizes and scores one sentence: each word, and `</s>` if the model has markers.
    pub fn score_sentence(&self, sentence: impl AsRef<[u8]>) -> Vec<Score> {
        let mut state = self.sentence_start();
        let score = |word| {
            let score;
            (score, state) = self.score(state, word);
            score
        };
        self.word_ids(sentence).into_iter().chain(self.vocabulary.end_marker()).map(score).collect()
    }

    fn score_all<S: Sync>(
        &self,
        sentences: &[S],
        length: impl Fn(&S) -> usize + Sync,
        add: impl Fn(&mut Batch, &S) + Sync,
    ) -> Scores {
        const PART_WORDS: usize = 1 << 13;
        let mut parts = Vec::new();
        let (mut first, mut words, mut all_words) = (0, 0, 0);
        for (index, sentence) in sentences.iter().enumerate() {
            words += length(sentence) + 2;
            if words >= PART_WORDS || index + 1 == sentences.len() {
                parts.push(&sentences[std::mem::replace(&mut first, index + 1)..=index]);
                all_words += std::mem::take(&mut words);
            }
        }
        let mut all = Scores {
            scores: Vec::with_capacity(all_words),
            ends: Vec::with_capacity(sentences.len()),
        };
        let Ok(()) = in_order(
            rayon::current_num_threads(),
            parts.into_iter(),
            |part| {
                let mut batch = Batch::new(self, 2 * PART_WORDS);
                for sentence in part {
                    add(&mut batch, sentence);
                    batch.end_group();
                }
                batch.score();
                Ok::<_, std::convert::Infallible>(batch)
            },
            |batch| {
                let marker = usize::from(self.info.sentence_markers);
                for group in batch.groups() {
                    all.scores.extend_from_slice(&batch.scores[group.start + marker..group.end]);
                    all.ends.push(all.scores.len());
                }
                Ok(())
            },
        );
        all
    }
}

/// Sentences end to end, in groups such as documents.
pub(crate) struct Batch<'a> {
    model: &'a Model,
    /// Word ids with the markers. The first of each sentence has [`FIRST`] set.
    pub(super) words: Vec<u32>,
    /// One for each of `words`, once they are scored.
    pub(super) scores: Vec<Score>,
    group_ends: Vec<usize>,
    in_sentence: bool,
}

pub(super) const FIRST: u32 = 1 << 31;

/// How many words go through the orders together. Their lines must stay in the nearest caches.
const STRETCH: usize = 512;

/// A busy processor drops some prefetches, so each record is asked for a second time, this many
/// steps before it is read.
const AHEAD: usize = 16;

impl<'a> Batch<'a> {
    pub fn new(model: &'a Model, expected_words: usize) -> Self {
        let words = Vec::with_capacity(expected_words);
        Self { model, words, scores: Vec::new(), group_ends: Vec::new(), in_sentence: false }
    }

    /// Adds each line of `text` that has words as a sentence, and with `group_lines` each line as
    /// a group.
    pub fn add_text(&mut self, text: &[u8], group_lines: bool) {
        const WAITING: usize = 128;
        let spaced = self.model.info.tokenizer.space_out(text);
        // Words wait with their places, to be looked up together.
        let (mut waiting, mut places, mut count) = ([Word::new(b""); WAITING], [0; WAITING], 0);
        words(
            &spaced,
            #[inline(always)]
            |piece| match piece {
                Piece::Word(word) => {
                    let first = if self.in_sentence { 0 } else { self.start_sentence() };
                    (waiting[count], places[count]) = (word, self.words.len());
                    self.words.push(first);
                    count = (count + 1) % WAITING;
                    if count == 0 {
                        self.fill_in(&waiting, &places);
                    }
                }
                Piece::LineEnd => self.end_line(group_lines),
            },
        );
        self.fill_in(&waiting[..count], &places);
        self.end_line(group_lines && text.last().is_some_and(|&last| last != b'\n'));
    }

    pub fn end_group(&mut self) {
        self.group_ends.push(self.words.len());
    }

    /// Each group's place among the words.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.group_ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn has_markers(&self) -> bool {
        self.model.info.sentence_markers
    }

    /// The words in `range` with their scores, but for `<s>`.
    pub fn scored(&self, range: Range<usize>) -> impl Iterator<Item = (WordId, Score)> {
        let scored = self.words[range.clone()].iter().zip(&self.scores[range]);
        let is_start = |word: u32| self.has_markers() && word & FIRST != 0;
        scored
            .filter(move |(word, _)| !is_start(**word))
            .map(|(word, score)| (WordId(word & !FIRST), *score))
    }

    pub fn score(&mut self) {
        self.scores.reserve(self.words.len());
        let mut stretch = Stretch::new();
        // Each stretch starts with the context of its first word, which is scored a second time.
        for fresh in pieces(0..self.words.len(), STRETCH - MAX_ORDER) {
            let start = fresh.start.saturating_sub(self.model.order() - 1);
            stretch.score(self.model, &self.words[start..fresh.end]);
            self.scores.extend_from_slice(&stretch.scores[fresh.start - start..fresh.end - start]);
        }
    }

    /// Puts the ids of `words` at their `places`.
    #[inline(never)]
    fn fill_in(&mut self, words: &[Word], places: &[usize]) {
        let vocabulary = &self.model.vocabulary;
        vocabulary.lexicon.find_all(words, |index, number| {
            self.words[places[index]] |= vocabulary.known(WordId(number.unwrap_or(0))).0;
        });
    }

    /// Adds one sentence, even if it has no words.
    fn add_words(&mut self, words: &[WordId]) {
        let (vocabulary, start) = (&self.model.vocabulary, self.words.len());
        let first = self.start_sentence();
        self.words.extend(words.iter().map(|&word| vocabulary.known(word).0));
        if let Some(word) = self.words.get_mut(start) {
            *word |= first;
        }
        self.end_line(false);
    }

    /// Returns what the sentence's first word is to be marked with.
    #[inline]
    fn start_sentence(&mut self) -> u32 {
        self.in_sentence = true;
        let Some(start) = self.model.vocabulary.start_marker() else { return FIRST };
        self.words.push(start.0 | FIRST);
        0
    }

    #[inline]
    fn end_line(&mut self, ends_group: bool) {
        if std::mem::take(&mut self.in_sentence) {
            self.words.extend(self.model.vocabulary.end_marker().map(|end| end.0));
        }
        if ends_group {
            self.end_group();
        }
    }
}

/// A word's lookup among the children of one of its contexts.
#[derive(Clone, Copy, Default)]
struct Lookup {
    at: u32,
    family: Family,
    log10_backoff: f32,
    /// First the window to search, and then the slot whose tag matched.
    slot: u32,
}

/// The working memory for scoring [`STRETCH`] words. The loops append to their lists without a
/// branch: they always write, and count only what belongs.
struct Stretch {
    /// Each word's key, with [`FIRST`] set if the word has no context.
    keys: [u32; STRETCH],
    scores: [Score; STRETCH],
    open: [Lookup; STRETCH],
    matched: [Lookup; STRETCH],
}

impl Stretch {
    fn new() -> Self {
        let score = Score { log10_prob: 0.0, ngram_length: 0, unknown: false };
        let lookups = [Lookup::default(); STRETCH];
        Self { keys: [0; STRETCH], scores: [score; STRETCH], open: lookups, matched: lookups }
    }

    fn score(&mut self, model: &Model, words: &[u32]) {
        let (unigrams, scramble) = (&model.tables[0], model.vocabulary.keys);
        for (key, &word) in self.keys.iter_mut().zip(words) {
            let plain = scramble.key(WordId(word & !FIRST));
            unigrams.prefetch_record(plain);
            *key = plain | word & FIRST;
        }
        self.keys[words.len()] = FIRST;

        let mut open = 0;
        let next = model.tables.get(1).unwrap_or(unigrams);
        for (at, &word) in words.iter().enumerate() {
            unigrams.prefetch_record(self.keys[(at + AHEAD) % STRETCH] & !FIRST);
            let node = unigrams.node(self.keys[at % STRETCH] & !FIRST).unwrap_or_default();
            let unknown = word & !FIRST == WordId::UNKNOWN.0;
            self.scores[at % STRETCH] =
                Score { log10_prob: node.log10_prob, ngram_length: 1, unknown };
            open += self.extend(open, at, node, model, next);
        }
        for (depth, table) in model.tables.iter().enumerate().skip(1) {
            if let Some(floor) = model.floor {
                self.reset(words, depth, floor);
            }
            let matched = self.match_tags(open, table);
            open = self.read_records(matched, depth, model);
        }
    }

    /// Puts the lookup of the word after `at` among the children of `context` at `open[index]`.
    /// Returns 1 if it is needed, and otherwise 0.
    #[inline(always)]
    fn extend(
        &mut self,
        index: usize,
        at: usize,
        context: Node,
        model: &Model,
        table: &Table,
    ) -> usize {
        let key = self.keys[(at + 1) % STRETCH];
        let (family, log10_backoff) = (context.children, context.log10_backoff);
        let slot = family.window(model.vocabulary.keys.fraction(key));
        table.prefetch_tags(slot, family.len);
        self.open[index % STRETCH] = Lookup { at: at as u32 + 1, family, log10_backoff, slot };
        usize::from(key & FIRST == 0)
    }

    /// Moves the lookups whose tag is there to `matched`. All of them back off, since an n-gram
    /// that is found replaces the score anyway.
    #[inline(always)]
    fn match_tags(&mut self, open: usize, table: &Table) -> usize {
        let mut matched = 0;
        for mut lookup in self.open[..open].iter().copied() {
            let at = lookup.at as usize % STRETCH;
            let matches = table.matches(lookup.slot, lookup.family.len, self.keys[at]);
            let goes_on = (matches != 0) | lookup.family.is_crowded();
            lookup.slot = select_unpredictable(
                matches != 0,
                lookup.slot.wrapping_add(matches.trailing_zeros()),
                0,
            );
            table.prefetch_record(lookup.slot);
            self.scores[at].log10_prob += lookup.log10_backoff;
            self.matched[matched % STRETCH] = lookup;
            matched += usize::from(goes_on);
        }
        matched
    }

    /// Scores the matched lookups, and opens those of the next order.
    #[inline(always)]
    fn read_records(&mut self, matched: usize, depth: usize, model: &Model) -> usize {
        let table = &model.tables[depth];
        let next = model.tables.get(depth + 1).unwrap_or(table);
        let mut open = 0;
        for index in 0..matched {
            table.prefetch_record(self.matched[(index + AHEAD).min(matched - 1) % STRETCH].slot);
            let lookup = &self.matched[index % STRETCH];
            let at = lookup.at as usize % STRETCH;
            let key = self.keys[at];
            let likely = table
                .node(lookup.slot)
                .filter(|node| node.confirms(key) && !lookup.family.is_crowded());
            if let Some(node) = likely.or_else(|| search(model, table, lookup.family, key)) {
                self.scores[at].log10_prob = node.log10_prob;
                self.scores[at].ngram_length = depth as u8 + 1;
                open += self.extend(open, at, node, model, next);
            }
        }
        open
    }

    /// Forgets the lower orders' score of each word that has `depth` words before it.
    fn reset(&mut self, words: &[u32], depth: usize, floor: f32) {
        let mut history = 0;
        for (score, word) in self.scores.iter_mut().zip(words).skip(1) {
            history = if word & FIRST == 0 { history + 1 } else { 0 };
            if history >= depth {
                (score.log10_prob, score.ngram_length) = (floor, 0);
            }
        }
    }
}

/// The whole search, for the rare lookup that its first matching tag does not settle.
#[cold]
fn search(model: &Model, table: &Table, family: Family, key: u32) -> Option<Node> {
    table.find(family, key, model.vocabulary.keys.fraction(key)).map(|(_, node)| node)
}
