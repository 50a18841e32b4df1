//! Taking many words through the lossless tables together, an order at a time.

use std::hint::select_unpredictable;

use super::table::{Node, Siblings, StoredLevel, Table};
use super::{Model, State};
use crate::scoring::FIRST;
use crate::{Score, WordId};

/// A busy processor drops some prefetches, so each record is asked for a second time, this many
/// steps before it is read.
const AHEAD: usize = 16;

/// A word's lookup among the children of one of its contexts.
#[derive(Clone, Copy, Default)]
struct Lookup {
    at: u32,
    family: Siblings,
    log10_backoff: f32,
    /// First the window to search, and then the slot whose tag matched.
    slot: u32,
}

/// The working memory for scoring up to `N` words. The loops append to their lists without a
/// branch: they always write, and count only what belongs.
pub(super) struct Stretch<'a, const N: usize> {
    model: &'a Model,
    tables: &'a [Table],
    /// Each word's key, with [`FIRST`] set if the word has no context.
    keys: [u32; N],
    scores: [Score; N],
    open: [Lookup; N],
    matched: [Lookup; N],
}

impl<'a, const N: usize> Stretch<'a, N> {
    #[inline(always)]
    pub fn new(model: &'a Model, tables: &'a [Table]) -> Self {
        let (scores, lookups) = ([Score::new(0.0, 0, false); N], [Lookup::default(); N]);
        Self { model, tables, keys: [0; N], scores, open: lookups, matched: lookups }
    }

    /// Scores fewer than `N` words of running text.
    pub fn score(&mut self, words: &[u32]) -> &[Score] {
        let (tables, scramble) = (self.tables, self.model.vocabulary.keys);
        let unigrams = &tables[0];
        for (key, &word) in self.keys.iter_mut().zip(words) {
            let plain = scramble.key(WordId(word & !FIRST));
            unigrams.prefetch_record(plain);
            *key = plain | word & FIRST;
        }
        self.keys[words.len()] = FIRST;

        let mut open = 0;
        let next = tables.get(1).unwrap_or(unigrams);
        for (at, &word) in words.iter().enumerate() {
            unigrams.prefetch_record(self.keys[(at + AHEAD) % N] & !FIRST);
            let node = self.score_unigram(at, WordId(word & !FIRST));
            open += self.open_lookup(open, at + 1, node, true, next);
        }
        for (depth, table) in tables.iter().enumerate().skip(1) {
            if let Some(floor) = self.model.floor {
                self.reset(words, depth, floor);
            }
            let matched = self.match_tags(std::mem::take(&mut open), table);
            let next = tables.get(depth + 1).unwrap_or(table);
            self.read_records(
                matched,
                depth,
                #[inline(always)]
                |stretch, index, _, node| {
                    let at = stretch.matched[index % N].at + 1;
                    let has_suffix = stretch.matched[(index + 1) % N].at == at;
                    open += stretch.open_lookup(open, at as usize, node, has_suffix, next);
                },
            );
        }
        &self.scores[..words.len()]
    }

    /// Appends the score and the next state of up to `N` hypotheses, in a model that backs off.
    pub fn score_beam(&mut self, beam: &[(State, WordId)], scored: &mut Vec<(Score, State)>) {
        let (tables, vocabulary, first) = (self.tables, &self.model.vocabulary, scored.len());
        for (key, (state, word)) in self.keys.iter_mut().zip(beam) {
            *key = vocabulary.key(*word);
            tables[0].prefetch_record(*key);
            tables[0].prefetch_record(state.fields[1].saturating_sub(1));
        }
        scored.resize(first + beam.len(), (self.scores[0], State::EMPTY));
        let scored = &mut scored[first..];
        let mut remember = |at: usize, length: usize, slot: u32, node: Node| {
            let (fields, counts) = (&mut scored[at].1.fields, node.is_context());
            if length < tables.len() {
                fields[length] = select_unpredictable(counts, slot.wrapping_add(1), 0);
                fields[0] = select_unpredictable(counts, length as u32, fields[0]);
            }
        };
        // The hypotheses that have a context of the length at hand.
        let (mut active, mut count) = ([0; N], 0);
        for (at, (state, word)) in beam.iter().enumerate() {
            let node = self.score_unigram(at, vocabulary.known(*word));
            remember(at, 1, self.keys[at % N], node);
            active[count % N] = at;
            count += usize::from(state.fields[0] > 0);
        }
        for (depth, [shorter, table]) in (1..).zip(tables.array_windows()) {
            let open = std::mem::take(&mut count);
            for index in 0..open {
                let at = active[index % N];
                let fields = &beam[at].0.fields;
                let context = shorter.node(fields[depth].wrapping_sub(1)).unwrap_or_default();
                let has_suffix = self.scores[at % N].ngram_length() == depth;
                self.open_lookup(index, at, context, has_suffix, table);
                table.prefetch_record(
                    fields.get(depth + 1).map_or(0, |slot| slot.saturating_sub(1)),
                );
                active[count % N] = at;
                count += usize::from(fields[0] as usize > depth);
            }
            let matched = self.match_tags(open, table);
            self.read_records(
                matched,
                depth,
                #[inline(always)]
                |stretch, index, slot, node| {
                    remember(stretch.matched[index % N].at as usize, depth + 1, slot, node)
                },
            );
        }
        scored.iter_mut().zip(self.scores).for_each(|(scored, score)| scored.0 = score);
    }

