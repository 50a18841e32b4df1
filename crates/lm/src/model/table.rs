//! One order of a model as it is stored and searched.
//!
//! The children of a context lie side by side, sorted by key. A family of up to 16 is searched
//! with one vector comparison of the keys' low halves, the tags. A larger one has a few gaps, so
//! that each child is among the 16 slots from a place that follows from its key. Either way a
//! search touches one line of tags and, if it succeeds, one record. No key is shortened, so a
//! match is never false.

use bytes::Bytes;
use wide::i16x16;

use crate::storage::prefetch;

/// How many tags one comparison covers.
pub(super) const WINDOW: u32 = 16;
/// How many bytes follow the last tag or record, so that reads can have a fixed size.
pub(super) const PADDING: usize = 32;
const TAG_BITS: u32 = 16;

/// The fields of a record: the log10 probability, the log10 backoff below the top order, and a
/// link. The link holds what the tag lacks of the key, and above that the first child's slot.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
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
    pub children: Family,
    high_key: u32,
}

/// The slots of one context's children.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Family {
    pub start: u32,
    pub len: u32,
}

#[derive(Clone)]
pub(super) struct Table {
    pub tags: Bytes,
    pub records: Bytes,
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
}

impl Node {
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

impl Family {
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
    /// The n-gram in `slot`. Like every read here, it is `None` past the end, so damage cannot
    /// lead outside the file.
    #[inline(always)]
    pub fn node(&self, slot: u32) -> Option<Node> {
        let shape = &self.shape;
        let start = slot as usize * shape.stride;
        let bytes: &[u8; PADDING] = self.records.get(start..start + PADDING)?.try_into().ok()?;
        let word = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap_or(&[0; 4]));
        let link = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap_or(&[0; 8]));
        // The masks change nothing, but show the compiler that the reads are in bounds.
        let (link_at, stride) = (shape.link_at.min(8), shape.stride & 15);
        let child = |link: u64| (link >> shape.high_bits) as u32 & shape.child_mask;
        let (start, end) = (child(link(link_at)), child(link(link_at + stride)));
        Some(Node {
            log10_prob: f32::from_bits(word(0)),
            log10_backoff: f32::from_bits(word(4) & shape.backoff_mask),
            children: Family { start, len: end.wrapping_sub(start) },
            high_key: link(link_at) as u32 & shape.high_mask,
        })
    }

    /// One bit for each slot of the window whose tag is that of `key`.
    #[inline(always)]
    pub fn matches(&self, window: u32, family_len: u32, key: u32) -> u32 {
        let start = 2 * window as usize;
        let Some(tags) = self.tags.get(start..start + 2 * WINDOW as usize) else { return 0 };
        let tags: i16x16 = bytemuck::pod_read_unaligned(tags);
        let equal = tags.simd_eq(i16x16::splat((key as i16).to_le())).to_bitmask();
        equal & ((1 << family_len.min(WINDOW)) - 1)
    }

    /// The slot and the node of the child with `key`.
    #[inline(always)]
    pub fn find(&self, family: Family, key: u32, fraction: u32) -> Option<(u32, Node)> {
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

    /// The key and the node of each child, gaps included. A gap's key is that of no word.
    pub fn children(&self, family: Family) -> impl Iterator<Item = (u32, Node)> {
        let slots = family.start..family.start.saturating_add(family.len).min(self.slots);
        slots.map_while(|slot| self.entry(slot))
    }

    #[inline(always)]
    pub fn prefetch_tags(&self, window: u32) {
        prefetch(&self.tags, 2 * window as usize);
        prefetch(&self.tags, 2 * (window as usize + WINDOW as usize) - 1);
    }

    #[inline(always)]
    pub fn prefetch_record(&self, slot: u32) {
        let start = slot as usize * self.shape.stride;
        prefetch(&self.records, start);
        prefetch(&self.records, start + self.shape.stride + self.shape.link_at + 7);
    }

    fn entry(&self, slot: u32) -> Option<(u32, Node)> {
        let tag = u16::from_le_bytes(*self.tags.as_chunks().0.get(slot as usize)?);
        self.node(slot).map(|node| (node.high_key << TAG_BITS | u32::from(tag), node))
    }

    #[cold]
    fn bisect(&self, family: Family, key: u32) -> Option<(u32, Node)> {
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
