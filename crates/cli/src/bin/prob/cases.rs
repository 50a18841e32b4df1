//! `prob query --cases`: an answer for each row of a table.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use credence_cli::{TableFormat, progress, warn};
use credence_files::{Error, Output, TableWriter};
use prob::{Case, Cases, FactorGraph, Posterior, Query, VarId};
use rayon::prelude::*;
use serde_json::{Value, json};

/// The options that say how a table is read.
#[derive(clap::Args)]
pub struct Reading {
    /// Take only this text, and an empty cell, for missing [default: ?, NA and the like]
    #[arg(long = "missing", value_name = "TEXT", allow_hyphen_values = true)]
    pub missing: Vec<String>,

    #[command(flatten)]
    pub format: TableFormat,
}

impl Reading {
    /// Opens a table as [`Cases::open`] does.
    pub fn open_cases<'a>(
        &self,
        graph: &'a FactorGraph,
        path: &Path,
        label: Option<&str>,
    ) -> Result<Cases<'a>> {
        let cases = Cases::open(graph, self.format.source(path), label)?;
        Ok(if self.missing.is_empty() { cases } else { cases.missing(&self.missing) })
    }
}

pub fn answer(
    graph: &FactorGraph,
    query: &Query,
    mut cases: Cases,
    targets: &[VarId],
    output: &Path,
    json: bool,
) -> Result<()> {
    let names = |&id: &VarId| {
        graph[id].states().iter().map(move |state| format!("{}={state}", graph[id].name()))
    };
    let states: Vec<_> = targets.iter().flat_map(names).collect();
    let mut sink = if json {
        Sink::Json(Output::create(output)?, output)
    } else {
        let first = [cases.label_name().unwrap_or("row"), "ln_evidence"];
        let header = first.into_iter().chain(states.iter().map(String::as_str)).chain(["error"]);
        Sink::Csv(TableWriter::create(output, header)?, states.len())
    };
    let (bar, mut done) = (progress::spinner("answering"), 0);
    loop {
        let answers = cases.answer_some(query)?;
        if answers.is_empty() {
            break;
        }
        sink.write(done, &answers)?;
        done += answers.len();
        bar.set_message(format!("{done} cases"));
    }
    drop(bar);
    cases.warnings().iter().for_each(warn);
    Ok(match sink {
        Sink::Csv(table, _) => table.commit(),
        Sink::Json(output, _) => output.commit(),
    }?)
}

enum Sink<'a> {
    /// With the number of probabilities in a row.
    Csv(TableWriter, usize),
    Json(Output, &'a Path),
}

impl Sink<'_> {
    /// `done` rows came before these.
    fn write(&mut self, done: usize, answers: &[(Case, prob::Result<Posterior>)]) -> Result<()> {
        let (table, width) = match self {
            Self::Csv(table, width) => (table, *width),
            Self::Json(output, path) => {
                let lines =
                    answers.par_iter().map(|(case, answer)| format!("{}\n", object(case, answer)));
                let written = output.write_all(lines.collect::<String>().as_bytes());
                return Ok(written.map_err(|cause| Error::write(path, cause))?);
            }
        };
        for (row, (case, answer)) in (done + 1..).zip(answers) {
            match &case.label {
                Some(label) => table.text(label),
                None => table.number(row as f64),
            }
            match answer {
                Ok(posterior) => {
                    table.number(posterior.ln_evidence());
                    posterior.iter().flat_map(|(_, row)| row).for_each(|&p| table.number(p));
                    table.text("");
                }
                Err(error) => {
                    (0..=width).for_each(|_| table.text(""));
                    table.text(&error.to_string());
                }
            }
            table.end_row()?;
        }
        Ok(())
    }
}

fn object(case: &Case, answer: &prob::Result<Posterior>) -> Value {
    let mut object = match answer {
        Ok(posterior) => super::query::object(posterior, Some(posterior.ln_evidence())),
        Err(error) => json!({"error": error.to_string()}),
    };
    if let (Some(label), Some(object)) = (&case.label, object.as_object_mut()) {
        object.shift_insert(0, "id".into(), label[..].into());
    }
    object
}
