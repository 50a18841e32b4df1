//! One greedy pass of elimination over the graph of a network.
//!
//! Each variable's score is kept up to date edge by edge, so the pass takes time in proportion to
//! the edges that it handles, even around a variable with very many neighbours.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::Network;

/// Which variable goes next. Under every rule, one whose neighbours are all joined goes first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rule {
    /// The one that adds the fewest edges.
    Fill,
    /// The same, with each edge weighted by the states at its ends.
    WeightedFill,
    /// Weighted fill, for each unit of weight around the variable.
    FillPerNeighbour,
    /// The one with the smallest clique.
    Size,
    /// The first declared. Grids and time slices are best swept in that order.
    AsDeclared,
}

/// The outcome of a pass.
#[derive(Default)]
pub(super) struct Trial {
    pub order: Vec<u32>,
    /// The entries of all cliques. Infinite if the pass gave up, which leaves `order` short.
    pub cost: f64,
    /// How many of the first variables needed no fill, and their cost.
    pub forced: usize,
    pub forced_cost: f64,
    /// Roughly the nanoseconds that the pass took.
    pub work: f64,
}

pub(super) struct Graph<'a> {
    lens: &'a [u32],
    is_late: &'a [bool],
    rule: Rule,
    nodes: Vec<Node>,
    /// These may still list variables that are gone.
    neighbours: Vec<SmallVec<u32, 8>>,
    edges: Edges,
    /// The variables whose score may have changed.
    touched: Vec<u32>,
    visits: usize,
}

#[derive(Clone, Default)]
struct Node {
    weight: i64,
    /// The weight of the neighbours.
    around: i64,
    /// The weight of the pairs of neighbours that are not joined.
    fill: i64,
    log2_len: f32,
    log2_clique: f32,
    noise: f32,
    key: u64,
    gone: bool,
    touched: bool,
}

/// No machine holds a clique of more than this many entries.
const HOPELESS: f64 = 1e18;

impl<'a> Graph<'a> {
    pub fn new(network: &'a Network, is_late: &'a [bool], rule: Rule) -> Self {
        let count = network.lens.len();
        let node = |&len: &u32| {
            let weight = if rule == Rule::Fill { 1 } else { len.min(256).into() };
            let log2_len = (len as f32).log2();
            Node { weight, log2_len, log2_clique: log2_len, touched: true, ..Node::default() }
        };
        let mut graph = Self {
            lens: &network.lens,
            is_late,
            rule,
            nodes: network.lens.iter().map(node).collect(),
            neighbours: vec![SmallVec::new(); count],
            edges: Edges::new(count),
            touched: (0..count as u32).collect(),
            visits: 0,
        };
        network.scopes.iter().for_each(|scope| graph.join_all(scope));
        graph
    }

    /// Eliminates every variable, unless the cost reaches `limit`. `noise` scales each score.
    pub fn eliminate(mut self, mut noise: impl FnMut(usize) -> f32, limit: f64) -> Trial {
        self.nodes.iter_mut().enumerate().for_each(|(at, node)| node.noise = noise(at));
        let mut trial = Trial { order: Vec::with_capacity(self.nodes.len()), ..Trial::default() };
        let mut queue = BinaryHeap::with_capacity(2 * self.nodes.len());
        self.requeue(&mut queue);
        while let Some(Reverse(key)) = queue.pop() {
            let variable = key as u32;
            let node = &self.nodes[variable as usize];
            if node.gone || node.key != key {
                continue;
            }
            let forced = node.fill == 0 && trial.forced == trial.order.len();
            let mut clique = std::mem::take(&mut self.neighbours[variable as usize]);
            clique.retain(|other| !self.nodes[*other as usize].gone);
            let states = |&id: &u32| f64::from(self.lens[id as usize]);
            let entries = states(&variable) * clique.iter().map(states).product::<f64>();
            trial.cost += entries;
            if entries > HOPELESS || trial.cost >= limit {
                trial.cost = f64::INFINITY;
                break;
            }
            trial.order.push(variable);
            if forced {
                (trial.forced, trial.forced_cost) = (trial.order.len(), trial.cost);
            }
            self.remove(variable, &clique);
            self.requeue(&mut queue);
            if trial.order.len() == self.nodes.len() {
                break;
            }
        }
        trial.work = 2.0 * self.visits as f64;
        trial
    }

