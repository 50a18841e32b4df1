//! `prob arcs`, `cpdag`, `compare` and `adjust`: what follows from the arcs alone.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::{check_inputs, check_output};
use credence_cli::{facts, print, table};
use prob::{GraphFile, Structure};
use serde_json::json;

/// A graph, and where to write what is made of it.
#[derive(clap::Args)]
pub struct Listing {
    /// A model, DOT, a list of arcs, or bnlearn's model string
    graph: PathBuf,

    /// Write it as .dot, .csv or .svg
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Listing {
    pub fn run(&self, change: fn(&Structure) -> Structure, json: bool) -> Result<()> {
        self.output.iter().try_for_each(|path| check_output(path, [&self.graph]))?;
        let structure = change(&Structure::load(&self.graph)?);
        let (arcs, edges) = (structure.arcs(), structure.edges());
        self.output.iter().try_for_each(|path| structure.save(path))?;
        if json {
            print(json!({"nodes": structure.nodes(), "arcs": arcs, "edges": edges}))?;
        } else if self.output.is_none() {
            arcs.iter().try_for_each(|(from, to)| print(format_args!("{from} -> {to}")))?;
            edges.iter().try_for_each(|(one, other)| print(format_args!("{one} -- {other}")))?;
        }
        Ok(())
    }
}

/// How two graphs differ: the structural Hamming distance between their equivalence classes
#[derive(clap::Args)]
#[command(after_help = "Example: echo '[smoke][lung|smoke]' | prob compare asia.bif -")]
pub struct Compare {
    /// A model, DOT, a list of arcs, or bnlearn's model string
    graph: PathBuf,

    /// The graph to hold it against, such as the true one
    reference: PathBuf,

    /// Compare the arcs as they are, and not the equivalence classes
    #[arg(long)]
    dag: bool,
}

impl Compare {
    pub fn run(&self, json: bool) -> Result<()> {
        check_inputs([&self.graph, &self.reference])?;
        let load = |path| Structure::load(path).map(|it| if self.dag { it } else { it.cpdag() });
        let found = load(&self.graph)?.compare(&load(&self.reference)?)?;
        let prob::Comparison { shared, missing, extra, misoriented, .. } = &found;
        if json {
            return Ok(print(
                json!({"shd": found.distance(), "precision": found.precision(), "recall": found.recall(),
                "shared": shared, "missing": missing, "extra": extra, "misoriented": misoriented}),
            )?);
        }
        let kinds = [("missing", missing), ("extra", extra), ("misoriented", misoriented)];
        if found.distance() > 0 {
            let rows = kinds.iter().flat_map(|(kind, links)| {
                links.iter().map(move |(one, other)| [*kind, one, other])
            });
            print(table(["link", "between", "and"], rows))?;
        }
        let mut all = Vec::from_iter(
            [("shared", shared)].iter().chain(&kinds).map(|it| (it.0, it.1.len().to_string())),
        );
        all.extend([
            ("precision", format!("{:.3}", found.precision())),
            ("recall", format!("{:.3}", found.recall())),
        ]);
        all.push(("shd", found.distance().to_string()));
        Ok(print(facts(&all))?)
    }
}

/// The minimal sets of variables to adjust for, to see a causal effect in data that were only observed
#[derive(clap::Args)]
#[command(after_help = "Example: prob adjust asia.bif bronc dysp --unobserved smoke")]
pub struct Adjust {
    /// A model, DOT, a list of arcs, or bnlearn's model string
    graph: PathBuf,

    /// The treatment
    cause: String,

    /// The outcome
    effect: String,

    /// A variable that cannot be adjusted for
    #[arg(long, value_name = "VAR")]
    unobserved: Vec<String>,

    /// State that this learnt arc or undirected edge runs from cause to effect
    #[arg(long, value_name = "PARENT->CHILD")]
    confirm: Vec<String>,
}

impl Adjust {
    pub fn run(&self, json: bool) -> Result<()> {
        let mut structure = GraphFile::load(&self.graph)?.into_causal_structure();
        for text in &self.confirm {
            let (parent, child) = super::question::arc(text)?;
            structure.confirm_arc(parent, child)?;
        }
        let is_node = |text: &&String| structure.nodes().contains(text);
        let (whole, lists): (Vec<_>, Vec<_>) = self.unobserved.iter().partition(is_node);
        let unobserved = whole
            .into_iter()
            .map(String::as_str)
            .chain(lists.into_iter().flat_map(|it| it.split(',')));
        let sets =
            structure.adjustment_sets(&self.cause, &self.effect, &Vec::from_iter(unobserved))?;
        Ok(print(if json { json!({"adjustment_sets": sets}).to_string() } else { advice(&sets) })?)
    }
}

/// Adjustment sets, for people.
fn advice(sets: &[Vec<&str>]) -> String {
    match sets {
        [] => "no adjustment set exists".into(),
        [only] if only.is_empty() => "no adjustment is needed".into(),
        _ => format!(
            "adjust for {{{}}}",
            Vec::from_iter(sets.iter().map(|set| set.join(", "))).join("}\nor for {")
        ),
    }
}
