//! `prob sample`, `draw`, `convert` and `info`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_cli::arguments::{is_standard_stream, usage};
use credence_cli::{print, progress, table};
use credence_files::{Output, TableWriter};
use prob::{Data, FactorGraph, Format, Variable};
use serde_json::{Value, json};

use crate::question::{Observed, Question, load, variables};

/// Draw rows from the model or its exact posterior, as CSV
#[derive(clap::Args)]
#[command(after_help = "Example: prob sample asia.bif -n 10000 -e dysp=yes -o patients.csv")]
pub struct Sample {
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

impl Sample {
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
                let mut output = Output::create(&self.output)?;
                let object = |part: &Data, row| names.clone().zip(part.row(row)).collect::<Value>();
                draw(&mut |part| {
                    Ok((0..part.rows())
                        .try_for_each(|row| writeln!(output, "{}", object(part, row)))?)
                })?;
                return Ok(output.commit()?);
            }
            let mut table = TableWriter::create(&self.output, names)?;
            draw(&mut |part| Ok(part.write_rows(&mut table)?))?;
            Ok(table.commit()?)
        })
    }
}

/// Draw the network or its factor graph, with posterior bars if there is evidence
#[derive(clap::Args)]
#[command(after_help = "Example: prob draw asia.bif -e dysp=yes -o asia.svg")]
pub struct Draw {
    #[command(flatten)]
    question: Question,

    /// The picture: DOT if its name ends in .dot or .gv, else SVG
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// The format, whatever the name
    #[arg(long, value_parser = ["svg", "dot"])]
    format: Option<String>,

    /// Draw the factor graph, with a square for each table
    #[arg(long)]
    factors: bool,

    /// Draw bars even with no evidence
    #[arg(long)]
    bars: bool,

    /// Draw bars for this variable only
    #[arg(short, long, value_name = "VAR")]
    target: Vec<String>,
}

impl Draw {
    pub fn run(&self) -> Result<()> {
        self.question.observed.check_output(&self.output)?;
        let ending = self.output.extension().map(|ending| ending.to_string_lossy().to_lowercase());
        let is_dot = match self.format.as_ref().or(ending.as_ref()).map(String::as_str) {
            Some("dot" | "gv") => true,
            Some("svg") | None => false,
            Some(other) => {
                return Err(usage(format!(
                    "cannot draw as .{other}; end the name in .svg or .dot"
                )));
            }
        };
        self.question.ask(|graph, query| {
            let targets = variables(graph, &self.target)?;
            let has_bars = self.bars || self.question.has_evidence() || !targets.is_empty();
            let query = if targets.is_empty() { query } else { query.targets(targets) };
            let posterior = has_bars.then(|| query.exact()).transpose()?;
            let drawing = if self.factors { graph.drawing().factors() } else { graph.drawing() };
            let drawing =
                posterior.as_ref().map_or(drawing, |posterior| drawing.marginals(posterior));
            Ok(credence_files::write(
                &self.output,
                if is_dot { drawing.to_dot() } else { drawing.to_svg()? },
            )?)
        })
    }
}

/// Where a model is written.
#[derive(clap::Args)]
pub struct ModelOutput {
    /// The new model: .bif, .xml, .net or .uai, and then perhaps .gz or .zst
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,

    /// The format, whatever the name [default for standard output: bif]
    #[arg(long, value_parser = ["bif", "xmlbif", "net", "uai"])]
    format: Option<String>,
}

impl ModelOutput {
    pub fn format(&self) -> Result<Format> {
        match &self.format {
            Some(name) => Ok(Format::of_name(name)?),
            None if is_standard_stream(&self.output) => Ok(Format::Bif),
            None => Format::of_name(&self.output).map_err(usage),
        }
    }

    pub fn save(&self, graph: &FactorGraph) -> Result<()> {
        graph.save_as(&self.output, self.format()?)?;
        let is_named = |(index, variable): (usize, &Variable)| variable.name() != index.to_string();
        if self.format()? == Format::Uai && graph.variables().iter().enumerate().any(is_named) {
            eprintln!(
                "warning: UAI keeps no names, so variables and states are now numbered from 0"
            );
        }
        Ok(())
    }
}

/// Write a model in another format; with UAI, evidence goes to OUT.evid
#[derive(clap::Args)]
#[command(after_help = "Example: prob convert asia.net -o asia.bif.gz")]
pub struct Convert {
    #[command(flatten)]
    observed: Observed,

    #[command(flatten)]
    output: ModelOutput,
}

impl Convert {
    pub fn run(&self) -> Result<()> {
        let path = &self.output.output;
        self.observed.check_output(path)?;
        if (self.output.format()? != Format::Uai || is_standard_stream(path))
            && self.observed.has_evidence()
        {
            return Err(usage("evidence can be written only beside a UAI file"));
        }
        let (graph, evidence) = self.observed.load()?;
        self.output.save(&graph)?;
        if self.observed.has_evidence() {
            graph.save_evidence(evidence_name(path), &evidence)?;
        }
        Ok(())
    }
}

/// `m.uai.evid` for `m.uai`, and `m.uai.evid.gz` for `m.uai.gz`.
fn evidence_name(model: &Path) -> PathBuf {
    match model.extension().filter(|&ending| ending == "gz" || ending == "zst") {
        Some(packing) => model.with_extension("evid").with_added_extension(packing),
        None => model.with_added_extension("evid"),
    }
}

/// A model's variables, states and parents, or the tables of some
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  prob info asia.bif\n  prob info asia.bif dysp")]
pub struct Info {
    /// The model: BIF, XMLBIF, Hugin NET or UAI
    model: PathBuf,

    /// Print the conditional tables of these variables
    #[arg(value_name = "VAR")]
    tables: Vec<String>,
}

impl Info {
    pub fn run(&self, json: bool) -> Result<()> {
        let graph = load(&self.model)?;
        let chosen = variables(&graph, &self.tables)?;
        let parents =
            |id| graph.parents(id).iter().map(|&parent| graph[parent].name()).collect::<Vec<_>>();
        if json {
            let ids = if chosen.is_empty() { graph.ids().collect() } else { chosen.clone() };
            let describe = |id: prob::VarId| {
                let mut object = json!({"states": graph[id].states(), "parents": parents(id)});
                if !chosen.is_empty() {
                    object["table"] = graph.table(id)?.values().into();
                }
                Ok((graph[id].name(), object))
            };
            return Ok(print(
                json!({"variables": ids.into_iter().map(describe).collect::<Result<Value>>()?}),
            )?);
        }
        if !chosen.is_empty() {
            return chosen
                .iter()
                .try_for_each(|&id| Ok(print(format_args!("{}\n", graph.table(id)?))?));
        }
        let row =
            |id| [graph[id].name().into(), graph[id].states().join(", "), parents(id).join(", ")];
        print(table(["variable", "states", "parents"], graph.ids().map(row)))?;
        let kind = if graph.is_bayesian_network() { "Bayesian network" } else { "Markov field" };
        let numbers: usize = graph.factors().iter().map(|factor| factor.values().len()).sum();
        Ok(print(format_args!(
            "a {kind} of {} variables and {} tables, with {numbers} numbers",
            graph.variables().len(),
            graph.factors().len()
        ))?)
    }
}
