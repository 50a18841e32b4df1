//! One order of a model as it is stored and searched.
//!
//! The children of a context lie side by side, sorted by key. A family of up to 16 is searched
//! with one vector comparison of the keys' low halves, the tags. A larger one has a few gaps, so
//! that each child is among the 16 slots from a place that follows from its key. No key is
//! shortened, so a match is never false.
//!
//! Slots are stored in blocks of 16, their tags and then their records. So a search stays on one
//! page of memory, and translating its address is what a search waits for longest.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use wide::i16x16;

use crate::storage::prefetch;

/// How many tags one comparison covers, and how many slots a block has.
pub(super) const WINDOW: u32 = 16;
/// How many bytes follow the last block, so that reads can have a fixed size.
const PADDING: usize = 64;
const TAGS_BYTES: usize = 2 * WINDOW as usize;
const TAG_BITS: u32 = 16;

/// The fields of a record: the log10 probability, the log10 backoff below the top order, and a
/// link. The link holds what the tag lacks of the key, and above that the first child's slot.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    /// The size of a block's tags, and of a record.
    tags_bytes: usize,
    stride: usize,
    link_at: usize,
    high_bits: u32,
    high_mask: u32,
    child_mask: u32,
    backoff_mask: u32,
}

/// One n-gram.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Node {
    pub log10_prob: f32,
    pub log10_backoff: f32,
    pub children: Siblings,
    high_key: u32,
}

/// The slots of one context's children.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Siblings {
    pub start: u32,
    pub len: u32,
}

/// The n-grams of one order, in slots. Damage cannot lead a read outside the file.
pub(super) trait StoredLevel {
    /// The n-gram in `slot`, or `None` past the end.
    fn node(&self, slot: u32) -> Option<Node>;

    /// The slot and the node of the child with `key`, whose [fraction](crate::vocabulary::Keys) is given too.
    fn find(&self, family: Siblings, key: u32, fraction: u32) -> Option<(u32, Node)>;

    /// The key and the node of each child, gaps included. A gap's key is that of no word.
    fn children(&self, family: Siblings) -> impl Iterator<Item = (u32, Node)>;

    fn prefetch_record(&self, slot: u32);

    /// Starts to fetch what [`find`](Self::find) reads first.
    fn prefetch_search(&self, family: Siblings, fraction: u32);

    /// Starts to fetch `family` if it is so small that any search of it begins near its start.
    fn prefetch_small(&self, _family: Siblings) {}
}

#[derive(Clone)]
pub(super) struct Table {
    pub blocks: Bytes,
    pub shape: Shape,
    pub slots: u32,
}

impl Shape {
    /// Unigrams store no key, and pass no `words`. The top order has no `child_slots`.
    pub fn new(words: Option<usize>, child_slots: Option<u32>) -> Self {
        let bits = |value: u32| u32::BITS - value.leading_zeros();
        let mask = |bits: u32| ((1u64 << bits) - 1) as u32;
        // The bits of `words` itself, so that the key of all ones is free to mark a gap.
        let high_bits = words.map_or(0, |words| bits(words as u32).saturating_sub(TAG_BITS));
        let child_bits = child_slots.map_or(0, bits);
        let link_at = if child_slots.is_some() { 8 } else { 4 };
        Self {
            tags_bytes: if words.is_some() { TAGS_BYTES } else { 0 },
            stride: link_at + (high_bits + child_bits).div_ceil(8) as usize,
            link_at,
            high_bits,
            high_mask: mask(high_bits),
            child_mask: mask(child_bits),
            backoff_mask: if child_slots.is_some() { u32::MAX } else { 0 },
        }
    }

    pub fn stride(self) -> usize {
        self.stride
    }

    /// The size of a table of `slots` and the record that closes it.
    pub fn table_bytes(self, slots: u32) -> usize {
        self.block_at(slots) + self.block_at(WINDOW) + PADDING
    }

