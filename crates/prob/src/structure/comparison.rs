//! How two graphs over the same nodes differ.

use super::{Pdag, Structure};
use crate::{Error, Result};

/// How a graph differs from a reference, by pairs of nodes. An arc has its parent first.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The links that both have, with the same direction or with none in both.
    pub shared: Vec<(String, String)>,
    /// Those that only the reference has.
    pub missing: Vec<(String, String)>,
    /// Those that only the graph has.
    pub extra: Vec<(String, String)>,
    /// Those that both have, but which point the other way or are undirected in one. They are given
    /// as the graph has them.
    pub misoriented: Vec<(String, String)>,
}

impl Comparison {
    /// The structural Hamming distance (SHD): the pairs of nodes that are linked differently.
    pub fn distance(&self) -> usize {
        self.missing.len() + self.extra.len() + self.misoriented.len()
    }

    /// The share of the graph's links that the reference has, in any direction. It is 1 with none.
    pub fn precision(&self) -> f64 {
        self.share_beside(self.extra.len())
    }

    /// The share of the reference's links that the graph has, in any direction. It is 1 with none.
    pub fn recall(&self) -> f64 {
        self.share_beside(self.missing.len())
    }

    fn share_beside(&self, wrong: usize) -> f64 {
        let found = self.shared.len() + self.misoriented.len();
        if wrong == 0 { 1.0 } else { found as f64 / (found + wrong) as f64 }
    }
}

impl Structure {
    /// Compares the links as they are. To judge a learnt graph, compare the
    /// [equivalence classes](Self::cpdag), since data cannot tell their members apart.
    ///
    /// A list of arcs cannot name a node that has none, so one graph may lack nodes. Fails if each
    /// has a node that the other lacks, which suggests a misspelling.
    pub fn compare(&self, reference: &Self) -> Result<Comparison> {
        let is_larger = self.nodes().len() >= reference.nodes().len();
        let (larger, smaller) = if is_larger { (self, reference) } else { (reference, self) };
        let places = smaller.matched(|name| larger.find(name))?;
        let mut taken = vec![false; larger.nodes().len()];
        if let Some(&at) = places.iter().find(|&&at| std::mem::replace(&mut taken[at], true)) {
            let name = larger.nodes()[at].clone();
            return Err(Error::Duplicate { name, among: "the other graph's nodes".into() });
        }
        let moved = |(one, other): (usize, usize)| (places[one], places[other]);
        let mut links = Pdag::with_arcs(taken.len(), smaller.links.arcs().map(moved));
        smaller.links.edges().map(moved).for_each(|(one, other)| links.connect(one, other));
        let (ours, theirs) =
            if is_larger { (&self.links, &links) } else { (&links, &reference.links) };

        let names = |(one, other): (usize, usize)| {
            (larger.nodes()[one].clone(), larger.nodes()[other].clone())
        };
        let mut comparison = Comparison::default();
        for ends @ (one, other) in ours.arcs().chain(ours.edges()) {
            let kind = |graph: &Pdag| (graph.has_arc(one, other), graph.has_edge(one, other));
            let list = match theirs.are_adjacent(one, other) {
                false => &mut comparison.extra,
                true if kind(ours) == kind(theirs) => &mut comparison.shared,
                true => &mut comparison.misoriented,
            };
            list.push(names(ends));
        }
        let all = theirs.arcs().chain(theirs.edges());
        comparison.missing =
            all.filter(|&(one, other)| !ours.are_adjacent(one, other)).map(names).collect();
        Ok(comparison)
    }
}
