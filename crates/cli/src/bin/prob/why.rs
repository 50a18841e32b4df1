//! `prob effect` and `sensitivity`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{Chart, print, table, tornado_chart};
use prob::{Parameter, StateIndex, Table};
use serde_json::{Value, json};

use super::dist::number;
use super::question::{Question, pair, probability};

/// The average causal effect of one variable on another
#[derive(clap::Args)]
#[command(after_help = "Example: prob effect asia.bif smoke dysp --control no")]
pub struct Effect {
    #[command(flatten)]
    question: Question,

    /// The treatment
    cause: String,

    /// The outcome
    effect: String,

    /// The state of the cause that the others are held against [default: its first]
    #[arg(long, value_name = "STATE", allow_hyphen_values = true)]
    control: Option<String>,
}

impl Effect {
    pub fn run(&self, json: bool) -> Result<()> {
        self.question.ask(|graph, query| {
            let found = query.causal_effect(&self.cause, &self.effect)?;
            let [cause, effect] = [graph.id(&self.cause)?, graph.id(&self.effect)?].map(|id| &graph[id]);
            let control = self.control.as_ref().map_or(Ok(0), |state| cause.state(state))?;
            let average = |state| found.average(StateIndex(state), StateIndex(control));
            let averages = (0..cause.states().len()).map(average).collect::<prob::Result<Vec<_>>>()?.concat();
            // A state of the cause that never occurs cannot be observed.
            let width = effect.states().len();
            let rows = |table: &Table| {
                let rows = table.values().chunks(width);
                Vec::from_iter(rows.flat_map(|row| row.iter().map(|&p| row.iter().any(|&p| p > 0.0).then_some(p))))
            };
            let (forced, seen) = (rows(&found.interventional), rows(&found.observational));
            if json {
                let nested = |values: &[Option<f64>]| {
                    let row = |row: &[Option<f64>]| Value::from_iter(effect.states().iter().zip(row.iter().copied()));
                    Value::from_iter(cause.states().iter().zip(values.chunks(width).map(row)))
                };
                let averages = Vec::from_iter(averages.into_iter().map(Some));
                return Ok(print(json!({"control": cause.states()[control], "interventional": nested(&forced),
                                       "observational": nested(&seen), "average_effect": nested(&averages)}))?);
            }
            let row = |at: usize| {
                let [forced, seen] = [forced[at], seen[at]].map(|p| p.map_or("-".into(), probability));
                let average = if at / width == control { String::new() } else { format!("{:+.6}", averages[at]) };
                let state = if at.is_multiple_of(width) { &cause.states()[at / width] } else { "" };
                [state.into(), effect.states()[at % width].clone(), seen, forced, average]
            };
            let header = [cause.name(), effect.name(), "if observed", "if forced", "average effect"];
            Ok(print(table(header, (0..forced.len()).map(row)))?)
        })
    }
}

/// Which of a network's numbers a posterior depends on most, with a tornado plot
#[derive(clap::Args)]
#[command(
    after_help = "Example: prob sensitivity asia.bif lung=yes -e dysp=yes --plot tornado.svg"
)]
pub struct Sensitivity {
    #[command(flatten)]
    question: Question,

    /// The posterior to explain
    #[arg(value_name = "VAR=STATE", value_parser = pair)]
    target: String,

    /// List so many parameters, the most influential first
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    /// List every parameter that the posterior may depend on, in the model's order
    #[arg(long, conflicts_with_all = ["top", "plot"])]
    all: bool,

    /// Vary each parameter by this share of its distance from 0 or 1
    #[arg(long, value_name = "SHARE", value_parser = number, default_value_t = prob::DEFAULT_SPREAD)]
    spread: f64,

    /// Also vary the entries that are 0 or 1, which can take far longer
    #[arg(long)]
    zeros: bool,

    /// Draw the tornado plot into an SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

impl Sensitivity {
    pub fn run(&self, json: bool) -> Result<()> {
        if let Some(path) = &self.plot {
            self.question.observed.check_output(path)?;
            Chart::check_name(path)?;
        }
        self.question.ask(|graph, query| {
            let (id, state) = graph.observation(&self.target)?;
            let found = if self.zeros { query.sensitivity_with_zeros(id, state) } else { query.sensitivity(id, state) }?;
            let ranked = found.ranked(self.spread, self.top)?;
            let parameters = if self.all { found.parameters() } else { ranked };
            let (title, ends) = (found.name(), |it: &Parameter| it.posteriors(self.spread));
            if let Some(path) = &self.plot {
                tornado_chart(graph, &title, found.probability, &parameters, self.spread).save(path)?;
            }
            if json {
                let name = |id: prob::VarId, state: usize| (graph[id].name(), &graph[id].states()[state][..]);
                let describe = |it: &Parameter| {
                    let (variable, state) = name(it.variable, it.state);
                    let given = Value::from_iter(it.given.iter().map(|&(id, state)| name(id, state)));
                    json!({"variable": variable, "state": state, "given": given, "value": it.value,
                           "derivative": it.derivative, "range": it.range(self.spread), "posterior": ends(it)})
                };
                let parameters = Vec::from_iter(parameters.iter().map(describe));
                return Ok(print(json!({"probability": found.probability, "parameters": parameters}))?);
            }
            let row = |it: &Parameter| {
                let [low, high] = ends(it).map(probability);
                [it.name(graph), probability(it.value), format!("{:+.4}", it.derivative), low, high]
            };
            print(table(["parameter", "value", "derivative", "if lower", "if higher"], parameters.iter().map(row)))?;
            Ok(print(format_args!("posterior {title}: {}", probability(found.probability)))?)
        })
    }
}
