//! `cargo xtask compare`: ours beside the peers, as a table of ratios.

mod lm;
mod neural;
mod prob;
mod series;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use xshell::Shell;

use crate::{cargo, package, paths, python};

/// What to compare, and on which data.
#[derive(clap::Args)]
pub struct Args {
    /// Which crates to compare [default: all]
    #[arg(value_enum)]
    crates: Vec<Crate>,

    /// The folder of the full data sets
    #[arg(long, value_name = "DIR", default_value = "../shared/data")]
    data: PathBuf,

    /// Run only the cases whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,

    /// How many times each side runs, in turn
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,

    /// Hold nn, cnp and their peers to AVX2, on a CPU that has AVX-512
    #[arg(long)]
    avx2: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Crate {
    Prob,
    Lm,
    Nn,
    Tables,
    Cnp,
    Series,
    Python,
}

/// Installs the peers, and prints each crate's table.
pub fn run(args: &Args) -> Result<()> {
    if !matches!(args.crates[..], [Crate::Cnp]) {
        args.data.read_dir().with_context(|| {
            format!("cannot open {}; name the data sets' folder with --data", args.data.display())
        })?;
    }
    let all = <Crate as clap::ValueEnum>::value_variants();
    for name in if args.crates.is_empty() { all } else { &args.crates } {
        match name {
            Crate::Prob => prob::run(args)?,
            Crate::Lm => lm::run(args)?,
            Crate::Nn => neural::nn(args)?,
            Crate::Tables => neural::tables(args)?,
            Crate::Cnp => neural::cnp(args)?,
            Crate::Series => series::run(args)?,
            Crate::Python => from_python(args)?,
        }
    }
    Ok(())
}

/// Times the wheel beside the modules of pyAgrum, KenLM and SciPy.
fn from_python(args: &Args) -> Result<()> {
    let peers =
        ["kenlm==0.3.0", "pandas==3.*", "pyagrum==3.3.1", "pyarrow==27.*", "pygtrie", "scipy"];
    let peers = python::install_modules("python-peers", &peers, "about 200 MB; KenLM is compiled")?;
    // It asks for NumPy 1, but runs on 2.
    let decoder =
        python::install_modules("pyctcdecode", &["--no-deps", "pyctcdecode==0.5.0"], "under 1 MB")?;
    let ours = tempfile::tempdir()?;
    python::pip_install(ours.path(), &["--no-deps", &package::wheel()?.to_string_lossy()])?;
    let options = ["--only", &args.only, "--repeats", &args.repeats.to_string()];
    let files = [script("python_compare.py"), args.data.clone()];
    let sh = Shell::new()?;
    Ok(python::python(&sh, &[ours.path(), &peers, &decoder])?.args(files).args(options).run()?)
}

/// Runs the script that times the commands of `program`, unless other cases are chosen.
fn commands(program: &str, modules: &[&Path], args: &Args) -> Result<()> {
    if !"commands".contains(&args.only) {
        return Ok(());
    }
    let files =
        [script(&format!("{program}_commands.py")), cargo::build(program)?, args.data.clone()];
    let options = ["--repeats", &args.repeats.to_string()];
    Ok(python::python(&Shell::new()?, modules)?.args(files).args(options).run()?)
}

fn script(name: &str) -> PathBuf {
    paths::root().join("benches/peers").join(name)
}

/// The middle one of `samples`.
fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Prints a Markdown table.
fn print_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = Table::new();
    println!("{}\n", table.load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows));
}
