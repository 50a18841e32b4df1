//! What perplexity misses about a document: whether it repeats itself, whether its words are in order, and whether
//! another model fits it better.

use std::f64::consts::LOG10_2;

use crate::scoring::FIRST;
use crate::{Batch, Evaluation, LanguageModel, Score, WordId};

/// How many recent trigrams are remembered. A document's repetition thus does not grow with its length.
const REMEMBERED: usize = 1 << 12;

/// Sets the repetition and the context gain of each group of a scored batch.
pub(super) fn measure(model: &impl LanguageModel, batch: &Batch, evaluations: &mut [Evaluation]) {
    const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
    // Each slot has a trigram's hash plus its document's number, so none has to be cleared.
    let mut recent = [0u32; REMEMBERED];
    for (number, (range, evaluation)) in batch.groups().zip(evaluations).enumerate() {
        let (mut before, mut repeats, mut gain) = ([0u64; 2], 0, 0.0);
        for (&word, score) in batch.words[range.clone()].iter().zip(&batch.scores[range]) {
            if word & FIRST != 0 && batch.has_markers() {
                continue;
            }
            let alone = model.log10_prob_without_context(WordId(word & !FIRST));
            // That one `<unk>` often follows another says nothing of their order.
            let most = if score.unknown { 0.0 } else { f32::INFINITY };
            gain += f64::from(alone.map_or(0.0, |alone| (score.log10_prob - alone).min(most)));
            let word = u64::from(word & !FIRST) + 1;
            let hash = ((before[0] << 32 | before[1]).wrapping_mul(MIX) ^ word).wrapping_mul(MIX);
            let slot = &mut recent[(hash >> (u64::BITS - REMEMBERED.ilog2())) as usize];
            let mark = ((hash >> 16) as u32).wrapping_add(number as u32);
            repeats += u64::from(std::mem::replace(slot, mark) == mark);
            before = [before[1], word];
        }
        (evaluation.repeats, evaluation.log10_context_gain) = (repeats, gain);
    }
}

/// Sets the cross-entropy difference of each group. `general` has the same tokens as `own`.
pub(super) fn compare(
    own: &Batch,
    general: &Batch,
    log10_unknown_share: f64,
    evaluations: &mut [Evaluation],
) {
    let difference = |((_, own), (_, general)): ((WordId, Score), (WordId, Score))| {
        let share = if general.unknown { log10_unknown_share } else { 0.0 };
        if own.unknown {
            LOG10_2
        } else {
            f64::from(general.log10_prob) - f64::from(own.log10_prob) + share
        }
    };
    for (range, evaluation) in own.groups().zip(evaluations) {
        let pairs = own.scored(range.clone()).zip(general.scored(range));
        evaluation.log10_difference = Some(pairs.map(difference).sum());
    }
}
