//! The options that `fit`, `learn`, `eval` and `bootstrap` share.

use std::path::Path;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use credence_cli::arguments::usage;
use credence_cli::{progress, warn};
use prob::{Algorithm, Cases, Columns, Data, FactorGraph, Learner, Prior, Score, Structure};

use super::cases::Reading;
use super::dist::number;
use super::question::arc;

/// How a table becomes rows of states, and how tables are estimated from those.
#[derive(clap::Args)]
pub struct Estimate {
    #[command(flatten)]
    reading: Reading,

    /// A pseudocount for each entry of each table; 0 gives maximum likelihood
    #[arg(long, value_name = "N", value_parser = number)]
    prior: Option<f64>,

    /// The equivalent sample size of a BDeu prior [default: 1]
    #[arg(long, value_name = "N", value_parser = number, conflicts_with = "prior")]
    prior_total: Option<f64>,

    /// The column that says how many cases each row stands for
    #[arg(long, value_name = "COL")]
    weights: Option<String>,

    /// Take each row for one case, even if the rows look like a frequency table
    #[arg(long, conflicts_with = "weights")]
    no_weights: bool,

    #[command(flatten)]
    typing: Typing,
}

#[derive(clap::Args, Default, PartialEq)]
struct Typing {
    /// Leave out this column
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    ignore: Vec<String>,

    /// Take this column's numbers for categories
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    categorical: Vec<String>,

    /// Use this column's numbers even though they count the rows
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    numeric: Vec<String>,

    /// Cut each column of over ten different numbers into so many bins of about equal counts
    /// [default: 4, or with --target what predicts best]
    #[arg(long, value_parser = clap::value_parser!(u16).range(2..=1000), help_heading = "Columns")]
    bins: Option<u16>,

    /// Cut this column at these edges, such as age=18,65; a bin holds its lower edge
    #[arg(long, value_name = "COL=X,Y", value_parser = super::dist::parameter, help_heading = "Columns")]
    edges: Vec<(String, Vec<f64>)>,
}

/// How the arcs are found.
#[derive(clap::Args, Default, PartialEq)]
pub struct Search {
    /// How to find the arcs; the last three need --target [default: tabu, or with --target what
    /// predicts best]
    #[arg(long, value_parser = algorithm(), ignore_case = true, help_heading = "Search")]
    algorithm: Option<Algorithm>,

    /// What the tabu search maximises [default: bic]
    #[arg(long, value_parser = ["bic", "bdeu"], ignore_case = true, help_heading = "Search")]
    score: Option<String>,

    /// The equivalent sample size of the BDeu score [default: 1]
    #[arg(long, value_name = "N", value_parser = number, help_heading = "Search")]
    ess: Option<f64>,

    /// The significance level of PC's tests [default: 0.05]
    #[arg(long, value_name = "P", value_parser = number, help_heading = "Search")]
    alpha: Option<f64>,

    /// Insist on this arc; names in constraints may hold the wildcards * and ?
    #[arg(long, value_name = "PARENT->CHILD", help_heading = "Search")]
    require: Vec<String>,

    /// Rule out this arc, such as '*->age'
    #[arg(long, value_name = "PARENT->CHILD", help_heading = "Search")]
    forbid: Vec<String>,

    /// A tier of variables, earliest first; no arc runs from a later tier to an earlier one
    #[arg(long, value_name = "VAR,VAR", help_heading = "Search")]
    tier: Vec<String>,

    /// The most parents of a variable
    #[arg(long, value_name = "N", help_heading = "Search")]
    max_parents: Option<usize>,

    /// The length of the tabu list; 0 is plain hill climbing [default: 10]
    #[arg(long, value_name = "N", help_heading = "Search")]
    tabu: Option<u16>,

    /// How often to disturb the best graph and climb again [default: twice for each column, up to 100]
    #[arg(long, value_name = "N", help_heading = "Search")]
    restarts: Option<usize>,
}

