//! Working data under a memory cap.
//!
//! Training keeps all that grows with the text in [`Column`]s, which move to disk when the cap is
//! reached, and reads them in pieces. So one code path serves small and large texts, and the cap
//! changes only how large the pieces are.

mod buffer;
mod column;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use buffer::{Buffer, prefer_huge_pages, prefetch};
pub(crate) use column::{Column, Loaded, Reader};

use crate::error::require;
use crate::parallel::HELD_PER_THREAD;
use crate::stop::Stop;
use crate::trie::Families;
use crate::{Error, Result};

/// The lowest memory cap, in bytes.
pub const MIN_MEMORY: usize = 32_000_000;

/// Shares out the memory cap. After the program itself and the vocabulary, a quarter goes to
/// columns, a quarter to the pieces that threads work on, and a third to one large array.
#[derive(Debug)]
pub(crate) struct Budget {
    cap: usize,
    folder: PathBuf,
    vocabulary: AtomicUsize,
    columns: AtomicUsize,
    /// Columns check it, since every stage reads or writes them piece by piece.
    pub stop: Stop,
}

/// Code, stacks and buffers for input and output.
const PROGRAM_BYTES: usize = 12 << 20;
/// The most that any stage holds for each item of a piece.
const PIECE_ITEM_BYTES: usize = 128;
/// Pieces of this many items stay in a core's cache.
const PIECE_ITEMS: usize = 1 << 14;

impl Budget {
    fn new(cap: usize, folder: PathBuf, stop: Stop) -> Arc<Self> {
        Arc::new(Self { cap, folder, vocabulary: 0.into(), columns: 0.into(), stop })
    }

    /// The budget for a user's settings, once they are checked.
    pub fn checked(cap: usize, folder: Option<&PathBuf>, stop: Stop) -> Result<Arc<Self>> {
        require(cap >= MIN_MEMORY, || {
            format!(
                "the memory cap is {cap} bytes; it must be at least {} MB",
                MIN_MEMORY / 1_000_000
            )
        })?;
        if let Some(folder) = folder {
            require(folder.is_dir(), || {
                format!("{} is not a folder for temporary files", folder.display())
            })?;
        }
        Ok(Self::new(cap, folder.cloned().unwrap_or_else(std::env::temp_dir), stop))
    }

    /// A budget under which nothing moves to disk.
    pub fn unlimited(stop: Stop) -> Arc<Self> {
        Self::new(usize::MAX, PathBuf::new(), stop)
    }

    pub fn cap(&self) -> usize {
        self.cap
    }

    /// Sets aside `bytes` for the vocabulary, which cannot move to disk.
    pub fn hold_vocabulary(&self, words: usize, bytes: usize) -> Result<()> {
        self.vocabulary.store(bytes, Relaxed);
        if self.free() < self.cap / 16 {
            return Err(Error::TooLarge(format!(
                "the text has {words} different words or more, which do not fit under the memory \
                 cap of {} MB; raise the cap, or give a list of the words to keep",
                self.cap / 1_000_000
            )));
        }
        Ok(())
    }

    /// Fails unless `bytes` fit beside the vocabulary and the columns, for a `job` that cannot be
    /// done in pieces and runs alone.
    pub fn require(&self, bytes: usize, job: &str) -> Result<()> {
        let needed = PROGRAM_BYTES + self.vocabulary.load(Relaxed) + bytes / 3 * 4;
        if needed > self.cap {
            let [needed, cap] = [needed, self.cap].map(|bytes| bytes.div_ceil(1_000_000));
            return Err(Error::TooLarge(format!(
                "{job} does not fit under the memory cap of {cap} MB; raise the cap to {needed} MB"
            )));
        }
        Ok(())
    }

    /// How many items of `item_bytes` the one large array may have.
    pub fn array_items(&self, item_bytes: usize) -> usize {
        (self.free() / 3 / item_bytes).clamp(1, i32::MAX as usize)
    }

    /// How many items one thread works on at a time.
    pub fn piece_items(&self) -> usize {
        PIECE_ITEMS
    }

    /// How many threads may work on pieces.
    pub fn threads(&self) -> usize {
        self.threads_holding(PIECE_ITEMS * PIECE_ITEM_BYTES)
    }

    /// How many threads may work on `parts`, of which one may be far larger than a piece.
    pub fn threads_for(&self, parts: &[Families]) -> usize {
        let largest = parts.iter().map(|part| part.children.len()).max().unwrap_or(0);
        self.threads().min(self.threads_holding(1 + 16 * largest))
    }

    /// How many threads may work on pieces of `piece_bytes`.
    pub fn threads_holding(&self, piece_bytes: usize) -> usize {
        (self.free() / 4 / HELD_PER_THREAD / piece_bytes).clamp(1, rayon::current_num_threads())
    }

    fn free(&self) -> usize {
        self.cap.saturating_sub(PROGRAM_BYTES + self.vocabulary.load(Relaxed))
    }

    /// Whether the columns in memory have more than their share.
    fn overdrawn(&self) -> bool {
        self.columns.load(Relaxed) > self.free() / 4
    }

    fn charge(&self, bytes: usize) {
        self.columns.fetch_add(bytes, Relaxed);
    }

    fn refund(&self, bytes: usize) {
        self.columns.fetch_sub(bytes, Relaxed);
    }

    fn spill_error(&self, cause: std::io::Error) -> Error {
        Error::Spill { folder: self.folder.clone(), cause }
    }
}
