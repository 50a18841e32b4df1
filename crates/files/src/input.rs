//! Reading a file or standard input, compressed or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use crate::{Error, Result};

/// The unpacked bytes of a file, as a stream.
pub type Input = Box<dyn BufRead + Send>;

/// Opens `path`, or standard input for `-`. Gzip and zstd are unpacked, whatever the name.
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

/// Whether these first 512 bytes are those of bzip2, xz, LZ4, zip, 7z, tar or Parquet, which
/// [`open`] does not unpack.
pub fn is_archive(start: &[u8]) -> bool {
    // "BZh" could start a word, but not with the mark of a block or of the end after its level.
    let is_bzip2 =
        start.starts_with(b"BZh") && matches!(start.get(4..10), Some(b"1AY&SY" | b"\x17rE8P\x90"));
    let is_tar = matches!(start.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"));
    let others: [&[u8]; 5] =
        [b"\xfd7zXZ\0", b"\x04\x22\x4d\x18", b"PK\x03\x04", b"7z\xbc\xaf\x27\x1c", b"PAR1\x15"];
    is_bzip2 || is_tar || others.iter().any(|magic| start.starts_with(magic))
}

const BUFFER_BYTES: usize = 1 << 16;

/// Like [`open`], for bytes that come from elsewhere.
pub fn unpack(mut source: impl Read + Send + 'static) -> io::Result<Input> {
    // A pipe may hand over one byte at a time, so peeking at a buffer would not do.
    let mut magic = Vec::new();
    source.by_ref().take(4).read_to_end(&mut magic)?;
    let whole = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(magic.clone()).chain(source));
    let unpacked: Box<dyn Read + Send> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
        // The second is a skippable frame, with which parallel compressors begin.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(zstd::Decoder::with_buffer(whole)?)
        }
        _ => return Ok(Box::new(whole)),
    };
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, unpacked)))
}
