//! Writing a file so that a kill or a full disk leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;

use crate::temporary::Temporary;
use crate::{Error, Result};

/// Writes `bytes` through an [`Output`].
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let mut output = Output::create(path)?;
    output.write_all(bytes.as_ref()).map_err(|cause| Error::write(path, cause))?;
    output.commit()
}

/// A buffered file that takes its name only at [`commit`](Self::commit).
///
/// A name that ends in `.gz` or `.zst` is compressed, and one that asks for another packing, such
/// as `.xz`, is refused. `-` is standard output, and a device or pipe is written in place.
pub struct Output {
    path: PathBuf,
    writer: BufWriter<Encoder>,
}

impl Output {
    /// Starts a temporary file beside `path`. Dropping it leaves `path` as it was.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let encoder = Encoder::create(path).map_err(|cause| Error::write(path, cause))?;
        Ok(Self { path: path.into(), writer: BufWriter::with_capacity(1 << 16, encoder) })
    }

    /// Syncs the file and gives it its name.
    pub fn commit(self) -> Result<()> {
        let encoder = self.writer.into_inner().map_err(io::IntoInnerError::into_error);
        let committed = encoder.and_then(Encoder::finish).and_then(Sink::commit);
        committed.map_err(|cause| Error::write(&self.path, cause))
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

enum Encoder {
    Plain(Sink),
    Gzip(Box<GzEncoder<Sink>>),
    Zstd(zstd::Encoder<'static, Sink>),
}

impl Encoder {
    fn create(path: &Path) -> io::Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match &ending[..] {
            "gz" => Self::Gzip(Box::new(GzEncoder::new(Sink::create(path)?, Default::default()))),
            "zst" => Self::Zstd(zstd::Encoder::new(Sink::create(path)?, 0)?),
            "7z" | "br" | "bz2" | "gzip" | "lz4" | "lzma" | "parquet" | "tar" | "tgz" | "xlsx"
            | "xz" | "zip" | "zstd" => {
                let problem = format!(".{ending} is not supported; to compress, use .gz or .zst");
                return Err(io::Error::new(io::ErrorKind::Unsupported, problem));
            }
            _ => Self::Plain(Sink::create(path)?),
        })
    }

    fn finish(self) -> io::Result<Sink> {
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

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

enum Sink {
    Stream(Box<dyn Write + Send>),
    Temporary(Temporary),
}

impl Sink {
    fn create(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self::Stream(Box::new(File::create(path)?)));
        }
        // Renaming onto a link would replace the link, not the file that it names.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let temporary = Temporary::beside(target)?;
        if let Some(old) = old {
            temporary.file.set_permissions(old.permissions())?;
        }
        Ok(Self::Temporary(temporary))
    }

    fn commit(self) -> io::Result<()> {
        match self {
            Self::Stream(mut stream) => stream.flush(),
            Self::Temporary(temporary) => temporary.persist(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stream(stream) => stream,
            Self::Temporary(temporary) => &mut temporary.file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stays_until_the_new_one_is_committed() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["plain", "packed.gz", "packed.ZST"] {
            let path = folder.path().join(name);
            write(&path, "old").unwrap();
            let mut abandoned = Output::create(&path).unwrap();
            abandoned.write_all(&[b'x'; 100_000]).unwrap();
            assert_eq!(crate::read(&path).unwrap(), b"old");
            assert_eq!(fs::read(&path).unwrap() == b"old", name == "plain");
        }
        let refused = write(folder.path().join("packed.xz"), "new").unwrap_err();
        assert!(refused.to_string().ends_with("use .gz or .zst"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }

    #[test]
    #[cfg(unix)]
    fn writing_to_a_link_changes_the_file_that_it_names() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write(&link, "new").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
    }
}
