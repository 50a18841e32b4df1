//! The tasks that Cargo does once libtorch is in place.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{cluster, doctor, libtorch, paths};

const WITH_MPI: &str = "--workspace --features credence-cli/mpi";

/// Builds a program of the workspace and becomes it, so that signals and exit codes are its own.
pub fn start(program: &str, args: Vec<OsString>) -> Result<()> {
    let path = build(program)?;
    Err(Command::new(&path).args(args).exec()).context(format!("cannot run {}", path.display()))
}

/// Builds a program of the workspace for release, and gives its path.
pub fn build(program: &str) -> Result<PathBuf> {
    build_from(program, "--workspace")
}

/// A program that needs libtorch is built with the choice of packages and features `workspace`.
fn build_from(program: &str, workspace: &str) -> Result<PathBuf> {
    let packages = match program {
        "prob" | "lm" => "--package credence-cli",
        "compare_prob" | "compare_lm" => "--package credence-benches --no-default-features",
        // One choice of packages gives one set of features, and so one build of torch-sys.
        _ => libtorch::ensure().map(|_| workspace)?,
    };
    let format = "--message-format=json-render-diagnostics";
    let mut command = cargo(&format!("build --release {packages} --bin {program} {format}"));
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`{program}` did not build");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .find_map(|message| Some(message.ok()?["executable"].as_str()?.into()))
        .with_context(|| format!("Cargo did not say where `{program}` is"))
}

/// Builds the four programs.
pub fn build_programs(mpi: bool) -> Result<()> {
    let workspace = if mpi { cluster::check_mpi().map(|()| WITH_MPI)? } else { "--workspace" };
    for program in ["prob", "lm", "nn", "cnp"] {
        println!("{}", build_from(program, workspace)?.display());
    }
    Ok(())
}

/// Runs the tests, with `data` those on the full data sets as well, and with a GPU those in the
/// modules named `gpu`.
pub fn test(data: Option<&Path>) -> Result<()> {
    let mut command = cargo("test --workspace --no-fail-fast --");
    if let Some(data) = data {
        let data = data.canonicalize().with_context(|| format!("--data {}", data.display()))?;
        command.env("CREDENCE_DATA", data).args(["--include-ignored", "--skip", "gpu::"]);
    }
    libtorch::ensure()?;
    run(&mut command)?;
    if !doctor::has_usable_gpu() {
        println!("Skipped, since there is no GPU: the CUDA tests, named gpu::*.");
        return Ok(());
    }
    run(&mut cargo("test --workspace --tests --no-fail-fast -- --ignored gpu::"))
}

/// Runs the tests on Spark and MPI, and clippy on them and on the code of the feature `mpi`, which
/// [`lint`] cannot build everywhere.
pub fn test_cluster(spark: &Path) -> Result<()> {
    run(&mut cargo(&format!(
        "clippy {WITH_MPI} --bin nn --bin cnp --test cluster -- -D warnings"
    )))?;
    let mut command = cargo(&format!("test {WITH_MPI} --test cluster"));
    // The tests talk over loopback, but `mpirun` listens on every interface that it can see.
    if cluster::can_leave_network() {
        let runner = r#"["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]"#;
        command.args(["--config", &format!("target.'cfg(unix)'.runner = {runner}")]);
    }
    run(command.env("SPARK_HOME", spark))
}

/// Runs rustfmt, clippy and rustdoc.
pub fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    libtorch::ensure()?;
    run(&mut cargo("clippy --workspace --all-targets -- -D warnings"))?;
    run(cargo("doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings"))
}

/// Runs the criterion benchmarks.
pub fn bench(filter: Option<&str>) -> Result<()> {
    libtorch::ensure()?;
    run(cargo("bench --workspace --bench * --").args(filter))?;
    println!("The report is criterion/report/index.html in the target folder.");
    Ok(())
}

fn cargo(args: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(paths::root()).args(args.split(' '));
    // `cargo run` describes xtask in these, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|p| name.to_string_lossy().starts_with(p)) {
            command.env_remove(name);
        }
    }
    command
}

fn run(command: &mut Command) -> Result<()> {
    let task = command.get_args().next().unwrap_or_default().to_owned();
    ensure!(command.status()?.success(), "`cargo {}` failed", task.display());
    Ok(())
}
