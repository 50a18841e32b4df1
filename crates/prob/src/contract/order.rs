//! The search for a cheap elimination order.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::elimination::{Graph, Rule, Trial};
use super::{Axes, Network, Refusal};

/// The share of the best order's running time that may go into looking for a better one.
const SEARCH_SHARE: f64 = 0.3;

/// The longest search, in nanoseconds of counted work.
const LONGEST_SEARCH: f64 = 4e8;

/// An order of all variables that ends with the `late` ones.
///
/// One greedy pass is often enough. While the best order is costly, passes with other rules and
/// with random ties follow. Their work is counted, not timed, so the result is reproducible.
pub(super) fn search(
    network: &Network,
    late: &[u32],
    nanoseconds_per_entry: f64,
    patience: f64,
) -> Result<Vec<u32>, Refusal> {
    let mut is_late = vec![false; network.lens.len()];
    late.iter().for_each(|&variable| is_late[variable as usize] = true);
    let first = Graph::new(network, &is_late, Rule::WeightedFill).eliminate(|_| 1.0, f64::MAX);
    let time = |trial: &Trial| trial.cost * nanoseconds_per_entry;
    if time(&first) > patience {
        return Err(Refusal::Time(time(&first)));
    }
    let worthwhile = |best: &Trial, work| work < (SEARCH_SHARE * time(best)).min(LONGEST_SEARCH);
    if first.cost.is_finite() && (first.forced == is_late.len() || !worthwhile(&first, first.work))
    {
        return Ok(first.order);
    }

    // No rule can do better on the variables that went first without fill, so they stay there.
    let mut order = first.order[..first.forced].to_vec();
    let (core, variables) = without(network, &order);
    let is_late: Vec<_> = variables.iter().map(|&variable| is_late[variable as usize]).collect();
    let (mut work, mut random) = (0.0, Xoshiro256PlusPlus::seed_from_u64(0));
    let mut best = Trial { order: first.order[first.forced..].into(), ..first };
    best.cost -= first.forced_cost;
    let rules = [Rule::Fill, Rule::FillPerNeighbour, Rule::Size, Rule::WeightedFill];
    let mut best_rule = Rule::WeightedFill;
    for round in 0.. {
        let rule = match round {
            0..3 => rules[round],
            3 => Rule::AsDeclared,
            _ if round % 2 == 0 && best_rule != Rule::AsDeclared => best_rule,
            _ => rules[round / 2 % rules.len()],
        };
        let spread = if round < 4 { 0.0 } else { [0.1, 0.4, 1.0][round % 3] };
        let noise = |_| 1.0 + spread * random.random::<f32>();
        let mut trial = Graph::new(&core, &is_late, rule).eliminate(noise, best.cost.min(f64::MAX));
        work += trial.work;
        if trial.cost < best.cost {
            trial.order.iter_mut().for_each(|variable| *variable = variables[*variable as usize]);
            (best, best_rule) = (trial, rule);
        }
        // Chance will not rescue a graph on which every rule is out by many orders of magnitude.
        if !worthwhile(&best, work) || (round >= 3 && best.cost > 1e14) {
            break;
        }
    }
    if best.cost.is_infinite() {
        return Err(Refusal::Memory(f64::INFINITY));
    }
    order.extend(best.order);
    Ok(order)
}

/// The network that remains, and the old number of each of its variables.
fn without(network: &Network, removed: &[u32]) -> (Network, Vec<u32>) {
    let mut new_number = vec![Some(0); network.lens.len()];
    removed.iter().for_each(|&variable| new_number[variable as usize] = None);
    let kept: Vec<_> = (0..).zip(&new_number).filter_map(|(old, new)| new.map(|_| old)).collect();
    (0..).zip(&kept).for_each(|(new, &old)| new_number[old as usize] = Some(new));
    let renumber =
        |scope: &Axes| scope.iter().filter_map(|&old| new_number[old as usize]).collect();
    let scopes = network.scopes.iter().map(renumber).filter(|scope: &Axes| scope.len() > 1);
    let lens = kept.iter().map(|&old| network.lens[old as usize]);
    (Network { lens: lens.collect(), scopes: scopes.collect() }, kept)
}
