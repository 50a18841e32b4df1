//! The variables to adjust for, so that data that were only observed show a causal effect.
//!
//! The minimal adjustment sets are the minimal separators of the cause and the effect in the moral
//! graph of their ancestors, once the arcs that start causal paths are gone (B. van der Zander, M.
//! Liśkiewicz and J. Textor, "Constructing separators and adjustment sets in ancestral graphs", 2014).

use std::collections::{BTreeSet, VecDeque};

use super::{Pdag, Structure};
use crate::{Error, Result};

/// The most adjustment sets that are listed.
pub const MAX_ADJUSTMENT_SETS: usize = 100;

impl Structure {
    /// The minimal sets of nodes that block every back-door path from `cause` to `effect`, with the
    /// smallest first, up to [`MAX_ADJUSTMENT_SETS`]. None of them holds an `unobserved` node.
    ///
    /// One empty set means that nothing needs adjusting, and no set that adjusting cannot work.
    /// Fails with [`Error::NotIdentified`] if the answer depends on an undirected edge.
    ///
    /// ```
    /// let graph = prob::Structure::parse("age -> drug -> cure\nage -> cure")?;
    /// assert_eq!(graph.adjustment_sets("drug", "cure", &[])?, [["age"]]);
    /// assert!(graph.adjustment_sets("drug", "cure", &["age"])?.is_empty());
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn adjustment_sets(
        &self,
        cause: &str,
        effect: &str,
        unobserved: &[&str],
    ) -> Result<Vec<Vec<&str>>> {
        let (cause, effect) = (self.find(cause)?, self.find(effect)?);
        if cause == effect {
            let name = self.nodes()[cause].clone();
            return Err(Error::Duplicate { name, among: "the cause and the effect".into() });
        }
        self.check_direction(cause, effect)?;
        let mut dag = self.links.extension();
        let above_effect = dag.reached([effect], |at| dag.parents[at].iter().copied());
        let first_steps =
            Vec::from_iter(dag.children[cause].iter().copied().filter(|&at| above_effect[at]));
        let mut barred = dag.reached(first_steps.clone(), |at| dag.children[at].iter().copied());
        (barred[cause], barred[effect]) = (true, true);
        self.latent.iter().for_each(|&at| barred[at] = true);
        unobserved.iter().try_for_each(|name| self.find(name).map(|at| barred[at] = true))?;
        first_steps.into_iter().for_each(|child| dag.disconnect(cause, child));

        let mut sets = separators(&moral_graph(&dag, [cause, effect]), cause, effect, &barred);
        sets.sort_by_key(Vec::len);
        Ok(sets.iter().map(|set| set.iter().map(|&at| &self.nodes()[at][..]).collect()).collect())
    }

    /// Fails if a path that may be causal leaves `cause` by an edge.
    fn check_direction(&self, cause: usize, effect: usize) -> Result<()> {
        let links = &self.links;
        let backwards = |at: usize| {
            links.parents[at].iter().chain(&links.neighbours[at]).copied().filter(|&it| it != cause)
        };
        let may_lead_there = links.reached([effect], backwards);
        match links.neighbours[cause].iter().find(|&&end| may_lead_there[end]) {
            Some(&end) => {
                let [parent, child] = [cause, end].map(|at| self.nodes()[at].clone());
                Err(Error::NotIdentified { parent, child })
            }
            None => Ok(()),
        }
    }
}

/// The moral graph of `nodes` and their ancestors.
fn moral_graph(dag: &Pdag, nodes: [usize; 2]) -> Pdag {
    let is_kept = dag.reached(nodes, |at| dag.parents[at].iter().copied());
    let mut moral = Pdag::new(dag.len());
    for child in (0..dag.len()).filter(|&at| is_kept[at]) {
        for &parent in &dag.parents[child] {
            moral.connect(parent, child);
            dag.parents[child].range(..parent).for_each(|&other| moral.connect(parent, other));
        }
    }
    moral
}

/// The minimal sets that separate `start` from `end` and hold no `barred` node. Each leads to
/// others, by moving one of its nodes to the side of `start`.
fn separators(graph: &Pdag, start: usize, end: usize, barred: &[bool]) -> Vec<Vec<usize>> {
    // What is reached from `from`, going on only from the nodes that `passes` accepts.
    let spread = |from: usize, passes: &dyn Fn(usize) -> bool| {
        graph.reached([from], |at| passes(at).then(|| graph.adjacent(at)).into_iter().flatten())
    };
    let closest = |is_inside: &dyn Fn(usize) -> bool| {
        let is_crossed = |at: usize| barred[at] || is_inside(at);
        let near = spread(start, &is_crossed);
        let is_border = |at: usize| near[at] && !is_crossed(at);
        let far = spread(end, &|at| !is_border(at));
        (!near[end])
            .then(|| Vec::from_iter((0..graph.len()).filter(|&at| is_border(at) && far[at])))
    };
    let mut open = VecDeque::from_iter(closest(&|_| false));
    let (mut seen, mut sets) = (BTreeSet::from_iter(open.clone()), Vec::new());
    while let Some(set) = open.pop_front().filter(|_| sets.len() < MAX_ADJUSTMENT_SETS) {
        let is_outside = |at: usize| set.binary_search(&at).is_err();
        let side = spread(start, &is_outside);
        for &moved in &set {
            let next = closest(&|at| at == moved || (side[at] && is_outside(at)));
            open.extend(
                next.filter(|next| seen.len() < MAX_ADJUSTMENT_SETS && seen.insert(next.clone())),
            );
        }
        sets.push(set);
    }
    sets
}
