//! What the name of an output stands for: a standard stream, a device or pipe, or a file.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// A standard stream that an output may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

impl Stream {
    /// The stream that writing to `path` reaches: by `-`, by a name such as `/dev/stdout`, or by the
    /// name of the file or pipe that the stream is redirected to.
    pub fn of(path: &Path) -> Option<Self> {
        match Destination::of(path) {
            Ok(Destination::Standard(stream)) => Some(stream),
            _ => None,
        }
    }
}

/// Whether writing `output` would change `other`, which is an input or another output. That sees
/// through links, and through `-` where a standard stream is redirected. Devices and pipes hold
/// nothing to lose.
pub fn would_overwrite(output: &Path, other: &Path) -> bool {
    let metadata = |path: &Path, descriptor| match path == Path::new("-") {
        true => system::stream_metadata(descriptor),
        false => fs::metadata(path).ok(),
    };
    if let (Some(output), Some(other)) = (metadata(output, 1), metadata(other, 0))
        && system::is_same(&output, &other)
    {
        return output.is_file();
    }
    // Neither need exist yet.
    matches!(
        (Destination::of(output), Destination::of(other)),
        (Ok(Destination::File(output, _)), Ok(Destination::File(other, _))) if output == other
    )
}

pub(crate) enum Destination {
    Standard(Stream),
    /// A device, a pipe or an open descriptor, which is written to and never replaced.
    InPlace,
    /// A path with no links in it, and the file that is there now.
    File(PathBuf, Option<Box<Metadata>>),
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        /// Linux gives up after as many.
        const MOST_LINKS: usize = 40;
        if path == Path::new("-") {
            return Ok(Self::Standard(Stream::Output));
        }
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(Metadata::is_dir) || path.to_string_lossy().ends_with('/') {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let is_stream = |descriptor| {
            let both = old.as_ref().zip(system::stream_metadata(descriptor));
            both.is_some_and(|(old, stream)| system::is_same(old, &stream))
        };
        if is_stream(1) || is_stream(2) {
            return Ok(Self::Standard(if is_stream(1) { Stream::Output } else { Stream::Error }));
        } else if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self::InPlace);
        }
        // Renaming onto a link would replace it. `canonicalize` cannot follow a dangling one.
        let mut target = std::path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let folder = target.parent().unwrap_or(&target).canonicalize()?;
            if folder == Path::new("/dev/fd")
                || (folder.starts_with("/proc") && folder.ends_with("fd"))
            {
                return Ok(Self::InPlace);
            }
            let Ok(linked) = target.read_link() else {
                let name = target.file_name().unwrap_or_default();
                return Ok(Self::File(folder.join(name), old.map(Box::new)));
            };
            target = folder.join(linked);
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }
}

#[cfg(unix)]
pub(crate) mod system {
    use std::fs::File;
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt, fchown};

    use rustix::fs::{Access, AtFlags, CWD};

    use super::{Metadata, Path, io};

    pub fn stream_metadata(descriptor: u8) -> Option<Metadata> {
        let copy = match descriptor {
            0 => io::stdin().as_fd().try_clone_to_owned(),
            1 => io::stdout().as_fd().try_clone_to_owned(),
            _ => io::stderr().as_fd().try_clone_to_owned(),
        };
        File::from(copy.ok()?).metadata().ok()
    }

    /// A terminal or `/dev/null` is never the same, since any number of outputs may share it.
    pub fn is_same(a: &Metadata, b: &Metadata) -> bool {
        (a.dev(), a.ino()) == (b.dev(), b.ino()) && !a.file_type().is_char_device()
    }

    /// Fails where a shell's `>` would. Renaming asks only for the folder's permission.
    pub fn check_writable(path: &Path) -> io::Result<()> {
        Ok(rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::empty())?)
    }

    /// Only root may give a file away, and others keep its group if they belong to that.
    pub fn keep_owner(file: &File, old: &Metadata) {
        _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
    }
}

#[cfg(not(unix))]
pub(crate) mod system {
    use std::fs::File;

    use super::{Metadata, Path, io};

    pub fn stream_metadata(_descriptor: u8) -> Option<Metadata> {
        None
    }

    pub fn is_same(_a: &Metadata, _b: &Metadata) -> bool {
        false
    }

    pub fn check_writable(path: &Path) -> io::Result<()> {
        File::options().write(true).open(path).map(drop)
    }

    pub fn keep_owner(_file: &File, _old: &Metadata) {}
}
