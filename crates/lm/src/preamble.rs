//! How our binary files start: a magic, a version, and a header in JSON with its own checksum.

use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The first bytes of a binary model, and of partial counts.
pub(crate) const MODEL_MAGIC: &[u8; 8] = b"\x89CRLM\r\n\0";
pub(crate) const PART_MAGIC: &[u8; 8] = b"\x89CRLC\r\n\0";
/// The first bytes of KenLM's binary files.
pub(crate) const KENLM_MAGIC: &[u8; 12] = b"mmap lm http";

/// Whether a file that starts so is a binary model, ours or KenLM's.
pub(crate) fn is_binary_model(start: &[u8]) -> bool {
    start.starts_with(MODEL_MAGIC) || start.starts_with(KENLM_MAGIC)
}

/// The start of one kind of file.
pub(crate) struct Preamble {
    pub magic: &'static [u8; 8],
    /// The one that is written. All up to it are read.
    pub version: u32,
}

impl Preamble {
    pub fn encode(&self, header: &impl Serialize) -> Vec<u8> {
        let json = serde_json::to_vec(header).expect("a header has no maps with odd keys");
        let numbers = [self.version, json.len() as u32, crc32fast::hash(&json)];
        [self.magic, numbers.map(u32::to_le_bytes).as_flattened(), &json].concat()
    }

    /// Reads the header from `input`, whose magic has been read already.
    pub fn decode<H: DeserializeOwned>(
        &self,
        input: &mut impl Read,
        path: &Path,
        is_sound: impl Fn(&H) -> bool,
    ) -> Result<H> {
        let mut numbers = [[0; 4]; 3];
        read_exact(input, numbers.as_flattened_mut(), path)?;
        let [version, length, checksum] = numbers.map(u32::from_le_bytes);
        if !(1..=self.version).contains(&version) {
            let problem = format!(
                "the format version is {version}, and this release reads up to {}; \
                 upgrade, unless the file is damaged",
                self.version
            );
            return Err(Error::format(path, problem));
        }
        let mut json = Vec::new();
        input
            .take(length.into())
            .read_to_end(&mut json)
            .map_err(|cause| Error::read(path, cause))?;
        if json.len() < length as usize {
            return Err(Error::damaged(path, "it is cut short"));
        }
        let damaged = || Error::damaged(path, "its header fails its checks");
        (crc32fast::hash(&json) == checksum).then_some(()).ok_or_else(damaged)?;
        let header = serde_json::from_slice(&json).map_err(|cause| {
            Error::format(path, format!("this build cannot read its header: {cause}"))
        })?;
        Some(header).filter(is_sound).ok_or_else(damaged)
    }
}

/// Fills `bytes` from a file that must not end there.
pub(crate) fn read_exact(input: &mut impl Read, bytes: &mut [u8], path: &Path) -> Result<()> {
    input.read_exact(bytes).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::UnexpectedEof => Error::damaged(path, "it is cut short"),
        _ => Error::read(path, cause),
    })
}
