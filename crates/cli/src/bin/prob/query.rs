//! `prob query`: posteriors.

use anyhow::Result;
use credence_cli::{json_number, print, progress, table, warn};
use prob::{Approximation, Diagnostics, Marginals, Query};
use serde_json::{Map, Value, json};

use super::cases::CaseTable;
use super::question::{Question, probability, variables};

/// The posterior of each variable, for one case or for a table of them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  prob query asia.bif -e smoke=yes -e dysp=yes -t lung\n  \
                        prob query asia.bif --cases patients.csv --id name -t lung --likeliest\n  \
                        prob query grid.uai --evidence-file grid.uai.evid --method gibbs")]
pub struct Args {
    #[command(flatten)]
    question: Question,

    /// Ask about this variable; its column in the cases is then no evidence [default: all]
    #[arg(short, long, value_name = "VAR")]
    target: Vec<String>,

    #[command(flatten)]
    cases: CaseTable,

    /// Add each target's likeliest state to the answers to the cases
    #[arg(long, alias = "predict", requires = "cases")]
    likeliest: bool,

    /// How to infer
    #[arg(long, value_enum, default_value_t = Method::Exact, conflicts_with = "cases", help_heading = "Approximation")]
    method: Method,

    /// The draws of likelihood weighting, or the sweeps of Gibbs sampling
    #[arg(
        short = 'n',
        long,
        default_value_t = prob::DEFAULT_SAMPLES,
        requires = "method",
        help_heading = "Approximation"
    )]
    samples: std::num::NonZeroUsize,

    /// The most sweeps of belief propagation
    #[arg(long, default_value_t = prob::DEFAULT_ITERATIONS, requires = "method", help_heading = "Approximation")]
    iterations: std::num::NonZeroUsize,

    /// Fixes the draws
    #[arg(long, default_value_t = 0, help_heading = "Approximation")]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Exact,
    /// Loopy belief propagation
    #[value(alias = "lbp")]
    Propagation,
    /// Likelihood weighting
    #[value(alias = "lw")]
    Weighting,
    /// Gibbs sampling
    Gibbs,
}

impl Args {
    pub fn run(&self, json: bool) -> Result<()> {
        self.cases.check(&self.question)?;
        self.question.ask(|graph, query| {
            let mut targets = variables(graph, &self.target)?;
            let named = targets.clone();
            if targets.is_empty() {
                targets.extend(graph.ids());
            }
            let query = query.targets(&targets);
            query.check()?;
            match self.cases.open(graph, &named, json)? {
                Some(batch) => batch.posteriors(graph, &query, &targets, self.likeliest),
                None => self.answer(&query, json),
            }
        })
    }

    fn answer(&self, query: &Query, json: bool) -> Result<()> {
        let bar = progress::spinner("inferring");
        let approximation = match self.method {
            Method::Exact => {
                let posterior = query.exact()?;
                drop(bar);
                let ln_evidence = Some(posterior.ln_evidence());
                return if json {
                    Ok(print(object(&posterior, ln_evidence))?)
                } else {
                    show(&posterior, ln_evidence)
                };
            }
            Method::Propagation => query.belief_propagation(self.iterations.get())?,
            Method::Weighting => query.likelihood_weighting(self.samples.get(), self.seed)?,
            Method::Gibbs => query.gibbs(self.samples.get(), self.seed)?,
        };
        drop(bar);
        let Approximation { ln_evidence, diagnostics, .. } = approximation;
        approximation.warnings().iter().for_each(warn);
        if !json {
            show(&approximation, ln_evidence)?;
            return Ok(print(format_args!("approximated by {diagnostics}"))?);
        }
        let mut object = object(&approximation, ln_evidence);
        object["converged"] = diagnostics.converged().into();
        object["diagnostics"] = match diagnostics {
            Diagnostics::Propagation { iterations, residual } => {
                json!({"iterations": iterations, "residual": residual})
            }
            Diagnostics::Weighting { effective_samples } => {
                json!({"effective_samples": effective_samples})
            }
            Diagnostics::Gibbs { effective_samples, r_hat } => {
                json!({"effective_samples": effective_samples, "r_hat": json_number(r_hat)})
            }
        };
        Ok(print(object)?)
    }
}

pub fn object(marginals: &Marginals, ln_evidence: Option<f64>) -> Value {
    let marginal = |(variable, row): (&prob::Variable, &[f64])| {
        let states = variable.states().iter().cloned().zip(row.iter().map(|&p| p.into()));
        (variable.name().to_owned(), Value::Object(states.collect()))
    };
    let mut object = json!({"ln_evidence": ln_evidence});
    object["marginals"] = marginals.iter().map(marginal).collect::<Map<_, _>>().into();
    object
}

fn show(marginals: &Marginals, ln_evidence: Option<f64>) -> Result<()> {
    let rows = marginals.iter().flat_map(|(variable, row)| {
        let names = [variable.name()].into_iter().chain(std::iter::repeat(""));
        names
            .zip(variable.states())
            .zip(row)
            .map(|((name, state), &p)| [name.into(), state.clone(), probability(p)])
    });
    print(table(["variable", "state", "probability"], rows))?;
    Ok(ln_evidence.map_or(Ok(()), |ln| print(format_args!("ln_evidence: {ln:.6}")))?)
}
