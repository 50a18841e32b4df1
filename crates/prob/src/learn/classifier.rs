//! Networks for predicting one variable: naive Bayes, its augmented forms, and the choice among them.

use rayon::prelude::*;

use super::constraints::Rules;
use super::dependence::Tester;
use super::evaluation::Tally;
use super::folds::Folds;
use super::shrinkage::shrunk;
use super::tables::ROUGH_STEPS;
use super::{Algorithm, Learner};
use crate::data::Binning;
use crate::model::UNKNOWN;
use crate::structure::Pdag;
use crate::{Data, Error, FactorGraph, Fit, Prior, Result, VarId};

/// The choices, in the order in which ties are settled.
const ALGORITHMS: [Algorithm; 4] =
    [Algorithm::NaiveBayes, Algorithm::Ban, Algorithm::Tan, Algorithm::Tabu];
/// Each has the bandwidth with which its counts are smoothed.
const BINNINGS: [(Binning, f64); 5] = [
    (Binning::Mdl, 0.0),
    (Binning::Quantiles(4), 0.0),
    (Binning::Quantiles(8), 0.07),
    (Binning::Quantiles(16), 0.0),
    (Binning::Quantiles(16), 0.12),
];

const FOLDS: usize = 5;

/// A small table is divided up to so many times, until [`ENOUGH_ROWS`] have been held out.
const MOST_ROUNDS: u64 = 3;
const ENOUGH_ROWS: usize = 4000;

impl Learner {
    /// Learns with the bins and the algorithm that have the least log-loss on `target` in
    /// cross-validation, of those that the user has left open.
    pub(super) fn classifier(&self, data: &Data, target: VarId) -> Result<Fit> {
        let mut classes = data.column(target).iter().filter(|&&class| class != UNKNOWN);
        if classes.next().is_none_or(|first| classes.all(|class| class == first)) {
            let name = data.variables()[target.index()].name();
            return Err(Error::data(format!("the target `{name}` has fewer than two classes")));
        }
        let binnings =
            &BINNINGS[..if data.has_measurements_for(target) { BINNINGS.len() } else { 1 }];
        let algorithms = self.algorithm.as_ref().map_or(&ALGORITHMS[..], std::slice::from_ref);
        // A prior of the user's asks for plain counting.
        let prior = self.prior.unwrap_or(Prior::PerCell(1.0));
        let tuned = |graph: FactorGraph, data: &Data, bandwidth| match self.prior {
            Some(_) => Ok(graph),
            None => shrunk(&graph, data, target, bandwidth),
        };
        // Restarts polish a graph, and hardly change which kind predicts best.
        let quick = Self { restarts: Some(0), ..self.clone() };
        let count = ENOUGH_ROWS.div_ceil(data.rows().div_ceil(FOLDS));
        let rounds = (0..MOST_ROUNDS).take(count.div_ceil(FOLDS));
        let rounds = Vec::from_iter(
            rounds
                .map(|round| Folds::new(data, Some(target), FOLDS, self.seed.wrapping_add(round))),
        );
        let folds = rounds.iter().flat_map(|round| (0..FOLDS).map(move |fold| (round, fold)));
        let folds = Vec::from_iter(folds.take(count));

        let losses = |(binning, bandwidth), &(round, fold): &(&Folds, usize)| {
            let [train, test] = round.split(fold);
            if train.cases() <= 1.0 + 1e-6 {
                return Ok(vec![0.0; algorithms.len()]);
            }
            let train = train.rebinned(binning, target);
            let test = test.binned_like(train.variables());
            let loss = |&algorithm: &Algorithm| {
                let (graph, mut tally) =
                    (quick.network(&train, algorithm, Some(target))?, Tally::default());
                let graph = graph.fit_within(&train, prior, ROUGH_STEPS, &self.stop)?.graph;
                tally
                    .add_predictions(&tuned(graph, &train, bandwidth)?, &test, target)
                    .map(|()| tally.loss)
            };
            algorithms.iter().map(loss).collect::<Result<Vec<_>>>()
        };
        let mut best = (f64::INFINITY, binnings[0], algorithms[0]);
        for &binning in binnings.iter().filter(|_| binnings.len() * algorithms.len() > 1) {
            let each =
                folds.par_iter().map(|fold| losses(binning, fold)).collect::<Result<Vec<_>>>()?;
            for (at, &algorithm) in algorithms.iter().enumerate() {
                let loss: f64 = each.iter().map(|losses| losses[at]).sum();
                if loss < best.0 {
                    best = (loss, binning, algorithm);
                }
            }
        }
        let (_, (binning, bandwidth), algorithm) = best;
        let data = data.rebinned(binning, target);
        let fit = self.learn_by(&data, algorithm, prior, Some(target))?;
        let graph = tuned(fit.graph, &data, bandwidth)?;
        let ln_likelihood = graph.ln_likelihood(&data)?;
        Ok(Fit { graph, ln_likelihood, bic: fit.bic + (ln_likelihood - fit.ln_likelihood), ..fit })
    }
}

/// The most parents that naive Bayes gives the class, whose table grows with each.
const MOST_CAUSES: usize = 3;

/// An arc from `class` to each other variable or, where the rules forbid that, one back.
pub(super) fn naive_bayes(rules: &Rules, class: usize) -> Pdag {
    let mut graph = rules.required.clone();
    for other in (0..graph.len()).filter(|&other| other != class) {
        if !rules.try_arc(&mut graph, class, other) && graph.parents[class].len() < MOST_CAUSES {
            rules.try_arc(&mut graph, other, class);
        }
    }
    graph
}

/// Naive Bayes, and the spanning tree that has the most mutual information given the class (N.
/// Friedman, D. Geiger and M. Goldszmidt, "Bayesian network classifiers", 1997).
pub(super) fn tan(
    data: &Data,
    rules: &Rules,
    class: usize,
    stop: &crate::stop::Stop,
) -> Result<Pdag> {
    let (mut graph, tester, ids) = (naive_bayes(rules, class), Tester::new(data), &rules.ids);
    let is_useful = |&at: &usize| at != class && data.shared_variables().len_of(ids[at]) > 1;
    // Prim's algorithm. Each variable outside the tree has its best parent inside, and that weight.
    let mut outside = Vec::from_iter((0..ids.len()).filter(is_useful).map(|at| (at, None, 0.0)));
    while let Some(best) =
        (0..outside.len()).rev().max_by(|&a, &b| f64::total_cmp(&outside[a].2, &outside[b].2))
    {
        stop.check()?;
        let (node, parent, _) = outside.remove(best);
        parent.into_iter().for_each(|parent| _ = rules.try_arc(&mut graph, parent, node));
        outside.par_iter_mut().with_min_len(16).filter(|it| !rules.forbids(node, it.0)).for_each(
            |(other, parent, most)| {
                let weight = tester
                    .test(ids[node], ids[*other], &[ids[class]])
                    .map_or(0.0, |it| it.statistic);
                if weight > *most {
                    (*parent, *most) = (Some(node), weight);
                }
            },
        );
    }
    Ok(graph)
}
