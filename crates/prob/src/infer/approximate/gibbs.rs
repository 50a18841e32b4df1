//! Gibbs sampling.

use rand::RngExt;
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
    /// quarter as many as it keeps. Variables that lead to no evidence are drawn forward, and one
    /// that is a function of its parents moves together with them. Other zeros in the tables can
    /// trap a chain, which the diagnostics report.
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
    /// For each variable, the tables that hold it, with its stride there.
    strides: Vec<Vec<(usize, usize)>>,
    /// For a variable that is a function of its parents, its table and its state in each row.
    functions: Vec<Option<(usize, Vec<u16>)>>,
    /// The other free variables, parents first.
    sites: Vec<Site>,
}

/// A variable that is drawn.
struct Site {
    id: VarId,
    is_barren: bool,
    /// The functions that depend on it, parents first.
    followers: Vec<VarId>,
    /// The tables that have a say in its state.
    tables: Vec<usize>,
}

/// The state of each variable, and the position that this picks in each table.
struct State {
    states: Vec<u16>,
    positions: Vec<usize>,
}

struct Chain {
    /// The mean of the conditional probabilities, which is less noisy than that of the draws.
    batches: Vec<Marginals>,
    is_trapped: bool,
}

/// A function of more sites than this is drawn like any variable, which keeps a sweep linear.
const MOST_LEADERS: usize = 32;

impl<'a> Sampler<'a> {
    fn new(query: &'a Query, domains: &'a Domains, factors: &[usize]) -> Self {
        let count = query.states.len();
        let mut sampler = Self {
            query,
            domains,
            core: query.relevant(&[]),
            ln_values: vec![Vec::new(); query.factor_count()],
            strides: vec![Vec::new(); count],
            functions: vec![None; count],
            sites: Vec::new(),
        };
        for &index in factors {
            let factor = query.factor(index);
            sampler.ln_values[index] = query.ln_values(index);
            for (&id, stride) in factor.variables().iter().zip(strides(factor.lens())) {
                sampler.strides[id.index()].push((index, stride));
            }
        }
        // The sites that each variable follows.
        let mut leaders = vec![Vec::new(); count];
        for id in query.graph.parents_first() {
            if domains.is_free(id) && !sampler.strides[id.index()].is_empty() {
                let parents = query.graph.parents(id).iter();
                leaders[id.index()] = sampler.add(
                    id,
                    parents.flat_map(|parent| &leaders[parent.index()]).copied().collect(),
                );
            }
        }
        for site in &mut sampler.sites {
            site.tables.sort_unstable();
            site.tables.dedup();
        }
        sampler
    }

    /// Adds a variable as a follower of the sites that its parents follow, or else as a site of its
    /// own. Returns the sites that it follows.
    fn add(&mut self, id: VarId, mut leaders: Vec<usize>) -> Vec<usize> {
        let (graph, own) = (self.query.graph, self.query.graph.own_table(id));
        let tables = self.strides[id.index()].iter().map(|table| table.0);
        let core: Vec<_> = tables.filter(|table| self.core.binary_search(table).is_ok()).collect();
        leaders.sort_unstable();
        leaders.dedup();
        let state = |row: &[f64]| {
            row.iter().position(|&p| p > 0.0).filter(|&at| row[at + 1..].iter().all(|&p| p == 0.0))
        };
        let function = own
            .filter(|_| !core.is_empty() && (1..=MOST_LEADERS).contains(&leaders.len()))
            .and_then(|own| {
                let rows = graph.factors()[own].values().chunks(graph.len_of(id));
                Some((own, rows.map(|row| Some(state(row)? as u16)).collect::<Option<_>>()?))
            });
        if function.is_some() {
            leaders.iter().for_each(|&site| self.sites[site].followers.push(id));
        } else {
            leaders = vec![self.sites.len()];
            self.sites.push(Site {
                id,
                is_barren: core.is_empty(),
                followers: Vec::new(),
                tables: own.into_iter().collect(),
            });
        }
        self.functions[id.index()] = function;
        leaders.iter().for_each(|&site| self.sites[site].tables.extend(&core));
        leaders
    }

    fn start(&self, random: &mut Random) -> Result<State> {
        const TRIES: usize = 200;
        let witness =
            |_| self.domains.clone().witness(&self.core, |len| random.random_range(0..len));
        let mut states = (0..TRIES).find_map(witness).ok_or_else(|| {
            Error::query("Gibbs sampling found no possible state to start from; use another method")
        })?;
        states.iter_mut().filter(|state| **state == UNKNOWN).for_each(|state| *state = 0);
        let position = |index| self.query.factor(index).position(|id| states[id.index()].into());
        Ok(State { positions: (0..self.query.factor_count()).map(position).collect(), states })
    }

    /// Puts a site in the state `new`, and its followers where that takes them.
    fn shift(&self, site: &Site, new: usize, state: &mut State) {
        let set = |id: VarId, new: usize, state: &mut State| {
            let old = usize::from(std::mem::replace(&mut state.states[id.index()], new as u16));
            for &(table, stride) in &self.strides[id.index()] {
                state.positions[table] = state.positions[table] + new * stride - old * stride;
            }
        };
        set(site.id, new, state);
        for &id in &site.followers {
            if let Some((table, rows)) = &self.functions[id.index()] {
                set(id, rows[state.positions[*table] / self.query.graph.len_of(id)].into(), state);
            }
        }
    }

    fn chain(&self, batch: usize, random: &mut Random) -> Result<Chain> {
        let (graph, mut state) = (self.query.graph, self.start(random)?);
        let mut had_choice: Vec<_> = self.sites.iter().map(|site| site.is_barren).collect();
        let (mut batches, mut weights, mut followers) =
            (Vec::new(), Vec::new(), self.query.wanted());
        followers.retain(|id| self.functions[id.index()].is_some());
        for index in 0..BURN_IN + BATCHES {
            let mut sums = Marginals::new(self.query);
            for _ in 0..batch {
                self.query.stop.check()?;
                for (site, had_choice) in self.sites.iter().zip(&mut had_choice) {
                    weights.clear();
                    weights.extend((0..graph.len_of(site.id)).map(|new| {
                        self.shift(site, new, &mut state);
                        site.tables
                            .iter()
                            .map(|&table| self.ln_values[table][state.positions[table]])
                            .sum::<f64>()
                    }));
                    *had_choice |= index >= BURN_IN
                        && weights.iter().filter(|sum| sum.is_finite()).count() > 1;
                    softmax(&mut weights);
                    self.shift(site, draw(&weights, random), &mut state);
                    if sums.get(site.id).is_some() {
                        sums.slot(site.id).iter_mut().zip(&weights).for_each(|(sum, p)| *sum += p);
                    }
                }
                followers
                    .iter()
                    .for_each(|&id| sums.slot(id)[usize::from(state.states[id.index()])] += 1.0);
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