impl Estimate {
    pub fn learner(&self) -> Learner {
        let prior = self.prior.map(Prior::PerCell).or(self.prior_total.map(Prior::PerTable));
        prior.into_iter().fold(Learner::new(), Learner::prior)
    }

    pub fn has_prior(&self) -> bool {
        self.prior.or(self.prior_total).is_some()
    }

    /// Makes a variable of each column, or of each that is a node of `structure`.
    pub fn read(&self, path: &Path, structure: Option<&Structure>) -> Result<Data> {
        let Typing { ignore, categorical, numeric, bins, edges } = &self.typing;
        let mut columns = Columns::new().ignore(ignore).numeric(numeric).categorical(categorical);
        columns = bins.map(usize::from).into_iter().fold(columns, Columns::bins);
        columns =
            edges.iter().fold(columns, |columns, (name, edges)| columns.edges(name, &edges[..]));
        columns = self.weights.iter().fold(columns, Columns::weights);
        if !self.reading.missing.is_empty() {
            columns = columns.missing(&self.reading.missing);
        }
        let (columns, table) = (
            if self.no_weights { columns.unweighted() } else { columns },
            self.reading.format.source(path),
        );
        reported(|| {
            structure.map_or_else(|| columns.read(&table), |it| columns.read_for(it, &table))
        })
    }

    /// Reads the rows as states of a model's variables, with `finish`.
    pub fn read_for<'a>(
        &self,
        graph: &'a FactorGraph,
        path: &Path,
        finish: fn(Cases<'a>) -> prob::Result<Data>,
    ) -> Result<Data> {
        if self.typing != Typing::default() {
            return Err(usage(
                "a model has its states already, so it takes no options for columns; \
                 `prob arcs MODEL -o FILE` gives its arcs alone",
            ));
        }
        let cases =
            self.weights.iter().fold(self.reading.open_cases(graph, path, None)?, Cases::weights);
        reported(|| finish(if self.no_weights { cases.unweighted() } else { cases }))
    }
}

impl Search {
    /// `learner` with these settings, for `data`.
    pub fn apply(&self, mut learner: Learner, data: &Data) -> Result<Learner> {
        learner = learner.score(self.score()?);
        learner = self.algorithm.into_iter().fold(learner, Learner::algorithm);
        learner = self.alpha.into_iter().fold(learner, Learner::alpha);
        learner = self.max_parents.into_iter().fold(learner, Learner::max_parents);
        learner = self.tabu.map(usize::from).into_iter().fold(learner, Learner::tabu);
        learner = self.restarts.into_iter().fold(learner, Learner::restarts);
        for text in &self.require {
            learner = arc(text).map(|(parent, child)| learner.require(parent, child))?;
        }
        for text in &self.forbid {
            learner = arc(text).map(|(parent, child)| learner.forbid(parent, child))?;
        }
        // A name may hold a comma itself.
        let is_name = |text: &String| data.states(text).is_ok();
        Ok(self.tier.iter().fold(learner, |learner, text| {
            if is_name(text) { learner.tier([text]) } else { learner.tier(text.split(',')) }
        }))
    }

    /// Refuses wrong usage before any table is read.
    pub fn check(&self) -> Result<()> {
        self.require.iter().chain(&self.forbid).try_for_each(|text| arc(text).map(drop))?;
        self.score().map(drop)
    }

    fn score(&self) -> Result<Score> {
        match (self.score.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("bdeu")), self.ess)
        {
            (true, size) => Ok(Score::Bdeu(size.unwrap_or(1.0))),
            (false, None) => Ok(Score::Bic),
            (false, Some(_)) => Err(usage("--ess goes with --score bdeu")),
        }
    }
}

fn algorithm() -> impl TypedValueParser<Value = Algorithm> {
    PossibleValuesParser::new(Algorithm::ALL.map(Algorithm::name))
        .try_map(|name| name.parse::<Algorithm>())
}

fn reported(read: impl FnOnce() -> prob::Result<Data>) -> Result<Data> {
    let bar = progress::spinner("reading the table");
    let data = read()?;
    drop(bar);
    data.warnings().iter().for_each(warn);
    Ok(data)
}
