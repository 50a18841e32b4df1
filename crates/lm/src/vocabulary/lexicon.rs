//! Numbered words with a hash table over them, in three flat arrays that can be stored as they are.

use std::ops::Deref;

use bytes::Bytes;

use super::Word;
use crate::storage::prefetch;
use crate::{Error, Result};

/// Words and their numbers. `B` is `Vec<u8>` while words are added, and [`Bytes`] afterwards.
///
/// Lookups stay in bounds and end, whatever the arrays hold.
#[derive(Clone)]
pub(crate) struct Lexicon<B> {
    /// The words, end to end.
    pub bytes: B,
    /// Little-endian u32: where each word starts in `bytes`, and where the last one ends.
    pub starts: B,
    /// Little-endian u32, probed linearly. A slot is 0, or a word's number plus one, with bits
    /// of the word's hash in the high bits that the number does not need.
    pub slots: B,
}

/// The most words that a vocabulary can hold.
pub const MAX_WORDS: usize = 1 << 30;

impl<B: Deref<Target = [u8]>> Lexicon<B> {
    #[inline]
    pub fn len(&self) -> usize {
        (self.starts.len() / 4).saturating_sub(1)
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len() + self.starts.len() + self.slots.len()
    }

    /// The word with `number`, or the empty word if there is none.
    #[inline(always)]
    pub fn word(&self, number: u32) -> Word<'_> {
        let number = number as usize;
        let range = match self.starts.as_chunks::<4>().0.get(number..number + 2) {
            Some(&[start, end]) => {
                u32::from_le_bytes(start) as usize..u32::from_le_bytes(end) as usize
            }
            _ => 0..0,
        };
        let sound = range.start <= range.end && range.end <= self.bytes.len();
        Word::at(&self.bytes, if sound { range } else { 0..0 })
    }

    #[inline(always)]
    pub fn find(&self, word: Word) -> Option<u32> {
        self.probe(word.hash(), |number| self.word(number) == word).ok()
    }

    /// Calls `each` with the index and the number of each of `words`.
    ///
    /// A lookup is three reads, each of which needs the one before. In a large vocabulary they
    /// miss the cache, so many words take each step together.
    #[inline]
    pub fn find_all(&self, words: &[Word], mut each: impl FnMut(usize, Option<u32>)) {
        const BATCH: usize = 128;
        let (mut hashes, mut likely) = ([0; BATCH], [None; BATCH]);
        for (first, words) in (0..).step_by(BATCH).zip(words.chunks(BATCH)) {
            for (hash, word) in hashes.iter_mut().zip(words) {
                *hash = word.hash();
                self.prefetch(*hash);
            }
            for (likely, &hash) in likely.iter_mut().zip(&hashes[..words.len()]) {
                *likely = self.probe(hash, |_| true).ok();
                self.prefetch_start(likely.unwrap_or(0));
            }
            likely[..words.len()].iter().for_each(|number| self.prefetch_word(number.unwrap_or(0)));
            for (index, (&word, likely)) in (first..).zip(words.iter().zip(likely)) {
                let is_other = likely.is_some_and(|number| self.word(number) != word);
                each(index, if is_other { self.find(word) } else { likely });
            }
        }
    }

    /// Starts to fetch the slot at which the search for a word with `hash` begins.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(&self.slots, 4 * self.home(hash));
    }

    /// Starts to fetch where a word lies, which [`prefetch_word`](Self::prefetch_word) reads.
    #[inline(always)]
    pub fn prefetch_start(&self, number: u32) {
        prefetch(&self.starts, 4 * number as usize);
    }

    #[inline(always)]
    pub fn prefetch_word(&self, number: u32) {
        if let Some(&start) = self.starts.as_chunks::<4>().0.get(number as usize) {
            prefetch(&self.bytes, u32::from_le_bytes(start) as usize);
        }
    }

    /// The first number under `hash` that `is_sought`, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, hash: u64, is_sought: impl Fn(u32) -> bool) -> std::result::Result<u32, usize> {
        let slots = self.slots.as_chunks::<4>().0;
        let number_mask = self.number_mask();
        let mut index = self.home(hash);
        for _ in 0..slots.len() {
            let slot = u32::from_le_bytes(slots[index]);
            if slot == 0 {
                break;
            }
            let number = (slot & number_mask).wrapping_sub(1);
            if (slot ^ hash as u32) & !number_mask == 0 && is_sought(number) {
                return Ok(number);
            }
            index = if index + 1 == slots.len() { 0 } else { index + 1 };
        }
        Err(index)
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * (self.slots.len() as u64 / 4)) >> 32) as usize
    }

    /// There are more slots than words, so a number fits in as many bits as a slot's index.
    #[inline(always)]
    fn number_mask(&self) -> u32 {
        u32::MAX >> ((self.slots.len() / 4) as u32 | 1).leading_zeros()
    }
}

