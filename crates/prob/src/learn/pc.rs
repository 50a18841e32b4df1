//! The PC-stable algorithm (D. Colombo and M. Maathuis, "Order-independent constraint-based causal
//! structure learning", 2014).

use std::ops::ControlFlow;

use foldhash::HashMap;
use rayon::prelude::*;

use super::constraints::Rules;
use super::dependence::Tester;
use crate::stop::Stop;
use crate::structure::Pdag;
use crate::{Data, Result};

/// No test conditions on more variables. The tests of a level grow with this power of the neighbours.
pub const MAX_CONDITIONS: usize = 5;

/// Variables that make a pair independent, and the p-value of that.
type Separation = (Vec<usize>, f64);

/// The equivalence class that tests at the level `alpha` find.
pub(super) fn pc(data: &Data, rules: &Rules, alpha: f64, stop: &Stop) -> Result<Pdag> {
    let tests = Tests { tester: Tester::new(data), rules, alpha, stop };
    let (mut graph, separations) = tests.skeleton()?;
    let colliders = tests.colliders(&graph, &separations)?;
    rules.required.arcs().for_each(|(from, to)| graph.direct(from, to));
    for (one, other) in Vec::from_iter(graph.edges()) {
        for (from, to) in
            [(one, other), (other, one)].into_iter().filter(|&(from, to)| rules.forbids(to, from))
        {
            if !graph.try_direct(from, to) {
                graph.disconnect(from, to);
            }
        }
    }
    for [one, middle, other] in colliders {
        let below = graph.descendants(middle);
        if !below[one]
            && !below[other]
            && graph.are_adjacent(one, middle)
            && graph.are_adjacent(other, middle)
        {
            graph.direct(one, middle);
            graph.direct(other, middle);
        }
    }
    graph.propagate();
    Ok(graph)
}

struct Tests<'a> {
    tester: Tester<'a>,
    rules: &'a Rules,
    alpha: f64,
    stop: &'a Stop,
}

impl Tests<'_> {
    /// The edges, and what separates each pair that needed a condition for it.
    fn skeleton(&self) -> Result<(Pdag, HashMap<(usize, usize), Separation>)> {
        let (count, required) = (self.rules.ids.len(), &self.rules.required);
        let is_linked = |one, other| {
            let is_allowed = !self.rules.forbids(one, other) || !self.rules.forbids(other, one);
            required.are_adjacent(one, other)
                || (is_allowed && self.p_value(one, other, &[]) <= self.alpha)
        };
        let later = |one: usize| {
            self.stop
                .check()
                .map(|()| Vec::from_iter((one + 1..count).filter(|&it| is_linked(one, it))))
        };
        let (mut graph, mut separations) = (Pdag::new(count), HashMap::default());
        for (one, others) in (0..count)
            .into_par_iter()
            .map(later)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .enumerate()
        {
            others.into_iter().for_each(|other| graph.connect(one, other));
        }
        for size in 1..=MAX_CONDITIONS {
            // No edge goes until the level is done, which makes the order of the tests moot.
            let edges = Vec::from_iter(
                graph.edges().filter(|&(one, other)| !required.are_adjacent(one, other)),
            );
            let separate = |&(one, other): &(usize, usize)| {
                let mut found = None;
                self.each_test(&graph, one, other, size, |given, p| {
                    found = (p > self.alpha).then(|| (given.to_vec(), p));
                    if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                })?;
                Ok(found)
            };
            let found = edges.par_iter().map(separate).collect::<Result<Vec<_>>>()?;
            for (ends, separation) in
                edges.into_iter().zip(found).filter_map(|(ends, it)| Some((ends, it?)))
            {
                graph.disconnect(ends.0, ends.1);
                separations.insert(ends, separation);
            }
        }
        Ok((graph, separations))
    }

    /// The v-structures, with the surest first. Each is judged by the separating set that has the
    /// highest p-value, and not by the first that was found (J. Ramsey's PC-Max, 2016).
    fn colliders(
        &self,
        graph: &Pdag,
        separations: &HashMap<(usize, usize), Separation>,
    ) -> Result<Vec<[usize; 3]>> {
        let two_away = |one: usize| {
            let far = graph.adjacent(one).flat_map(|middle| graph.adjacent(middle));
            far.filter(move |&other| one < other && !graph.are_adjacent(one, other))
                .map(move |other| (one, other))
        };
        let mut pairs = Vec::from_iter((0..graph.len()).flat_map(two_away));
        pairs.sort_unstable();
        pairs.dedup();
        let judge = |&(one, other): &(usize, usize)| {
            let marginal = || (Vec::new(), self.p_value(one, other, &[]));
            let mut best = separations.get(&(one, other)).cloned().unwrap_or_else(marginal);
            for size in 1..=best.0.len().max(1) {
                self.each_test(graph, one, other, size, |given, p| {
                    if p > best.1 {
                        best = (given.into(), p);
                    }
                    ControlFlow::Continue(())
                })?;
            }
            let middles = graph.neighbours[one].intersection(&graph.neighbours[other]);
            let middles = middles.filter(|middle| best.1 > self.alpha && !best.0.contains(middle));
            Ok(Vec::from_iter(middles.map(|&middle| (best.1, [one, middle, other]))))
        };
        let mut all = pairs.par_iter().map(judge).collect::<Result<Vec<_>>>()?.concat();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(all.into_iter().map(|collider| collider.1).collect())
    }

    /// Tests a pair given each set of `size` neighbours of either, until `visit` has seen enough.
    fn each_test(
        &self,
        graph: &Pdag,
        one: usize,
        other: usize,
        size: usize,
        mut visit: impl FnMut(&[usize], f64) -> ControlFlow<()>,
    ) -> Result<()> {
        for (end, far) in [(one, other), (other, one)] {
            let pool =
                Vec::from_iter(graph.neighbours[end].iter().copied().filter(|&it| it != far));
            let mut picks = Vec::from_iter(0..size);
            while size <= pool.len() {
                self.stop.check()?;
                let given = Vec::from_iter(picks.iter().map(|&at| pool[at]));
                let is_repeat = end == other && given.iter().all(|&it| graph.has_edge(one, it));
                if !is_repeat && visit(&given, self.p_value(one, other, &given)).is_break() {
                    return Ok(());
                }
                let Some(last) = (0..size).rfind(|&at| picks[at] + size - at < pool.len()) else {
                    break;
                };
                let next = picks[last] + 1;
                picks[last..].iter_mut().zip(next..).for_each(|(pick, at)| *pick = at);
            }
        }
        Ok(())
    }

    /// A test that cannot be made is no sign of independence.
    fn p_value(&self, one: usize, other: usize, given: &[usize]) -> f64 {
        let ids = &self.rules.ids;
        let given = Vec::from_iter(given.iter().map(|&at| ids[at]));
        self.tester.test(ids[one], ids[other], &given).map_or(0.0, |found| found.p_value())
    }
}
