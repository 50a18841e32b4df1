//! Tokenizers that come from a file: a SentencePiece model, or a `tokenizer.json`.

#[cfg_attr(not(feature = "subwords"), path = "absent.rs")]
mod splitter;
#[cfg(feature = "subwords")]
mod unigram;

use std::fmt;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{BYTE_ORDER_MARK, Normalization};
use crate::parallel::lock;
use splitter::Splitter;

/// A subword tokenizer, from [`Tokenizer::from_file`](crate::Tokenizer::from_file).
///
/// Each different file is parsed once and kept until the process ends, which is what makes this `Copy`.
#[derive(Clone, Copy)]
pub struct Subwords {
    parsed: &'static Parsed,
    normalization: Option<Normalization>,
}

struct Parsed {
    file: Vec<u8>,
    splitter: Splitter,
}

impl Subwords {
    /// What is done to text before it is split.
    pub fn normalization(self) -> Option<Normalization> {
        self.normalization
    }

    /// Fails with what is wrong with `file`.
    pub(super) fn new(file: Vec<u8>, normalization: Option<Normalization>) -> Result<Self, String> {
        static ALL: Mutex<Vec<&Parsed>> = Mutex::new(Vec::new());
        let known = |file: &[u8]| lock(&ALL).iter().copied().find(|parsed| parsed.file == file);
        if let Some(parsed) = known(&file) {
            return Ok(Self { parsed, normalization });
        }
        // The lock is not held while parsing, so that a `fork` cannot catch it.
        let parsed = Box::leak(Box::new(Parsed { splitter: Splitter::new(&file)?, file }));
        lock(&ALL).push(parsed);
        Ok(Self { parsed, normalization })
    }

    pub(super) fn name(self) -> &'static str {
        if is_json(&self.parsed.file) { "tokenizer.json" } else { "sentencepiece" }
    }

    /// `text` with a space after each piece. A document is one line if the normalisation drops newlines.
    pub(super) fn space_out(self, text: &[u8], is_document: bool) -> Vec<u8> {
        let mut pieces = Vec::with_capacity(2 * text.len());
        let is_one_line = is_document && self.normalization.is_some();
        for (index, line) in text.split(|&byte| byte == b'\n' && !is_one_line).enumerate() {
            pieces.extend((index > 0).then_some(b'\n'));
            let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
            let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
            let line = self.normalization.map_or(line.clone(), |preset| preset.apply(&line).into());
            if !line.trim().is_empty() {
                self.parsed.splitter.split(&line, &mut pieces);
            }
        }
        pieces
    }

    pub(super) fn join<'a>(self, pieces: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let pieces = Vec::from_iter(pieces.map(String::from_utf8_lossy));
        self.parsed.splitter.join(&pieces).unwrap_or_else(|| pieces.join(" ")).into()
    }
}

fn is_json(file: &[u8]) -> bool {
    // A SentencePiece model starts with a newline, a length, and then another newline.
    let text = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file).trim_ascii();
    text.starts_with(b"{") && text.ends_with(b"}")
}

impl PartialEq for Subwords {
    fn eq(&self, other: &Self) -> bool {
        let is_same =
            std::ptr::eq(self.parsed, other.parsed) || self.parsed.file == other.parsed.file;
        is_same && self.normalization == other.normalization
    }
}

impl Eq for Subwords {}

/// The checksum tells two files apart in a message.
impl fmt::Display for Subwords {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} (CRC-32 {:08x})", self.name(), crc32fast::hash(&self.parsed.file))?;
        self.normalization
            .iter()
            .try_for_each(|preset| write!(f, " after {preset}'s normalisation"))
    }
}

impl fmt::Debug for Subwords {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The form in a model's header.
#[derive(Serialize, Deserialize)]
struct Stored {
    normalization: Option<Normalization>,
    base64: String,
}

impl Serialize for Subwords {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let base64 = BASE64_STANDARD.encode(&self.parsed.file);
        Stored { normalization: self.normalization, base64 }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Subwords {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { normalization, base64 } = Stored::deserialize(deserializer)?;
        let file = BASE64_STANDARD.decode(base64).map_err(de::Error::custom)?;
        Self::new(file, normalization).map_err(de::Error::custom)
    }
}