    #[inline(always)]
    fn score_unigram(&mut self, at: usize, word: WordId) -> Node {
        let node = self.tables[0].node(self.keys[at % N] & !FIRST).unwrap_or_default();
        self.scores[at % N] = Score::new(node.log10_prob, 1, word == WordId::UNKNOWN);
        node
    }

    /// Puts the lookup of the word `at` among the children of `context` at `open[index]`. Returns 1 if it
    /// is needed, and otherwise 0.
    #[inline(always)]
    fn open_lookup(
        &mut self,
        index: usize,
        at: usize,
        context: Node,
        has_suffix: bool,
        table: &Table,
    ) -> usize {
        let key = self.keys[at % N];
        // Each search of a higher order costs a walk of the page tables, so a hopeless one only backs off.
        let may_be_there = has_suffix | !self.model.has_all_suffixes;
        let family = select_unpredictable(may_be_there, context.children, Siblings::default());
        let log10_backoff = context.log10_backoff;
        let slot = family.window(self.model.vocabulary.keys.fraction(key));
        table.prefetch_tags(slot, family.len);
        self.open[index % N] = Lookup { at: at as u32, family, log10_backoff, slot };
        usize::from(key & FIRST == 0)
    }

    /// Moves the lookups whose tag is there to `matched`. All of them back off, since an n-gram
    /// that is found replaces the score anyway.
    #[inline(always)]
    fn match_tags(&mut self, open: usize, table: &Table) -> usize {
        let mut matched = 0;
        for mut lookup in self.open[..open].iter().copied() {
            let at = lookup.at as usize % N;
            let matches = table.matches(lookup.slot, lookup.family.len, self.keys[at]);
            let goes_on = (matches != 0) | lookup.family.is_crowded();
            lookup.slot = select_unpredictable(
                matches != 0,
                lookup.slot.wrapping_add(matches.trailing_zeros()),
                0,
            );
            table.prefetch_record(lookup.slot);
            self.scores[at].log10_prob += lookup.log10_backoff;
            self.matched[matched % N] = lookup;
            matched += usize::from(goes_on);
        }
        matched
    }

    /// Scores the matched lookups, and hands `found` the index, the slot and the node of each n-gram.
    #[inline(always)]
    fn read_records(
        &mut self,
        matched: usize,
        depth: usize,
        mut found: impl FnMut(&mut Self, usize, u32, Node),
    ) {
        let table = &self.tables[depth];
        for index in 0..matched {
            table.prefetch_record(self.matched[(index + AHEAD).min(matched - 1) % N].slot);
            let Lookup { at, family, slot, .. } = self.matched[index % N];
            let (at, key) = (at as usize % N, self.keys[at as usize % N]);
            let likely = table.node(slot).filter(|node| node.confirms(key) && !family.is_crowded());
            let likely = likely.map(|node| (slot, node));
            if let Some((slot, node)) = likely.or_else(|| search(self.model, table, family, key)) {
                self.scores[at].log10_prob = node.log10_prob;
                self.scores[at].ngram_length = depth as u8 + 1;
                found(self, index, slot, node);
            }
        }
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
fn search(model: &Model, table: &Table, family: Siblings, key: u32) -> Option<(u32, Node)> {
    table.find(family, key, model.vocabulary.keys.fraction(key))
}
