//! `cargo xtask doctor`: what is here, and what to do about what is not.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{data, libtorch, paths, python};

/// Prints a line for each prerequisite. Fails if one stands in the way of a build.
pub fn run() -> Result<()> {
    let mut problems = 0;
    let mut line = |name: &str, finding: Result<String>| match finding {
        Ok(text) => println!("{name:<12}{text}"),
        Err(error) => {
            problems += 1;
            println!("{name:<12}PROBLEM: {error:#}");
        }
    };
    line("cache", paths::cache().map(|folder| folder.display().to_string()));
    line("C++", libtorch::compiler_version());
    match libtorch::find() {
        Ok(Some(folder)) => {
            let has_cuda = folder.join("lib/libtorch_cuda.so").exists();
            let build = if has_cuda { "with CUDA" } else { "CPU only" };
            line(
                "libtorch",
                Ok(format!("{}, {build}, in {}", libtorch::VERSION, folder.display())),
            );
        }
        Ok(None) => {
            line("libtorch", Ok("not installed yet; `cargo xtask demo` installs it".into()));
            line("pip", python::pip_version());
        }
        Err(error) => line("libtorch", Err(error)),
    }
    line("devices", devices());
    for (name, state) in data::states()? {
        line(name, state);
    }
    ensure!(problems == 0, "mend the lines marked PROBLEM");
    Ok(())
}

fn devices() -> Result<String> {
    let sh = Shell::new()?;
    let query = "--query-gpu=index,name,memory.total,driver_version";
    Ok(match cmd!(sh, "nvidia-smi {query} --format=csv,noheader").ignore_stderr().read() {
        Ok(gpus) => gpus.lines().fold("cpu".into(), |all, gpu| format!("{all}; cuda:{gpu}")),
        Err(_) => "cpu; for cuda, install an NVIDIA driver of version 580 or later".into(),
    })
}
