//! The rewriting that the tokenizer `text` does before it splits at spaces.

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::scripts::is_unspaced;
use crate::vocabulary::UNKNOWN;

/// `text` in NFKC, with case and digits folded, and with spaces between its tokens. Newlines stay, and bytes
/// that are not UTF-8 count as letters.
pub(super) fn normalize(text: &[u8]) -> Vec<u8> {
    let mut tokens =
        Tokens { bytes: Vec::with_capacity(text.len() + text.len() / 2), in_word: false };
    for run in text.split_inclusive(u8::is_ascii_whitespace) {
        if run.trim_ascii() == UNKNOWN {
            tokens.bytes.push(b' ');
            tokens.bytes.extend(run);
        } else if run.is_ascii() {
            run.iter().for_each(|&byte| tokens.add_ascii(byte));
        } else {
            for chunk in run.utf8_chunks() {
                chunk.valid().nfkc().flat_map(char::to_lowercase).for_each(|c| tokens.add(c));
                chunk.invalid().iter().for_each(|&byte| tokens.push(&[byte], true));
            }
        }
    }
    tokens.bytes
}

struct Tokens {
    bytes: Vec<u8>,
    /// Whether a letter would go on with the last token.
    in_word: bool,
}

impl Tokens {
    #[inline(always)]
    fn push(&mut self, bytes: &[u8], is_letter: bool) {
        if !(std::mem::replace(&mut self.in_word, is_letter) && is_letter) {
            self.bytes.push(b' ');
        }
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn add_ascii(&mut self, byte: u8) {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' => self.push(&[byte.to_ascii_lowercase()], true),
            b'0'..=b'9' => self.push(b"0", true),
            b'!'..=b'~' => self.push(&[byte], false),
            _ => {
                self.in_word = false;
                self.bytes.push(if byte == b'\n' { byte } else { b' ' });
            }
        }
    }

    fn add(&mut self, c: char) {
        let mut buffer = [0; 4];
        let bytes = c.encode_utf8(&mut buffer).as_bytes();
        match c {
            _ if c.is_ascii() => self.add_ascii(c as u8),
            '‘' | '’' | '‚' | '‛' | 'ʼ' | '‹' | '›' => self.add_ascii(b'\''),
            '“' | '”' | '„' | '‟' | '«' | '»' => self.add_ascii(b'"'),
            '‐'..='―' | '−' => self.add_ascii(b'-'),
            'ß' => self.push(b"ss", true),
            'ς' => self.push("σ".as_bytes(), true),
            // The zero-width space separates words in Thai and Khmer.
            _ if c == '\u{200b}' || c.is_whitespace() || c.is_control() => self.add_ascii(b' '),
            // Variation selectors choose only a glyph.
            '\u{fe00}'..='\u{fe0f}' => {}
            _ => match (c.general_category(), c.general_category_group()) {
                (GeneralCategory::Format, _) => {}
                (GeneralCategory::DecimalNumber, _) => self.add_ascii(b'0'),
                (_, GeneralCategoryGroup::Mark) => self.bytes.extend_from_slice(bytes),
                (_, GeneralCategoryGroup::Letter) => self.push(bytes, !is_unspaced(c)),
                _ => self.push(bytes, false),
            },
        }
    }
}
