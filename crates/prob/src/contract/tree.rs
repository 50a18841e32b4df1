//! From an elimination order to the steps that make the total.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::plan::Step;
use super::{Goal, Network, Plan};

/// Each tensor waits in the bucket of its first variable. A bucket's tensors are multiplied in
/// pairs, small ones first, and what is left moves on to a later bucket.
pub(super) fn build(network: &Network, goal: &Goal, order: Vec<u32>) -> Plan {
    let count = order.len();
    let lens = order.iter().map(|&variable| network.lens[variable as usize]).collect();
    let mut plan = Plan { order, lens, leaves: network.scopes.len(), ..Plan::default() };
    plan.tensors.reserve(4 * plan.leaves);
    let (ranks, mut uses) = (plan.ranks(), vec![0; count]);
    for scope in &network.scopes {
        let mut axes: SmallVec<_, _> = scope.iter().map(|&id| ranks[id as usize]).collect();
        axes.sort_unstable();
        axes.iter().for_each(|&rank: &u32| uses[rank as usize] += 1);
        plan.add_tensor(axes);
    }
    plan.add_tensor(SmallVec::new());

    let (summed, traced) = match goal {
        Goal::Joint(kept) => (count - kept.len(), count),
        Goal::Maximum(chosen) => (count - chosen.len(), count - chosen.len()),
        Goal::Samples => (count, 0),
        Goal::Marginals(_) | Goal::Tables | Goal::Derivatives => (count, count),
    };
    // The variables of a joint table share the last bucket, where nothing is eliminated.
    let last = if matches!(goal, Goal::Joint(_)) { summed } else { count };
    let mut builder =
        Builder { plan, uses, buckets: vec![SmallVec::new(); last + 1], summed, traced };
    (0..builder.plan.leaves).for_each(|leaf| builder.file(leaf));
    (0..=last).for_each(|rank| builder.empty_bucket(rank, rank < last));
    let mut plan = builder.plan;
    plan.forward = plan.steps.len();
    plan
}

struct Builder {
    plan: Plan,
    /// How many live tensors hold each rank.
    uses: Vec<u32>,
    buckets: Vec<SmallVec<usize, 4>>,
    /// Ranks below this are summed out.
    summed: usize,
    /// Ranks from this on are eliminated one to a step, so that they can be traced back.
    traced: usize,
}

/// How many of the next smallest tensors are considered as partners for the smallest.
const PARTNERS: usize = 6;

impl Builder {
    fn file(&mut self, tensor: usize) {
        let last = self.buckets.len() - 1;
        match self.plan.tensors[tensor].axes.first() {
            Some(&rank) => self.buckets[last.min(rank as usize)].push(tensor),
            None => self.plan.roots.push(tensor),
        }
    }

    fn empty_bucket(&mut self, rank: usize, eliminate: bool) {
        let mut bucket = std::mem::take(&mut self.buckets[rank]);
        if bucket.len() > 2 {
            bucket = self.reduce_to_two(&bucket, rank);
        }
        let Some(&first) = bucket.first() else { return };
        let result =
            self.multiply([first, bucket.get(1).copied().unwrap_or(self.plan.one())], rank);
        if eliminate {
            self.file(result);
        } else {
            self.plan.roots.push(result);
            self.plan.outputs.push(result);
        }
    }

    fn reduce_to_two(&mut self, bucket: &[usize], rank: usize) -> SmallVec<usize, 4> {
        let entry = |plan: &Plan, tensor: usize| Reverse((plan.tensors[tensor].size, tensor));
        let mut queue: BinaryHeap<_> = bucket.iter().map(|&at| entry(&self.plan, at)).collect();
        while queue.len() > 2 {
            let next = std::iter::from_fn(|| queue.pop()).map(|Reverse((_, tensor))| tensor);
            let mut small: SmallVec<usize, { PARTNERS + 1 }> = next.take(PARTNERS + 1).collect();
            let smallest = small.remove(0);
            let cost = |&at: &usize| self.plan.size_of(&self.union([smallest, small[at]]));
            let partner = small.remove((0..small.len()).min_by_key(cost).unwrap_or(0));
            small.push(self.multiply([smallest, partner], rank));
            queue.extend(small.iter().map(|&tensor| entry(&self.plan, tensor)));
        }
        queue.into_iter().map(|Reverse((_, tensor))| tensor).collect()
    }

    fn union(&self, operands: [usize; 2]) -> SmallVec<u32, 16> {
        let [left, right] = operands.map(|tensor| &self.plan.tensors[tensor].axes[..]);
        let (mut union, mut i, mut j) = (SmallVec::new(), 0, 0);
        while i < left.len() && j < right.len() {
            let rank = left[i].min(right[j]);
            union.push(rank);
            (i, j) = (i + usize::from(left[i] == rank), j + usize::from(right[j] == rank));
        }
        union.extend(&left[i..]);
        union.extend(&right[j..]);
        union
    }

    /// Adds a step in the bucket of rank `bucket`. It eliminates what it may of the variables
    /// that no other tensor holds.
    fn multiply(&mut self, operands: [usize; 2], bucket: usize) -> usize {
        let union = self.union(operands);
        let mut step = Step::sum(operands, self.plan.size_of(&union) as f64);
        for tensor in operands {
            self.plan.tensors[tensor].axes.iter().for_each(|&rank| self.uses[rank as usize] -= 1);
        }
        let mut axes = SmallVec::new();
        for rank in union {
            let at = rank as usize;
            let may_go = if bucket >= self.traced { at == bucket } else { at < self.summed };
            if self.uses[at] > 0 || !may_go {
                self.uses[at] += 1;
                axes.push(rank);
            } else if bucket >= self.traced {
                (step.traced, step.maximise) = (Some(rank), at >= self.summed);
            }
        }
        self.plan.add_step(step, axes)
    }
}
