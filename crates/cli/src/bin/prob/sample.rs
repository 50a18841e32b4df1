//! `prob sample`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_cli::progress;
use credence_files::{Error, Output, TableWriter};
use prob::{Data, Variable};
use serde_json::Value;

use super::question::Question;

/// Draw rows from the model or its exact posterior, as CSV
#[derive(clap::Args)]
#[command(after_help = "Example: prob sample asia.bif -n 10000 -e dysp=yes -o patients.csv")]
pub struct Args {
    #[command(flatten)]
    question: Question,

    /// How many rows
    #[arg(short = 'n', long, default_value_t = 10)]
    samples: usize,

    /// Fixes the draws
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Where to write them
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Args {
    pub fn run(&self, json: bool) -> Result<()> {
        self.question.observed.check_output(&self.output)?;
        self.question.ask(|graph, query| {
            // Impossible evidence is to fail before a header is out.
            query.sample(0, 0)?;
            let (names, bar) = (
                graph.variables().iter().map(Variable::name),
                progress::steps("sampling", self.samples as u64),
            );
            let draw = |write: &mut dyn FnMut(&Data) -> Result<()>| {
                query.sample_in_parts(self.samples, self.seed, |part| {
                    write(&part).map(|()| bar.inc(part.rows() as u64))
                })
            };
            if json {
                let object = |part: &Data, row| names.clone().zip(part.row(row)).collect::<Value>();
                return write_json_lines(&self.output, |write| {
                    draw(&mut |part| (0..part.rows()).try_for_each(|row| write(object(part, row))))
                });
            }
            let mut table = TableWriter::create(&self.output, names)?;
            draw(&mut |part| Ok(part.write_rows(&mut table)?))?;
            Ok(table.commit()?)
        })
    }
}

/// Writes a line for each object that `give` hands over.
pub fn write_json_lines(
    path: &Path,
    give: impl FnOnce(&mut dyn FnMut(Value) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut output = Output::create(path)?;
    give(&mut |object| {
        Ok(writeln!(output, "{object}").map_err(|cause| Error::write(path, cause))?)
    })?;
    Ok(output.commit()?)
}
