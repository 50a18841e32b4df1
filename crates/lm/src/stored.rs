//! Loading and saving models, as ARPA or in the binary format.

use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::sync::Arc;

use credence_files::Output;

use crate::model::Layout;
use crate::preamble::MODEL_MAGIC;
use crate::stop::Stop;
use crate::storage::Budget;
use crate::{DEFAULT_MEMORY, Error, Estimate, Model, Result, arpa};

impl Model {
    /// Opens a binary or ARPA model, whatever its name. Either may be compressed, and `-` is
    /// standard input.
    ///
    /// A binary file is [verified](Self::verify). One of up to 1 GiB is read into memory, so that
    /// nothing done to the file can affect the model. A larger one is
    /// [mapped](Self::load_unverified).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let model = Self::open(path.as_ref(), 1 << 30)?;
        model.verify()?;
        Ok(model)
    }

    /// Like [`load`](Self::load), but it maps a binary file and checks only its header and length, and
    /// so takes the same time for any size. Damage can then give wrong scores, though never a crash.
    ///
    /// Processes share a mapped model's memory. Saving or renaming over its file is safe. Writing
    /// into the file is [noticed](Self::check_unchanged), but cutting it short can raise `SIGBUS`.
    pub fn load_unverified(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref(), 0)
    }

    /// Writes ARPA if the name ends in `.arpa`, before any `.gz` or `.zst`, and otherwise the binary
    /// format. An earlier file of that name stays whole until the new one is.
    ///
    /// ARPA is refused for maximum likelihood, and for Lidstone above order 1.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let budget = Budget::checked(DEFAULT_MEMORY, None, Stop::default())?;
        self.write(Output::create(&path)?, path.as_ref(), budget)
    }

    pub(crate) fn write(&self, mut output: Output, path: &Path, budget: Arc<Budget>) -> Result<()> {
        let written = match arpa::is_named(path) {
            true => self.unpack(budget).and_then(|model| arpa::write(&model, &mut output, path)),
            false => output.write_all(&self.file).map_err(|cause| Error::write(path, cause)),
        };
        self.check_unchanged().and(written)?;
        Ok(output.commit()?)
    }

    fn open(path: &Path, most_copied: u64) -> Result<Self> {
        match Stored::open(path, &Budget::unlimited(Stop::default()), most_copied)? {
            Stored::Binary(model) => Ok(model),
            Stored::Arpa(estimate) => estimate.to_model(),
        }
    }
}

impl Estimate {
    /// Writes the model as [`Model::save`] does.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(Output::create(&path)?, path.as_ref())
    }

    /// Lays the model out in memory, whatever the cap.
    pub fn to_model(&self) -> Result<Model> {
        Layout::new(self)?.into_model()
    }

    pub(crate) fn write(&self, mut output: Output, path: &Path) -> Result<()> {
        if arpa::is_named(path) {
            arpa::write(self, &mut output, path)?;
        } else {
            Layout::new(self)?.write(&mut output, path)?;
        }
        Ok(output.commit()?)
    }
}

/// What a model's file holds.
pub(crate) enum Stored {
    /// Not yet verified.
    Binary(Model),
    Arpa(Estimate),
}

impl Stored {
    /// ARPA is read under `budget`, and a binary file of over `most_copied` bytes is mapped.
    pub fn open(path: &Path, budget: &Arc<Budget>, most_copied: u64) -> Result<Self> {
        if path != Path::new("-")
            && path.is_file()
            && let Some(model) = Model::from_file(path, most_copied)?
        {
            return Ok(Self::Binary(model));
        }
        let failed = |cause| Error::read(path, cause);
        let (mut input, mut bytes) = (credence_files::open(path)?, Vec::new());
        input.by_ref().take(MODEL_MAGIC.len() as u64).read_to_end(&mut bytes).map_err(failed)?;
        if bytes != MODEL_MAGIC {
            return arpa::read(Cursor::new(bytes).chain(input), path, budget).map(Self::Arpa);
        }
        input.read_to_end(&mut bytes).map_err(failed)?;
        Model::from_binary(bytes.into(), path).map(Self::Binary)
    }
}
