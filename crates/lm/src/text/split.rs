//! Splitting at ASCII white space and NUL, 64 bytes at a time.

use wide::u8x16;

use crate::vocabulary::Word;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// What text is made of.
#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Word(Word<'a>),
    LineEnd,
}

/// Whether a model's file can hold `bytes` as one word.
pub(crate) fn is_word(bytes: &[u8]) -> bool {
    !bytes.is_empty() && long_word_end::<false>(bytes, 0) == bytes.len()
}

/// Calls `each` with every word and every newline of `text`.
///
/// Form feeds and vertical tabs separate words only `IN_TEXT`. In ARPA files they may be part of one.
#[inline(always)]
pub(crate) fn split<'a, const IN_TEXT: bool>(text: &'a [u8], mut each: impl FnMut(Piece<'a>)) {
    let mut next = classify::<IN_TEXT>(text, 0);
    let mut after_separator = 1;
    for base in (0..text.len()).step_by(64) {
        let Masks { separators, newlines } = next;
        next = classify::<IN_TEXT>(text, base + 64);
        let ahead = u128::from(next.separators) << 64 | u128::from(separators);
        let mut events = !separators & (separators << 1 | after_separator) | newlines;
        after_separator = separators >> 63;
        while events != 0 {
            let bit = events.trailing_zeros();
            events &= events - 1;
            let start = base + bit as usize;
            each(match ((ahead >> bit) as u64).trailing_zeros() {
                0 => Piece::LineEnd,
                64 => Piece::Word(Word::at(text, start..long_word_end::<IN_TEXT>(text, start))),
                length => Piece::Word(Word::at(text, start..start + length as usize)),
            });
        }
    }
}

/// One bit for each of 64 bytes.
#[derive(Clone, Copy)]
struct Masks {
    separators: u64,
    newlines: u64,
}

/// The masks of the bytes from `start`. What lies past the end counts as NUL.
#[inline(always)]
fn classify<const IN_TEXT: bool>(text: &[u8], start: usize) -> Masks {
    let rest = text.get(start..).unwrap_or_default();
    let bytes = rest.first_chunk::<64>().copied().unwrap_or_else(|| {
        let mut padded = [0; 64];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    let mut masks = Masks { separators: 0, newlines: 0 };
    for (index, lane) in bytemuck::cast::<_, [u8x16; 4]>(bytes).into_iter().enumerate() {
        let is = |byte| lane.simd_eq(u8x16::splat(byte));
        let controls = match IN_TEXT {
            true => lane.max(u8x16::splat(b'\t')).min(u8x16::splat(b'\r')).simd_eq(lane),
            false => is(b'\t') | is(b'\n') | is(b'\r'),
        };
        let separators = is(0) | is(b' ') | controls;
        masks.separators |= u64::from(separators.to_bitmask()) << (16 * index);
        masks.newlines |= u64::from(is(b'\n').to_bitmask()) << (16 * index);
    }
    masks
}

#[cold]
fn long_word_end<const IN_TEXT: bool>(text: &[u8], mut end: usize) -> usize {
    loop {
        match classify::<IN_TEXT>(text, end).separators {
            0 => end += 64,
            separators => return end + separators.trailing_zeros() as usize,
        }
    }
}
