//! A word that hashes and compares without branching on its length.

use std::ops::Range;

/// The bytes of a word, with the first 16 of them at hand as a number.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    head: u128,
    bytes: &'a [u8],
}

const HEAD_BYTES: usize = 16;

/// For each length, the bits of the head that belong to the word.
const HEAD_MASKS: [u128; HEAD_BYTES + 1] = {
    let mut masks = [u128::MAX; HEAD_BYTES + 1];
    let mut length = 0;
    while length < HEAD_BYTES {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

impl<'a> Word<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::at(bytes, 0..bytes.len())
    }

    /// The word `text[range]`. The bytes after it make loading the head cheap.
    #[inline(always)]
    pub fn at(text: &'a [u8], range: Range<usize>) -> Self {
        let rest = &text[range.start..];
        let bytes = &rest[..range.end - range.start];
        let head =
            rest.first_chunk().map_or_else(|| padded(rest), |&head| u128::from_le_bytes(head));
        Self { head: head & HEAD_MASKS[bytes.len().min(HEAD_BYTES)], bytes }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Whether the word starts with `prefix`, which is short and holds no NUL.
    #[inline(always)]
    pub fn starts_with(self, prefix: &[u8]) -> bool {
        self.head.to_le_bytes().starts_with(prefix)
    }

    /// The word padded to 16 bytes, if it is no longer than that.
    #[inline(always)]
    pub fn short(self) -> Option<[u8; HEAD_BYTES]> {
        (self.bytes.len() <= HEAD_BYTES).then_some(self.head.to_le_bytes())
    }

    /// The first eight bytes, as a number that sorts as they do.
    pub fn sort_key(self) -> u64 {
        (self.head as u64).swap_bytes()
    }

    /// Binary models hold a table built on this hash, so it is part of their format.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        let tail = self.bytes.get(HEAD_BYTES..).unwrap_or_default();
        tail.chunks(HEAD_BYTES).fold(mix(self.head, 0), |hash, part| mix(padded(part), hash))
    }
}

impl PartialEq for Word<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let alike = (self.head == other.head) & (self.bytes.len() == other.bytes.len());
        alike && (self.bytes.len() <= HEAD_BYTES || self.bytes == other.bytes)
    }
}

/// Up to 16 bytes as a little-endian number.
#[cold]
fn padded(bytes: &[u8]) -> u128 {
    let mut head = [0; HEAD_BYTES];
    head[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(head)
}

/// Multiplies the halves of `bytes` and folds the product. The constants are digits of pi.
#[inline(always)]
fn mix(bytes: u128, hash: u64) -> u64 {
    let low = bytes as u64 ^ hash ^ 0x243f_6a88_85a3_08d3;
    let high = (bytes >> 64) as u64 ^ 0xa409_3822_299f_31d1;
    let product = u128::from(low) * u128::from(high);
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x4528_21e6_38d0_1377)
}
