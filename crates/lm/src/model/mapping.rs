//! Bringing a binary model's file into memory, and noticing if a mapped one changes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use memmap2::Mmap;

use super::Model;
use crate::preamble::{KENLM_MAGIC, is_binary_model};
use crate::storage::{Buffer, prefer_huge_pages};
use crate::{Error, Result};

/// A mapped file, with its length and time of modification when it was opened.
pub(super) struct Mapped {
    file: File,
    version: (u64, SystemTime),
}

impl Model {
    /// Fails if the model is mapped and another program has since written into its file, as `cp` does.
    /// Scores that were computed before a check that passes are right.
    ///
    /// Whatever returns a `Result` makes this check itself.
    pub fn check_unchanged(&self) -> Result<()> {
        match self.mapped.as_deref() {
            Some(Mapped { file, version: old }) if version(file).is_ok_and(|new| new != *old) => {
                Err(Error::Overwritten { path: self.path.clone() })
            }
            _ => Ok(()),
        }
    }

    /// Opens a regular file, if it is a binary model that is not compressed. One of up to
    /// `most_copied` bytes is read into memory, and a larger one is mapped.
    pub(crate) fn from_file(path: &Path, most_copied: u64) -> Result<Option<Self>> {
        let failed = |cause| Error::read(path, cause);
        let (mut file, mut magic) = (File::open(path).map_err(failed)?, [0; KENLM_MAGIC.len()]);
        let version = version(&file).map_err(failed)?;
        if file.read_exact(&mut magic).is_err() || !is_binary_model(&magic) {
            return Ok(None);
        }
        // Ours are read whole for their checksum anyway, but KenLM's have none.
        let most_copied = if magic == *KENLM_MAGIC { most_copied / 4 } else { most_copied };
        // SAFETY: the map is only read, and every index taken from it is checked. Our own writers
        // replace a file and never change one, and `check_unchanged` notices if others do.
        let map = (version.0 > most_copied).then(|| unsafe { Mmap::map(&file) }.ok());
        let Some(map) = map.flatten().filter(|map| map.len() >= magic.len()) else {
            let mut bytes = Buffer::<u8>::zeroed((version.0 as usize).max(magic.len()))?;
            bytes[..magic.len()].copy_from_slice(&magic);
            file.read_exact(&mut bytes[magic.len()..]).map_err(failed)?;
            return Self::from_binary(bytes.into_bytes(), path).map(Some);
        };
        prefer_huge_pages(&map);
        let model = Self::from_binary(Bytes::from_owner(map), path)?;
        Ok(Some(Self { mapped: Some(Arc::new(Mapped { file, version })), ..model }))
    }
}

/// The system updates the time before it changes any content. Renaming over the file changes neither.
fn version(file: &File) -> io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}
