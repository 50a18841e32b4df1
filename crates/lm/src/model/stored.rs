//! Telling a binary model from ARPA, and opening either.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use memmap2::Mmap;

use super::{MAGIC, Model};
use crate::storage::Budget;
use crate::{Error, Estimate, Result, arpa};

/// What a model's file holds.
pub(crate) enum Stored {
    /// Not yet verified.
    Binary(Model),
    Arpa(Estimate),
}

impl Stored {
    /// ARPA is read under `budget`.
    pub fn open(path: &Path, budget: &Arc<Budget>) -> Result<Self> {
        let failed = |cause| Error::read(path, cause);
        if path != Path::new("-")
            && path.is_file()
            && let Some(file) = map(path).ok().filter(|file| file.starts_with(MAGIC))
        {
            return Model::from_binary(Bytes::from_owner(file), path).map(Self::Binary);
        }
        let mut input = credence_files::open(path)?;
        let mut bytes = Vec::new();
        input.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes).map_err(failed)?;
        if bytes != MAGIC {
            return arpa::read(Cursor::new(bytes).chain(input), path, budget).map(Self::Arpa);
        }
        input.read_to_end(&mut bytes).map_err(failed)?;
        Model::from_binary(bytes.into(), path).map(Self::Binary)
    }
}

fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: the map is only read, and every index taken from it is checked. Our own writers
    // replace a file and never change one, and `Model::load` asks the same of other programs.
    let file = unsafe { Mmap::map(&File::open(path)?) }?;
    crate::storage::prefer_huge_pages(&file);
    Ok(file)
}
