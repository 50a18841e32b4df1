//! The tasks that Cargo does, with libtorch or without it.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{cluster, doctor, libtorch, package, paths};

const WITH_MPI: &str = "--workspace --features credence-cli/mpi,credence-cli/torch";
const WITHOUT_TORCH: &str = "--workspace --no-default-features --features credence-cli/formats";

/// Builds a program of the workspace and becomes it, so that signals and exit codes are its own.
/// An argument `--torch` is ours, and not the program's.
pub fn start(program: &str, mut args: Vec<OsString>) -> Result<()> {
    let torch = args.extract_if(.., |arg| arg == "--torch").count() > 0;
    let path = build_with(program, torch, false)?;
    Err(Command::new(&path).args(args).exec()).context(format!("cannot run {}", path.display()))
}

/// Builds a program of the workspace for release, and gives its path.
pub fn build(program: &str) -> Result<PathBuf> {
    build_with(program, false, false)
}

fn build_with(program: &str, torch: bool, mpi: bool) -> Result<PathBuf> {
    let torch = match program {
        "compare_generative" => true,
        "compare_prob" | "compare_lm" | "compare_products" | "compare_series" => false,
        _ => torch || libtorch::is_wanted(),
    };
    let packages = match program {
        // One choice of packages gives one set of features, and so one build of torch-sys.
        _ if torch => libtorch::ensure().map(|_| "--workspace")?,
        _ if program.starts_with("compare_") => "--package credence-benches --no-default-features",
        "experiments" | "pretrain" => "--package experiments --no-default-features",
        _ => "--package credence-cli",
    };
    let features = if mpi { " --features credence-cli/mpi" } else { "" };
    let built = artifacts(&format!("build --release {packages}{features} --bin {program}"))?;
    let path = built.iter().find_map(|message| message["executable"].as_str());
    path.map(PathBuf::from).with_context(|| format!("Cargo did not say where `{program}` is"))
}

/// Builds the Python package's extension module with the features of the tests, so that it shares
/// their dependencies, and gives its path.
fn build_extension() -> Result<PathBuf> {
    let built = artifacts(&format!("build {WITHOUT_TORCH} --lib --tests"))?;
    let path = built.iter().filter(|message| message["target"]["kind"][0] == "cdylib");
    let path = path.filter_map(|message| message["filenames"][0].as_str()).next_back();
    path.map(PathBuf::from).context("Cargo did not say where the extension module is")
}

/// Runs a build, and gives Cargo's messages.
fn artifacts(args: &str) -> Result<Vec<Value>> {
    let mut command = cargo(&format!("{args} --message-format=json-render-diagnostics"));
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`cargo {args}` failed");
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect())
}

/// Builds the four programs.
pub fn build_programs(torch: bool, mpi: bool) -> Result<()> {
    if mpi {
        cluster::check_mpi()?;
    }
    for program in ["prob", "lm", "nn", "cnp"] {
        println!("{}", build_with(program, torch, mpi)?.display());
    }
    Ok(())
}

/// Runs the tests, with `data` those on the full data sets as well. With `torch` it then runs those
/// of `nn`, `cnp` and the manual again on libtorch, and with a GPU those in the modules named `gpu`.
pub fn test(data: Option<&Path>, torch: bool) -> Result<()> {
    let data = data.map(|data| data.canonicalize().context(format!("--data {}", data.display())));
    let data = data.transpose()?;
    let test = |choice: &str| {
        let mut command = cargo(&format!("test {choice} --no-fail-fast --"));
        if let Some(data) = &data {
            command.env("CREDENCE_DATA", data).args(["--include-ignored", "--skip", "gpu::"]);
        }
        run(&mut command)
    };
    // What is missing is said before the long part.
    torch.then(libtorch::ensure).transpose()?;
    let extension = build_extension()?;
    test(WITHOUT_TORCH)?;
    package::test(&extension, data.as_deref())?;
    if !torch {
        return Ok(());
    }
    test("--workspace --lib --test nn --test cnp")?;
    test("--workspace --doc")?;
    if !doctor::has_usable_gpu() {
        println!("Skipped, since there is no GPU: the CUDA tests, named gpu::*.");
        return Ok(());
    }
    run(&mut cargo("test --workspace --test nn --no-fail-fast -- --ignored gpu::"))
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
    run(&mut cargo(&format!("clippy {WITHOUT_TORCH} --all-targets -- -D warnings")))?;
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
