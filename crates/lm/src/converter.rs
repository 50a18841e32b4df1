//! Writing a model in the other format, under a memory cap.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use credence_files::Output;

use crate::stop::Stop;
use crate::storage::Budget;
use crate::stored::Stored;
use crate::{DEFAULT_MEMORY, Result};

/// Converts between ARPA and the binary format. Unlike [`Model::load`](crate::Model::load), it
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
}

impl Converter {
    /// A converter with a cap of [`DEFAULT_MEMORY`].
    pub fn new() -> Self {
        Self { memory: DEFAULT_MEMORY, temp_dir: None, stop: Stop::default() }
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

    /// Reads `source` as [`Model::load`](crate::Model::load) does, and writes `target` as
    /// [`Model::save`](crate::Model::save) does.
    pub fn convert(&self, source: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<()> {
        let (budget, target) = (
            Budget::checked(self.memory, self.temp_dir.as_ref(), self.stop.clone())?,
            target.as_ref(),
        );
        // Made now, so that a name that cannot be written does not cost the whole reading.
        let output = Output::create(target)?;
        match Stored::open(source.as_ref(), &budget, 0)? {
            Stored::Arpa(estimate) => estimate.write(output, target),
            Stored::Binary(model) => {
                model.verify().and_then(|()| model.write(output, target, budget))
            }
        }
    }
}

impl Default for Converter {
    fn default() -> Self {
        Self::new()
    }
}
