//! From KenLM's words, or their hashes, to a [`Vocabulary`] and KenLM's id for each of ours.

use bytes::Bytes;

use super::Reader;
use super::probing::HashTable;
use crate::model::Tables;
use crate::model::table::StoredLevel;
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
    fn words(&self) -> usize {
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

/// Gives the words that end the file, each before a NUL, or without `has_words` their hashes. If one names a
/// tokenizer, as in the ARPA files that we write, `info` gets that.
pub(super) fn read(
    reader: &Reader,
    hashes: &Hashes,
    has_words: bool,
    tables: &Tables,
    info: &mut Info,
) -> Result<(Vocabulary, Vec<u32>)> {
    let count = hashes.words();
    let mut builder = Builder {
        lexicon: Lexicon::with_room(count + 2),
        kenlm_ids: Vec::new(),
        markers: [None; 2],
        tokenizers: Tokenizer::ALL
            .into_iter()
            .filter_map(|one| Some((arpa::tokenizer_word(one)?, one)))
            .collect(),
        tables,
        info,
    };
    builder.add(UNKNOWN, 0)?;
    if has_words {
        let words = || reader.rest.split(|&byte| byte == 0);
        if words().next() != Some(UNKNOWN) || words().count() <= count {
            return Err(reader.damaged("its words are cut short or out of place"));
        }
        (0..count as u32)
            .zip(words())
            .try_for_each(|(kenlm_id, word)| builder.add(word, kenlm_id))?;
        return builder.finish(|lexicon| Vocabulary::new(lexicon, true));
    }
    let special =
        [END, START].into_iter().chain(builder.tokenizers.iter().map(|(word, _)| word.as_bytes()));
    let special = Vec::from_iter(special.map(|word| (murmur_hash(word), word.to_vec())));
    for (kenlm_id, hash) in (0..).zip(hashes.by_id()).skip(1) {
        match special.iter().find(|word| word.0 == hash) {
            Some((_, word)) => builder.add(word, kenlm_id)?,
            None => builder.add(&placeholder(hash), kenlm_id)?,
        }
    }
    builder.finish(Vocabulary::of_hashes)
}

struct Builder<'a> {
    lexicon: Lexicon<Vec<u8>>,
    kenlm_ids: Vec<u32>,
    /// KenLM's ids of `</s>` and `<s>`, which we number last.
    markers: [Option<u32>; 2],
    /// The word that names each tokenizer.
    tokenizers: Vec<(String, Tokenizer)>,
    tables: &'a Tables,
    info: &'a mut Info,
}

impl Builder<'_> {
    fn add(&mut self, word: &[u8], kenlm_id: u32) -> Result<()> {
        if let Some(&(_, tokenizer)) =
            self.tokenizers.iter().find(|(name, _)| name.as_bytes() == word)
        {
            self.info.tokenizer = tokenizer;
            return Ok(());
        }
        let known = if let Some(marker) = [END, START].iter().position(|&marker| marker == word) {
            self.markers[marker].get_or_insert(kenlm_id)
        } else {
            let number = self.lexicon.intern(Word::new(word))? as usize;
            self.kenlm_ids.resize(self.lexicon.len(), kenlm_id);
            &mut self.kenlm_ids[number]
        };
        // Of a word that is listed twice, the first entry counts, unless a trie's n-grams hang from the second.
        if *known != kenlm_id
            && let Tables::Reversed(levels) = self.tables
            && levels[0].node(kenlm_id).is_some_and(|node| node.children.len > 0)
        {
            *known = kenlm_id;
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
