//! Recognising and unpacking compressed input.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::GzDecoder;

use crate::Input;

/// Like [`open`](crate::open), for bytes that come from elsewhere.
pub fn unpack(mut source: impl Read + Send + 'static) -> io::Result<Input> {
    const BUFFER_BYTES: usize = 1 << 16;
    /// The largest window, which `zstd --long=31` uses. Only as much of it as is filled takes memory.
    const WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };
    // A pipe may hand over one byte at a time, so peeking at a buffer would not do.
    let mut magic = Vec::new();
    source.by_ref().take(4).read_to_end(&mut magic)?;
    if magic.starts_with(b"BZh") {
        source.by_ref().take(6).read_to_end(&mut magic)?;
    }
    let whole = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(magic.clone()).chain(source));
    let unpacked: Box<dyn Read + Send> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(GzipMembers(Some(GzDecoder::new(whole)))),
        // The second is a skippable frame, with which parallel compressors begin.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            let mut decoder = zstd::Decoder::with_buffer(whole)?;
            decoder.window_log_max(WINDOW_LOG)?;
            Box::new(decoder)
        }
        [0xfd, b'7', b'z', b'X'] => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(whole)),
        _ if is_bzip2(&magic) => Box::new(bzip2::bufread::MultiBzDecoder::new(whole)),
        _ => return Ok(Box::new(whole)),
    };
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, unpacked)))
}

/// `path` without a last `.gz`, `.zst`, `.zstd`, `.xz` or `.bz2`, in any letter case.
pub fn without_compression(path: &Path) -> PathBuf {
    let ending = path.extension().unwrap_or_default();
    let is_packed =
        ["gz", "zst", "zstd", "xz", "bz2"].iter().any(|e| ending.eq_ignore_ascii_case(e));
    if is_packed { path.with_extension("") } else { path.into() }
}

/// Whether these first 512 bytes are those of bzip2, xz, LZ4, zip, 7z, tar or Parquet, and
/// so no text.
pub fn is_archive(start: &[u8]) -> bool {
    let is_tar = matches!(start.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"));
    let others: [&[u8]; 5] =
        [b"\xfd7zXZ\0", b"\x04\x22\x4d\x18", b"PK\x03\x04", b"7z\xbc\xaf\x27\x1c", b"PAR1\x15"];
    is_bzip2(start) || is_tar || others.iter().any(|magic| start.starts_with(magic))
}

/// Whether these first bytes are those of Parquet, and not of a word that starts as it does.
pub fn is_parquet(start: &[u8]) -> bool {
    start.starts_with(b"PAR1") && (start.get(4) == Some(&0x15) || start.contains(&0))
}

/// "BZh" could start a word, but not with the mark of a block or of the end after its level.
fn is_bzip2(start: &[u8]) -> bool {
    start.starts_with(b"BZh") && matches!(start.get(4..10), Some(b"1AY&SY" | b"\x17rE8P\x90"))
}

/// The members of a gzip file. Unlike flate2's `MultiGzDecoder`, and like `gzip`, it passes over the
/// zeros with which tapes and some archivers pad a file.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(out)? {
                0 if !out.is_empty() => {}
                read => return Ok(read),
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            let goes_on = !rest.fill_buf()?.is_empty();
            self.0 =
                self.0.take().filter(|_| goes_on).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn unpacked(bytes: &[u8]) -> io::Result<String> {
        io::read_to_string(unpack(Cursor::new(bytes.to_vec()))?)
    }

    fn packed(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn joined_files_are_read_whole_and_cut_ones_fail() {
        let text = &b"tide tables\n"[..];
        let gzip = packed(flate2::read::GzEncoder::new(text, Default::default()));
        let mut long = zstd::Encoder::new(Vec::new(), 1).unwrap();
        long.window_log(28).unwrap();
        long.write_all(text).unwrap();
        for file in [
            gzip.clone(),
            long.finish().unwrap(),
            packed(liblzma::read::XzEncoder::new(text, 1)),
            packed(bzip2::read::BzEncoder::new(text, Default::default())),
        ] {
            assert_eq!(unpacked(&file.repeat(2)).unwrap(), "tide tables\ntide tables\n");
            assert!(unpacked(&file[..file.len() - 2]).is_err());
        }
        assert_eq!(unpacked(&[&gzip[..], &[0; 100_000]].concat()).unwrap(), "tide tables\n");
        assert!(unpacked(&[&gzip[..], b"\0\0more text, which is no gzip"].concat()).is_err());
        assert_eq!(unpacked(b"BZh is a word").unwrap(), "BZh is a word");
    }
}
