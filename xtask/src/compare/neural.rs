//! `nn` and `cnp` beside PyTorch, JAX and Pixyz, on the CPU and on a GPU if there is one, and `nn`'s
//! models of tables beside gradient boosting.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::Shell;

use super::{Args, commands, script};
use crate::{cargo, doctor, libtorch, python};

/// What holds our kernels, XLA, PyTorch and the libraries under them to AVX2.
const AVX2: [(&str, &str); 5] = [
    ("CREDENCE_SIMD", "avx2"),
    ("XLA_FLAGS", "--xla_cpu_max_isa=AVX2"),
    ("ATEN_CPU_CAPABILITY", "avx2"),
    ("ONEDNN_MAX_CPU_ISA", "AVX2"),
    ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
];

/// Compares `nn`, and checks that it exchanges weights with PyTorch.
pub fn nn(args: &Args) -> Result<()> {
    if "products".contains(&args.only) {
        Shell::new()?.cmd(cargo::build("compare_products")?).quiet().run()?;
    }
    let (ours, [peers, pytorch]) = (cargo::build("compare_nn")?, install()?);
    let generative = cargo::build("compare_generative")?;
    // Pixyz would bring a second PyTorch, so its other needs are among the peers.
    let pixyz = python::install_modules("pixyz", &["--no-deps", "pixyz==0.3.3"], "under 1 MB")?;
    let sh = Shell::new()?;
    python::python(&sh, &[&peers, &pytorch])?.args([&script("nn_files.py"), &ours]).run()?;
    time(
        &[&peers, &pixyz, &pytorch],
        &[script("nn_compare.py"), ours, generative, args.data.join("mnist")],
        args,
    )?;
    let polars = python::install_modules("polars", &["polars==2.*"], "about 50 MB")?;
    commands("nn", &[&peers, &polars, &pytorch], args)
}

/// Compares the losses and times of `nn train` with CatBoost's and LightGBM's.
pub fn tables(args: &Args) -> Result<()> {
    let peers = ["catboost==1.2.*", "lightgbm==4.7.*", "pandas==3.*", "scikit-learn==1.9.*"];
    let peers = python::install_modules("tables-peers", &peers, "about 250 MB")?;
    let files = [script("nn_tables.py"), cargo::build("nn")?, args.data.join("tables/benchmark")];
    let (sh, options) =
        (Shell::new()?, ["--only", &args.only, "--repeats", &args.repeats.to_string()]);
    Ok(python::python(&sh, &[&peers])?
        .args(files)
        .args(options)
        .env("OMP_NUM_THREADS", "1")
        .run()?)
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
        let limits = if args.avx2 { &AVX2[..] } else { &[] };
        python::python(&sh, modules)?.args(command).args(options).envs(limits.to_vec()).run()?;
    }
    Ok(())
}
