//! The binary file: a header, then the vocabulary and each order's table, then a checksum.
//!
//! `docs/formats.md` specifies it.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::quantised::Widths;
use super::table::Shape;
use crate::info::Unseen;
use crate::preamble::{MODEL_MAGIC, Preamble};
use crate::{Error, Info, MAX_BITS, MAX_NGRAMS, MAX_ORDER, MAX_WORDS, MIN_BITS, Result};

/// Version 2 adds quantised models.
const PREAMBLE: Preamble = Preamble { magic: MODEL_MAGIC, version: 2 };
/// Every section starts on a cache line.
pub(super) const ALIGNMENT: usize = 64;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Header {
    #[serde(flatten)]
    pub info: Info,
    pub word_bytes: u32,
    pub word_slots: u32,
    /// For each order, how many slots its table has: its n-grams and the gaps between them.
    pub slots: Vec<u32>,
    /// In a quantised model, the form of each order's records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub widths: Vec<Widths>,
}

/// Where everything lies in the file.
pub(super) struct Sections {
    /// The words, their starts, and the hash table.
    pub vocabulary: [Range<usize>; 3],
    pub tables: Vec<Range<usize>>,
    pub file_bytes: usize,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        Preamble { version: if self.widths.is_empty() { 1 } else { 2 }, ..PREAMBLE }.encode(self)
    }

    /// Reads the header of `file`, and checks that the file is as long as it says.
    pub fn decode(file: &[u8], path: &Path) -> Result<(Self, Sections)> {
        let mut rest = &file[MODEL_MAGIC.len()..];
        let header = PREAMBLE.decode(&mut rest, path, Self::is_sound)?;
        let sections = header.sections(file.len() - rest.len());
        if sections.file_bytes != file.len() {
            let problem =
                format!("it has {} bytes, and should have {}", file.len(), sections.file_bytes);
            return Err(Error::damaged(path, problem));
        }
        Ok((header, sections))
    }

    pub fn words(&self) -> usize {
        self.slots[0] as usize
    }

    pub fn shape(&self, depth: usize) -> Shape {
        Shape::new((depth > 0).then_some(self.words()), self.slots.get(depth + 1).copied())
    }

    pub fn child_slots(&self, depth: usize) -> u32 {
        self.slots.get(depth + 1).copied().unwrap_or(0)
    }

    pub fn sections(&self, header_bytes: usize) -> Sections {
        let mut end = header_bytes;
        let mut take = |bytes: usize| {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + bytes;
            start..end
        };
        let vocabulary =
            [self.word_bytes as usize, 4 * (self.words() + 1), 4 * self.word_slots as usize]
                .map(&mut take);
        let table = |(depth, &slots): (usize, &u32)| {
            take(match self.widths.get(depth) {
                Some(widths) => widths.parts(slots, self.child_slots(depth)).iter().sum(),
                None => self.shape(depth).table_bytes(slots),
            })
        };
        let tables = self.slots.iter().enumerate().map(table).collect();
        Sections { vocabulary, tables, file_bytes: end + size_of::<u32>() }
    }

    fn is_sound(&self) -> bool {
        let special_words = if self.info.sentence_markers { 3 } else { 1 };
        let fits =
            |(&ngrams, &slots): (&u64, &u32)| ngrams <= u64::from(slots).min(MAX_NGRAMS as u64);
        (1..=MAX_ORDER).contains(&self.slots.len())
            && self.info.order() == self.slots.len()
            && self.info.ngrams.iter().zip(&self.slots).all(fits)
            && (special_words..=MAX_WORDS).contains(&self.words())
            && self.word_slots as usize > self.words()
            && self.widths.len() == self.info.bits.map_or(0, |_| self.slots.len())
            && self.widths.iter().all(|widths| widths.is_sound())
            && self.info.bits.is_none_or(|bits| {
                (MIN_BITS..=MAX_BITS).contains(&bits) && self.info.unseen == Unseen::BacksOff
            })
    }
}

/// Compares the checksum at the end of `file` with all that comes before it.
pub(super) fn verify(file: &[u8], path: &Path) -> Result<()> {
    let (content, stored) = file.split_last_chunk().unwrap_or((&[], &[1; 4]));
    let hash = |part| {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(part);
        hasher
    };
    const PART_BYTES: usize = 8 << 20;
    // A small model is checked sooner than threads are started.
    let whole = if content.len() <= PART_BYTES {
        hash(content)
    } else {
        content.par_chunks(PART_BYTES).map(hash).reduce(
            crc32fast::Hasher::new,
            |mut first, second| {
                first.combine(&second);
                first
            },
        )
    };
    if whole.finalize() != u32::from_le_bytes(*stored) {
        return Err(Error::damaged(path, "its content does not match its checksum"));
    }
    Ok(())
}
