//! `prob info`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{print, table};
use serde_json::{Value, json};

use super::question::{load, variables};

/// A model's variables, states and parents, or the tables of some
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  prob info asia.bif\n  prob info asia.bif dysp")]
pub struct Args {
    /// The model: BIF, XMLBIF, Hugin NET or UAI
    model: PathBuf,

    /// Print the conditional tables of these variables
    #[arg(value_name = "VAR")]
    tables: Vec<String>,
}

impl Args {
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
