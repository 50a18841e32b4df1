//! Ordering the nodes of a directed graph.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Puts each node after those that it `waits_for`, taking the lowest ready node first.
///
/// The error is a cycle in which each node waits for the one before, with the first repeated last.
pub(crate) fn topological_order(waits_for: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut waiting: Vec<_> = waits_for.iter().map(Vec::len).collect();
    let mut followers = vec![Vec::new(); waits_for.len()];
    for (node, earlier) in waits_for.iter().enumerate() {
        earlier.iter().for_each(|&earlier| followers[earlier].push(node));
    }
    let mut ready: BinaryHeap<_> =
        (0..waiting.len()).filter(|&node| waiting[node] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(waiting.len());
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &follower in &followers[node] {
            waiting[follower] -= 1;
            if waiting[follower] == 0 {
                ready.push(Reverse(follower));
            }
        }
    }
    let Some(mut node) = waiting.iter().position(|&count| count > 0) else { return Ok(order) };

    // Every node that is left waits for another such node, so the walk must meet itself.
    let mut walk = Vec::new();
    let mut visited_at = vec![None; waiting.len()];
    loop {
        walk.push(node);
        if let Some(start) = visited_at[node].replace(walk.len() - 1) {
            return Err(walk.drain(start..).rev().collect());
        }
        node = *waits_for[node].iter().find(|&&earlier| waiting[earlier] > 0).expect("see above");
    }
}