    /// Takes the whole blocks from the front of `tags` and `records`, and joins them.
    pub fn take_blocks(self, tags: &mut Vec<u8>, records: &mut Vec<u8>) -> Vec<u8> {
        let parts = tags
            .as_chunks::<TAGS_BYTES>()
            .0
            .iter()
            .zip(records.chunks(WINDOW as usize * self.stride));
        let mut blocks = Vec::with_capacity(tags.len() + records.len());
        let slots = parts.len() * WINDOW as usize;
        for (tags, records) in parts {
            blocks.extend_from_slice(&tags[..self.tags_bytes]);
            blocks.extend_from_slice(records);
        }
        tags.drain(..2 * slots);
        records.drain(..self.stride * slots);
        blocks
    }

    /// A record, in the first `stride` bytes. The others are zero.
    #[inline]
    pub fn encode(
        self,
        key: u32,
        log10_prob: f32,
        log10_backoff: f32,
        first_child: u32,
    ) -> [u8; 16] {
        let link =
            u64::from(first_child) << self.high_bits | u64::from(key >> TAG_BITS & self.high_mask);
        let prob = u64::from(log10_prob.to_bits());
        let [low, high] = if self.link_at == 8 {
            [prob | u64::from(log10_backoff.to_bits()) << 32, link]
        } else {
            [prob | link << 32, 0]
        };
        (u128::from(high) << 64 | u128::from(low)).to_le_bytes()
    }

    /// Where the block of `slot` starts.
    #[inline(always)]
    fn block_at(self, slot: u32) -> usize {
        (slot / WINDOW) as usize * (self.tags_bytes + WINDOW as usize * self.stride)
    }

    #[inline(always)]
    fn record_at(self, slot: u32) -> usize {
        slot as usize * self.stride + ((slot / WINDOW) as usize + 1) * self.tags_bytes
    }
}

impl Node {
    #[inline(always)]
    pub fn new(log10_prob: f32, log10_backoff: f32, children: Siblings) -> Self {
        Self { log10_prob, log10_backoff, children, high_key: 0 }
    }

    /// Whether the n-gram bears on the word after it.
    #[inline(always)]
    pub fn is_context(self) -> bool {
        (self.children.len != 0) | (self.log10_backoff != 0.0)
    }

    /// Whether the node, whose tag is that of `key`, has that key.
    #[inline(always)]
    pub fn confirms(self, key: u32) -> bool {
        self.high_key == key >> TAG_BITS
    }
}

impl Siblings {
    /// The first slot of the window for a key, given as a [fraction](crate::vocabulary::Keys).
    #[inline(always)]
    pub fn window(self, fraction: u32) -> u32 {
        let places = self.len.saturating_sub(WINDOW - 1);
        self.start.wrapping_add(((u64::from(fraction) * u64::from(places)) >> 32) as u32)
    }

    /// Keys that crowd together would need too many gaps. Such a family is stored without them
    /// and is bisected. An even length tells it from the others.
    #[inline(always)]
    pub fn is_crowded(self) -> bool {
        // One test for both conditions, since neither alone can be predicted.
        self.len.rotate_right(1).cast_signed() > WINDOW as i32 / 2
    }
}

impl Table {
    /// One bit for each slot of the window whose tag is that of `key`.
    #[inline(always)]
    pub fn matches(&self, window: u32, family_len: u32, key: u32) -> u32 {
        let in_block = |slot: u32| {
            let start = self.shape.block_at(slot);
            let Some(tags) = self.blocks.get(start..start + TAGS_BYTES) else { return 0 };
            let tags: i16x16 = bytemuck::pod_read_unaligned(tags);
            tags.simd_eq(i16x16::splat((key as i16).to_le())).to_bitmask()
        };
        // A window that stays within its block reads that twice, and leaves the next alone.
        let len = family_len.min(WINDOW);
        let equal = in_block(window.wrapping_add(len)) << WINDOW | in_block(window);
        equal >> (window % WINDOW) & ((1 << len) - 1)
    }

