//! Hill climbing over directed acyclic graphs, with a tabu list to get past local maxima.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashMap;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::constraints::Rules;
use super::counts::Counter;
use super::score::Scorer;
use crate::Result;
use crate::infer::Random;
use crate::stop::Stop;
use crate::structure::topological_order;

/// The parents of each variable, in rising order.
pub(super) type Arcs = Vec<Vec<usize>>;

/// No table with more cells is tried.
pub(super) const LARGEST_TABLE: usize = 1 << 20;

/// Smaller gains are rounding.
const LEAST_GAIN: f64 = 1e-6;

const BLOCK: usize = 32;

pub(super) struct Search<'a> {
    counter: Counter<'a>,
    scorer: &'a Scorer,
    rules: &'a Rules,
    /// For how many moves a pair of variables is left alone after a move between them.
    tabu: usize,
    arcs: Arcs,
    families: Vec<Arc<FamilyScores>>,
    known: HashMap<(usize, Vec<usize>), Arc<FamilyScores>>,
    /// A row of bits for each variable.
    ancestors: Vec<u64>,
}

/// A variable's score, and what it gains if each other one becomes or ceases to be its parent.
struct FamilyScores {
    score: f64,
    gains: Vec<f64>,
    /// The greatest of the gains, and that of each [`BLOCK`] of them. A step passes over the rest.
    most: f64,
    peaks: Vec<f64>,
}

/// Adds or removes the arc from `parent` to `child`, and may then add the opposite one.
#[derive(Clone, Copy)]
struct Move {
    parent: usize,
    child: usize,
    reverses: bool,
}

impl<'a> Search<'a> {
    pub fn new(counter: Counter<'a>, scorer: &'a Scorer, rules: &'a Rules, tabu: usize) -> Self {
        let (arcs, families, ancestors) = Default::default();
        Self { counter, scorer, rules, tabu, arcs, families, known: HashMap::default(), ancestors }
    }

    /// The best graph found from each of `starts`, and from `restarts` disturbed copies of the best
    /// that this has led to.
    pub fn run(
        mut self,
        starts: impl IntoIterator<Item = Arcs>,
        restarts: usize,
        random: &mut Random,
        stop: &Stop,
    ) -> Result<Arcs> {
        let better = |best: (Arcs, f64), found: (Arcs, f64)| {
            if found.1 > best.1 + LEAST_GAIN { found } else { best }
        };
        let mut overall = (Arcs::new(), f64::NEG_INFINITY);
        for start in starts {
            let mut centres = Vec::from_iter(0..start.len());
            centres.shuffle(random);
            self.go_to(start);
            let mut best = self.climb(stop)?;
            for &centre in centres.iter().cycle().take(restarts) {
                self.go_to(best.0.clone());
                self.disturb(centre);
                best = better(best, self.climb(stop)?);
            }
            overall = better(overall, best);
        }
        Ok(overall.0)
    }

    /// Takes the best move that is not tabu, even downhill, until that has long found nothing better.
    fn climb(&mut self, stop: &Stop) -> Result<(Arcs, f64)> {
        let (mut best, mut stale, mut recent) = ((self.arcs.clone(), self.score()), 0, Vec::new());
        loop {
            stop.check()?;
            let (shortfall, mut chosen) = (best.1 - self.score(), None);
            let to_beat = Cell::new(f64::NEG_INFINITY);
            for (child, family) in self.families.iter().enumerate() {
                let mut consider = |parent, reverses, gain: f64| {
                    let candidate = Move { parent, child, reverses };
                    let is_allowed =
                        || gain > shortfall + LEAST_GAIN || !recent.contains(&candidate.pair());
                    if gain > to_beat.get() + LEAST_GAIN
                        && is_allowed()
                        && self.is_acyclic(candidate)
                    {
                        to_beat.set(gain);
                        chosen = Some(candidate);
                    }
                };
                let may_win = |gain: f64| gain > to_beat.get() + LEAST_GAIN;
                if may_win(family.most) {
                    let blocks =
                        family.gains.chunks(BLOCK).zip((0..).step_by(BLOCK)).zip(&family.peaks);
                    for ((gains, first), _) in blocks.filter(|block| may_win(*block.1)) {
                        (first..)
                            .zip(gains)
                            .for_each(|(parent, &gain)| consider(parent, false, gain));
                    }
                }
                for &parent in &self.arcs[child] {
                    let (removal, other) = (family.gains[parent], &self.families[parent]);
                    if may_win(removal + other.most) {
                        consider(parent, true, removal + other.gains[child]);
                    }
                }
            }
            let improves = to_beat.get() > shortfall + LEAST_GAIN;
            stale = if improves { 0 } else { stale + 1 };
            let Some(chosen) = chosen.filter(|_| stale <= self.tabu) else { return Ok(best) };
            self.apply(chosen);
            recent.insert(0, chosen.pair());
            recent.truncate(self.tabu);
            if improves {
                best = (self.arcs.clone(), self.score());
            }
        }
    }

