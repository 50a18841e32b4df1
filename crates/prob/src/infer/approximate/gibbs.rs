//! Gibbs sampling.

use ndarray_rand::rand::Rng;
use rayon::prelude::*;

use super::{Approximation, Diagnostics, softmax};
use crate::check::Check;
use crate::infer::domains::Domains;
use crate::infer::forward::{Random, draw, stream};
use crate::infer::{Marginals, Query};
use crate::model::{UNKNOWN, strides};
use crate::{Error, Result, VarId};

const CHAINS: usize = 4;

/// Each chain's sweeps are averaged in so many batches, after it has discarded `BURN_IN` more.
const BATCHES: usize = 16;
const BURN_IN: usize = 4;

impl Query<'_> {
    /// Estimates the targets' marginals from about `sweeps` sweeps of single-site Gibbs sampling.
    ///
    /// Four chains share the sweeps. Each starts at a random possible state, and first discards a
    /// quarter as many as it keeps. Variables that lead to no evidence are drawn forward. Zeros in
    /// the other tables can trap a chain, which the diagnostics report.
    pub fn gibbs(&self, sweeps: usize, seed: u64) -> Result<Approximation> {
        Check("Gibbs sampling").at_least_one("sweeps", sweeps)?;
        let (factors, domains) = self.prepare_approximation()?;
        let sampler = Sampler::new(self, &domains, &factors);
        let batch = sweeps.div_ceil(CHAINS * BATCHES);
        let chains =
            (0..CHAINS).into_par_iter().map(|chain| sampler.chain(batch, &mut stream(seed, chain)));
        let chains = chains.collect::<Result<Vec<_>>>()?;

        let mut marginals = self.settled_marginals(&domains);
        let mut effective_samples = (batch * CHAINS * BATCHES) as f64;
        let mut r_hat =
            if chains.iter().any(|chain| chain.is_trapped) { f64::INFINITY } else { 1.0 };
        for (at, p) in marginals.values.iter_mut().enumerate() {
            let means: Vec<_> = chains
                .iter()
                .flat_map(|chain| &chain.batches)
                .map(|batch| batch.values[at])
                .collect();
            let halves: Vec<_> = means.chunks(BATCHES / 2).map(mean).collect();
            *p += mean(&means);
            // Closer to 0 or 1 than this, the spread is that of rounding.
            if *p * (1.0 - *p) > 1e-9 {
                let within = mean(&halves.iter().map(|p| p * (1.0 - p)).collect::<Vec<_>>());
                r_hat = r_hat.max((1.0 + variance(&halves) / within.max(0.0)).sqrt());
                effective_samples =
                    effective_samples.min(*p * (1.0 - *p) * means.len() as f64 / variance(&means));
            }
        }
        Ok(Approximation {
            marginals,
            ln_evidence: None,
            diagnostics: Diagnostics::Gibbs { effective_samples, r_hat },
        })
    }
}

struct Sampler<'a> {
    query: &'a Query<'a>,
    domains: &'a Domains<'a>,
    /// The tables that bear on the evidence.
    core: Vec<usize>,
    /// The logarithms of each table that matters.
    ln_values: Vec<Vec<f64>>,
    /// The free variables, parents first.
    sites: Vec<Site>,
}

struct Site {
    id: VarId,
    is_barren: bool,
    /// Each table that holds it, its stride there, and whether the table has a say in its state.
    tables: Vec<(usize, usize, bool)>,
}

struct Chain {
    /// The mean of the conditional probabilities, which is less noisy than that of the draws.
    batches: Vec<Marginals>,
    is_trapped: bool,
}

impl<'a> Sampler<'a> {
    fn new(query: &'a Query, domains: &'a Domains, factors: &[usize]) -> Self {
        let core = query.relevant(&[]);
        let mut ln_values = vec![Vec::new(); query.factor_count()];
        let mut tables = vec![Vec::new(); query.states.len()];
        let mut is_barren = vec![true; query.states.len()];
        for &index in factors {
            let (factor, in_core) = (query.factor(index), core.binary_search(&index).is_ok());
            ln_values[index] = query.ln_values(index);
            for (&id, stride) in factor.variables().iter().zip(strides(factor.lens())) {
                tables[id.index()].push((index, stride, in_core || factor.child() == Some(id)));
                is_barren[id.index()] &= !in_core;
            }
        }
        let site = |id: VarId| Site {
            id,
            is_barren: is_barren[id.index()],
            tables: std::mem::take(&mut tables[id.index()]),
        };
        let free = query.graph.parents_first().into_iter().filter(|&id| domains.is_free(id));
        let sites = free.map(site).filter(|site| !site.tables.is_empty()).collect();
        Self { query, domains, core, ln_values, sites }
    }

    fn start(&self, random: &mut Random) -> Result<Vec<u16>> {
        const TRIES: usize = 200;
        let witness =
            |_| self.domains.clone().witness(&self.core, |len| random.random_range(0..len));
        let states = (0..TRIES).find_map(witness).ok_or_else(|| {
            Error::query("Gibbs sampling found no possible state to start from; use another method")
        })?;
        Ok(states.into_iter().map(|state| if state == UNKNOWN { 0 } else { state }).collect())
    }

    fn chain(&self, batch: usize, random: &mut Random) -> Result<Chain> {
        let (query, mut states) = (self.query, self.start(random)?);
        let position = |index| query.factor(index).position(|id| states[id.index()].into());
        let mut positions: Vec<_> = (0..query.factor_count()).map(position).collect();
        let mut had_choice: Vec<_> = self.sites.iter().map(|site| site.is_barren).collect();
        let (mut batches, mut weights) = (Vec::new(), Vec::new());
        for index in 0..BURN_IN + BATCHES {
            let mut sums = Marginals::new(query.graph, query.wanted());
            for _ in 0..batch {
                for (site, had_choice) in self.sites.iter().zip(&mut had_choice) {
                    let old = usize::from(states[site.id.index()]);
                    weights.clear();
                    weights.resize(query.graph.len_of(site.id), 0.0);
                    for &(table, stride, _) in site.tables.iter().filter(|table| table.2) {
                        let row = self.ln_values[table][positions[table] - old * stride..]
                            .iter()
                            .step_by(stride);
                        weights.iter_mut().zip(row).for_each(|(sum, ln_value)| *sum += ln_value);
                    }
                    *had_choice |= index >= BURN_IN
                        && weights.iter().filter(|sum| sum.is_finite()).count() > 1;
                    softmax(&mut weights);
                    let new = draw(&weights, random);
                    states[site.id.index()] = new as u16;
                    for &(table, stride, _) in &site.tables {
                        positions[table] = positions[table] + new * stride - old * stride;
                    }
                    if sums.get(site.id).is_some() {
                        sums.slot(site.id).iter_mut().zip(&weights).for_each(|(sum, p)| *sum += p);
                    }
                }
            }
            sums.values.iter_mut().for_each(|sum| *sum /= batch as f64);
            batches.extend((index >= BURN_IN).then_some(sums));
        }
        Ok(Chain { batches, is_trapped: had_choice.contains(&false) })
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}
