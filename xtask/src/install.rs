//! `cargo xtask test --install`: what a stranger does, outside the checkout and with empty caches.
//!
//! Each crate is added to a new project that runs its README's example, and the programs are
//! installed and run. That is done from the last commit, as a git URL, and from the archives of
//! `cargo package`. The Python package is installed from the git URL and from its wheel.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{libtorch, package, paths};

const PACKAGES: [&str; 7] =
    ["credence-files", "prob", "lm", "nn", "cnp", "credence-cli", "credence-kernels"];

/// Where the packages come from.
enum Source {
    Git,
    /// The folder in which the archives are unpacked.
    Archives(PathBuf),
}

/// Runs the check. Without `torch` it leaves out all that needs libtorch.
pub fn run(torch: bool) -> Result<()> {
    let sh = Shell::new()?;
    if torch {
        sh.set_var("LIBTORCH", libtorch::ensure()?.canonicalize()?);
    }
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    // The user's settings may name a mirror of the registry, so they alone are kept.
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(dirs::home_dir()?.join(".cargo"))).unwrap_or_default();
    sh.set_var("CARGO_HOME", sh.create_dir(scratch.join("home"))?);
    if home.join("config.toml").exists() {
        sh.copy_file(home.join("config.toml"), scratch.join("home"))?;
    }
    sh.set_var("CARGO_TARGET_DIR", scratch.join("target"));

    let archives = unpack(&sh, scratch)?;
    let git = sh.create_dir(scratch.join("git"))?;
    for (folder, source) in [(git, Source::Git), (archives.clone(), Source::Archives(archives))] {
        sh.change_dir(folder);
        for name in &PACKAGES[1..5] {
            run_example(&sh, name, &source, torch)
                .with_context(|| format!("{name}'s example failed"))?;
        }
        install_programs(&sh, &source, false)?;
        if torch {
            install_programs(&sh, &source, true)?;
        }
    }
    sh.change_dir(scratch);
    install_package(&sh, "from-wheel", &package::wheel()?.to_string_lossy())?;
    install_package(&sh, "from-git", &format!("git+file://{}", paths::root().display()))?;
    println!("Every example and program ran, from git and from the archives.");
    Ok(())
}

/// Packs the workspace and unpacks it in a folder, where the packages find one another.
fn unpack(sh: &Shell, scratch: &Path) -> Result<PathBuf> {
    sh.change_dir(paths::root());
    cmd!(sh, "cargo package --quiet --workspace --no-verify --allow-dirty").run()?;
    let folder = sh.create_dir(scratch.join("archives"))?;
    let mut config = String::from("[patch.crates-io]\n");
    for name in PACKAGES {
        let archive = format!("target/package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        let (archive, place) = (scratch.join(archive), sh.create_dir(folder.join(name))?);
        cmd!(sh, "tar -xzf {archive} -C {place} --strip-components 1").run()?;
        config += &format!("{name}.path = \"{name}\"\n");
    }
    sh.write_file(folder.join(".cargo/config.toml"), config)?;
    Ok(folder)
}

fn run_example(sh: &Shell, name: &str, source: &Source, torch: bool) -> Result<()> {
    let project = format!("uses-{name}");
    cmd!(sh, "cargo new --quiet --vcs none {project}").run()?;
    let _inside = sh.push_dir(project);
    let arguments = source.arguments(name);
    let is_neural = ["nn", "cnp"].contains(&name);
    let features = (is_neural && !torch).then_some("--no-default-features");
    cmd!(sh, "cargo add --quiet {arguments...} {features...}").run()?;
    let example = readme_block(sh, name, "rust")?.replace("\n# ", "\n");
    let main = "fn main() -> Result<(), Box<dyn std::error::Error>>";
    sh.write_file("src/main.rs", format!("{main} {{ Ok({{ {example} }}?) }}"))?;
    if is_neural && torch {
        sh.write_file("build.rs", readme_block(sh, "nn", "rust,no_run")?)?;
    }
    Ok(cmd!(sh, "cargo run --quiet").run()?)
}

fn readme_block(sh: &Shell, name: &str, language: &str) -> Result<String> {
    let readme = sh.read_file(paths::root().join("crates").join(name).join("README.md"))?;
    let rest = readme.split_once(&format!("```{language}\n"));
    let block = rest.and_then(|(_, rest)| rest.split_once("```"));
    Ok(block.with_context(|| format!("{name}'s README has no `{language}` block"))?.0.into())
}

/// Installs the programs, with or without `torch`, and runs them.
fn install_programs(sh: &Shell, source: &Source, torch: bool) -> Result<()> {
    let _inside = sh.push_dir(sh.create_dir(if torch { "with-torch" } else { "without-torch" })?);
    let (arguments, features) = (source.arguments("credence-cli"), torch.then_some("-Ftorch"));
    // Optimising would take minutes, and show no more of what an install can lack.
    cmd!(sh, "cargo install --quiet --debug --root . {arguments...} {features...}").run()?;
    run_programs(sh)
}

/// Installs the Python package into an empty environment, and runs the README's example and the
/// programs.
fn install_package(sh: &Shell, folder: &str, requirement: &str) -> Result<()> {
    cmd!(sh, "python3 -m venv {folder}").run()?;
    let _inside = sh.push_dir(folder);
    let python = sh.current_dir().join("bin/python");
    cmd!(sh, "{python} -m pip install --quiet {requirement}").run()?;
    cmd!(sh, "{python} -").stdin(readme_block(sh, "../", "python")?).run()?;
    run_programs(sh)
}

/// Runs the main job of each program in `bin`.
fn run_programs(sh: &Shell) -> Result<()> {
    let rows = (0..60).map(|n| format!("{n},{},{}\n", ["low", "high"][n / 30], ["a", "b"][n / 31]));
    sh.write_file("table.csv", format!("size,kind,group\n{}", rows.collect::<String>()))?;
    sh.write_file("text.txt", "the tide turns\nthe wind turns\n")?;
    sh.write_file("coin.uai", "MARKOV\n1\n2\n1\n1 0\n2\n0.25 0.75\n")?;
    for split in ["train", "t10k"] {
        let images = [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 4, 0, 0, 0, 4].into_iter().chain(0..32);
        sh.write_file(format!("images/{split}-images-idx3-ubyte"), Vec::from_iter(images))?;
        sh.write_file(format!("images/{split}-labels-idx1-ubyte"), [0, 0, 8, 1, 0, 0, 0, 2, 0, 1])?;
    }
    let jobs = [
        "prob query coin.uai",
        "lm train text.txt --order 2 -o m",
        "lm eval m text.txt",
        "nn train table.csv --target kind --epochs 5 -o m",
        "nn eval m table.csv",
        "cnp train images --steps 5 -o c",
        "cnp eval c images --context 4",
    ];
    for job in jobs {
        let mut words = job.split(' ');
        let program = sh.current_dir().join("bin").join(words.next().unwrap_or_default());
        cmd!(sh, "{program} {words...}").env_clear().run()?;
    }
    Ok(())
}

impl Source {
    /// How `cargo add` and `cargo install` are told to take the package `name`.
    fn arguments(&self, name: &str) -> Vec<String> {
        match self {
            Self::Git => vec![format!("--git=file://{}", paths::root().display()), name.into()],
            Self::Archives(folder) => vec![format!("--path={}", folder.join(name).display())],
        }
    }
}