    /// Turns round or removes the arcs of one variable, which single moves would rarely do.
    fn disturb(&mut self, centre: usize) {
        let inward = self.arcs[centre].iter().map(|&parent| (parent, centre));
        let outward = (0..self.arcs.len()).filter(|&child| self.arcs[child].contains(&centre));
        for (parent, child) in
            inward.chain(outward.map(|child| (centre, child))).collect::<Vec<_>>()
        {
            if self.families[child].gains[parent].is_finite() {
                let reversal = Move { parent, child, reverses: true };
                let reverses =
                    self.families[parent].gains[child].is_finite() && self.is_acyclic(reversal);
                self.apply(Move { reverses, ..reversal });
            }
        }
    }

    fn score(&self) -> f64 {
        self.families.iter().map(|family| family.score).sum()
    }

    fn is_acyclic(&self, Move { parent, child, reverses }: Move) -> bool {
        let words = self.arcs.len().div_ceil(64);
        let leads_to =
            |from: usize, to: usize| self.ancestors[to * words + from / 64] >> (from % 64) & 1 == 1;
        match reverses {
            true => !self.arcs[child].iter().any(|&other| leads_to(parent, other)),
            false => !leads_to(child, parent),
        }
    }

    fn apply(&mut self, Move { parent, child, reverses }: Move) {
        for (parent, child) in
            [(parent, child)].into_iter().chain(reverses.then_some((child, parent)))
        {
            match self.arcs[child].binary_search(&parent) {
                Ok(at) => _ = self.arcs[child].remove(at),
                Err(at) => self.arcs[child].insert(at, parent),
            }
            self.families[child] = self.family(child);
        }
        self.find_ancestors();
    }

    fn go_to(&mut self, arcs: Arcs) {
        self.arcs = arcs;
        self.families = (0..self.arcs.len()).map(|child| self.family(child)).collect();
        self.find_ancestors();
    }

    fn find_ancestors(&mut self) {
        let words = self.arcs.len().div_ceil(64);
        self.ancestors = vec![0; self.arcs.len() * words];
        for child in topological_order(&self.arcs).expect("no move closes a cycle") {
            for &parent in &self.arcs[child] {
                (0..words).for_each(|at| {
                    self.ancestors[child * words + at] |= self.ancestors[parent * words + at]
                });
                self.ancestors[child * words + parent / 64] |= 1 << (parent % 64);
            }
        }
    }

    fn family(&mut self, child: usize) -> Arc<FamilyScores> {
        /// The gains that are remembered: 256 MB.
        const KEPT: usize = 1 << 25;
        let key = (child, self.arcs[child].clone());
        if let Some(family) = self.known.get(&key) {
            return family.clone();
        }
        if self.known.len() * self.arcs.len() > KEPT {
            self.known.clear();
        }
        let family = Arc::new(self.evaluate(child));
        self.known.insert(key, family.clone());
        family
    }

    fn evaluate(&self, child: usize) -> FamilyScores {
        let (parents, Self { counter, scorer, rules, .. }) = (&self.arcs[child], self);
        let ids = &rules.ids;
        let cells = counter.cells(parents.iter().chain([&child]).map(|&at| ids[at]).collect());
        let width = counter.len_of(ids[child]);
        let score = scorer.of(&cells.counts, width);
        let gain = |other: usize| {
            let len = counter.len_of(ids[other]);
            if let Ok(axis) = parents.binary_search(&other) {
                let faster = parents[axis + 1..]
                    .iter()
                    .map(|&at| counter.len_of(ids[at]))
                    .product::<usize>()
                    * width;
                let without = summed_out(&cells.counts, len, faster);
                return (!rules.required.has_arc(other, child))
                    .then(|| scorer.of(&without, width) - score);
            }
            let size = cells.counts.len() * len;
            let has_room = parents.len() < rules.most_parents && size <= LARGEST_TABLE;
            // A constant neither explains nor needs explaining, but its free arcs would idle the search.
            let may_help =
                other != child && len > 1 && width > 1 && scorer.ceiling(size, width) > score;
            let is_open = has_room && may_help && !rules.forbids(other, child);
            is_open.then(|| scorer.of(&cells.split_by(ids[other]), width) - score)
        };
        let others = (0..ids.len()).into_par_iter().with_min_len(counter.families_per_task());
        let gains: Vec<_> = others.map(|other| gain(other).unwrap_or(f64::NEG_INFINITY)).collect();
        let greatest = |gains: &[f64]| gains.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let peaks: Vec<_> = gains.chunks(BLOCK).map(greatest).collect();
        FamilyScores { score, most: greatest(&peaks), peaks, gains }
    }
}

impl Move {
    fn pair(self) -> (usize, usize) {
        (self.parent.min(self.child), self.parent.max(self.child))
    }
}

/// Sums out the axis of `len` states whose stride is `faster`.
fn summed_out(counts: &[u32], len: usize, faster: usize) -> Vec<u32> {
    let mut sums = vec![0; counts.len() / len];
    for (index, run) in counts.chunks(faster).enumerate() {
        sums[index / len * faster..].iter_mut().zip(run).for_each(|(sum, count)| *sum += count);
    }
    sums
}