    /// Joins a variable's neighbours to each other, and takes it out.
    fn remove(&mut self, variable: u32, clique: &[u32]) {
        let Node { weight, around, log2_len, fill, .. } = self.nodes[variable as usize];
        self.nodes[variable as usize].gone = true;
        for &other in clique {
            // What goes is the pairs of the variable with those neighbours that it is not joined to.
            let shared = match fill {
                0 => around - self.nodes[other as usize].weight,
                _ => self.weight_joined_to(other, clique),
            };
            let node = self.touch(other);
            node.around -= weight;
            node.fill -= weight * (node.around - shared);
            node.log2_clique -= log2_len;
        }
        if fill > 0 {
            self.join_all(clique);
        }
    }

    fn weight_joined_to(&mut self, variable: u32, among: &[u32]) -> i64 {
        self.visits += among.len();
        let joined = |&other: &u32| i64::from(self.edges.has(variable, other));
        among.iter().map(|other| joined(other) * self.nodes[*other as usize].weight).sum()
    }

    fn join_all(&mut self, variables: &[u32]) {
        for (at, &a) in variables.iter().enumerate() {
            self.visits += at;
            for &b in &variables[..at] {
                if !self.edges.has(a, b) {
                    self.join(a, b);
                }
            }
        }
    }

    fn join(&mut self, a: u32, b: u32) {
        let degree = |id: u32| self.neighbours[id as usize].len();
        let (few, many) = if degree(a) <= degree(b) { (a, b) } else { (b, a) };
        let mut list = std::mem::take(&mut self.neighbours[few as usize]);
        list.retain(|other| !self.nodes[*other as usize].gone);
        self.visits += list.len() + 10;
        let pair = self.nodes[a as usize].weight * self.nodes[b as usize].weight;
        let mut shared = 0;
        for &other in &list {
            if self.edges.has(many, other) {
                let node = self.touch(other);
                node.fill -= pair;
                shared += node.weight;
            }
        }
        self.neighbours[few as usize] = list;
        for (from, to) in [(a, b), (b, a)] {
            let Node { weight, log2_len, .. } = self.nodes[to as usize];
            let node = self.touch(from);
            node.fill += weight * (node.around - shared);
            node.around += weight;
            node.log2_clique += log2_len;
            self.neighbours[from as usize].push(to);
            self.edges.add(from, to);
        }
    }

    fn touch(&mut self, variable: u32) -> &mut Node {
        let node = &mut self.nodes[variable as usize];
        if !std::mem::replace(&mut node.touched, true) {
            self.touched.push(variable);
        }
        node
    }

    fn requeue(&mut self, queue: &mut BinaryHeap<Reverse<u64>>) {
        self.visits += 20 * self.touched.len();
        for variable in self.touched.drain(..) {
            let node = &mut self.nodes[variable as usize];
            let (fill, size) = (node.fill as f32, node.log2_clique.max(1.0));
            let score = match self.rule {
                _ if node.fill == 0 => size * 1e-6,
                Rule::Fill | Rule::WeightedFill => (fill + size / 64.0) * node.noise,
                Rule::FillPerNeighbour => fill / node.around as f32 * node.noise,
                Rule::Size => size + 2.0 * node.noise,
                Rule::AsDeclared => 1.0 + variable as f32,
            };
            // The bits of a positive float sort as it does, and leave the top bit free.
            let late = u64::from(self.is_late[variable as usize]);
            let key = late << 63 | u64::from(score.to_bits()) << 32 | u64::from(variable);
            node.touched = false;
            if std::mem::replace(&mut node.key, key) != key {
                queue.push(Reverse(key));
            }
        }
    }
}

/// The pairs that are joined: a matrix of bits while that is small.
enum Edges {
    Matrix { side: usize, bits: Vec<u64> },
    Set(HashSet<(u32, u32)>),
}

impl Edges {
    fn new(side: usize) -> Self {
        match side {
            ..=4096 => Self::Matrix { side, bits: vec![0; (side * side).div_ceil(64)] },
            _ => Self::Set(HashSet::default()),
        }
    }

    #[inline]
    fn has(&self, from: u32, to: u32) -> bool {
        match self {
            Self::Matrix { side, bits } => {
                let at = from as usize * side + to as usize;
                bits[at / 64] >> (at % 64) & 1 == 1
            }
            Self::Set(set) => set.contains(&(from, to)),
        }
    }

    fn add(&mut self, from: u32, to: u32) {
        match self {
            Self::Matrix { side, bits } => {
                let at = from as usize * *side + to as usize;
                bits[at / 64] |= 1 << (at % 64);
            }
            Self::Set(set) => drop(set.insert((from, to))),
        }
    }
}