    #[inline(always)]
    pub fn prefetch_tags(&self, window: u32, family_len: u32) {
        let last = window.wrapping_add(family_len.min(WINDOW));
        for start in [window, last].map(|slot| self.shape.block_at(slot)) {
            prefetch(&self.blocks, start);
            prefetch(&self.blocks, start + TAGS_BYTES - 1);
        }
    }

    fn entry(&self, slot: u32) -> Option<(u32, Node)> {
        let tags = self.blocks.get(self.shape.block_at(slot)..)?.as_chunks().0;
        let tag = u16::from_le_bytes(*tags.get((slot % WINDOW) as usize)?);
        self.node(slot).map(|node| (node.high_key << TAG_BITS | u32::from(tag), node))
    }

    #[cold]
    fn bisect(&self, family: Siblings, key: u32) -> Option<(u32, Node)> {
        let (mut low, mut high) = (family.start, family.start.saturating_add(family.len));
        while low < high {
            let middle = low.midpoint(high);
            let (found, node) = self.entry(middle)?;
            match found.cmp(&key) {
                std::cmp::Ordering::Equal => return Some((middle, node)),
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}

impl StoredLevel for Table {
    #[inline(always)]
    fn node(&self, slot: u32) -> Option<Node> {
        let shape = &self.shape;
        let start = shape.record_at(slot);
        let bytes: &[u8; PADDING] = self.blocks.get(start..start + PADDING)?.try_into().ok()?;
        let word = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap_or(&[0; 4]));
        let link = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap_or(&[0; 8]));
        // The masks change nothing, but show the compiler that the reads are in bounds.
        let tags_between = select_unpredictable(slot % WINDOW == WINDOW - 1, shape.tags_bytes, 0);
        let (link_at, stride) = (shape.link_at.min(8), (shape.stride & 15) + (tags_between & 32));
        let child = |link: u64| (link >> shape.high_bits) as u32 & shape.child_mask;
        let (start, end) = (child(link(link_at)), child(link(link_at + stride)));
        Some(Node {
            log10_prob: f32::from_bits(word(0)),
            log10_backoff: f32::from_bits(word(4) & shape.backoff_mask),
            children: Siblings { start, len: end.wrapping_sub(start) },
            high_key: link(link_at) as u32 & shape.high_mask,
        })
    }

    #[inline(always)]
    fn find(&self, family: Siblings, key: u32, fraction: u32) -> Option<(u32, Node)> {
        if family.is_crowded() {
            return self.bisect(family, key);
        }
        let window = family.window(fraction);
        let mut matches = self.matches(window, family.len, key);
        while matches != 0 {
            let slot = window.wrapping_add(matches.trailing_zeros());
            if let Some(node) = self.node(slot).filter(|node| node.confirms(key)) {
                return Some((slot, node));
            }
            matches &= matches - 1;
        }
        None
    }

    fn children(&self, family: Siblings) -> impl Iterator<Item = (u32, Node)> {
        let slots = family.start..family.start.saturating_add(family.len).min(self.slots);
        slots.map_while(|slot| self.entry(slot))
    }

    #[inline(always)]
    fn prefetch_record(&self, slot: u32) {
        let start = self.shape.record_at(slot);
        prefetch(&self.blocks, start);
        prefetch(&self.blocks, start + self.shape.stride + self.shape.link_at + 7);
    }

    #[inline(always)]
    fn prefetch_small(&self, family: Siblings) {
        let slot = select_unpredictable(family.len <= 4 * WINDOW, family.start, 0);
        prefetch(&self.blocks, self.shape.block_at(slot));
        prefetch(&self.blocks, self.shape.record_at(slot));
    }

    #[inline(always)]
    fn prefetch_search(&self, family: Siblings, fraction: u32) {
        let (window, family_len) = (family.window(fraction), family.len);
        let start = self.shape.record_at(window);
        let span =
            self.shape.record_at(window.wrapping_add(family_len.min(WINDOW))).wrapping_sub(start);
        prefetch(&self.blocks, self.shape.block_at(window));
        for part in [0, span / 4, span / 2, span - span / 4] {
            prefetch(&self.blocks, start.wrapping_add(part));
        }
    }
}
