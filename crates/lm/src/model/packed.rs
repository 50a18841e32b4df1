//! One order of a bit-packed trie, as quantised models and KenLM's tries store it.
//!
//! A record holds a word's key, two weights and the low bits of its first child's slot. Siblings are
//! sorted by key, and keys are spread evenly, so an interpolation search finds one in a few steps.

use std::hint::select_unpredictable;

use bytes::Bytes;

use super::lookup::{Entry, Index, List, Lookup};
use super::table::{Node, Siblings, StoredLevel};
use crate::storage::prefetch;

/// Some bits of each record.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub at: u32,
    pub bits: u32,
}

/// How a log10 probability or backoff is stored.
#[derive(Clone)]
pub(super) struct Weight {
    pub field: Field,
    /// The f32 that each code stands for. If it is empty, the field holds an f32's own bits: all 32, or
    /// the 31 of a negative number.
    pub codebook: Bytes,
}

#[derive(Clone)]
pub(super) struct PackedLevel {
    pub records: Bytes,
    pub record_bits: u32,
    pub len: u32,
    /// All keys are below this.
    pub words: u32,
    pub key: Field,
    pub prob: Weight,
    pub backoff: Weight,
    pub child: Field,
    /// For each value of the bits that `child` leaves out, a u64: the first slot that reaches it (Raj and
    /// Whittaker, 2003).
    pub high_bits: Bytes,
}

/// How many bits hold any number up to `most`.
pub(super) fn bits_for(most: u64) -> u32 {
    u64::BITS - most.leading_zeros()
}

/// The size of `len` records, of the one that closes them, and of the padding that a read needs.
pub(super) fn records_bytes(len: u64, record_bits: u32) -> u64 {
    ((len + 1) * u64::from(record_bits)).div_ceil(8) + 8
}

impl PackedLevel {
    /// A field of the record in `slot`. It is 0 past the end, so damage cannot lead outside the file.
    #[inline(always)]
    fn read(&self, slot: u32, field: Field) -> u32 {
        let bit = u64::from(slot) * u64::from(self.record_bits) + u64::from(field.at);
        let bytes = self.records.get((bit / 8) as usize..).and_then(<[u8]>::first_chunk);
        let bits = bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes)) >> (bit % 8);
        (bits & ((1 << field.bits) - 1)) as u32
    }

    #[inline(always)]
    fn weight(&self, slot: u32, weight: &Weight) -> f32 {
        let code = self.read(slot, weight.field);
        match weight.codebook.as_chunks().0.get(code as usize) {
            Some(&value) => f32::from_le_bytes(value),
            None => f32::from_bits(code | u32::from(weight.field.bits == 31) << 31),
        }
    }

    #[inline(always)]
    fn family(&self, slot: u32) -> Siblings {
        let firsts = self.high_bits.as_chunks().0;
        let reached_by = |slot: u64| move |&first: &[u8; 8]| u64::from_le_bytes(first) <= slot;
        let high = firsts.partition_point(reached_by(slot.into()));
        let is_next = reached_by(u64::from(slot) + 1);
        let next_high = high + firsts[high..].iter().take_while(|first| is_next(first)).count();
        let child = |slot: u32, high: usize| {
            ((high.saturating_sub(1) as u64) << self.child.bits) as u32
                | self.read(slot, self.child)
        };
        let (start, end) = (child(slot, high), child(slot.wrapping_add(1), next_high));
        Siblings { start, len: end.saturating_sub(start).min(self.words) }
    }

    #[inline(always)]
    fn entry(&self, slot: u32, at: u32) -> Entry {
        Entry {
            link: slot.into(),
            log10_prob: self.weight(slot, &self.prob),
            log10_backoff: self.weight(slot, &self.backoff),
            at,
            is_leaf: false,
        }
    }

    #[inline(always)]
    fn slot_of(&self, family: Siblings, key: u32) -> Option<u32> {
        let mut search = Search::new(family, key, self.words, 0);
        while search.family.len > 0 {
            let (slot, found) = (search.probe, self.read(search.probe, self.key));
            if found == key {
                return Some(slot);
            }
            search.narrow(found);
        }
        None
    }
}

/// An interpolation search under way.
#[derive(Clone, Copy, Default)]
struct Search {
    /// The slots that are left, and the range of their keys.
    family: Siblings,
    keys: [u32; 2],
    key: u32,
    /// The slot to read next.
    probe: u32,
    lookup: u32,
}

