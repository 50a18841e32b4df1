//! Finding or installing the libtorch that `nn` and `cnp` build against.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{paths, python};

/// The one version that our tch binds.
pub const VERSION: &str = "2.16.0";

/// Makes sure that Cargo will find a right libtorch and can compile against it, and gives its
/// folder.
pub fn ensure() -> Result<PathBuf> {
    compiler_version()?;
    if let Some(folder) = chosen_by_user() {
        check(&folder)?;
        return Ok(folder);
    }
    let cache = paths::cache()?;
    let wheels = paths::made_once(&cache, &cache_name(), |folder| {
        let size = "a download of about 2.8 GB, and 4.4 GB on disk";
        eprintln!("Installing libtorch {VERSION} with pip, into {} ({size}).", cache.display());
        python::pip_install(folder, &["--no-deps", &format!("torch=={VERSION}")])?;
        let needs = requirements(folder)?;
        let mut libraries: Vec<_> =
            needs.iter().filter(|n| is_cuda(n)).map(String::as_str).collect();
        // This one holds CUDA headers that libtorch's own headers include.
        libraries.push("nvidia-cuda-crt==13.2.*; sys_platform=='linux'");
        python::pip_install(folder, &libraries)
    })?;
    let folder = wheels.join("torch");
    paths::link(&folder, &link())?;
    Ok(folder)
}

/// The packages that PyTorch needs as a Python module and libtorch does not, such as Triton.
pub fn python_requirements(libtorch: &Path) -> Result<Vec<String>> {
    Ok(requirements(&libtorch.join(".."))?.into_iter().filter(|need| !is_cuda(need)).collect())
}

/// What the PyTorch wheel that is installed in `wheels` requires, apart from its extras.
fn requirements(wheels: &Path) -> Result<Vec<String>> {
    let is_torch = |name: &str| name.starts_with("torch-") && name.ends_with(".dist-info");
    let record = fs::read_dir(wheels)?
        .flatten()
        .find(|entry| entry.file_name().to_str().is_some_and(is_torch))
        .with_context(|| format!("{} holds no PyTorch wheel", wheels.display()))?;
    let metadata = fs::read_to_string(record.path().join("METADATA"))?;
    let needs = metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist: "));
    Ok(needs.filter(|need| !need.contains("extra ==")).map(str::to_owned).collect())
}

/// Whether a requirement is one of NVIDIA's shared libraries, which libtorch loads.
fn is_cuda(requirement: &str) -> bool {
    requirement.starts_with("nvidia-") || requirement.starts_with("cuda-toolkit")
}

/// Whether the programs link libtorch without being asked to: it is of use only with a GPU, unless
/// the user has chosen one.
pub fn is_wanted() -> bool {
    chosen_by_user().is_some() || crate::doctor::has_usable_gpu()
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
    // The header that defines the version moved in 2.10, and an older libtorch should be named.
    let headers = ["headeronly/version.h", "csrc/api/include/torch/version.h"];
    let read = |header| fs::read_to_string(folder.join("include/torch").join(header)).ok();
    let text = headers.into_iter().find_map(read)?;
    let part = |name| {
        let definition = format!("#define TORCH_VERSION_{name} ");
        text.lines().find_map(|line| line.strip_prefix(&definition)).map(str::trim)
    };
    Some([part("MAJOR")?, part("MINOR")?, part("PATCH")?].join("."))
}
