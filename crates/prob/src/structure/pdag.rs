//! Partially directed acyclic graphs over numbered nodes, and their equivalence classes.

use std::collections::BTreeSet;

type Nodes = BTreeSet<usize>;

/// A graph with arcs, which have a direction, and edges, which have none.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Pdag {
    pub parents: Vec<Nodes>,
    pub children: Vec<Nodes>,
    /// The other ends of each node's edges.
    pub neighbours: Vec<Nodes>,
}

impl Pdag {
    pub fn new(len: usize) -> Self {
        let none = vec![Nodes::new(); len];
        Self { parents: none.clone(), children: none.clone(), neighbours: none }
    }

    /// The `arcs` form no cycle.
    pub fn with_arcs(len: usize, arcs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = Self::new(len);
        arcs.into_iter().for_each(|(from, to)| graph.direct(from, to));
        graph
    }

    /// The graph in which each node has these parents, which form no cycle.
    pub fn with_parents(parents: &[Vec<usize>]) -> Self {
        let arcs =
            (0..parents.len()).flat_map(|to| parents[to].iter().map(move |&from| (from, to)));
        Self::with_arcs(parents.len(), arcs)
    }

    /// Each node's parents, in rising order.
    pub fn parent_lists(&self) -> Vec<Vec<usize>> {
        self.parents.iter().map(|parents| parents.iter().copied().collect()).collect()
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn add_node(&mut self) {
        for lists in [&mut self.parents, &mut self.children, &mut self.neighbours] {
            lists.push(Nodes::new());
        }
    }

    pub fn arcs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.len()).flat_map(|from| self.children[from].iter().map(move |&to| (from, to)))
    }

    /// Each edge once, with its lower end first.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.len())
            .flat_map(|low| self.neighbours[low].range(low..).map(move |&high| (low, high)))
    }

    pub fn has_arc(&self, from: usize, to: usize) -> bool {
        self.parents[to].contains(&from)
    }

    pub fn has_edge(&self, one: usize, other: usize) -> bool {
        self.neighbours[one].contains(&other)
    }

    pub fn are_adjacent(&self, one: usize, other: usize) -> bool {
        self.has_edge(one, other) || self.has_arc(one, other) || self.has_arc(other, one)
    }

    pub fn adjacent(&self, node: usize) -> impl Iterator<Item = usize> + Clone {
        let arcs = self.parents[node].iter().chain(&self.children[node]);
        arcs.chain(&self.neighbours[node]).copied()
    }

    pub fn disconnect(&mut self, one: usize, other: usize) {
        for lists in [&mut self.parents, &mut self.children, &mut self.neighbours] {
            lists[one].remove(&other);
            lists[other].remove(&one);
        }
    }

    /// Joins two nodes by an edge, in place of any arc.
    pub fn connect(&mut self, one: usize, other: usize) {
        self.disconnect(one, other);
        self.neighbours[one].insert(other);
        self.neighbours[other].insert(one);
    }

    /// Joins two nodes by an arc, in place of any other link.
    pub fn direct(&mut self, from: usize, to: usize) {
        self.disconnect(from, to);
        self.children[from].insert(to);
        self.parents[to].insert(from);
    }

    /// The same unless that would close a cycle or turn an arc round. Returns whether it did.
    pub fn try_direct(&mut self, from: usize, to: usize) -> bool {
        let is_open = !self.descendants(to)[from];
        if is_open {
            self.direct(from, to);
        }
        is_open
    }

    /// A flag for each node: whether it is `node`, or arcs lead there from it.
    pub fn descendants(&self, node: usize) -> Vec<bool> {
        self.reached([node], |at| self.children[at].iter().copied())
    }

    /// A flag for each node: whether it is among `starts`, or steps to the `next` ones lead there.
    pub fn reached<I: IntoIterator<Item = usize>>(
        &self,
        starts: impl IntoIterator<Item = usize>,
        next: impl Fn(usize) -> I,
    ) -> Vec<bool> {
        let (mut seen, mut open) = (vec![false; self.len()], Vec::from_iter(starts));
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                open.extend(next(node));
            }
        }
        seen
    }

    /// The equivalence class (CPDAG) of this DAG, narrowed to the members that have the arcs which
    /// `is_stated` accepts.
    pub fn class(&self, is_stated: impl Fn(usize, usize) -> bool) -> Self {
        let mut class = self.clone();
        for (from, to) in self.arcs().filter(|&(from, to)| !is_stated(from, to)) {
            let mut others = self.parents[to].iter().filter(|&&other| other != from);
            if others.all(|&other| self.are_adjacent(other, from)) {
                class.connect(from, to);
            }
        }
        class.propagate();
        class
    }

    /// Directs each edge whose other direction would close a cycle or make a new v-structure
    /// (C. Meek, "Causal inference and causal explanation with background knowledge", 1995).
    pub fn propagate(&mut self) {
        let mut edges = Vec::from_iter(self.edges());
        loop {
            let before = edges.len();
            edges.retain(|&(one, other)| {
                let mut ways = [(one, other), (other, one)].into_iter();
                !ways.any(|(from, to)| self.is_compelled(from, to) && self.try_direct(from, to))
            });
            if edges.len() == before {
                return;
            }
            // Directions spread either way along a chain.
            edges.reverse();
        }
    }

    /// A DAG with these arcs and a direction for each edge. It has no new v-structure, if such a
    /// DAG exists (D. Dor and M. Tarsi, 1992).
    pub fn extension(&self) -> Self {
        let (mut dag, mut rest) = (self.clone(), self.clone());
        let mut sinks =
            Nodes::from_iter((0..self.len()).filter(|&at| self.children[at].is_empty()));
        while let Some(&any) = sinks.last() {
            let is_safe = |&node: &usize| {
                let is_covered = |&end: &usize| {
                    rest.adjacent(node).all(|other| other == end || rest.are_adjacent(other, end))
                };
                rest.neighbours[node].iter().all(is_covered)
            };
            let sink = sinks.iter().rev().copied().find(is_safe).unwrap_or(any);
            sinks.remove(&sink);
            for other in Vec::from_iter(rest.adjacent(sink)) {
                dag.direct(other, sink);
                rest.disconnect(other, sink);
                sinks.extend(rest.children[other].is_empty().then_some(other));
            }
        }
        dag
    }

    /// Meek's four rules, in their order.
    fn is_compelled(&self, from: usize, to: usize) -> bool {
        let causes = |node: usize| self.parents[node].iter().copied();
        let beside = || causes(to).filter(|&node| self.has_edge(node, from));
        let are_apart = |one, other| one != other && !self.are_adjacent(one, other);
        causes(from).any(|node| are_apart(node, to))
            || causes(to).any(|node| self.has_arc(from, node))
            || beside().any(|one| beside().any(|other| are_apart(one, other)))
            || (causes(to).filter(|&node| self.are_adjacent(node, from)).flat_map(causes))
                .any(|node| self.has_edge(node, from) && are_apart(node, to))
    }
}
