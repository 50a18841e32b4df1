//! How far to trust each arc: how often it is found again in resampled data (N. Friedman, M.
//! Goldszmidt and A. Wyner, "Data analysis with Bayesian networks: a bootstrap approach", 1999).

use std::collections::BTreeMap;
use std::path::Path;

use credence_files::TableWriter;
use rand::RngExt;
use rayon::prelude::*;

use super::constraints::Rules;
use super::{Algorithm, Learner};
use crate::check::Check;
use crate::infer::{Random, stream};
use crate::structure::Pdag;
use crate::{Data, Error, Fit, Result, Structure, Variable};

/// The resamples that suit most data.
pub const DEFAULT_RESAMPLES: usize = 200;

/// How often each pair of variables was linked, from [`Learner::bootstrap`].
#[derive(Debug, Clone)]
pub struct ArcStrengths {
    variables: Vec<Variable>,
    rules: Rules,
    resamples: usize,
    /// For each pair, lower number first: how often the arc ran that way, the other way, or either.
    counts: BTreeMap<(usize, usize), [usize; 3]>,
}

/// One pair of [`ArcStrengths`], in its more frequent direction.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ArcStrength<'a> {
    /// The parent.
    pub from: &'a str,
    /// The child.
    pub to: &'a str,
    /// The share of the resamples that link the two, in any direction.
    pub strength: f64,
    /// The share of those in which the arc runs this way, from 0.5 to 1. Where the equivalence class
    /// leaves it open, that counts half.
    pub direction: f64,
}

impl Learner {
    /// Learns the arcs again from each of `count` resamples of `data`, in parallel. `on_progress` is
    /// called after each. The [seed](Self::seed) fixes the result, on any number of threads. The
    /// default search leaves out its start from PC's graph here, to save time.
    ///
    /// ```
    /// # let mut truth = prob::FactorGraph::new();
    /// # let rain = truth.add_variable("rain", ["no", "yes"])?;
    /// # let grass = truth.add_variable("grass", ["dry", "wet"])?;
    /// # truth.add_conditional(rain, [], [0.7, 0.3])?;
    /// # truth.add_conditional(grass, [rain], [0.9, 0.1, 0.2, 0.8])?;
    /// let data = truth.query().sample(1000, 1)?;
    /// let strengths = prob::Learner::new().bootstrap(&data, 50, || ())?;
    /// let arc = strengths.arcs()[0];
    /// assert_eq!((arc.strength, arc.direction), (1.0, 0.5));
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn bootstrap(
        &self,
        data: &Data,
        count: usize,
        on_progress: impl Fn() + Sync,
    ) -> Result<ArcStrengths> {
        Check("the bootstrap").at_least_one("the number of resamples", count)?;
        let (rules, target) = self.prepare(data)?;
        if target.is_some() && self.algorithm.is_none() {
            return Err(Error::data("with a target, the bootstrap needs to be told the algorithm"));
        }
        let resample = |index: usize| {
            let mut random = stream(self.seed, 3 + index);
            let (data, learner) = (
                resampled(data, &mut random),
                Self { starts_from_pc: false, ..self.clone() }.seed(random.random()),
            );
            let dag =
                learner.arcs(&data, &rules, self.algorithm.unwrap_or(Algorithm::Tabu), target)?;
            let class = dag.class(|from, to| rules.states(from, to));
            let arcs = class
                .arcs()
                .map(|(from, to)| ((from.min(to), from.max(to)), usize::from(from > to)));
            let links = Vec::from_iter(arcs.chain(class.edges().map(|ends| (ends, 2))));
            on_progress();
            Ok(links)
        };
        let mut counts = BTreeMap::<_, [usize; 3]>::new();
        for first in (0..count).step_by(256) {
            let some = (first..count.min(first + 256)).into_par_iter().map(resample);
            for (ends, kind) in some.collect::<Result<Vec<_>>>()?.concat() {
                counts.entry(ends).or_default()[kind] += 1;
            }
        }
        Ok(ArcStrengths { variables: data.variables().into(), rules, resamples: count, counts })
    }

