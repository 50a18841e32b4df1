//! Reading a part, in constant memory.

use std::io::{BufRead, Read};
use std::path::Path;

use bytemuck::Pod;
use credence_files::Input;

use super::{Header, MAX_BATCH, PREAMBLE};
use crate::preamble::read_exact;
use crate::trie::NONE;
use crate::{Error, MAX_LINE_BYTES, MAX_ORDER, MAX_WORDS, Result};

/// No text is this long, and the counts of many such parts still add up within 64 bits.
const MAX_TOKENS: u64 = 1 << 46;

/// A part's words, and then its n-grams. Only the end shows whether they were sound.
pub(in crate::count) struct Reader<'a> {
    pub(super) header: Header,
    path: &'a Path,
    input: Input,
    checksum: crc32fast::Hasher,
}

impl<'a> Reader<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self> {
        let mut input = credence_files::open(path)?;
        let mut magic = [0; 8];
        read_exact(&mut input, &mut magic, path)?;
        if magic != *PREAMBLE.magic {
            return Err(Error::format(path, "this is no file of partial counts"));
        }
        let header = PREAMBLE.decode(&mut input, path, |header: &Header| {
            (1..=MAX_ORDER).contains(&header.settings.order)
                && header.vocabulary <= MAX_WORDS
                && header.words.max(header.sentences) <= MAX_TOKENS
        })?;
        Ok(Self { header, path, input, checksum: Default::default() })
    }

    /// The `number` of each of the words.
    pub fn words(&mut self, mut number: impl FnMut(&[u8]) -> Result<u32>) -> Result<Vec<u32>> {
        let (mut numbers, mut line) = (Vec::new(), Vec::new());
        for _ in 0..self.header.vocabulary {
            line.clear();
            let read =
                self.input.by_ref().take(2 * MAX_LINE_BYTES as u64).read_until(b'\n', &mut line);
            read.map_err(|cause| Error::read(self.path, cause))?;
            self.checksum.update(&line);
            let word = line.strip_suffix(b"\n");
            numbers
                .push(number(word.ok_or_else(|| Error::damaged(self.path, "it is cut short"))?)?);
        }
        Ok(numbers)
    }

    /// Hands `each` some n-grams at a time, with their counts. An n-gram is the `numbers` of its
    /// words, padded to the order with [`NONE`].
    pub fn ngrams(
        mut self,
        numbers: &[u32],
        mut each: impl FnMut(&[u32], &[u64]) -> Result<()>,
    ) -> Result<()> {
        let order = self.header.settings.order;
        // `None` once an n-gram has turned up that no text can have.
        let mut tokens = Some(0u64);
        loop {
            let size = u32::from_le(self.items(1)?[0]) as usize;
            if size == 0 {
                return self.finish(tokens);
            } else if size > MAX_BATCH {
                return Err(Error::damaged(self.path, "a batch of n-grams is too large"));
            }
            let mut ngrams = self.items(size * order)?;
            for word in &mut ngrams {
                *word = numbers.get(u32::from_le(*word) as usize).copied().unwrap_or(NONE);
            }
            let counts: Vec<_> = self.items(size)?.into_iter().map(u64::from_le).collect();
            for (ngram, &count) in ngrams.iter().step_by(order).zip(&counts) {
                tokens = tokens.filter(|_| *ngram != NONE && count > 0);
                tokens = tokens.and_then(|sum| sum.checked_add(count));
            }
            each(&ngrams, &counts)?;
        }
    }

    fn finish(mut self, tokens: Option<u64>) -> Result<()> {
        let expected = self.checksum.clone().finalize();
        if u32::from_le(self.items(1)?[0]) != expected {
            return Err(Error::damaged(self.path, "its content does not match its checksum"));
        }
        let Header { words, sentences, settings, .. } = self.header;
        let markers = if settings.sentence_markers { 2 * sentences } else { 0 };
        if tokens != Some(words + markers) || words < sentences {
            return Err(Error::damaged(self.path, "its counts disagree with its header"));
        }
        // Parts that were joined end to end would lose all but the first.
        match self.input.fill_buf().map_err(|cause| Error::read(self.path, cause))? {
            [] => Ok(()),
            _ => Err(Error::damaged(self.path, "it goes on after its end")),
        }
    }

    fn items<T: Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); count];
        let bytes = bytemuck::cast_slice_mut(&mut items);
        read_exact(&mut self.input, bytes, self.path)?;
        self.checksum.update(bytes);
        Ok(items)
    }
}
