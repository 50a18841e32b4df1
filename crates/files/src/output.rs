//! Writing a file so that a kill or a full disk leaves the old one whole.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::destination::{Destination, system};
use crate::encoder::{Compression, Encoder};
use crate::temporary::Temporary;
use crate::{Error, Result, Stream, escaped};

/// Writes `bytes` through an [`Output`].
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let mut output = Output::create(path)?;
    output.write_all(bytes.as_ref()).map_err(|cause| Error::write(path, cause))?;
    output.commit()
}

/// A buffered file that takes its name only at [`commit`](Self::commit).
///
/// A name that ends in `.gz`, `.zst` or `.zstd` is compressed, and one that asks for another
/// packing, such as `.xz`, is refused. `-` is standard output. A stream, a device or a pipe is
/// written to, and a terminal gets control characters [`escaped`]. As with a shell's `>`, links are
/// followed, a read-only file is refused, and a file keeps its owner and permissions.
pub struct Output {
    path: PathBuf,
    writer: BufWriter<Encoder<Sink>>,
}

impl Output {
    /// Starts a temporary file beside `path`. Dropping it leaves `path` as it was.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::with(path, Compression::of(path).map_err(|cause| Error::write(path, cause))?)
    }

    /// The same for bytes that are [packed](Compression::pack) already, or are Parquet: the name is not looked at.
    pub fn create_raw(path: impl AsRef<Path>) -> Result<Self> {
        Self::with(path.as_ref(), Compression::None)
    }

    fn with(path: &Path, compression: Compression) -> Result<Self> {
        let encoder = Sink::create(path).and_then(|sink| Encoder::new(sink, compression));
        let encoder = encoder.map_err(|cause| Error::write(path, cause))?;
        Ok(Self { path: path.into(), writer: BufWriter::with_capacity(1 << 16, encoder) })
    }

    /// Fails where [`create`](Self::create) would, so that long work need not be done in vain. It
    /// opens no pipe, whose reader would take that for the whole output.
    pub fn check(path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let checked = Compression::of(path).and_then(|_| match Destination::of(path)? {
            Destination::File(..) => Sink::create(path).map(drop),
            Destination::InPlace => system::check_writable(path),
            Destination::Standard(_) => Ok(()),
        });
        checked.map_err(|cause| Error::write(path, cause))
    }

    /// Whether `path` is a stream, a device or a pipe, beside which no other file belongs.
    pub fn is_stream(path: impl AsRef<Path>) -> bool {
        matches!(
            Destination::of(path.as_ref()),
            Ok(Destination::Standard(_) | Destination::InPlace)
        )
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

enum Sink {
    Stream(Box<dyn Write + Send>),
    Temporary(Temporary),
}

impl Sink {
    fn create(path: &Path) -> io::Result<Self> {
        Ok(match Destination::of(path)? {
            Destination::Standard(Stream::Output) => Self::stream(io::stdout()),
            Destination::Standard(Stream::Error) => Self::stream(io::stderr()),
            // A descriptor may be a file that the shell has opened with `>>`.
            Destination::InPlace => Self::stream(File::options().append(true).open(path)?),
            Destination::File(target, None) => Self::Temporary(Temporary::beside(target)?),
            Destination::File(target, Some(old)) => {
                system::check_writable(&target)?;
                let temporary = Temporary::beside(target)?;
                system::keep_owner(&temporary.file, &old);
                temporary.file.set_permissions(old.permissions())?;
                Self::Temporary(temporary)
            }
        })
    }

    fn stream(stream: impl Write + IsTerminal + Send + 'static) -> Self {
        if stream.is_terminal() {
            return Self::Stream(Box::new(Terminal { inner: stream, line: Vec::new() }));
        }
        Self::Stream(Box::new(stream))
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

/// Passes on whole lines, with their control characters escaped.
struct Terminal<W> {
    inner: W,
    line: Vec<u8>,
}

impl<W: Write> Write for Terminal<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (ended, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        if !ended.is_empty() {
            self.line.extend(ended);
            self.flush()?;
        }
        self.line.extend(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let lines = std::mem::take(&mut self.line);
        self.inner.write_all(escaped(&String::from_utf8_lossy(&lines)).as_bytes())?;
        self.inner.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_old_file_stays_until_the_new_one_is_committed() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["plain", "packed.gz", "packed.ZST", "packed.zstd"] {
            let path = folder.path().join(name);
            write(&path, "old").unwrap();
            let mut abandoned = Output::create(&path).unwrap();
            abandoned.write_all(&[b'x'; 100_000]).unwrap();
            assert_eq!(crate::read(&path).unwrap(), b"old");
            assert_eq!(fs::read(&path).unwrap() == b"old", name == "plain");
        }
        let refused = write(folder.path().join("packed.xz"), "new").unwrap_err();
        assert!(refused.to_string().ends_with("use .gz or .zst"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
    }

    #[test]
    #[cfg(unix)]
    fn writing_to_a_link_changes_the_file_that_it_names() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        std::os::unix::fs::symlink("file", &link).unwrap();
        for text in ["while the link dangles", "once the file is there"] {
            write(&link, text).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
    }

    #[test]
    #[cfg(unix)]
    fn permissions_and_the_owner_count_as_for_a_shell() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, "old").unwrap();
        // Only root can give the file away, and only root may then write it.
        let is_root = std::os::unix::fs::chown(&path, Some(4321), Some(4321)).is_ok();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o440)).unwrap();
        let before = path.metadata().unwrap();
        assert_eq!(write(&path, "new").is_ok(), is_root);
        assert_eq!(fs::read(&path).unwrap(), if is_root { b"new" } else { b"old" });
        let [before, after] =
            [before, path.metadata().unwrap()].map(|m| (m.uid(), m.gid(), m.mode()));
        assert_eq!(before, after);
    }

    #[test]
    fn a_changed_byte_in_zstd_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.zst");
        write(&path, "too short to be compressed").unwrap();
        let mut bytes = fs::read(&path).unwrap();
        bytes[15] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert!(crate::read(&path).is_err());
    }

    #[test]
    fn a_terminal_gets_control_characters_escaped() {
        let mut terminal = Terminal { inner: Vec::new(), line: Vec::new() };
        for byte in "\x1b[2Ja\tb\u{9b}\r\né\r".bytes() {
            terminal.write_all(&[byte]).unwrap();
        }
        terminal.flush().unwrap();
        assert_eq!(terminal.inner, "\\u001b[2Ja\tb\\u009b\r\né\\u000d".as_bytes());
    }
}
