//! `nn` and `cnp` beside PyTorch, JAX and Pixyz, on the CPU and on a GPU if there is one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Shell;

use super::{Args, commands, script};
use crate::{cargo, doctor, libtorch, python};

/// Compares `nn`, and checks that it exchanges weights with PyTorch.
pub fn nn(args: &Args) -> Result<()> {
    let (ours, [peers, pytorch]) = (cargo::build("compare_nn")?, install()?);
    // Pixyz would bring a second PyTorch, so its other needs are among the peers.
    let pixyz = python::install_modules("pixyz", &["--no-deps", "pixyz==0.3.3"], "under 1 MB")?;
    let sh = Shell::new()?;
    python::python(&sh, &[&peers, &pytorch])?.args([&script("nn_files.py"), &ours]).run()?;
    time(
        &[&peers, &pixyz, &pytorch],
        &[script("nn_compare.py"), ours, args.data.join("mnist")],
        args,
    )?;
    let polars = python::install_modules("polars", &["polars==2.*"], "about 50 MB")?;
    commands("nn", &[&peers, &polars, &pytorch], args)
}

/// Compares `cnp`.
pub fn cnp(args: &Args) -> Result<()> {
    let (ours, [peers, pytorch]) = (cargo::build("compare_cnp")?, install()?);
    time(&[&peers, &pytorch], &[script("cnp_compare.py"), ours], args)
}

/// The folders of JAX and of PyTorch.
fn install() -> Result<[PathBuf; 2]> {
    let (name, jax, size) = match doctor::has_usable_gpu() {
        true => ("nn-peers-cuda", "jax[cuda13]==0.10.*", "about 3 GB"),
        false => ("nn-peers", "jax==0.10.*", "about 450 MB"),
    };
    // The wheel that holds our libtorch is PyTorch too, once it has its Python packages.
    let libtorch = libtorch::ensure()?;
    let for_pytorch = libtorch::python_requirements(&libtorch)?;
    let mut packages = vec![jax, "optax==0.2.*", "safetensors", "ipython", "tqdm"];
    packages.extend(for_pytorch.iter().map(String::as_str));
    Ok([python::install_modules(name, &packages, size)?, libtorch.join("..")])
}

/// On each device, hands over to a script that times all sides in turn.
fn time(modules: &[&Path], command: &[PathBuf], args: &Args) -> Result<()> {
    let (sh, repeats) = (Shell::new()?, args.repeats.to_string());
    for device in ["cpu"].into_iter().chain(doctor::has_usable_gpu().then_some("cuda")) {
        let options = ["--device", device, "--only", &args.only, "--repeats", &repeats];
        python::python(&sh, modules)?.args(command).args(options).run()?;
    }
    Ok(())
}
