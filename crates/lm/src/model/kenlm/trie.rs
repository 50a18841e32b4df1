//! KenLM's tries, in which an n-gram's parent is the n-gram without its first word.

use std::sync::Arc;

use bytes::Bytes;

use super::Reader;
use super::vocabulary::Hashes;
use crate::assemble::Spilled;
use crate::assemble::rows::{self, Row, row};
use crate::estimate::WeightedLevel;
use crate::model::packed::{Field, PackedLevel, Weight, bits_for, records_bytes};
use crate::model::table::{Node, StoredLevel};
use crate::model::{Model, Tables};
use crate::storage::Budget;
use crate::trie::NONE;
use crate::{Error, Result, WordId, arpa};

pub(super) fn read(
    reader: &mut Reader,
    counts: &[u64],
    is_quantised: bool,
    has_pointer_arrays: bool,
) -> Result<(Hashes, Tables)> {
    let (hashed, hashes) = (reader.number(8)?, reader.take(8 * counts[0])?);
    if hashed >= counts[0] {
        return Err(reader.damaged("its vocabulary disagrees with its header"));
    }
    let weights = match is_quantised {
        true => quantised_weights(reader, counts)?,
        false => (1..counts.len()).map(|depth| exact_weights(counts, depth)).collect(),
    };
    let float = |at| Weight { field: Field { at, bits: 32 }, codebook: Bytes::new() };
    let unigrams = PackedLevel {
        records: reader.take(16 * (counts[0] + 2))?,
        record_bits: 128,
        len: counts[0] as u32,
        words: counts[0] as u32,
        key: Field { at: 0, bits: 0 },
        prob: float(0),
        backoff: float(32),
        child: Field { at: 64, bits: 32 },
        high_bits: Bytes::new(),
    };
    let (key, mut levels) = (Field { at: 0, bits: bits_for(counts[0]) }, vec![unigrams]);
    for (depth, [prob, backoff]) in (1..).zip(weights) {
        let (len, children) = (counts[depth], counts.get(depth + 1).copied());
        let (high_bits, bits) = match children {
            Some(children) if has_pointer_arrays => pointer_array(reader, len, children)?,
            _ => (Bytes::new(), children.map_or(0, bits_for)),
        };
        let child = Field { at: key.bits + prob.field.bits + backoff.field.bits, bits };
        let record_bits = child.at + child.bits;
        let records = reader.take(records_bytes(len, record_bits))?;
        let (len, words) = (len as u32, counts[0] as u32);
        levels.push(PackedLevel {
            records,
            record_bits,
            len,
            words,
            key,
            prob,
            backoff,
            child,
            high_bits,
        });
    }
    Ok((Hashes::Sorted(hashes.slice(..8 * hashed as usize)), Tables::Reversed(levels)))
}

/// After the key come 31 bits of the probability and, below the top order, the backoff.
fn exact_weights(counts: &[u64], depth: usize) -> [Weight; 2] {
    let (at, backoff_bits) = (bits_for(counts[0]), if depth + 1 < counts.len() { 32 } else { 0 });
    [Field { at, bits: 31 }, Field { at: at + 31, bits: backoff_bits }]
        .map(|field| Weight { field, codebook: Bytes::new() })
}

/// Reads the codebooks of each order above the unigrams. Here the backoff comes before the probability.
fn quantised_weights(reader: &mut Reader, counts: &[u64]) -> Result<Vec<[Weight; 2]>> {
    let [2, prob_bits @ 1..=25, backoff_bits @ 1..=25, ..] = reader.take(8)?[..] else {
        return Err(reader.unsupported("is damaged, or has an unknown kind of quantisation"));
    };
    let at = bits_for(counts[0]);
    let mut weight = |at, bits: u32| {
        let codebook = reader.take(if bits == 0 { 0 } else { 4u64 << bits });
        codebook.map(|codebook| Weight { field: Field { at, bits }, codebook })
    };
    let of_order = |order| {
        let backoff_bits = if order < counts.len() { backoff_bits.into() } else { 0 };
        Ok([weight(at + backoff_bits, prob_bits.into())?, weight(at, backoff_bits)?])
    };
    (2..=counts.len()).map(of_order).collect()
}

