//! The normalisations that published perplexity filters apply before SentencePiece.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::{Error, Result};

/// What is done to text before a [subword tokenizer](crate::Tokenizer::from_file) splits it.
///
/// Both presets put it in lower case, drop accents and control characters, and turn some punctuation into
/// ASCII. Newlines are dropped too, so a document is scored as one sentence.
///
/// ```
/// use lm::Normalization;
///
/// assert_eq!(Normalization::Ccnet.apply("“Café” 12.50"), "\"cafe\" 00.00");
/// assert_eq!(Normalization::Datatrove.apply("“Café” 12.50"), "\"cafe\" 0");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Normalization {
    /// Each digit becomes `0`.
    Ccnet,
    /// Each number, with its decimals, becomes one `0`.
    Datatrove,
}

impl Normalization {
    /// The name that [`FromStr`] reads and [`Display`](fmt::Display) writes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ccnet => "ccnet",
            Self::Datatrove => "datatrove",
        }
    }

    /// The normalised `text`.
    pub fn apply(self, text: &str) -> String {
        let mut normal = String::with_capacity(text.len());
        // No step looks across a space.
        for word in text.trim().split_inclusive(' ') {
            if word.bytes().all(|byte| matches!(byte, b' '..=b'/' | b':'..=b'~')) {
                normal.push_str(word);
                continue;
            }
            let lower = word.to_lowercase();
            let lower = if self == Self::Datatrove { with_numbers_folded(&lower) } else { lower };
            for c in lower.nfd().filter(|c| !c.is_control()) {
                match ascii_punctuation(c) {
                    _ if is_digit(c) => normal.push('0'),
                    Some(ascii) => normal.push_str(ascii),
                    None if !c.is_ascii()
                        && c.general_category() == GeneralCategory::NonspacingMark => {}
                    None => normal.push(c),
                }
            }
        }
        normal.make_ascii_lowercase();
        normal
    }
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit() || !c.is_ascii() && c.general_category() == GeneralCategory::DecimalNumber
}

fn with_numbers_folded(mut rest: &str) -> String {
    let mut folded = String::with_capacity(rest.len());
    while let Some(start) = rest.find(is_digit) {
        folded.extend([&rest[..start], "0"]);
        rest = rest[start..].trim_start_matches(is_digit);
        let decimals = rest.strip_prefix(['.', ',', '،', '٫', '⎖', '⎗', '⎘']);
        if let Some(decimals) = decimals.filter(|decimals| decimals.starts_with(is_digit)) {
            rest = decimals.trim_start_matches(is_digit);
        }
    }
    folded + rest
}

/// CCNet also lists the full-width 1, which has become a 0 by then.
fn ascii_punctuation(c: char) -> Option<&'static str> {
    Some(match c {
        '«' | '»' | '“' | '”' | '„' | '《' | '》' | '「' | '」' => "\"",
        '´' | '’' => "'",
        '–' | '━' | '►' => "-",
        '—' => " - ",
        '…' => "...",
        '、' | '，' => ",",
        '。' => ".",
        '．' => ". ",
        '∶' | '：' => ":",
        '；' => ";",
        '！' => "!",
        '？' => "?",
        '％' => "%",
        '～' => "~",
        '（' => "(",
        '）' => ")",
        '\u{3008}' => "<",
        '\u{3009}' => ">",
        '【' => "[",
        '】' => "]",
        _ => return None,
    })
}

impl fmt::Display for Normalization {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Normalization {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        crate::names::find("normalisation", name, &[Self::Ccnet, Self::Datatrove], |one| one.name())
    }
}
