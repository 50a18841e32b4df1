//! Sentence markers that are in the text already.

use std::borrow::Cow;

use super::BYTE_ORDER_MARK;
use crate::vocabulary::{END, START};

/// What becomes of `<s>` and `</s>` in a text. They are never part of a word.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Markers {
    Dropped,
    /// Only a line's opening `<s>` and closing `</s>` are dropped, since the model adds those. The
    /// others are tokens, as they are when KenLM scores.
    InnerKept,
}

impl Markers {
    /// `text` with each marker replaced by a space, or set off by spaces.
    pub(super) fn apply(self, text: Cow<[u8]>) -> Cow<[u8]> {
        let (mut spaced, mut copied) = (Vec::new(), 0);
        for end in memchr::memmem::find_iter(&text, b"s>").map(|at| at + 2) {
            let Some(marker) = [START, END].into_iter().find(|one| text[..end].ends_with(one))
            else {
                continue;
            };
            let (before, after) = (&text[..end - marker.len()], &text[end..]);
            let is_dropped = self == Self::Dropped
                || if marker == START { is_line_start(before) } else { is_line_end(after) };
            spaced.extend_from_slice(&before[copied..]);
            spaced.push(b' ');
            if !is_dropped {
                spaced.extend(marker.iter().chain(b" "));
            }
            copied = end;
        }
        if copied == 0 {
            return text;
        }
        spaced.extend_from_slice(&text[copied..]);
        spaced.into()
    }
}

fn is_blank(byte: &u8) -> bool {
    b"\0\t\x0b\x0c\r ".contains(byte)
}

fn is_line_start(before: &[u8]) -> bool {
    let before = &before[..before.iter().rposition(|byte| !is_blank(byte)).map_or(0, |at| at + 1)];
    before.strip_suffix(BYTE_ORDER_MARK).unwrap_or(before).last().is_none_or(|&byte| byte == b'\n')
}

fn is_line_end(after: &[u8]) -> bool {
    after.iter().find(|byte| !is_blank(byte)).is_none_or(|&byte| byte == b'\n')
}
