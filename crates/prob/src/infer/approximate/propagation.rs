//! Loopy belief propagation.

use std::ops::Range;

use super::{Approximation, Diagnostics, TOLERANCE, normalise, softmax};
use crate::Result;
use crate::check::Check;
use crate::contract::{Leaves, Network};
use crate::infer::Query;
use crate::infer::problem::Sliced;
use crate::model::for_each_assignment;

/// Sweeps after this many are damped, which calms oscillation but would slow down a tree.
const UNDAMPED_SWEEPS: usize = 10;

/// States that zeros rule out are gone before any message is sent, so no other may round to 0.
const LEAST_MESSAGE: f64 = 1e-300;

impl Query<'_> {
    /// The targets' beliefs after at most `sweeps` of sum-product messages, and Bethe's estimate
    /// of the evidence. Both are exact where the unobserved variables form no loop.
    pub fn belief_propagation(&self, sweeps: usize) -> Result<Approximation> {
        Check("belief propagation").at_least_one("sweeps", sweeps)?;
        let (factors, domains) = self.prepare_approximation()?;
        let problem = self.problem(&domains, &factors);
        let sliced = Sliced(&problem, &domains.states);
        let mut messages = Messages::new(&problem.network(), &sliced);
        let (mut iterations, mut residual) = (0, f64::INFINITY);
        while iterations < sweeps && residual > TOLERANCE {
            self.stop.check()?;
            residual = messages
                .sweep(iterations % 2 == 1, if iterations < UNDAMPED_SWEEPS { 0.0 } else { 0.5 });
            iterations += 1;
        }

        let ln_evidence = Some(messages.bethe() + sliced.ln_constant());
        let mut marginals = self.settled_marginals(&domains);
        for number in
            problem.numbers::<Vec<_>>(&self.wanted()).into_iter().map(|number| number as usize)
        {
            let belief = &mut messages.ln_beliefs[messages.variables[number].clone()];
            softmax(belief);
            problem.scatter(number, belief.iter().copied(), &mut marginals);
        }
        Ok(Approximation {
            marginals,
            ln_evidence,
            diagnostics: Diagnostics::Propagation { iterations, residual },
        })
    }
}

struct Messages {
    tables: Vec<Node>,
    /// Where each variable's states lie in `ln_beliefs`.
    variables: Vec<Range<usize>>,
    /// The sum of the logarithms of the messages to each variable.
    ln_beliefs: Vec<f64>,
    /// The messages to and from the table at hand, laid out like its own.
    incoming: Vec<f64>,
    outgoing: Vec<f64>,
}

struct Node {
    /// In units of the greatest.
    values: Vec<f64>,
    ln_unit: f64,
    lens: Vec<usize>,
    /// For each of its variables: where the states lie in the beliefs, and in its own messages.
    edges: Vec<(Range<usize>, Range<usize>)>,
    ln_messages: Vec<f64>,
}

impl Messages {
    fn new(network: &Network, leaves: &impl Leaves) -> Self {
        let variables = ranges(network.lens.iter().map(|&len| len as usize));
        let node = |(leaf, scope): (usize, &crate::contract::Axes)| {
            let beliefs = scope.iter().map(|&number| variables[number as usize].clone());
            let lens: Vec<_> = beliefs.clone().map(|range| range.len()).collect();
            let mut values = vec![0.0; lens.iter().product()];
            leaves.load(leaf, scope, &mut values);
            let unit = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            values.iter_mut().for_each(|value| *value /= unit);
            let edges = beliefs.zip(ranges(lens.iter().copied())).collect();
            Node {
                values,
                ln_unit: unit.ln(),
                ln_messages: vec![0.0; lens.iter().sum()],
                lens,
                edges,
            }
        };
        Self {
            tables: network.scopes.iter().enumerate().map(node).collect(),
            ln_beliefs: vec![0.0; variables.last().map_or(0, |range| range.end)],
            variables,
            incoming: Vec::new(),
            outgoing: Vec::new(),
        }
    }

    /// Renews every table's messages in turn, keeping the share `damping` of the old ones. Returns
    /// the largest change.
    fn sweep(&mut self, backwards: bool, damping: f64) -> f64 {
        let (count, mut residual) = (self.tables.len(), 0.0_f64);
        for index in (0..count).map(|step| if backwards { count - 1 - step } else { step }) {
            self.pass_through(index);
            let Node { edges, ln_messages, .. } = &mut self.tables[index];
            for (beliefs, own) in edges.iter().cloned() {
                normalise(&mut self.outgoing[own.clone()]);
                for (belief, at) in self.ln_beliefs[beliefs].iter_mut().zip(own) {
                    let (old, new) = (ln_messages[at].exp(), self.outgoing[at].max(LEAST_MESSAGE));
                    residual = residual.max((new - old).abs());
                    let ln_new = (damping * old + (1.0 - damping) * new).ln();
                    *belief += ln_new - std::mem::replace(&mut ln_messages[at], ln_new);
                }
            }
        }
        residual
    }

    /// Fills `incoming` and `outgoing` for one table.
    fn pass_through(&mut self, index: usize) {
        let Self { tables, ln_beliefs, incoming, outgoing, .. } = self;
        let Node { values, lens, edges, ln_messages, .. } = &tables[index];
        incoming.clear();
        for (beliefs, own) in edges.iter().cloned() {
            incoming.extend(
                beliefs.zip(own.clone()).map(|(at, own)| ln_beliefs[at] - ln_messages[own]),
            );
            softmax(&mut incoming[own]);
        }
        outgoing.clear();
        outgoing.resize(incoming.len(), 0.0);
        let (mut values, mut before) = (values.iter(), [0.0; crate::MAX_TABLE_VARIABLES]);
        for_each_assignment(lens, |states| {
            let Some(&(mut product)) = values.next().filter(|&&value| value > 0.0) else { return };
            let places =
                edges.iter().zip(states).map(|(edge, state)| edge.1.start + state).enumerate();
            for (axis, at) in places.clone() {
                (before[axis], product) = (product, product * incoming[at]);
            }
            let mut after = 1.0;
            for (axis, at) in places.rev() {
                outgoing[at] += before[axis] * after;
                after *= incoming[at];
            }
        });
    }

    /// The logarithm of the total, as a sum over tables and variables less one over edges.
    fn bethe(&mut self) -> f64 {
        let of_variable =
            |range: &Range<usize>| softmax(&mut self.ln_beliefs[range.clone()].to_vec());
        let mut ln_total: f64 = self.variables.iter().map(of_variable).sum();
        for index in 0..self.tables.len() {
            self.pass_through(index);
            let Node { edges, ln_messages, ln_unit, .. } = &self.tables[index];
            let ln_overlap = |own: &Range<usize>, other: &dyn Fn(usize) -> f64| {
                own.clone()
                    .map(|at| self.incoming[at] * other(at))
                    .sum::<f64>()
                    .max(LEAST_MESSAGE)
                    .ln()
            };
            ln_total += ln_unit + ln_overlap(&edges[0].1, &|at| self.outgoing[at]);
            ln_total -= edges
                .iter()
                .map(|edge| ln_overlap(&edge.1, &|at| ln_messages[at].exp()))
                .sum::<f64>();
        }
        ln_total
    }
}

/// Consecutive ranges of these lengths.
fn ranges(lens: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |len| {
        end += len;
        end - len..end
    };
    lens.map(next).collect()
}
