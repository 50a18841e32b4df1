//! The Python package: its wheel, and its tests.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{paths, python};

const FOR_TESTS: [&str; 10] = [
    python::MYPY,
    python::NUMPY,
    "onnx==1.24.*",
    "onnxruntime==1.32.*",
    "pandas==3.*",
    "polars==2.*",
    "pyarrow==27.*",
    "pytest==9.*",
    "scikit-learn==1.9.*",
    "scipy",
];

/// Builds the wheel, and gives its path.
pub fn wheel() -> Result<PathBuf> {
    let tools = python::install_modules("maturin", &["maturin==1.17.*"], "about 10 MB")?;
    let (sh, maturin) = (Shell::new()?, tools.join("bin/maturin"));
    sh.change_dir(paths::root());
    // Any older wheel goes, so that the folder holds only this one.
    let folder = paths::root().join("target/wheels");
    sh.remove_path(&folder)?;
    cmd!(sh, "{maturin} build --release --locked --out {folder}").run()?;
    sh.read_dir(&folder)?.pop().context("maturin wrote no wheel")
}

/// Runs pytest, and checks the stubs, against the extension module `library`.
pub fn test(library: &Path, data: Option<&Path>) -> Result<()> {
    let tools = python::install_modules("python-tests", &FOR_TESTS, "about 250 MB")?;
    let (sh, folder) = (Shell::new()?, tempfile::tempdir()?);
    let package = sh.create_dir(folder.path().join("credence"))?;
    for entry in fs::read_dir(paths::root().join("crates/python/credence"))? {
        let entry = entry?;
        paths::link(&entry.path(), &package.join(entry.file_name()))?;
    }
    paths::link(library, &package.join("_native.abi3.so"))?;
    sh.change_dir(paths::root());
    let python = || python::python(&sh, &[folder.path(), &tools]);
    python()?.args(["-m", "pytest", "-q"]).envs(data.map(|data| ("CREDENCE_DATA", data))).run()?;
    let stubtest = ["-m", "mypy.stubtest", "credence", "--mypy-config-file", "pyproject.toml"];
    Ok(python()?.args(stubtest).run()?)
}
