//! `prob info`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{print, table};
use prob::{Annotation, FactorGraph, NoisyMax, VarId};
use serde_json::{Value, json};

use super::question::{load, probability, variables};

/// A model's variables, states and parents, or the tables of some
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  prob info asia.bif\n  prob info asia.bif dysp")]
pub struct Args {
    /// The model: BIF, XMLBIF, Hugin NET, XDSL, DNE, DSC or UAI
    model: PathBuf,

    /// Print the conditional tables and Markov blankets of these variables
    #[arg(value_name = "VAR")]
    tables: Vec<String>,
}

impl Args {
    pub fn run(&self, json: bool) -> Result<()> {
        let graph = load(&self.model)?;
        let chosen = variables(&graph, &self.tables)?;
        let names = |ids: &[VarId]| Vec::from_iter(ids.iter().map(|&id| graph[id].name()));
        let parents = |id| names(graph.parents(id));
        if json {
            let ids = if chosen.is_empty() { graph.ids().collect() } else { chosen.clone() };
            let describe = |id: VarId| {
                let mut object = json!({"states": graph[id].states(), "parents": parents(id)});
                let Annotation { label, position, .. } = graph[id].annotation();
                label.iter().for_each(|label| object["label"] = json!(label));
                position.iter().for_each(|position| object["position"] = json!(position));
                if !chosen.is_empty() {
                    object["markov_blanket"] = names(&graph.markov_blanket(id)?).into();
                    match graph.noisy_max(id) {
                        Some(noisy) => {
                            object["noisy_max"] =
                                json!({"leak": noisy.leak, "effects": noisy.effects})
                        }
                        None => object["table"] = graph.table(id)?.values().into(),
                    }
                }
                Ok((graph[id].name(), object))
            };
            return Ok(print(
                json!({"variables": ids.into_iter().map(describe).collect::<Result<Value>>()?}),
            )?);
        }
        if !chosen.is_empty() {
            return chosen.iter().try_for_each(|&id| {
                match graph.noisy_max(id) {
                    Some(noisy) => print(causes(&graph, id, noisy))?,
                    None => print(graph.table(id)?)?,
                }
                Ok(print(format_args!(
                    "Markov blanket: {}\n",
                    names(&graph.markov_blanket(id)?).join(", ")
                ))?)
            });
        }
        let label = |id: VarId| graph[id].annotation().label.clone();
        let columns = 3 + usize::from(graph.ids().any(|id| label(id).is_some()));
        let row = |id| {
            [
                graph[id].name().into(),
                graph[id].states().join(", "),
                parents(id).join(", "),
                label(id).unwrap_or_default(),
            ]
        };
        let rows = graph.ids().map(|id| row(id)[..columns].to_vec());
        print(table(&["variable", "states", "parents", "label"][..columns], rows))?;
        let kind = if graph.is_bayesian_network() { "Bayesian network" } else { "Markov field" };
        let noisy = graph.ids().filter_map(|id| graph.noisy_max(id));
        let noisy = noisy.map(|it| it.leak.len() + it.effects.iter().map(Vec::len).sum::<usize>());
        let sizes =
            Vec::from_iter(graph.factors().iter().map(|factor| factor.values().len()).chain(noisy));
        let numbers: usize = sizes.iter().sum();
        Ok(print(format_args!(
            "a {kind} of {} variables and {} tables, with {numbers} numbers",
            graph.variables().len(),
            sizes.len()
        ))?)
    }
}

/// A noisy-MAX, with a row for each state of each parent and one for the leak.
fn causes(graph: &FactorGraph, child: VarId, noisy: &NoisyMax) -> String {
    let row = |cause: String, row: &[f64]| {
        Vec::from_iter([cause].into_iter().chain(row.iter().map(|&p| probability(p))))
    };
    let effects = noisy.parents.iter().zip(&noisy.effects).flat_map(|(&id, effect)| {
        let causes =
            graph[id].states().iter().map(move |state| format!("{}={state}", graph[id].name()));
        causes.zip(effect.chunks(noisy.leak.len())).map(|(cause, effect)| row(cause, effect))
    });
    let header = [format!("noisy-MAX of {}", graph[child].name())]
        .into_iter()
        .chain(graph[child].states().to_vec());
    table(Vec::from_iter(header), effects.chain([row("leak".into(), &noisy.leak)]))
}
