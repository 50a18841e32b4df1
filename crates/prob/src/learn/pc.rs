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
    let (mut tests, mut graph) = Tests::start(data, rules, alpha, usize::MAX, stop)?;
    (1..=MAX_CONDITIONS).try_for_each(|size| tests.thin(&mut graph, size))?;
    tests.orient(graph)
}

/// The same from only the likeliest tests, in about the time of a search. `None` for a graph that is
/// too large or too dense for that.
pub(super) fn quick_pc(
    data: &Data,
    rules: &Rules,
    alpha: f64,
    stop: &Stop,
) -> Result<Option<Pdag>> {
    const MOST_VARIABLES: usize = 300;
    const MOST_SETS: usize = 16;
    const MOST_EDGES_EACH: usize = 8;
    if rules.ids.len() > MOST_VARIABLES {
        return Ok(None);
    }
    let (mut tests, mut graph) = Tests::start(data, rules, alpha, MOST_SETS, stop)?;
    tests.thin(&mut graph, 1)?;
    if graph.edges().count() > MOST_EDGES_EACH * graph.len() {
        return Ok(None);
    }
    (2..=3).try_for_each(|size| tests.thin(&mut graph, size))?;
    tests.orient(graph).map(Some)
}

struct Tests<'a> {
    tester: Tester<'a>,
    rules: &'a Rules,
    alpha: f64,
    /// The most sets of one size that are tried among the neighbours of one end of an edge.
    most_sets: usize,
    stop: &'a Stop,
    /// The G² statistic of each variable and each earlier one.
    strengths: Vec<Vec<f32>>,
    /// For the pairs that needed a condition.
    separations: HashMap<(usize, usize), Separation>,
}

impl<'a> Tests<'a> {
    /// Also gives the graph of the pairs that are dependent with no condition.
    fn start(
        data: &'a Data,
        rules: &'a Rules,
        alpha: f64,
        most_sets: usize,
        stop: &'a Stop,
    ) -> Result<(Self, Pdag)> {
        let (tester, ids) = (Tester::new(data), &rules.ids);
        let judge = |one: usize, other: usize| {
            let found = tester.test(ids[one], ids[other], &[]);
            let is_allowed = !rules.forbids(one, other) || !rules.forbids(other, one);
            let is_linked = rules.required.are_adjacent(one, other)
                || (is_allowed && found.as_ref().is_none_or(|it| it.p_value() <= alpha));
            (found.map_or(0.0, |it| it.statistic as f32), is_linked)
        };
        let earlier =
            |one: usize| stop.check().map(|()| (0..one).map(|other| judge(other, one)).unzip());
        let (strengths, links): (Vec<Vec<_>>, Vec<Vec<_>>) =
            (0..ids.len()).into_par_iter().map(earlier).collect::<Result<_>>()?;
        let mut graph = Pdag::new(ids.len());
        for (one, links) in links.iter().enumerate() {
            (0..one).filter(|&other| links[other]).for_each(|other| graph.connect(one, other));
        }
        Ok((
            Self {
                tester,
                rules,
                alpha,
                most_sets,
                stop,
                strengths,
                separations: HashMap::default(),
            },
            graph,
        ))
    }

    /// Removes the edges whose ends some `size` neighbours make independent. None goes until all are
    /// tested, which makes the order of the tests moot.
    fn thin(&mut self, graph: &mut Pdag, size: usize) -> Result<()> {
        let edges = Vec::from_iter(
            graph.edges().filter(|&(one, other)| !self.rules.required.are_adjacent(one, other)),
        );
        let separate = |&(one, other): &(usize, usize)| {
            let mut found = None;
            self.each_test(graph, one, other, size, |given, p| {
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
            self.separations.insert(ends, separation);
        }
        Ok(())
    }

    /// Directs what the rules state, then the v-structures that agree with that, and then what follows.
    fn orient(&self, mut graph: Pdag) -> Result<Pdag> {
        let colliders = self.colliders(&graph)?;
        self.rules.required.arcs().for_each(|(from, to)| graph.direct(from, to));
        for (one, other) in Vec::from_iter(graph.edges()) {
            for (from, to) in [(one, other), (other, one)] {
                if self.rules.forbids(to, from) && !graph.try_direct(from, to) {
                    graph.disconnect(from, to);
                }
            }
        }
        for [one, middle, other] in colliders {
            let below = graph.descendants(middle);
            if [one, other].iter().all(|&end| !below[end] && graph.are_adjacent(end, middle)) {
                graph.direct(one, middle);
                graph.direct(other, middle);
            }
        }
        graph.propagate();
        Ok(graph)
    }

    /// The v-structures, with the surest first. Each is judged by the separating set that has the
    /// highest p-value, and not by the first that was found (J. Ramsey's PC-Max, 2016).
    fn colliders(&self, graph: &Pdag) -> Result<Vec<[usize; 3]>> {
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
            let mut best = self.separations.get(&(one, other)).cloned().unwrap_or_else(marginal);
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
            let mut pool =
                Vec::from_iter(graph.neighbours[end].iter().copied().filter(|&it| it != far));
            // What separates two variables says much about both, so those are tried first.
            let strength = |end: usize, it: usize| self.strengths[end.max(it)][end.min(it)];
            let promise = |&it: &usize| strength(one, it).min(strength(other, it));
            pool.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
            let mut picks = Vec::from_iter(0..size);
            for _ in (0..self.most_sets).take_while(|_| size <= pool.len()) {
                self.stop.check()?;
                let given = Vec::from_iter(picks.iter().map(|&at| pool[at]));
                let is_repeat = end == other && given.iter().all(|&it| graph.has_edge(one, it));
                if !is_repeat && visit(&given, self.p_value(one, other, &given)).is_break() {
                    return Ok(());
                }
                // The next set in colexicographic order, which uses up the first of the pool first.
                let has_room =
                    |&at: &usize| picks[at] + 1 < picks.get(at + 1).copied().unwrap_or(pool.len());
                let Some(moved) = (0..size).find(has_room) else { break };
                picks[moved] += 1;
                picks[..moved].iter_mut().zip(0..).for_each(|(pick, at)| *pick = at);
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