impl Search {
    #[inline(always)]
    fn new(family: Siblings, key: u32, words: u32, lookup: u32) -> Self {
        let mut search =
            Self { family, keys: [0, words.max(key.saturating_add(1))], key, probe: 0, lookup };
        search.aim();
        search
    }

    /// Goes on past the probe, whose key is `found`.
    #[inline(always)]
    fn narrow(&mut self, found: u32) {
        let (is_below, before) = (found < self.key, self.probe.wrapping_sub(self.family.start));
        let after = self.family.len.saturating_sub(before + 1);
        self.family.start =
            select_unpredictable(is_below, self.probe.wrapping_add(1), self.family.start);
        self.family.len = select_unpredictable(is_below, after, before);
        self.keys[0] = select_unpredictable(is_below, found.wrapping_add(1), self.keys[0]);
        self.keys[1] = select_unpredictable(found > self.key, found, self.keys[1]);
        self.aim();
    }

    #[inline(always)]
    fn aim(&mut self) {
        let [low, high] = self.keys;
        let offset = u64::from(self.key - low) * u64::from(self.family.len);
        self.probe = self.family.start.wrapping_add((offset / u64::from(high - low).max(1)) as u32);
    }
}

impl StoredLevel for PackedLevel {
    #[inline(always)]
    fn node(&self, slot: u32) -> Option<Node> {
        let (prob, backoff) = (&self.prob, &self.backoff);
        (slot < self.len).then(|| {
            Node::new(self.weight(slot, prob), self.weight(slot, backoff), self.family(slot))
        })
    }

    #[inline(always)]
    fn find(&self, family: Siblings, key: u32, _fraction: u32) -> Option<(u32, Node)> {
        let slot = self.slot_of(family, key)?;
        Some((slot, self.node(slot)?))
    }

    fn children(&self, family: Siblings) -> impl Iterator<Item = (u32, Node)> {
        let slots = family.start..family.start.saturating_add(family.len);
        slots.map_while(|slot| Some((self.read(slot, self.key), self.node(slot)?)))
    }

    #[inline(always)]
    fn prefetch_record(&self, slot: u32) {
        let start = (u64::from(slot) * u64::from(self.record_bits) / 8) as usize;
        prefetch(&self.records, start);
        prefetch(&self.records, start + self.record_bits as usize / 4 + 7);
    }

    #[inline(always)]
    fn prefetch_search(&self, family: Siblings, fraction: u32) {
        let offset = (u64::from(fraction) * u64::from(family.len)) >> 32;
        self.prefetch_record(family.start.wrapping_add(offset as u32));
    }
}

impl Index for [PackedLevel] {
    #[inline(always)]
    fn unigram(&self, key: u32, at: u32) -> Entry {
        self[0].entry(key, at)
    }

    #[inline(always)]
    fn prefetch_unigram(&self, key: u32) {
        self[0].prefetch_record(key);
    }

    #[inline(always)]
    fn find(&self, depth: usize, Lookup { link, key, at }: Lookup) -> Option<Entry> {
        let slot = self[depth].slot_of(self[depth - 1].family(link as u32), key)?;
        Some(self[depth].entry(slot, at))
    }

    /// All searches advance together, so that their cache misses overlap.
    fn find_all(&self, depth: usize, lookups: &[Lookup], found: &mut List<Entry>) {
        let (parents, level) = (&self[depth - 1], &self[depth]);
        let (mut open, mut slots) = (List::with_room(lookups.len()), vec![None; lookups.len()]);
        for (index, lookup) in (0..).zip(lookups) {
            let family = parents.family(lookup.link as u32);
            let search = Search::new(family, lookup.key, level.words, index);
            level.prefetch_record(search.probe);
            open.push_if(search, family.len > 0);
        }
        while !open.is_empty() {
            open.update(|search| {
                let key = level.read(search.probe, level.key);
                let is_found = key == search.key;
                slots[search.lookup as usize] =
                    select_unpredictable(is_found, Some(search.probe), None);
                search.narrow(key);
                level.prefetch_record(search.probe);
                !is_found & (search.family.len > 0)
            });
        }
        for (slot, lookup) in slots.into_iter().zip(lookups) {
            found.push_if(level.entry(slot.unwrap_or(0), lookup.at), slot.is_some());
        }
    }
}
