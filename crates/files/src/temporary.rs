//! A temporary file, renamed atomically on commit.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

/// Where the system allows, it has no name while it is written, so a kill leaves nothing behind.
pub(crate) struct Temporary {
    pub file: File,
    name: Option<TempPath>,
    target: PathBuf,
}

impl Temporary {
    /// Starts a file in the folder of `target`, which is absolute.
    pub fn beside(target: PathBuf) -> io::Result<Self> {
        if let Some(file) = nameless::create(folder(&target)) {
            return Ok(Self { file, name: None, target });
        }
        // `create_new` follows the umask, where tempfile's own files are private.
        let named = Builder::new().make_in(folder(&target), |name| File::create_new(name))?;
        let (file, name) = named.into_parts();
        Ok(Self { file, name: Some(name), target })
    }

    /// Syncs the file, renames it to the target, and syncs the folder so that the name lasts too.
    pub fn persist(self) -> io::Result<()> {
        self.file.sync_all()?;
        // A link cannot replace a file, so it gets a temporary name first.
        let link = |name: &Path| nameless::link(&self.file, name);
        let name = match self.name {
            Some(name) => name,
            None => Builder::new().make_in(folder(&self.target), link)?.into_temp_path(),
        };
        name.persist(&self.target)?;
        // Some file systems cannot open or sync a folder. The file is whole all the same.
        _ = File::open(folder(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

fn folder(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?.into();
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
