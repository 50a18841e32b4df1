//! `prob draw`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::usage;

use super::question::{Question, variables};

/// Draw the network or its factor graph, with posterior bars if there is evidence
#[derive(clap::Args)]
#[command(after_help = "Example: prob draw asia.bif -e dysp=yes -o asia.svg")]
pub struct Args {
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

impl Args {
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
