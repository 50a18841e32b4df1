//! `--cases`, for `prob query` and `map`: an answer for each row of a table.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_cli::arguments::{check_inputs, check_output, usage};
use credence_cli::{TableFormat, progress, warn};
use credence_files::{Error, Output, TableWriter};
use prob::{Case, Cases, FactorGraph, Posterior, Query, VarId};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::question::Question;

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

/// The options for a table of cases.
#[derive(clap::Args)]
pub struct CaseTable {
    /// Answer for each row of a table, whose columns are variables; an empty cell is unobserved
    #[arg(long, value_name = "FILE.csv")]
    cases: Option<PathBuf>,

    /// The column of the cases that is copied to the answers
    #[arg(long, value_name = "COL", requires = "cases")]
    id: Option<String>,

    #[command(flatten)]
    reading: Reading,

    /// Write the answers to the cases here [default: standard output]
    #[arg(short, long, value_name = "FILE", requires = "cases")]
    output: Option<PathBuf>,
}

impl CaseTable {
    /// Refuses wrong usage before any work.
    pub fn check(&self, question: &Question) -> Result<()> {
        let inputs = || question.observed.inputs().chain(&self.cases);
        check_inputs(inputs())?;
        match &self.cases {
            Some(_) => check_output(self.output(), inputs()),
            None if self.reading.missing.is_empty() => Ok(()),
            None => Err(usage("--missing goes with --cases")),
        }
    }

    /// The cases, if there are any, in which the columns of `held_out` are no evidence.
    pub fn open<'a>(
        &'a self,
        graph: &'a FactorGraph,
        held_out: &[VarId],
        json: bool,
    ) -> Result<Option<Batch<'a>>> {
        let cases = self
            .cases
            .as_ref()
            .map(|path| self.reading.open_cases(graph, path, self.id.as_deref()));
        Ok(cases.transpose()?.map(|cases| Batch {
            cases: cases.hold_out(held_out),
            output: self.output(),
            json,
        }))
    }

    fn output(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new("-"))
    }
}

/// A table of cases, and where their answers go.
pub struct Batch<'a> {
    cases: Cases<'a>,
    output: &'a Path,
    json: bool,
}

/// One cell of an answer.
enum Cell<'a> {
    Number(f64),
    Text(&'a str),
}

impl<'a> Batch<'a> {
    /// Writes the posteriors of `targets`, and perhaps the `likeliest` state of each.
    pub fn posteriors(
        self,
        graph: &FactorGraph,
        query: &Query,
        targets: &[VarId],
        likeliest: bool,
    ) -> Result<()> {
        let predicted = if likeliest { targets } else { &[] };
        let names = |&id: &VarId| {
            graph[id].states().iter().map(move |state| format!("{}={state}", graph[id].name()))
        };
        let columns = predicted
            .iter()
            .map(|&id| graph[id].name().into())
            .chain(targets.iter().flat_map(names));
        let best = |posterior: &Posterior, id: VarId| {
            &graph[id].states()[posterior.likeliest(id).expect("it is a target")][..]
        };
        self.write(
            ["ln_evidence".into()].into_iter().chain(columns).collect(),
            |cases| cases.answer_some(query),
            |posterior, put| {
                put(Cell::Number(posterior.ln_evidence()));
                predicted.iter().for_each(|&id| put(Cell::Text(best(posterior, id))));
                posterior.iter().flat_map(|(_, row)| row).for_each(|&p| put(Cell::Number(p)));
            },
            |posterior| {
                let mut object = super::query::object(posterior, Some(posterior.ln_evidence()));
                if likeliest {
                    object["likeliest"] =
                        targets.iter().map(|&id| (graph[id].name(), best(posterior, id))).collect();
                }
                object
            },
        )
    }

    /// Writes the most probable combination of the states of `targets`.
    pub fn explanations(self, graph: &FactorGraph, query: &Query, targets: &[VarId]) -> Result<()> {
        let columns = ["ln_evidence", "probability"]
            .into_iter()
            .chain(targets.iter().map(|&id| graph[id].name()));
        self.write(
            columns.map(String::from).collect(),
            |cases| cases.explain_some(query),
            |best, put| {
                [best.ln_evidence, best.ln_probability.exp()]
                    .into_iter()
                    .for_each(|x| put(Cell::Number(x)));
                best.states
                    .iter()
                    .for_each(|&(id, state)| put(Cell::Text(&graph[id].states()[state])));
            },
            |best| super::answers::explanation(graph, best),
        )
    }

    /// `cells` gives an answer's cell in each of `columns`, and `object` the same answer as JSON.
    fn write<T: Sync>(
        mut self,
        columns: Vec<String>,
        answer_some: impl Fn(&mut Cases<'a>) -> prob::Result<Vec<(Case, prob::Result<T>)>>,
        cells: impl Fn(&T, &mut dyn FnMut(Cell)),
        object: impl Fn(&T) -> Value + Sync,
    ) -> Result<()> {
        let label = self.cases.label_name().unwrap_or("row").to_owned();
        let header =
            [&label[..]].into_iter().chain(columns.iter().map(String::as_str)).chain(["error"]);
        let mut sink = match self.json {
            true => Sink::Json(Output::create(self.output)?),
            false => Sink::Csv(TableWriter::create(self.output, header)?),
        };
        let line = |(case, answer): &(Case, prob::Result<T>)| {
            let mut line =
                answer.as_ref().map_or_else(|error| json!({"error": error.to_string()}), &object);
            if let (Some(label), Some(line)) = (&case.label, line.as_object_mut()) {
                line.shift_insert(0, "id".into(), label[..].into());
            }
            format!("{line}\n")
        };
        let (bar, mut done) = (progress::spinner("answering"), 0);
        while let answers @ [_, ..] = &answer_some(&mut self.cases)?[..] {
            match &mut sink {
                Sink::Json(output) => {
                    let written = output
                        .write_all(answers.par_iter().map(line).collect::<String>().as_bytes());
                    written.map_err(|cause| Error::write(self.output, cause))?;
                }
                Sink::Csv(table) => {
                    for (row, (case, answer)) in (done + 1..).zip(answers) {
                        let mut put = |cell: Cell| match cell {
                            Cell::Number(number) => table.number(number),
                            Cell::Text(text) => table.text(text),
                        };
                        put(case.label.as_deref().map_or(Cell::Number(row as f64), Cell::Text));
                        match answer {
                            Ok(answer) => cells(answer, &mut put),
                            Err(_) => columns.iter().for_each(|_| put(Cell::Text(""))),
                        }
                        table.text(
                            &answer.as_ref().err().map(ToString::to_string).unwrap_or_default(),
                        );
                        table.end_row()?;
                    }
                }
            }
            done += answers.len();
            bar.set_message(format!("{done} cases"));
        }
        drop(bar);
        self.cases.warnings().iter().for_each(warn);
        Ok(match sink {
            Sink::Csv(table) => table.commit(),
            Sink::Json(output) => output.commit(),
        }?)
    }
}

enum Sink {
    Csv(TableWriter),
    Json(Output),
}