impl Lexicon<Vec<u8>> {
    /// An empty lexicon whose table has room for `words`.
    pub fn with_room(words: usize) -> Self {
        Self { bytes: Vec::new(), starts: vec![0; 4], slots: vec![0; 4 * Self::slots_for(words)] }
    }

    /// The word's number. A new word gets the next one.
    #[inline(always)]
    pub fn intern(&mut self, word: Word) -> Result<u32> {
        let hash = word.hash();
        let found = self.probe(hash, |number| self.word(number) == word);
        found.or_else(|slot| self.insert(word, hash, slot))
    }

    /// Adds a word that is known to be new. Only [`freeze`](Self::freeze) makes it findable.
    pub fn push(&mut self, word: &[u8]) -> Result<()> {
        let end = u32::try_from(self.bytes.len() + word.len()).ok();
        let Some(end) = end.filter(|_| self.len() < MAX_WORDS) else {
            let problem = "the vocabulary is past the limit of 2^30 words or 4 GiB";
            return Err(Error::TooLarge(format!("{problem}; give a list of the words to keep")));
        };
        self.bytes.extend_from_slice(word);
        self.starts.extend(end.to_le_bytes());
        Ok(())
    }

    /// Builds the table in its stored size. Low numbers go in first and so are found fastest.
    pub fn freeze(mut self) -> Lexicon<Bytes> {
        self.rebuild(Self::slots_for(self.len()));
        Lexicon { bytes: self.bytes.into(), starts: self.starts.into(), slots: self.slots.into() }
    }

    fn slots_for(words: usize) -> usize {
        // A sparser table is faster, and costs little while it is small.
        words + (words / 2).max(words.min(1 << 16)) + 1
    }

    #[inline(never)]
    fn insert(&mut self, word: Word, hash: u64, slot: usize) -> Result<u32> {
        let number = self.len() as u32;
        self.push(word.bytes())?;
        self.fill(slot, hash, number);
        if self.len() * 4 > self.slots.len() / 4 * 3 {
            self.rebuild(2 * self.len() + 1);
        }
        Ok(number)
    }

    fn rebuild(&mut self, slots: usize) {
        // The old table goes first, so that the two are never held together.
        self.slots = Vec::new();
        self.slots = vec![0; 4 * slots];
        for batch in crate::parallel::pieces(0..self.len(), 64) {
            let mut hashes = [0; 64];
            for (hash, number) in hashes.iter_mut().zip(batch.clone()) {
                *hash = self.word(number as u32).hash();
                self.prefetch(*hash);
            }
            for (hash, number) in hashes.into_iter().zip(batch) {
                let mut slot = self.home(hash);
                while self.slots.as_chunks::<4>().0[slot] != [0; 4] {
                    slot = if slot + 1 == slots { 0 } else { slot + 1 };
                }
                self.fill(slot, hash, number as u32);
            }
        }
    }

    fn fill(&mut self, slot: usize, hash: u64, number: u32) {
        let content = hash as u32 & !self.number_mask() | (number + 1);
        self.slots.as_chunks_mut::<4>().0[slot] = content.to_le_bytes();
    }
}
