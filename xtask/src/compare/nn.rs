//! `nn` beside PyTorch, JAX and Pixyz, on the CPU and on a GPU if there is one.

use anyhow::Result;
use xshell::Shell;

use crate::{cargo, doctor, libtorch, paths, python};

/// Installs the peers, and hands over to the script that times all sides in turn.
pub fn run(args: &super::Args) -> Result<()> {
    let ours = cargo::build("compare_nn")?;
    let has_gpu = !doctor::gpus().is_empty();
    let (name, jax, size) = match has_gpu {
        true => ("nn-peers-cuda", "jax[cuda13]==0.10.*", "about 3 GB"),
        false => ("nn-peers", "jax==0.10.*", "about 150 MB"),
    };
    let peers = python::install_modules(
        name,
        &[jax, "optax==0.2.*", "safetensors", "ipython", "tqdm"],
        size,
    )?;
    // Pixyz would bring a second PyTorch, so its other needs are named above.
    let pixyz = python::install_modules("pixyz", &["--no-deps", "pixyz==0.3.3"], "under 1 MB")?;
    // The wheel that holds our libtorch is PyTorch too.
    let pytorch = libtorch::ensure()?.join("..");
    let sh = Shell::new()?;
    let script = |name| paths::root().join("benches/peers").join(name);
    python::python(&sh, &[&peers, &pytorch])?.args([&script("nn_files.py"), &ours]).run()?;
    for device in ["cpu"].into_iter().chain(has_gpu.then_some("cuda")) {
        python::python(&sh, &[&peers, &pixyz, &pytorch])?
            .args([&script("nn_compare.py"), &ours])
            .arg(args.data.join("mnist"))
            .args([
                "--device",
                device,
                "--only",
                &args.only,
                "--repeats",
                &args.repeats.to_string(),
            ])
            .run()?;
    }
    Ok(())
}
