//! Likelihood weighting.

use super::{Approximation, Diagnostics, normalise};
use crate::check::Check;
use crate::infer::forward::{Forward, Random};
use crate::infer::{Marginals, Query};
use crate::{Data, Error, Result};

impl Query<'_> {
    /// Estimates the targets' marginals from `samples` forward draws, each weighted by the evidence.
    ///
    /// It suits Bayesian networks with little or likely evidence. A variable with no conditional
    /// table is drawn uniformly. Fails if no draw agrees with the evidence.
    pub fn likelihood_weighting(&self, samples: usize, seed: u64) -> Result<Approximation> {
        Check("likelihood weighting").at_least_one("samples", samples)?;
        let (factors, _) = self.prepare_approximation()?;
        let mut is_drawn = vec![false; self.states.len()];
        let variables = factors.iter().flat_map(|&index| self.factor(index).variables());
        variables.for_each(|&id| is_drawn[id.index()] = !self.is_fixed(id));
        let forward = Forward::new(self, |id| is_drawn[id.index()]);
        let weighs =
            |index: &&usize| self.factor(**index).child().is_none_or(|id| self.is_fixed(id));
        let weights: Vec<_> = factors
            .iter()
            .filter(weighs)
            .map(|&at| (self.factor(at), self.ln_values(at)))
            .collect();

        let empty =
            Tally { marginals: Marginals::new(self), ln_unit: f64::MIN, sum: 0.0, squares: 0.0 };
        let weigh = |mut data: Data, random: &mut Random| {
            forward.fill(&mut data, random);
            let (mut ln_weights, mut positions) = (vec![0.0; data.rows()], Vec::new());
            for (factor, ln_values) in &weights {
                data.positions(factor.variables(), &mut positions);
                ln_weights
                    .iter_mut()
                    .zip(&positions)
                    .for_each(|(sum, &at)| *sum += ln_values[at as usize]);
            }
            empty.clone().of(&data, ln_weights)
        };
        let mut total = empty.clone();
        forward.blocks((samples, seed), &self.states, weigh, |part| {
            total.add(&part);
            Ok::<_, Error>(())
        })?;
        if total.sum == 0.0 {
            return Err(Error::query(format!(
                "none of {samples} samples agrees with the evidence; draw more, or use another method"
            )));
        }

        let Tally { mut marginals, ln_unit, sum, squares } = total;
        self.wanted().into_iter().for_each(|id| _ = normalise(marginals.slot(id)));
        let uniform = self
            .graph
            .ids()
            .filter(|&id| is_drawn[id.index()] && self.graph.own_table(id).is_none());
        let ln_choices: f64 = uniform.map(|id| (self.graph.len_of(id) as f64).ln()).sum();
        Ok(Approximation {
            marginals,
            ln_evidence: Some(ln_unit + (sum / samples as f64).ln() + ln_choices),
            diagnostics: Diagnostics::Weighting { effective_samples: sum * sum / squares },
        })
    }
}

/// Sums of weights, in units of the greatest.
#[derive(Clone)]
struct Tally {
    marginals: Marginals,
    ln_unit: f64,
    sum: f64,
    squares: f64,
}

impl Tally {
    /// Fills an empty tally.
    fn of(mut self, data: &Data, mut weights: Vec<f64>) -> Self {
        self.ln_unit = weights.iter().copied().fold(self.ln_unit, f64::max);
        for weight in &mut weights {
            *weight = (*weight - self.ln_unit).exp();
            (self.sum, self.squares) = (self.sum + *weight, self.squares + *weight * *weight);
        }
        for id in self.marginals.targets().to_vec() {
            let slot = self.marginals.slot(id);
            data.column(id)
                .iter()
                .zip(&weights)
                .for_each(|(&state, weight)| slot[usize::from(state)] += weight);
        }
        self
    }

    fn add(&mut self, other: &Self) {
        let ln_unit = self.ln_unit.max(other.ln_unit);
        let [ours, theirs] = [self.ln_unit, other.ln_unit].map(|old| (old - ln_unit).exp());
        let pairs = self.marginals.values.iter_mut().zip(&other.marginals.values);
        pairs.for_each(|(sum, more)| *sum = *sum * ours + more * theirs);
        self.sum = self.sum * ours + other.sum * theirs;
        self.squares = self.squares * ours * ours + other.squares * theirs * theirs;
        self.ln_unit = ln_unit;
    }
}
