//! Writing a model in another format or a smaller size, under a memory cap.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::backoff::prune_to_size;
use crate::error::require;
use crate::info::Unseen;
use crate::stop::Stop;
use crate::storage::Budget;
use crate::stored::{Stored, Target};
use crate::{DEFAULT_MEMORY, Info, MAX_BITS, MIN_BITS, Result, Tokenizer, arpa};

/// Converts ARPA, our binary format and KenLM's tries to either of the first two. Unlike [`Model::load`](crate::Model::load), it
/// takes an ARPA file that is larger than memory. The cap does not change a byte of the result.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let [arpa, binary] = ["tides.arpa", "tides.lm"].map(|name| folder.path().join(name));
/// lm::Trainer::new(2).fit_and_save(&lm::Text::new("the tide turns"), &arpa)?;
/// lm::Converter::new().memory(500_000_000).convert(&arpa, &binary)?;
/// assert_eq!(lm::Model::load(&binary)?.info().ngrams, [6, 4]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Converter {
    memory: usize,
    temp_dir: Option<PathBuf>,
    stop: Stop,
    tokenizer: Option<Tokenizer>,
    bits: Option<u8>,
    max_size: Option<u64>,
}

impl Converter {
    /// A converter with a cap of [`DEFAULT_MEMORY`].
    pub fn new() -> Self {
        Self {
            memory: DEFAULT_MEMORY,
            temp_dir: None,
            stop: Stop::default(),
            tokenizer: None,
            bits: None,
            max_size: None,
        }
    }

    /// Caps the working memory at `bytes`, at least [`MIN_MEMORY`](crate::MIN_MEMORY). What does not
    /// fit goes to temporary files. A binary source is mapped, beside the cap.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The folder for temporary files, in place of the system's.
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { temp_dir: Some(folder.into()), ..self }
    }

    /// Makes the work fail with [`Error::Cancelled`](crate::Error::Cancelled) soon after another
    /// thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// Stores `tokenizer` in the new model, in place of the old one's.
    pub fn tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer: Some(tokenizer), ..self }
    }

    /// Quantises each probability and backoff above the unigrams to `bits`, from [`MIN_BITS`] to [`MAX_BITS`], and
    /// packs the tables bit by bit. Only the binary format can do that.
    pub fn bits(self, bits: u8) -> Self {
        Self { bits: Some(bits), ..self }
    }

    /// Prunes the n-grams that matter least by relative entropy (Stolcke, 1998), until the new file has at most
    /// `bytes` before any compression. That needs about 80 bytes an n-gram under the cap.
    pub fn max_size(self, bytes: u64) -> Self {
        Self { max_size: Some(bytes), ..self }
    }

    /// Reads `source` as [`Model::load`](crate::Model::load) does, and writes `target` as
    /// [`Model::save`](crate::Model::save) does. It says what the new file holds.
    pub fn convert(&self, source: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<Info> {
        let budget = Budget::checked(self.memory, self.temp_dir.as_ref(), self.stop.clone())?;
        if let Some(bits) = self.bits {
            require((MIN_BITS..=MAX_BITS).contains(&bits), || {
                format!(
                    "a weight is to have {bits} bits; it can have from {MIN_BITS} to {MAX_BITS}"
                )
            })?;
            require(!arpa::is_named(target.as_ref()), || {
                "ARPA is text, and cannot be quantised; choose a name that does not end in .arpa"
                    .into()
            })?;
        }
        let target = Target::create(target.as_ref())?;
        let shrinks = self.bits.is_some() || self.max_size.is_some();
        let mut estimate = match Stored::open(source.as_ref(), &budget, 0)? {
            Stored::Arpa(estimate) => estimate,
            Stored::Binary(model) if shrinks => {
                let estimate = model.unpack(budget.clone());
                model.check_unchanged().and(estimate)?
            }
            Stored::Binary(model) => {
                let model = self.tokenizer.into_iter().fold(model, crate::Model::with_tokenizer);
                model.verify().and_then(|()| model.write(target, budget))?;
                return Ok(model.info().clone());
            }
        };
        let info = &mut estimate.info;
        require(!shrinks || info.unseen == Unseen::BacksOff, || {
            "a model that does not back off cannot be quantised or pruned; train it with another method".into()
        })?;
        (info.tokenizer, info.bits) =
            (self.tokenizer.unwrap_or(info.tokenizer), self.bits.or(info.bits));
        if let Some(bytes) = self.max_size {
            estimate =
                prune_to_size(estimate, bytes, &budget, |estimate| target.size_of(estimate))?;
        }
        estimate.write(target).map(|()| estimate.info)
    }
}

impl Default for Converter {
    fn default() -> Self {
        Self::new()
    }
}
