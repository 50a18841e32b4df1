//! What perplexity misses about a document: whether it repeats itself, and whether its words are in order.

use crate::scoring::FIRST;
use crate::{Batch, Evaluation, LanguageModel, WordId};

/// How many recent trigrams are remembered. A document's repetition thus does not grow with its length.
const REMEMBERED: usize = 1 << 9;

/// Sets the repetition and the context gain of each group of a scored batch.
pub(super) fn measure(model: &impl LanguageModel, batch: &Batch, evaluations: &mut [Evaluation]) {
    const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
    // Each slot has a trigram's hash and its document's number, so none has to be cleared.
    let mut recent = [(0, usize::MAX); REMEMBERED];
    for (number, (range, evaluation)) in batch.groups().zip(evaluations).enumerate() {
        let (mut before, mut repeats, mut gain) = ([0u64; 2], 0, 0.0);
        for (&word, score) in batch.words[range.clone()].iter().zip(&batch.scores[range]) {
            if word & FIRST != 0 && batch.has_markers() {
                continue;
            }
            let alone = model.log10_prob_without_context(WordId(word & !FIRST));
            gain += f64::from(alone.map_or(0.0, |alone| score.log10_prob - alone));
            let word = u64::from(word & !FIRST) + 1;
            let hash = ((before[0] << 32 | before[1]).wrapping_mul(MIX) ^ word).wrapping_mul(MIX);
            let slot = &mut recent[(hash >> (u64::BITS - REMEMBERED.ilog2())) as usize];
            repeats += u64::from(std::mem::replace(slot, (hash, number)) == (hash, number));
            before = [before[1], word];
        }
        (evaluation.repeats, evaluation.log10_context_gain) = (repeats, gain);
    }
}
