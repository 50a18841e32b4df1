//! The tables of a quantised model: how large they are, and how they are written and opened.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::codebook::Codebook;
use super::packed::{Field, PackedLevel, Weight, bits_for, records_bytes};
use crate::parallel::{in_order, pieces};
use crate::{Estimate, Result};

/// The fewest bits that a quantised weight can have.
pub const MIN_BITS: u8 = 2;
/// The most bits that a quantised weight can have.
pub const MAX_BITS: u8 = 16;

/// How many bits each field of one order's records has. A weight of 32 bits is an f32.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Widths {
    key: u8,
    backoff: u8,
    prob: u8,
    child: u8,
}

const EXACT: u8 = 32;

impl Widths {
    pub fn is_sound(self) -> bool {
        let is_weight = |bits| bits <= MAX_BITS || bits == EXACT;
        self.key < 32 && self.child < 32 && is_weight(self.prob) && is_weight(self.backoff)
    }

    fn record_bits(self) -> u32 {
        [self.key, self.backoff, self.prob, self.child].map(u32::from).iter().sum()
    }

    /// The sizes of the two codebooks, the high bits and the records, for `len` n-grams with `children`.
    pub fn parts(self, len: u32, children: u32) -> [usize; 4] {
        let codebook = |bits| if bits == EXACT { 0 } else { 4usize << bits };
        let (high, records) =
            (children >> self.child, records_bytes(len.into(), self.record_bits()));
        [codebook(self.backoff), codebook(self.prob), 8 * (high as usize + 1), records as usize]
    }

    pub fn open(self, mut table: Bytes, len: u32, children: u32, words: u32) -> PackedLevel {
        let [backoffs, probs, high_bits, records] =
            self.parts(len, children).map(|bytes| table.split_to(bytes));
        let mut record_bits = 0;
        let [key, backoff, prob, child] =
            [self.key, self.backoff, self.prob, self.child].map(|bits| {
                record_bits += u32::from(bits);
                Field { at: record_bits - u32::from(bits), bits: bits.into() }
            });
        let backoff = Weight { field: backoff, codebook: backoffs };
        let prob = Weight { field: prob, codebook: probs };
        PackedLevel { records, record_bits, len, words, key, prob, backoff, child, high_bits }
    }
}

/// One order of an estimate, ready to be written.
pub(super) struct QuantisedLevel<'a> {
    estimate: &'a Estimate,
    depth: usize,
    pub widths: Widths,
    /// For the backoffs and the probabilities. Unigrams are few and much used, so they stay exact.
    codebooks: Option<[Codebook; 2]>,
}

impl<'a> QuantisedLevel<'a> {
    pub fn new(estimate: &'a Estimate, depth: usize, bits: u8) -> Result<Self> {
        let (layer, ngrams) = (&estimate.layers[depth], &estimate.info.ngrams);
        let children = ngrams.get(depth + 1).copied().unwrap_or(0);
        let cost = |&low: &u8| 64 * (children >> low) + ngrams[depth] * u64::from(low);
        let child = (0..=bits_for(children) as u8).min_by_key(cost).unwrap_or(0);
        let mut widths = Widths { key: 0, backoff: EXACT, prob: EXACT, child };
        let mut codebooks = None;
        if depth > 0 {
            let backoffs = Codebook::fit(&layer.log10_backoffs, bits)?;
            let probs = Codebook::fit(&layer.log10_probs, bits)?;
            let key = bits_for(ngrams[0] - 1) as u8;
            widths = Widths { key, backoff: backoffs.bits(), prob: probs.bits(), child };
            codebooks = Some([backoffs, probs]);
        }
        Ok(Self { estimate, depth, widths, codebooks })
    }

    /// Hands `write` all of the table but the padding at its end.
    pub fn write(&self, mut write: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        for codebook in self.codebooks.iter().flatten() {
            write(&Vec::from_iter(codebook.values.iter().flat_map(|value| value.to_le_bytes())))?;
        }
        let (budget, len) = (&self.estimate.budget, self.estimate.layers[self.depth].level.len());
        // A piece of a multiple of eight records ends on a byte.
        let parts = pieces(0..len + 1, budget.piece_items().next_multiple_of(8));
        let mut next_high = 0;
        for slots in parts.clone() {
            let mut firsts = Vec::new();
            for (slot, child) in (slots.start as u64..).zip(self.first_children(slots)?) {
                while next_high <= child >> self.widths.child {
                    firsts.extend(slot.to_le_bytes());
                    next_high += 1;
                }
            }
            write(&firsts)?;
        }
        in_order(budget.threads(), parts, |slots| self.records(slots), |bytes| write(&bytes))
    }

    fn first_children(&self, slots: std::ops::Range<usize>) -> Result<Vec<u32>> {
        Ok(match self.estimate.layers.get(self.depth + 1) {
            Some(next) => next.level.starts.read(slots)?.into_owned(),
            None => vec![0; slots.len()],
        })
    }

    /// The last slot of all holds only the end of the children.
    fn records(&self, slots: std::ops::Range<usize>) -> Result<Vec<u8>> {
        let (layer, widths) = (&self.estimate.layers[self.depth], self.widths);
        let ngrams = slots.start..slots.end.min(layer.level.len());
        let keys = layer.level.keys.read(ngrams.clone())?;
        let weights = [layer.backoffs(ngrams.clone())?, layer.log10_probs.read(ngrams)?];
        let code = |kind: usize, index: usize| {
            let weight = weights[kind].get(index).copied().unwrap_or(0.0);
            self.codebooks.as_ref().map_or(weight.to_bits(), |books| books[kind].encode(weight))
        };
        let (mut bytes, mut pending, mut pending_bits) = (Vec::new(), 0u64, 0);
        for (index, child) in self.first_children(slots)?.into_iter().enumerate() {
            for (value, bits) in [
                (keys.get(index).copied().unwrap_or(0), widths.key),
                (code(0, index), widths.backoff),
                (code(1, index), widths.prob),
                (child, widths.child),
            ] {
                pending |= (u64::from(value) & ((1 << bits) - 1)) << pending_bits;
                pending_bits += bits;
                bytes.extend_from_slice(&pending.to_le_bytes()[..usize::from(pending_bits / 8)]);
                (pending, pending_bits) = (pending >> (pending_bits & !7), pending_bits % 8);
            }
        }
        bytes.extend((pending_bits > 0).then_some(pending as u8));
        Ok(bytes)
    }
}
