//! Loading and saving models, as ARPA or in the binary format.

use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::sync::Arc;

use credence_files::{Compression, Output};

use crate::error::require;
use crate::model::Layout;
use crate::preamble::{KENLM_MAGIC, is_binary_model};
use crate::stop::Stop;
use crate::storage::Budget;
use crate::{DEFAULT_MEMORY, Error, Estimate, Model, Result, Tokenizer, Warning, arpa};

impl Model {
    /// Opens one of our binary models, one of KenLM's, or ARPA, whatever its name. Each may be compressed,
    /// and `-` is standard input.
    ///
    /// A binary file is [verified](Self::verify). One of up to 1 GiB, or of KenLM's up to 256 MiB, is read into memory, so that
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
    /// ARPA is refused for maximum likelihood, and for Lidstone above order 1. So are the names that
    /// KenLM's files have (`.arpa.bin`, `.binary`, `.klm`, `.trie`, `.probing`), since we do not write those.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let budget = Budget::checked(DEFAULT_MEMORY, None, Stop::default())?;
        self.write(Target::create(path.as_ref())?, budget)
    }

    pub(crate) fn write(&self, mut target: Target, budget: Arc<Budget>) -> Result<()> {
        let written = if arpa::is_named(target.path) || !self.is_as_stored() {
            self.unpack(budget).and_then(|estimate| target.write(&estimate))
        } else {
            target.output.write_all(&self.file).map_err(|cause| Error::write(target.path, cause))
        };
        self.check_unchanged().and(written)?;
        target.commit()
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
        self.write(Target::create(path.as_ref())?)
    }

    /// Lays the model out in memory, whatever the cap.
    pub fn to_model(&self) -> Result<Model> {
        Layout::new(self)?.into_model()
    }

    pub(crate) fn write(&self, mut target: Target) -> Result<()> {
        target.write(self)?;
        target.commit()
    }
}

impl Tokenizer {
    /// What the user should know about saving a model with this tokenizer under the name `path`.
    pub fn saving_warning(self, path: impl AsRef<Path>) -> Option<Warning> {
        (matches!(self, Self::Subwords(_)) && arpa::is_named(path.as_ref()))
            .then_some(Warning::TokenizerLeftOut)
    }
}

/// A model's new file. It is made before the work, so that a name that cannot be written does not cost that.
pub(crate) struct Target<'a> {
    path: &'a Path,
    output: Output,
    /// ARPA is compressed piece by piece, by the threads that format it.
    compression: Compression,
}

impl<'a> Target<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        let name = credence_files::without_compression(path).to_string_lossy().to_lowercase();
        let stem = name.strip_suffix(".bin").unwrap_or(&name);
        let is_kenlms = name.ends_with(".arpa.bin")
            || [".binary", ".klm", ".trie", ".probing"].iter().any(|end| stem.ends_with(end));
        require(!is_kenlms, || {
            format!(
                "{} is named as KenLM's binary files are, which we read but do not write; end the name in \
                 .lm for our format, or in .arpa for KenLM and its `build_binary`",
                path.display()
            )
        })?;
        let compression = Compression::of(path).map_err(|cause| Error::write(path, cause))?;
        let output =
            if arpa::is_named(path) { Output::create_raw(path) } else { Output::create(path) };
        Ok(Self { path, output: output?, compression })
    }

    pub fn write(&mut self, estimate: &Estimate) -> Result<()> {
        match arpa::is_named(self.path) {
            true => arpa::write(estimate, &mut self.output, self.compression, self.path),
            false => Layout::new(estimate)?.write(&mut self.output, self.path),
        }
    }

    /// How many bytes `estimate` would take in this file's format, before any compression.
    pub fn size_of(&self, estimate: &Estimate) -> Result<u64> {
        struct Counter(u64);
        impl Write for Counter {
            fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
                self.0 += bytes.len() as u64;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }
        if !arpa::is_named(self.path) {
            return Ok(Layout::new(estimate)?.file_bytes() as u64);
        }
        let mut counter = Counter(0);
        arpa::write(estimate, &mut counter, Compression::None, self.path).map(|()| counter.0)
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.output.commit()?)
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
        input.by_ref().take(KENLM_MAGIC.len() as u64).read_to_end(&mut bytes).map_err(failed)?;
        if !is_binary_model(&bytes) {
            return arpa::read(Cursor::new(bytes).chain(input), path, budget).map(Self::Arpa);
        }
        input.read_to_end(&mut bytes).map_err(failed)?;
        Model::from_binary(bytes.into(), path).map(Self::Binary)
    }
}
