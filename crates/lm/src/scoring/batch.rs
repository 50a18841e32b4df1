//! Many sentences, tokenized and laid end to end, and their scores.

use std::ops::Range;

use super::{LanguageModel, Score, markers};
use crate::parallel::in_order;
use crate::text::{Piece, words};
use crate::vocabulary::Word;
use crate::{Tokenizer, Vocabulary, WordId};

/// The scores of several sentences, from [`LanguageModel::score_ids`] or
/// [`LanguageModel::score_sentences`].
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

    pub(super) fn of<S: Sync>(
        model: &impl LanguageModel,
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
                let mut batch = Batch::new(model, 2 * PART_WORDS);
                for sentence in part {
                    add(&mut batch, sentence);
                    batch.end_group();
                }
                batch.score(model);
                Ok::<_, std::convert::Infallible>(batch)
            },
            |batch| {
                let marker = usize::from(batch.has_markers());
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

/// Sentences end to end, for [`LanguageModel::score_batch`].
pub struct Batch<'a> {
    pub(crate) vocabulary: &'a Vocabulary,
    pub(crate) tokenizer: Tokenizer,
    /// Word ids with the markers. The first of each sentence has [`FIRST`] set.
    pub(crate) words: Vec<u32>,
    /// One for each of `words`, once they are scored.
    pub(crate) scores: Vec<Score>,
    /// Sentences come in groups, such as documents.
    group_ends: Vec<usize>,
    in_sentence: bool,
}

pub(crate) const FIRST: u32 = 1 << 31;

impl<'a> Batch<'a> {
    /// Each word, and whether it is the first of a sentence. If the model has markers, each sentence
    /// stands between them.
    pub fn words(&self) -> impl ExactSizeIterator<Item = (WordId, bool)> {
        self.words.iter().map(|&word| (WordId(word & !FIRST), word & FIRST != 0))
    }

    pub(crate) fn new(model: &'a impl LanguageModel, expected_words: usize) -> Self {
        Self::of(model.vocabulary(), model.tokenizer(), expected_words)
    }

    pub(crate) fn of(
        vocabulary: &'a Vocabulary,
        tokenizer: Tokenizer,
        expected_words: usize,
    ) -> Self {
        Self {
            vocabulary,
            tokenizer,
            words: Vec::with_capacity(expected_words),
            scores: Vec::new(),
            group_ends: Vec::new(),
            in_sentence: false,
        }
    }

    /// Adds each line of `text` that has words as a sentence, and with `group_lines` each line as
    /// a group.
    pub(crate) fn add_text(&mut self, text: &[u8], group_lines: bool) {
        self.add_spaced(&self.tokenizer.space_out(text, markers(self.vocabulary)), group_lines);
        self.end_line(group_lines && text.last().is_some_and(|&last| last != b'\n'));
    }

    /// Adds the sentences of one document, as a group.
    pub(crate) fn add_document(&mut self, text: &[u8]) {
        self.add_spaced(&self.tokenizer.space_out_document(text, markers(self.vocabulary)), false);
        self.end_line(true);
    }

    fn add_spaced(&mut self, spaced: &[u8], group_lines: bool) {
        const WAITING: usize = 128;
        // Words wait with their places, to be looked up together.
        let (mut waiting, mut places, mut count) = ([Word::new(b""); WAITING], [0; WAITING], 0);
        words(
            spaced,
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
    }

    pub(crate) fn end_group(&mut self) {
        self.group_ends.push(self.words.len());
    }

    /// Each group's place among the words.
    pub(crate) fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.group_ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    pub(crate) fn has_markers(&self) -> bool {
        self.vocabulary.start_marker().is_some()
    }

    /// The words in `range` with their scores, but for `<s>`.
    pub(crate) fn scored(&self, range: Range<usize>) -> impl Iterator<Item = (WordId, Score)> {
        let scored = self.words[range.clone()].iter().zip(&self.scores[range]);
        let is_start = |word: u32| self.has_markers() && word & FIRST != 0;
        scored
            .filter(move |(word, _)| !is_start(**word))
            .map(|(word, score)| (WordId(word & !FIRST), *score))
    }

    pub(crate) fn score(&mut self, model: &impl LanguageModel) {
        self.scores = model.score_batch(self);
        assert_eq!(self.scores.len(), self.words.len(), "`score_batch` must score each word");
    }

    /// Puts the ids of `words` at their `places`.
    #[inline(never)]
    fn fill_in(&mut self, words: &[Word], places: &[usize]) {
        self.vocabulary.find_all(words, |index, id| self.words[places[index]] |= id.0);
    }

    /// Adds one sentence, even if it has no words.
    pub(super) fn add_words(&mut self, words: &[WordId]) {
        let (vocabulary, start) = (self.vocabulary, self.words.len());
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
        let Some(start) = self.vocabulary.start_marker() else { return FIRST };
        self.words.push(start.0 | FIRST);
        0
    }

    #[inline]
    fn end_line(&mut self, ends_group: bool) {
        if std::mem::take(&mut self.in_sentence) {
            self.words.extend(self.vocabulary.end_marker().map(|end| end.0));
        }
        if ends_group {
            self.end_group();
        }
    }
}
