//! From KenLM's words, or their hashes, to a [`Vocabulary`] and KenLM's id for each of ours.

use bytes::Bytes;

use super::Reader;
use super::probing::HashTable;
use crate::vocabulary::hashed::{murmur_hash, placeholder};
use crate::vocabulary::{END, Lexicon, START, UNKNOWN, Word};
use crate::{Info, Result, Tokenizer, Vocabulary, arpa};

/// The hashes of all words but `<unk>`, whose id is 0.
pub(super) enum Hashes {
    /// Each is followed by its id, a u32. The number of ids comes with the table.
    Table(HashTable, usize),
    /// In the order of the ids.
    Sorted(Bytes),
}

impl Hashes {
    /// How many ids there are.
    pub fn words(&self) -> usize {
        match self {
            Self::Table(_, words) => *words,
            Self::Sorted(hashes) => hashes.len() / 8 + 1,
        }
    }

    /// The hash of each id.
    fn by_id(&self) -> Vec<u64> {
        let mut hashes = vec![0; self.words()];
        let mut set = |id: usize, bytes: &[u8]| {
            if let (Some(hash), Some(&bytes)) = (hashes.get_mut(id), bytes.first_chunk()) {
                *hash = u64::from_le_bytes(bytes);
            }
        };
        match self {
            Self::Table(table, _) => table.bytes.chunks(table.bucket_bytes).for_each(|bucket| {
                set(bucket.last_chunk().map_or(0, |&id| u32::from_le_bytes(id)) as usize, bucket);
            }),
            Self::Sorted(sorted) => {
                (1..).zip(sorted.chunks(8)).for_each(|(id, hash)| set(id, hash))
            }
        }
        hashes
    }
}

/// Reads the `count` words that end the file, each before a NUL. If one names a tokenizer, as in the ARPA
/// files that we write, `info` gets that.
pub(super) fn of_words(
    reader: &Reader,
    count: usize,
    info: &mut Info,
) -> Result<(Vocabulary, Vec<u32>)> {
    let words = || reader.rest.split(|&byte| byte == 0);
    if words().next() != Some(UNKNOWN) || words().count() <= count {
        return Err(reader.damaged("its words are cut short or out of place"));
    }
    let names = Tokenizer::ALL.map(arpa::tokenizer_word);
    let mut builder = Builder::new(count)?;
    for (kenlm_id, word) in (0..count as u32).zip(words()) {
        match names
            .iter()
            .position(|name| name.as_ref().is_some_and(|name| name.as_bytes() == word))
        {
            Some(index) => info.tokenizer = Tokenizer::ALL[index],
            None => builder.add(word, kenlm_id)?,
        }
    }
    builder.finish(|lexicon| Vocabulary::new(lexicon, true))
}

pub(super) fn of_hashes(hashes: &Hashes) -> Result<(Vocabulary, Vec<u32>)> {
    let markers = [END, START].map(|marker| (murmur_hash(marker), marker));
    let mut builder = Builder::new(hashes.words())?;
    for (kenlm_id, hash) in (0..).zip(hashes.by_id()).skip(1) {
        match markers.iter().find(|marker| marker.0 == hash) {
            Some((_, marker)) => builder.add(marker, kenlm_id)?,
            None => builder.add(&placeholder(hash), kenlm_id)?,
        }
    }
    builder.finish(Vocabulary::of_hashes)
}

struct Builder {
    lexicon: Lexicon<Vec<u8>>,
    kenlm_ids: Vec<u32>,
    /// KenLM's ids of `</s>` and `<s>`, which we number last.
    markers: [Option<u32>; 2],
}

impl Builder {
    fn new(words: usize) -> Result<Self> {
        let lexicon = Lexicon::with_room(words + 2);
        let mut builder = Self { lexicon, kenlm_ids: Vec::new(), markers: [None; 2] };
        builder.add(UNKNOWN, 0).map(|()| builder)
    }

    /// Of a word that is listed twice, the first entry counts.
    fn add(&mut self, word: &[u8], kenlm_id: u32) -> Result<()> {
        if let Some(marker) = [END, START].iter().position(|&marker| marker == word) {
            self.markers[marker].get_or_insert(kenlm_id);
        } else if self.lexicon.intern(Word::new(word))? as usize == self.kenlm_ids.len() {
            self.kenlm_ids.push(kenlm_id);
        }
        Ok(())
    }

    fn finish(
        mut self,
        vocabulary: impl FnOnce(Lexicon<Bytes>) -> Vocabulary,
    ) -> Result<(Vocabulary, Vec<u32>)> {
        [END, START].into_iter().try_for_each(|marker| self.lexicon.push(marker))?;
        // KenLM takes a missing marker for `<unk>`.
        self.kenlm_ids.extend(self.markers.map(|id| id.unwrap_or(0)));
        Ok((vocabulary(self.lexicon.freeze()), self.kenlm_ids))
    }
}