    /// The network with the [averaged](ArcStrengths::averaged) arcs, and tables that are estimated
    /// from `data`. All its arcs count as learnt, but for those that the constraints state.
    pub fn fit_averaged(
        &self,
        strengths: &ArcStrengths,
        threshold: Option<f64>,
        data: &Data,
    ) -> Result<Fit> {
        if strengths.variables != data.variables() {
            return Err(Error::data(
                "the data have other variables than those that were resampled",
            ));
        }
        self.fit(&strengths.rules.network(data, &strengths.dag(threshold)?)?, data)
    }
}

impl ArcStrengths {
    /// Each pair that was ever linked, with the strongest first.
    pub fn arcs(&self) -> Vec<ArcStrength<'_>> {
        let name = |at: usize| self.variables[self.rules.ids[at].index()].name();
        let describe = |((from, to), [forward, backward, open]): (_, [usize; 3])| {
            let all = (forward + backward + open) as f64;
            let (strength, direction) =
                (all / self.resamples as f64, (forward as f64 + 0.5 * open as f64) / all);
            ArcStrength { from: name(from), to: name(to), strength, direction }
        };
        self.ranked().into_iter().map(describe).collect()
    }

    /// The strength above which a link is significant: the one that brings the strengths nearest to
    /// being all 0 or 1 (M. Scutari and R. Nagarajan, 2013). That is so of those above a half.
    pub const THRESHOLD: f64 = 0.5;

    /// The averaged network: the links that are stronger than `threshold`, by default
    /// [`THRESHOLD`](Self::THRESHOLD), or that every resample has. Each runs in its more frequent
    /// direction, unless that would close a cycle with stronger ones.
    pub fn averaged(&self, threshold: Option<f64>) -> Result<Structure> {
        Ok(Structure::over(&self.variables, self.rules.by_index(&self.dag(threshold)?)))
    }

    /// Writes a table of the columns `from`, `to`, `strength` and `direction`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut table = TableWriter::create(path, ["from", "to", "strength", "direction"])?;
        for arc in self.arcs() {
            table.text(arc.from);
            table.text(arc.to);
            table.number(arc.strength);
            table.number(arc.direction);
            table.end_row()?;
        }
        Ok(table.commit()?)
    }

    fn dag(&self, threshold: Option<f64>) -> Result<Pdag> {
        let threshold = Check("the bootstrap")
            .probability("the threshold", threshold.unwrap_or(Self::THRESHOLD))?;
        let mut graph = self.rules.required.clone();
        for ((from, to), [forward, backward, open]) in self.ranked() {
            let all = forward + backward + open;
            if graph.are_adjacent(from, to)
                || (all < self.resamples && all as f64 <= threshold * self.resamples as f64)
            {
                continue;
            }
            // Directing what was mostly open, each on its own, would make v-structures that none had.
            if forward == backward || open > forward || !self.rules.try_arc(&mut graph, from, to) {
                graph.connect(from, to);
            }
        }
        Ok(self.rules.nearest_dag(&graph))
    }

    /// The pairs in their more frequent directions, with the strongest first.
    fn ranked(&self) -> Vec<((usize, usize), [usize; 3])> {
        let turned =
            |(&(low, high), &[up, down, open]): (&(usize, usize), &[usize; 3])| match up >= down {
                true => ((low, high), [up, down, open]),
                false => ((high, low), [down, up, open]),
            };
        let mut all = Vec::from_iter(self.counts.iter().map(turned));
        all.sort_by_key(|(_, counts)| std::cmp::Reverse((counts.iter().sum::<usize>(), counts[0])));
        all
    }
}

/// As many cases as `data` has, drawn from them with replacement.
fn resampled(data: &Data, random: &mut Random) -> Data {
    let Some(weights) = data.weights() else {
        return data.select(&Vec::from_iter(
            (0..data.rows()).map(|_| random.random_range(0..data.rows())),
        ));
    };
    let (mut draws, mut rest) = (data.cases().ceil() as u64, data.cases());
    let mut draw = |&weight: &f64| {
        let share = if weight < rest { weight / rest } else { f64::from(weight > 0.0) };
        let count =
            rand_distr::Binomial::new(draws, share).map_or(0, |binomial| random.sample(binomial));
        (draws, rest) = (draws - count, rest - weight);
        count as f64
    };
    data.reweighted(weights.iter().map(&mut draw).collect())
}
