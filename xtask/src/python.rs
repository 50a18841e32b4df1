//! Python: pip installs into the cache, and the checks on our scripts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::paths;

pub const MYPY: &str = "mypy==2.5.*";
pub const NUMPY: &str = "numpy==2.*";

/// The version line of pip, or a sentence on how to get it.
pub fn pip_version() -> Result<String> {
    let sh = Shell::new()?;
    cmd!(sh, "python3 -m pip --version").ignore_stderr().read().ok().context(
        "pip was not found: install Python 3.11 or later with pip \
         (on Debian, `apt-get install python3-pip`) and run this again",
    )
}

/// Installs into `folder` what pip's `arguments` name.
pub fn pip_install(folder: &Path, arguments: &[&str]) -> Result<()> {
    pip_version()?;
    // pip unpacks in the temporary folder, which is often too small for libtorch.
    let scratch = folder.join(".scratch");
    fs::create_dir(&scratch)?;
    let sh = Shell::new()?;
    let mut pip: std::process::Command =
        cmd!(sh, "python3 -m pip install --no-compile --target {folder} {arguments...}")
            .env("TMPDIR", &scratch)
            .env("PIP_USER", "0")
            .env("PIP_NO_WARN_CONFLICTS", "0")
            .into();
    // Standard output is kept for the results of the program that follows.
    let installed = pip.stdout(std::io::stderr()).status()?.success();
    let list = arguments.join(" ");
    anyhow::ensure!(installed, "pip could not install {list}; fix what it reports and run again");
    Ok(fs::remove_dir_all(scratch)?)
}

/// A cache folder with the Python modules `packages` in it. `size` is said before any download.
pub fn install_modules(name: &str, packages: &[&str], size: &str) -> Result<PathBuf> {
    pip_version()?;
    let (sh, cache) = (Shell::new()?, paths::cache()?);
    let tag = cmd!(sh, "python3 -c 'import sys; print(sys.implementation.cache_tag)'").read()?;
    // Another version of Python, or of a package, gets another folder.
    let pins = crc32fast::hash(packages.join(" ").as_bytes());
    let name = format!("{name}-{tag}-{pins:08x}");
    paths::made_once(&cache, &name, |folder| {
        let (list, place) = (packages.join(", "), cache.join(&name));
        eprintln!("Installing {list} with pip, into {} ({size}).", place.display());
        pip_install(folder, packages)
    })
}

/// `python3`, able to import from `folders`.
pub fn python<'a>(sh: &'a Shell, folders: &[&Path]) -> Result<Cmd<'a>> {
    Ok(cmd!(sh, "python3").env("PYTHONPATH", std::env::join_paths(folders)?).quiet())
}

/// Runs ruff and mypy on all the Python.
pub fn lint() -> Result<()> {
    let tools = install_modules("python-lint", &["ruff==0.17.*", MYPY, NUMPY], "about 50 MB")?;
    let sh = Shell::new()?;
    sh.change_dir(paths::root());
    let ruff = tools.join("bin/ruff");
    cmd!(sh, "{ruff} check .").run()?;
    cmd!(sh, "{ruff} format --check .").run()?;
    Ok(python(&sh, &[&tools])?
        .args(["-m", "mypy", "benches/peers", "spark", "crates/python"])
        .run()?)
}
