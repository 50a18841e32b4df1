//! Where the checkout and the per-user cache are.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the checkout")
}

/// The folder that all of a user's clones share: `CREDENCE_CACHE`, or the system's cache.
pub fn cache() -> Result<PathBuf> {
    let chosen = std::env::var_os("CREDENCE_CACHE").filter(|value| !value.is_empty());
    let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("credence")));
    Ok(std::path::absolute(folder.context("there is no home folder; set CREDENCE_CACHE")?)?)
}

/// The folder `name` in `parent`, which `fill` makes if it is not there yet.
///
/// `fill` works in a scratch folder that is renamed when whole, so the next run finishes an
/// interrupted one. Two runs at once take turns.
pub fn made_once(
    parent: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = parent.join(name);
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
    let lock = File::create(parent.join(format!("{name}.lock")))?;
    lock.lock()?;
    if !folder.exists() {
        let scratch = parent.join(format!("{name}.partial"));
        if scratch.exists() {
            fs::remove_dir_all(&scratch)?;
        }
        fs::create_dir(&scratch)?;
        fill(&scratch)?;
        fs::rename(scratch, &folder)?;
    }
    Ok(folder)
}

/// Makes `link` a symbolic link to `target`, replacing an older link.
pub fn link(target: &Path, link: &Path) -> Result<()> {
    if fs::read_link(link).is_ok_and(|old| old == target) {
        return Ok(());
    }
    if link.is_symlink() {
        fs::remove_file(link)?;
    }
    std::os::unix::fs::symlink(target, link)
        .with_context(|| format!("cannot make the link {}", link.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_run_finishes_an_interrupted_one() -> Result<()> {
        let cache = tempfile::tempdir()?;
        let interrupted = made_once(cache.path(), "tool", |folder| {
            fs::write(folder.join("half"), "")?;
            anyhow::bail!("interrupted")
        });
        assert!(interrupted.is_err() && !cache.path().join("tool").exists());

        let tool = made_once(cache.path(), "tool", |dir| Ok(fs::write(dir.join("whole"), "")?))?;
        assert!(tool.join("whole").exists() && !tool.join("half").exists());
        assert_eq!(made_once(cache.path(), "tool", |_| anyhow::bail!("made twice"))?, tool);
        Ok(())
    }
}
