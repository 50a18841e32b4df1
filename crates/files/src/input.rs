//! Reading a file or standard input, compressed or not.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use crate::{Error, Result, unpack};

/// The unpacked bytes of a file, as a stream.
pub type Input = Box<dyn BufRead + Send>;

/// Opens `path`, or standard input for `-`. Gzip, zstd, xz and bzip2 are unpacked, whatever the
/// name.
pub fn open(path: impl AsRef<Path>) -> Result<Input> {
    let path = path.as_ref();
    let opened = if path == Path::new("-") {
        unpack(io::stdin())
    } else {
        File::open(path).and_then(unpack)
    };
    opened.map_err(|cause| Error::read(path, cause))
}

/// All that [`open`] would stream.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let path = path.as_ref();
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map_err(|cause| Error::read(path, cause))?;
    Ok(bytes)
}
