//! Backoff models that are changed after training, in memory: mixed, or pruned by relative entropy.

mod marginals;
mod mix;
mod prune;

use std::sync::Arc;

use rayon::prelude::*;

pub use mix::{Mixer, Mixture};
pub(crate) use prune::prune_to_size;

use crate::Result;
use crate::estimate::WeightedLevel;
use crate::storage::Budget;

/// One level of the [trie](crate::trie), as plain arrays.
#[derive(Default)]
struct Order {
    starts: Vec<u32>,
    keys: Vec<u32>,
    log10_probs: Vec<f32>,
    /// All 0 at the top order.
    log10_backoffs: Vec<f32>,
}

/// The longest proper suffix of an n-gram that the model has, and what backing off gives the n-gram's last
/// word after its context without the first word.
#[derive(Clone, Copy, Default)]
struct Suffix {
    /// 0 for the suffix of a unigram.
    length: u8,
    index: u32,
    log10_prob: f32,
}

/// The least mass that a context is taken to leave for backing off. Weights in f32 cannot tell less.
const LEAST_MASS: f64 = 1e-7;

fn exp10(log10: f32) -> f64 {
    (f64::from(log10) * std::f64::consts::LN_10).exp()
}

impl Order {
    fn of(layer: &WeightedLevel) -> Result<Self> {
        let (level, all) = (&layer.level, 0..layer.level.len());
        let mut log10_backoffs = layer.backoffs(all.clone())?.into_owned();
        log10_backoffs.resize(all.len(), 0.0);
        Ok(Self {
            starts: level.starts.read(0..level.parents() + 1)?.into_owned(),
            keys: level.keys.read(all.clone())?.into_owned(),
            log10_probs: layer.log10_probs.read(all)?.into_owned(),
            log10_backoffs,
        })
    }

    fn children(&self, parent: usize) -> std::ops::Range<usize> {
        self.starts[parent] as usize..self.starts[parent + 1] as usize
    }

    /// The mass that `parent` leaves to the words that it does not list, and their mass at the lower order.
    fn masses_left(&self, parent: usize, suffixes: &[Suffix]) -> [f64; 2] {
        let own: f64 = self.log10_probs[self.children(parent)].iter().copied().map(exp10).sum();
        let lower: f64 =
            suffixes[self.children(parent)].iter().map(|one| exp10(one.log10_prob)).sum();
        [own, lower].map(|listed| (1.0 - listed).max(LEAST_MASS))
    }
}

/// The suffix of each n-gram of the last of `orders`, given those of the orders before it.
fn find_suffixes(orders: &[Order], known: &[Vec<Suffix>]) -> Vec<Suffix> {
    let order = &orders[known.len()];
    let Some(of_parents) = known.last() else { return vec![Suffix::default(); order.keys.len()] };
    let find = |mut context: Suffix, key: u32| {
        let mut log10_backoff = 0.0;
        loop {
            let (depth, parent) = (usize::from(context.length), context.index as usize);
            let children = orders[depth].children(parent);
            let found = match depth {
                0 => Ok(key as usize),
                _ => orders[depth].keys[children.clone()].binary_search(&key),
            };
            if let Ok(index) = found.map(|offset| children.start + offset) {
                let log10_prob = log10_backoff + orders[depth].log10_probs[index];
                return Suffix { length: context.length + 1, index: index as u32, log10_prob };
            }
            log10_backoff += orders[depth - 1].log10_backoffs[parent];
            context = known[depth - 1][parent];
        }
    };
    let families = of_parents.par_iter().enumerate();
    families
        .flat_map_iter(|(parent, &context)| {
            order.keys[order.children(parent)].iter().map(move |&key| find(context, key))
        })
        .collect()
}

/// Gives each context the backoff under which its probabilities sum to 1, and makes levels of the result.
fn normalize(mut orders: Vec<Order>, budget: &Arc<Budget>) -> Result<Vec<WeightedLevel>> {
    let mut suffixes = vec![find_suffixes(&orders, &[])];
    for depth in 1..orders.len() {
        budget.stop.check()?;
        suffixes.push(find_suffixes(&orders, &suffixes));
        let backoff = |parent| {
            let [own, lower] = orders[depth].masses_left(parent, &suffixes[depth]);
            (own / lower).log10() as f32
        };
        let parents = (0..orders[depth - 1].keys.len()).into_par_iter();
        orders[depth - 1].log10_backoffs = parents.map(backoff).collect();
    }
    drop(suffixes);
    orders.last_mut().into_iter().for_each(|top| top.log10_backoffs.clear());
    let level = |Order { starts, keys, log10_probs, log10_backoffs }| {
        let mut level = WeightedLevel::builder(budget, starts.len() - 1, keys.len())?;
        let fanouts = starts.array_windows().map(|[start, end]| end - start).collect();
        level.append(fanouts, &keys, &log10_probs, &log10_backoffs).map(|()| level.finish())
    };
    orders.into_iter().map(level).collect()
}
