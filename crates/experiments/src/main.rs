//! Runs the experiments, prints their figures and writes the report.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use credence_cli::{print, table};
use experiments::{EXPERIMENTS, Figure, MissingData, Runs, Section, Setting};

/// Runs the reference experiments, and fails if one misses a figure.
#[derive(Parser)]
#[command(after_help = "Example: cargo xtask reproduce mnist cnp --device cpu")]
struct Args {
    /// Which to run [default: all but np-real and np-benchmark]
    #[arg(value_parser = PossibleValuesParser::new(EXPERIMENTS.iter().map(|e| e.name)))]
    names: Vec<String>,

    /// Where to write the HTML report [default: target/demo.html or target/reproduce.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    setting: Setting,
}

fn main() -> ExitCode {
    credence_cli::run(|| run(Args::parse()))
}

fn run(Args { names, output, setting }: Args) -> Result<()> {
    let start = Instant::now();
    let mut sections = Vec::new();
    let mut skipped = 0;
    for experiment in EXPERIMENTS {
        let by_default =
            names.is_empty() && experiment.runs <= setting.size(Runs::InReproduction, Runs::InDemo);
        if !by_default && !names.iter().any(|name| name == experiment.name) {
            continue;
        }
        let heading = format!("{}: {}", experiment.name, experiment.title);
        print(format_args!("\n## {heading}"))?;
        let section = match (experiment.run)(&setting) {
            Ok(section) => section,
            Err(error) if error.is::<MissingData>() => {
                skipped += 1;
                Section::new(format!("Skipped: {error}."))
            }
            // The other experiments' results are still worth their report.
            Err(error) => {
                let mut section = Section::new("The experiment stopped.");
                section.check("runs to its end", "yes", format!("{error:#}"), false);
                section
            }
        };
        print(&section.data)?;
        if !section.figures.is_empty() {
            print(table(Figure::HEADER, section.figures.iter().map(Figure::cells)))?;
        }
        sections.push((heading, section));
    }

    let figures = || sections.iter().flat_map(|(_, section)| &section.figures);
    let count = |passed| figures().filter(|figure| figure.passed == Some(passed)).count();
    let summary = format!(
        "{} figures pass and {} fail; {skipped} experiments skipped; {:.0} s.",
        count(true),
        count(false),
        start.elapsed().as_secs_f64()
    );
    let title = setting.size("Credence: the reference experiments", "Credence: the demo");
    let path =
        output.unwrap_or_else(|| setting.size("target/reproduce.html", "target/demo.html").into());
    std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
    credence_files::write(&path, experiments::html(title, &summary, &sections))?;
    print(format_args!("\n{summary}\nThe report is {}", std::path::absolute(path)?.display()))?;
    ensure!(count(false) == 0, "{} figures miss their reference", count(false));
    Ok(())
}