/// Reads the array for the high bits of the pointers from `len` records to `children`, and gives it with the
/// number of low bits. The file records only the most that may be taken off, so that is worked out as
/// KenLM does it: the fewest that give the smallest file.
fn pointer_array(reader: &mut Reader, len: u64, children: u64) -> Result<(Bytes, u32)> {
    let (padding, all_bits) = (reader.padding() as usize, bits_for(children));
    let [0, most, ..] = reader.rest[..] else {
        return Err(reader.unsupported("is damaged, or has an unknown kind of pointer compression"));
    };
    let cost = |&low: &u32| 64 * (children >> low) + (len + 1) * u64::from(low);
    let choices = (all_bits.saturating_sub(most.into())..=all_bits).rev();
    let low = choices.min_by_key(cost).unwrap_or(all_bits);
    let bytes = 8 * ((children >> low) + 1);
    let section = reader.take(8 + bytes + 7)?;
    Ok((section.slice(padding + 8..padding + 8 + bytes as usize), low))
}

impl Model {
    /// Lists the n-grams of a reversed trie, and puts them into levels that run forwards.
    pub(in crate::model) fn unpack_reversed(
        &self,
        levels: &[PackedLevel],
        budget: &Arc<Budget>,
    ) -> Result<Vec<WeightedLevel>> {
        let (vocabulary, mut keys) = (&self.vocabulary, vec![NONE; levels[0].len as usize]);
        let mut unigrams: Vec<Row> = Vec::new();
        for (id, &kenlm_id) in (0..).zip(&*self.kenlm_ids) {
            let (key, node) = (vocabulary.key(WordId(id)), levels[0].node(kenlm_id));
            unigrams.push(row([0, key], weights_of(node.unwrap_or_default())));
            // A missing marker has the id of `<unk>`, which comes first.
            keys.get_mut(kenlm_id as usize)
                .into_iter()
                .for_each(|old| *old = if *old == NONE { key } else { *old });
        }
        rows::sort(&mut unigrams);
        let mut layers = vec![rows::layer(&unigrams, 1, false, budget)?];
        let damaged = || Error::damaged(&self.path, "its trie is out of order");
        for order in 2..=levels.len() {
            let spilled = Spilled::new(order, arpa::ample_bytes(&self.info), budget)?;
            let (levels, ngrams, weights) = (&levels[..order], Vec::new(), Vec::new());
            let unvisited = levels.iter().map(|level| u64::from(level.len)).sum();
            let mut walk = Walk { levels, keys: &keys, unvisited, ngrams, weights, spilled };
            for kenlm_id in 0..levels[0].len {
                let node = levels[0].node(kenlm_id).unwrap_or_default();
                walk.visit(&mut Vec::new(), kenlm_id, node, &damaged)?;
            }
            walk.flush()?;
            let sort = |rows: &mut [Row]| rows::sort(rows).map_or(Ok(()), |_| Err(damaged()));
            layers.push(walk.spilled.into_layer(&layers, order == self.order(), sort)?);
        }
        Ok(layers)
    }
}

fn weights_of(node: Node) -> [f32; 2] {
    [node.log10_prob, node.log10_backoff]
}

/// A depth-first walk that collects the n-grams of the last of `levels`.
struct Walk<'a> {
    levels: &'a [PackedLevel],
    /// Our key for each of KenLM's ids.
    keys: &'a [u32],
    /// Damage can make families overlap, and the walk would then take for ever.
    unvisited: u64,
    ngrams: Vec<u32>,
    weights: Vec<[f32; 2]>,
    spilled: Spilled,
}

impl Walk<'_> {
    /// `suffix` has the keys of the words after this one, the last first.
    fn visit(
        &mut self,
        suffix: &mut Vec<u32>,
        kenlm_id: u32,
        node: Node,
        damaged: &impl Fn() -> Error,
    ) -> Result<()> {
        self.unvisited = self.unvisited.checked_sub(1).ok_or_else(damaged)?;
        let key = *self.keys.get(kenlm_id as usize).ok_or_else(damaged)?;
        if key == NONE {
            // The other entry of a repeated word is never reached.
            return Ok(());
        }
        suffix.push(key);
        if let Some(level) = self.levels.get(suffix.len()) {
            for (kenlm_id, child) in level.children(node.children) {
                self.visit(suffix, kenlm_id, child, damaged)?;
            }
        } else {
            self.ngrams.extend(suffix.iter().rev());
            self.weights.push(weights_of(node));
            if self.weights.len() == 1 << 14 {
                self.flush()?;
            }
        }
        suffix.pop();
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.spilled.append(&std::mem::take(&mut self.ngrams), &std::mem::take(&mut self.weights))
    }
}
