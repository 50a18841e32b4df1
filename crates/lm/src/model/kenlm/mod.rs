//! KenLM's binary files, which are queried where they lie. `docs/formats.md` describes them.

mod probing;
mod trie;
mod vocabulary;

use std::path::Path;

use bytes::Bytes;

pub(super) use probing::Probing;

use super::{Model, Tables};
use crate::preamble::KENLM_MAGIC;
use crate::{Error, Info, MAX_NGRAMS, MAX_ORDER, MAX_WORDS, Result};

/// What follows the magic in a finished file of the one version that has been in use since 2011.
const VERSION: &[u8] = b"://kheafield.com/code format version 5\n\0";
/// Some known numbers, by which a file from a machine with another byte order or alignment shows.
const TEST_VALUES: [u32; 8] = [0, 0x3f80_0000, 0xbf00_0000, 1, u32::MAX, 0, 1, 0];
const TEST_VALUES_AT: usize = 56;

/// The part of a file that has not been read yet.
struct Reader<'a> {
    rest: Bytes,
    file_bytes: usize,
    path: &'a Path,
}

impl Reader<'_> {
    fn take(&mut self, bytes: u64) -> Result<Bytes> {
        if bytes > self.rest.len() as u64 {
            return Err(self.damaged("it is shorter than its header says"));
        }
        Ok(self.rest.split_to(bytes as usize))
    }

    /// A little-endian number of up to eight bytes.
    fn number(&mut self, bytes: u64) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)))
    }

    /// How many bytes are left before the next multiple of eight.
    fn padding(&self) -> u64 {
        (self.file_bytes - self.rest.len()).wrapping_neg() as u64 % 8
    }

    fn damaged(&self, problem: &str) -> Error {
        Error::damaged(self.path, problem)
    }

    fn unsupported(&self, what: &str) -> Error {
        let problem = format!(
            "this KenLM model {what}; build it again with KenLM 0.3, or give its ARPA file"
        );
        Error::format(self.path, problem)
    }
}

pub(super) fn open(file: Bytes, path: &Path) -> Result<Model> {
    let mut reader = Reader { rest: file.clone(), file_bytes: file.len(), path };
    let start = reader.take(TEST_VALUES_AT as u64)?;
    if !start[KENLM_MAGIC.len()..].starts_with(VERSION) {
        return Err(reader.unsupported("is unfinished, or has another format version than 5"));
    } else if reader.take(32)? != TEST_VALUES.map(u32::to_le_bytes).as_flattened() {
        return Err(reader.unsupported("is damaged, or comes from a big-endian or 32-bit machine"));
    }
    let order = reader.number(4)? as u8;
    let multiplier = f32::from_bits(reader.number(4)? as u32);
    let (layout, has_words) = (reader.number(4)?, reader.number(4)? as u8 != 0);
    let search_version = reader.number(4)?;
    let counts = (0..order).map(|_| reader.number(8)).collect::<Result<Vec<_>>>()?;
    reader.take(reader.padding())?;
    if !(2..=MAX_ORDER).contains(&counts.len())
        || !(1..MAX_WORDS as u64).contains(&counts[0])
        || counts.iter().any(|&count| count > MAX_NGRAMS as u64)
    {
        return Err(reader.damaged(&format!(
            "its header has the counts {counts:?}, and the limits are {MAX_ORDER} orders of \
             {MAX_NGRAMS} n-grams"
        )));
    }

    let (hashes, tables) = match (layout, search_version) {
        (0 | 1, 0) => probing::read(&mut reader, &counts, multiplier, layout == 1)?,
        (2..=5, 1) => trie::read(&mut reader, &counts, layout % 2 == 1, layout >= 4)?,
        _ => return Err(reader.unsupported("has an unknown layout")),
    };
    let mut info = Info::foreign(counts);
    let (vocabulary, kenlm_ids) =
        vocabulary::read(&reader, &hashes, has_words, &tables, &mut info)?;
    Ok(Model { kenlm_ids: kenlm_ids.into(), ..Model::new(info, vocabulary, tables, file, path) })
}

impl Model {
    /// Whether the model is one of KenLM's binary files.
    pub fn is_kenlm(&self) -> bool {
        matches!(self.tables, Tables::Probing(_) | Tables::Reversed(_))
    }
}
