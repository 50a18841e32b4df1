//! `prob joint`, `map`, `independent` and `next`.

use anyhow::Result;
use credence_cli::{print, table};
use serde_json::{Value, json};

use super::cases::CaseTable;
use super::question::{Question, probability, variables};

/// Variables, given in either way.
#[derive(clap::Args)]
struct Targets {
    /// The variables
    #[arg(value_name = "VAR")]
    listed: Vec<String>,

    /// Another way to name one
    #[arg(short, long, value_name = "VAR")]
    target: Vec<String>,
}

impl Targets {
    fn named(&self, graph: &prob::FactorGraph) -> Result<Vec<prob::VarId>> {
        variables(graph, self.listed.iter().chain(&self.target))
    }

    /// All variables but those in `except`, if none was named.
    fn or_all(
        &self,
        graph: &prob::FactorGraph,
        except: &[prob::VarId],
    ) -> Result<Vec<prob::VarId>> {
        let named = self.named(graph)?;
        Ok(if named.is_empty() {
            graph.ids().filter(|id| !except.contains(id)).collect()
        } else {
            named
        })
    }
}

/// The joint posterior of a few variables
#[derive(clap::Args)]
#[command(after_help = "Example: prob joint asia.bif lung tub --given smoke -e xray=yes")]
pub struct Joint {
    #[command(flatten)]
    question: Question,

    #[command(flatten)]
    targets: Targets,

    /// Give a distribution for each state of this variable
    #[arg(short, long, value_name = "VAR")]
    given: Vec<String>,
}

impl Joint {
    pub fn run(&self, json: bool) -> Result<()> {
        /// A row takes a few hundred bytes on its way out.
        const MOST_ROWS: f64 = 2e6;
        self.question.ask(|graph, query| {
            let given = variables(graph, &self.given)?;
            let ids = [&given[..], &self.targets.or_all(graph, &given)?].concat();
            let rows: f64 = ids.iter().map(|&id| graph[id].states().len() as f64).product();
            anyhow::ensure!(rows <= MOST_ROWS, "the table would have {rows:.1e} entries, over the limit of {MOST_ROWS}; name fewer variables");
            let joint = query.joint(&ids)?.conditional(given.iter().map(|&id| graph[id].name()))?;
            if !json {
                return Ok(print(joint)?);
            }
            let block = joint.variables()[given.len()..].iter().map(|v| v.states().len()).product();
            let can_occur: Vec<_> = joint.values().chunks(block).map(|block| block.iter().any(|&p| p > 0.0)).collect();
            let row = |(mut rest, p): (usize, &f64)| {
                let p = can_occur[rest / block].then_some(p);
                let mut states = vec![""; ids.len()];
                for (state, variable) in states.iter_mut().zip(joint.variables()).rev() {
                    let all = variable.states();
                    (*state, rest) = (&all[rest % all.len()], rest / all.len());
                }
                json!({"states": states, "probability": p})
            };
            let names = |ids: &[prob::VarId]| ids.iter().map(|&id| graph[id].name()).collect::<Value>();
            let mut object = json!({"ln_evidence": query.ln_evidence()?, "variables": names(&ids), "given": names(&given)});
            object["rows"] = joint.values().iter().enumerate().map(row).collect();
            Ok(print(object)?)
        })
    }
}

/// The most probable states of all variables, or of some with the others summed out
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  prob map asia.bif lung tub bronc -e dysp=yes\n  \
                        prob map asia.bif lung tub --cases patients.csv --id name")]
pub struct Map {
    #[command(flatten)]
    question: Question,

    #[command(flatten)]
    targets: Targets,

    #[command(flatten)]
    cases: CaseTable,
}

impl Map {
    pub fn run(&self, json: bool) -> Result<()> {
        self.cases.check(&self.question)?;
        self.question.ask(|graph, query| {
            let targets = self.targets.or_all(graph, &[])?;
            let query = query.targets(&targets);
            query.check()?;
            if let Some(batch) = self.cases.open(graph, &self.targets.named(graph)?, json)? {
                return batch.explanations(graph, &query, &targets);
            }
            let best = query.map(targets)?;
            if json {
                return Ok(print(explanation(graph, &best))?);
            }
            let (states, ln) = (assignment(graph, &best), best.ln_probability);
            print(table(["variable", "state"], states.map(<[_; 2]>::from)))?;
            let p = if ln.exp() > 0.0 { probability(ln.exp()) } else { "<1e-323".into() };
            Ok(print(format_args!("probability given the evidence: {p} (ln {ln:.6})"))?)
        })
    }
}

/// The answer of `map`, as JSON.
pub fn explanation(graph: &prob::FactorGraph, best: &prob::Explanation) -> Value {
    json!({"assignment": Value::from_iter(assignment(graph, best)), "probability": best.ln_probability.exp(),
           "ln_probability": best.ln_probability, "ln_evidence": best.ln_evidence})
}

fn assignment<'a>(
    graph: &'a prob::FactorGraph,
    best: &prob::Explanation,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    best.states.iter().map(|&(id, state)| (graph[id].name(), &graph[id].states()[state][..]))
}

/// Whether variables are independent, by the numbers and by the graph alone
#[derive(clap::Args)]
#[command(after_help = "Example: prob independent asia.bif tub lung --given either")]
pub struct Independent {
    #[command(flatten)]
    question: Question,

    /// A variable, or several with commas between them
    left: String,

    /// The other side
    right: String,

    /// Ask for every state of this variable
    #[arg(short, long, value_name = "VAR")]
    given: Vec<String>,
}

impl Independent {
    pub fn run(&self, json: bool) -> Result<()> {
        self.question.ask(|graph, query| {
            let (left, right) = (variables(graph, [&self.left])?, variables(graph, [&self.right])?);
            let prob::Independence { independent, implied_by_graph, mutual_information } =
                query.independence(&left, &right, &variables(graph, &self.given)?)?;
            Ok(print(match (independent, implied_by_graph) {
                _ if json => json!({"independent": independent, "implied_by_graph": implied_by_graph, "mutual_information": mutual_information}).to_string(),
                (true, true) => "independent: the graph alone implies it".into(),
                (true, false) => "independent: by the numbers, though the graph alone does not imply it".into(),
                (false, _) => format!("dependent: the mutual information is {mutual_information:.3e} nats"),
            })?)
        })
    }
}

/// Which variable to observe next: each one's mutual information with a goal
#[derive(clap::Args)]
#[command(after_help = "Example: prob next asia.bif lung -e smoke=yes --among xray,dysp,asia")]
pub struct Next {
    #[command(flatten)]
    question: Question,

    /// The variable that you want to know
    goal: String,

    /// The variables that can be observed [default: all]
    #[arg(long, value_name = "VAR")]
    among: Vec<String>,
}

impl Next {
    pub fn run(&self, json: bool) -> Result<()> {
        self.question.ask(|graph, query| {
            let among = variables(graph, &self.among)?;
            let query = if among.is_empty() { query } else { query.targets(among) };
            let ranking = query.most_informative(&self.goal)?;
            let ranking = ranking.into_iter().map(|(id, nats)| (graph[id].name(), nats));
            Ok(print(match json {
                true => json!({"mutual_information": ranking.collect::<Value>()}).to_string(),
                false => table(
                    ["variable", "nats"],
                    ranking.map(|(name, nats)| [name.into(), format!("{nats:.6}")]),
                ),
            })?)
        })
    }
}
