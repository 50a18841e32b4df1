//! Compressing output.

use std::io::{self, Write};
use std::path::Path;

use flate2::write::GzEncoder;

/// How a file is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    /// Not at all.
    None,
    /// With gzip.
    Gzip,
    /// With zstd, and a checksum.
    Zstd,
}

impl Compression {
    /// What the name asks for. One that asks for another packing, such as `.xz`, is refused.
    pub fn of(path: &Path) -> io::Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match &ending[..] {
            "gz" => Ok(Self::Gzip),
            "zst" | "zstd" => Ok(Self::Zstd),
            "7z" | "br" | "bz2" | "gzip" | "lz4" | "lzma" | "parquet" | "tar" | "tgz" | "xlsx"
            | "xz" | "zip" => {
                let problem = format!(".{ending} cannot be written; to compress, use .gz or .zst");
                Err(io::Error::new(io::ErrorKind::Unsupported, problem))
            }
            _ => Ok(Self::None),
        }
    }

    /// `bytes` as one gzip member or zstd frame. Such pieces can be made in parallel, and joined into a file.
    pub fn pack(self, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        if self == Self::None || bytes.is_empty() {
            return Ok(bytes);
        }
        let mut encoder = Encoder::new(Vec::with_capacity(bytes.len() / 2), self)?;
        if let Encoder::Zstd(encoder) = &mut encoder {
            // That keeps its window and its tables no larger than the piece.
            encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
        }
        encoder.write_all(&bytes)?;
        encoder.finish()
    }
}

pub(crate) enum Encoder<W: Write> {
    Plain(W),
    Gzip(Box<GzEncoder<W>>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Encoder<W> {
    pub fn new(sink: W, compression: Compression) -> io::Result<Self> {
        Ok(match compression {
            Compression::None => Self::Plain(sink),
            Compression::Gzip => Self::Gzip(Box::new(GzEncoder::new(sink, Default::default()))),
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(sink, 0)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(sink) => Ok(sink),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(sink) => sink,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
