//! Networks for predicting one variable: naive Bayes, its augmented forms, and the choice among them.

use rayon::prelude::*;

use super::constraints::Rules;
use super::dependence::Tester;
use super::evaluation::{Tally, folds};
use super::tables::ROUGH_STEPS;
use super::{Algorithm, Learner};
use crate::data::Binning;
use crate::model::UNKNOWN;
use crate::structure::Pdag;
use crate::{Data, Error, Fit, Prior, Result, VarId};

/// The choices, in the order in which ties are settled.
const ALGORITHMS: [Algorithm; 4] =
    [Algorithm::NaiveBayes, Algorithm::Ban, Algorithm::Tan, Algorithm::Tabu];
const BINNINGS: [Binning; 4] =
    [Binning::Mdl, Binning::Quantiles(3), Binning::Quantiles(5), Binning::Quantiles(10)];
const PRIORS: [Prior; 4] =
    [Prior::PerCell(1.0), Prior::PerCell(4.0), Prior::PerCell(16.0), Prior::PerCell(0.25)];

const FOLDS: usize = 5;

/// A small table is divided up to so many times, until [`ENOUGH_ROWS`] have been held out.
const MOST_ROUNDS: u64 = 3;
const ENOUGH_ROWS: usize = 4000;

impl Learner {
    /// Learns with the bins, the algorithm and the prior that have the least log-loss on `target` in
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
        let priors = self.prior.as_ref().map_or(&PRIORS[..], std::slice::from_ref);
        // Restarts polish a graph, and hardly change which kind predicts best.
        let quick = Self { restarts: Some(0), ..self.clone() };
        let rounds = (0..MOST_ROUNDS)
            .flat_map(|round| folds(data, Some(target), FOLDS, self.seed.wrapping_add(round)));
        let mut folds =
            Vec::from_iter(rounds.take(ENOUGH_ROWS.div_ceil(data.rows().div_ceil(FOLDS))));
        folds.retain(|(train, _)| {
            train.iter().map(|&row| data.weight(row)).sum::<f64>() > 1.0 + 1e-6
        });

        let losses = |(binning, (train, test)): (Binning, &(Vec<usize>, Vec<usize>))| {
            let train = data.select(train).rebinned(binning, target);
            let (test, mut losses) = (data.select(test).binned_like(train.variables()), Vec::new());
            for &algorithm in algorithms {
                let graph = quick.network(&train, algorithm, Some(target))?;
                for &prior in priors {
                    let fit = graph.fit_within(&train, prior, ROUGH_STEPS, &self.stop)?;
                    let mut tally = Tally::default();
                    tally.add_predictions(&fit.graph, &test, target)?;
                    losses.push(tally.loss);
                }
            }
            Ok(losses)
        };
        let mut best = (f64::INFINITY, binnings[0], algorithms[0], priors[0]);
        for &binning in binnings {
            let each =
                folds.par_iter().map(|fold| losses((binning, fold))).collect::<Result<Vec<_>>>()?;
            for at in 0..algorithms.len() * priors.len() {
                let loss: f64 = each.iter().map(|losses| losses[at]).sum();
                if loss < best.0 {
                    best =
                        (loss, binning, algorithms[at / priors.len()], priors[at % priors.len()]);
                }
            }
        }
        let (_, binning, algorithm, prior) = best;
        self.learn_by(&data.rebinned(binning, target), algorithm, prior, Some(target))
    }
}

/// An arc from `class` to each other variable, as far as the rules allow.
pub(super) fn naive_bayes(rules: &Rules, class: usize) -> Pdag {
    let mut graph = rules.required.clone();
    (0..graph.len()).for_each(|other| _ = rules.try_arc(&mut graph, class, other));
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
