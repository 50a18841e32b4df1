//! `prob convert`, and the output option that `fit` and `learn` share with it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_cli::arguments::{check_output, usage};
use credence_cli::warn;
use credence_files::{Output, without_compression};
use prob::{FactorGraph, Format};

use super::question::Observed;

/// Where a model is written.
#[derive(clap::Args)]
pub struct ModelOutput {
    /// The new model: .bif, .xml, .net, .xdsl or .uai, and then perhaps .gz or .zst
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,

    /// The format, whatever the name [default for a stream: bif]
    #[arg(long, value_parser = ["bif", "xmlbif", "net", "xdsl", "uai"])]
    format: Option<String>,
}

impl ModelOutput {
    /// In the format that its name asks for.
    pub fn named(output: PathBuf) -> Self {
        Self { output, format: None }
    }

    /// Checks it before any work.
    pub fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        self.format()?;
        check_output(&self.output, inputs)?;
        Ok(Output::check(&self.output)?)
    }

    pub fn format(&self) -> Result<Format> {
        match &self.format {
            Some(name) => Ok(Format::of_name(name)?),
            None => match Format::of_name(&self.output) {
                Err(_) if Output::is_stream(&self.output) => Ok(Format::Bif),
                named => named.map_err(usage),
            },
        }
    }

    pub fn save(&self, graph: &FactorGraph) -> Result<()> {
        graph.save_as(&self.output, self.format()?)?;
        self.format()?.warnings(graph).iter().for_each(warn);
        Ok(())
    }
}

/// Write a model in another format; with UAI, evidence goes to OUT.evid
#[derive(clap::Args)]
#[command(after_help = "Example: prob convert asia.net -o asia.bif.gz")]
pub struct Args {
    #[command(flatten)]
    observed: Observed,

    #[command(flatten)]
    output: ModelOutput,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let path = &self.output.output;
        self.observed.check_output(path)?;
        if (self.output.format()? != Format::Uai || Output::is_stream(path))
            && self.observed.has_evidence()
        {
            return Err(usage("evidence can be written only beside a UAI file"));
        }
        if self.observed.has_evidence() {
            self.observed.check_output(&evidence_name(path))?;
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
    match model.extension().filter(|_| without_compression(model) != model) {
        Some(packing) => model.with_extension("evid").with_added_extension(packing),
        None => model.with_added_extension("evid"),
    }
}
