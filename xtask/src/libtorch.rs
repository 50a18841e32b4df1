//! Finding or installing the libtorch that `nn` and `cnp` build against.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{paths, python};

/// The one version that our tch binds.
pub const VERSION: &str = "2.11.0";

/// Makes sure that Cargo will find a right libtorch and can compile against it, and gives its
/// folder.
pub fn ensure() -> Result<PathBuf> {
    compiler_version()?;
    if let Some(folder) = chosen_by_user() {
        check(&folder)?;
        return Ok(folder);
    }
    // The second holds CUDA headers that the first one's own headers include.
    let packages = [&format!("torch=={VERSION}"), "nvidia-cuda-crt==13.0.*; sys_platform=='linux'"];
    let size = "a download of about 2.7 GB, and 4.5 GB on disk";
    let folder = python::install(&cache_name(), &packages, size)?.join("torch");
    paths::link(&folder, &link())?;
    Ok(folder)
}

/// The libtorch in use, if there is one yet. Installs nothing.
pub fn find() -> Result<Option<PathBuf>> {
    if let Some(folder) = chosen_by_user() {
        return check(&folder).map(|()| Some(folder));
    }
    Ok(Some(paths::cache()?.join(cache_name()).join("torch")).filter(|folder| folder.exists()))
}

/// The first line of the C++ compiler's version, or a sentence on how to get one.
pub fn compiler_version() -> Result<String> {
    let sh = Shell::new()?;
    // CXX may hold a wrapper and flags, as in `ccache g++`.
    let chosen = env::var("CXX").unwrap_or_default();
    let mut words = chosen.split_whitespace();
    let compiler = words.next().unwrap_or("c++");
    let version = cmd!(sh, "{compiler} {words...} --version").ignore_stderr().read().ok();
    version.and_then(|text| Some(text.lines().next()?.to_owned())).with_context(|| {
        format!(
            "the C++ compiler `{compiler}` was not found: install one \
             (on Debian, `apt-get install g++`) or name it in CXX"
        )
    })
}

fn cache_name() -> String {
    format!("libtorch-{VERSION}")
}

/// The link that `.cargo/config.toml` gives as LIBTORCH unless the user has set it.
fn link() -> PathBuf {
    paths::root().join(".libtorch")
}

fn chosen_by_user() -> Option<PathBuf> {
    env::var_os("LIBTORCH").map(PathBuf::from).filter(|folder| *folder != link())
}

fn check(folder: &Path) -> Result<()> {
    let place = folder.display();
    let remedy = format!("point it at libtorch {VERSION}, or unset it and one will be installed");
    let found = version(folder)
        .with_context(|| format!("LIBTORCH is {place}, which holds no libtorch: {remedy}"))?;
    ensure!(found == VERSION, "LIBTORCH is {place}, which holds libtorch {found}: {remedy}");
    Ok(())
}

fn version(folder: &Path) -> Option<String> {
    // The header that defines the version moved in 2.10.
    let headers = ["headeronly/version.h", "csrc/api/include/torch/version.h"];
    let read = |header| fs::read_to_string(folder.join("include/torch").join(header)).ok();
    let text = headers.into_iter().find_map(read)?;
    let part = |name| {
        let definition = format!("#define TORCH_VERSION_{name} ");
        text.lines().find_map(|line| line.strip_prefix(&definition)).map(str::trim)
    };
    Some([part("MAJOR")?, part("MINOR")?, part("PATCH")?].join("."))
}
