//! Graphs with no numbers: an expert's arcs, equivalence classes, and what follows from arcs alone.

mod adjustment;
mod comparison;
mod order;
mod pdag;

use crate::model::{Names, find_label};
use crate::{Error, FactorGraph, Result};
pub use adjustment::MAX_ADJUSTMENT_SETS;
pub use comparison::Comparison;
pub(crate) use order::topological_order;
pub(crate) use pdag::Pdag;

/// Named nodes, joined by arcs that form no cycle and by undirected edges.
///
/// ```
/// let chain = prob::Structure::parse("[rain][wet|rain][slip|wet]")?;
/// assert_eq!(chain.arcs(), [("rain", "wet"), ("wet", "slip")]);
///
/// // No data can tell a chain from a fork.
/// let fork = prob::Structure::parse("digraph { wet -> {rain slip} }")?;
/// assert_eq!(fork.cpdag().edges().len(), 2);
/// assert_eq!(chain.compare(&fork)?.distance(), 1);
/// assert_eq!(chain.cpdag().compare(&fork.cpdag())?.distance(), 0);
/// # Ok::<(), prob::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Structure {
    names: Names,
    /// Another name that finds each node.
    pub(crate) labels: Vec<Option<String>>,
    pub(crate) links: Pdag,
    /// The nodes that a dagitty file marks as unobserved.
    pub(crate) latent: Vec<usize>,
}

impl Structure {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node, unless it is there already. Fails for a blank name.
    pub fn add_node(&mut self, name: &str) -> Result<()> {
        self.node(name).map(drop)
    }

    /// Adds an arc, and its ends if they are new. It replaces an edge between them. Fails if it
    /// would close a cycle.
    pub fn add_arc(&mut self, parent: &str, child: &str) -> Result<()> {
        let (from, to) = self.ends(parent, child)?;
        if self.links.try_direct(from, to) {
            return Ok(());
        }
        let mut waits_for = self.links.parent_lists();
        waits_for[to].push(from);
        Err(self.cycle(&topological_order(&waits_for).expect_err("the arc closes a cycle")))
    }

    /// Adds an undirected edge, and its ends if they are new. It replaces an arc between them.
    pub fn add_edge(&mut self, one: &str, other: &str) -> Result<()> {
        self.ends(one, other).map(|(one, other)| self.links.connect(one, other))
    }

    /// Directs an edge, and those whose directions then follow. Fails unless the two are joined by
    /// an edge that can run this way, or by this arc.
    pub fn confirm_arc(&mut self, parent: &str, child: &str) -> Result<()> {
        let (from, to) = (self.find(parent)?, self.find(child)?);
        if !self.links.are_adjacent(from, to) || !self.links.try_direct(from, to) {
            let (parent, child) = self.named((from, to));
            return Err(Error::model(format!(
                "the graph has no edge that can run {parent}->{child}"
            )));
        }
        self.links.propagate();
        Ok(())
    }

    /// The names of the nodes.
    pub fn nodes(&self) -> &[String] {
        self.names.list()
    }

    /// Every arc, as a parent and a child.
    pub fn arcs(&self) -> Vec<(&str, &str)> {
        self.links.arcs().map(|ends| self.named(ends)).collect()
    }

    /// Every undirected edge.
    pub fn edges(&self) -> Vec<(&str, &str)> {
        self.links.edges().map(|ends| self.named(ends)).collect()
    }

    /// The equivalence class, as a completed partially directed acyclic graph (CPDAG). An arc stays
    /// one only if every DAG with the same independences has it, and else becomes an edge.
    ///
    /// Edges are first given directions that make no new v-structure, as far as that is possible.
    #[must_use]
    pub fn cpdag(&self) -> Self {
        Self { links: self.links.extension().class(|_, _| false), ..self.clone() }
    }

    /// The nodes of `variables`, with these links between their indices.
    pub(crate) fn over(variables: &[crate::Variable], links: Pdag) -> Self {
        let mut names = Names::default();
        variables.iter().for_each(|variable| _ = names.push(variable.name().into()));
        let labels = variables.iter().map(|variable| variable.annotation().label.clone()).collect();
        Self { names, labels, links, latent: Vec::new() }
    }

    /// The index of the node with exactly this name, which is added if it is new.
    pub(crate) fn node(&mut self, name: &str) -> Result<usize> {
        if name.trim().is_empty() {
            return Err(Error::model("a node has a blank name"));
        }
        Ok(self.names.exactly(name).unwrap_or_else(|| {
            _ = self.names.push(name.into());
            self.labels.push(None);
            self.links.add_node();
            self.labels.len() - 1
        }))
    }

    /// The index of a node, which is found as a variable is.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let found = self.names.find(name).or_else(|| find_label(name, self.labels.iter()));
        found.ok_or_else(|| Error::Unknown {
            what: format!("there is no node `{name}`"),
            hint: self.names.hint(name),
        })
    }

    /// What `find` gives for each node's name, or else for its label.
    pub(crate) fn matched<T>(&self, find: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let each = self.nodes().iter().zip(&self.labels).map(|(name, label)| {
            find(name).or_else(|error| label.as_ref().and_then(|it| find(it).ok()).ok_or(error))
        });
        each.collect()
    }

    pub(crate) fn cycle(&self, nodes: &[usize]) -> Error {
        Error::Cycle { variables: nodes.iter().map(|&at| self.nodes()[at].clone()).collect() }
    }

    fn named(&self, (one, other): (usize, usize)) -> (&str, &str) {
        (&self.nodes()[one], &self.nodes()[other])
    }

    pub(crate) fn ends(&mut self, one: &str, other: &str) -> Result<(usize, usize)> {
        if one == other {
            return Err(Error::Cycle { variables: vec![one.into(); 2] });
        }
        Ok((self.node(one)?, self.node(other)?))
    }
}

/// Equal graphs have the same nodes, arcs and edges, in any order.
impl PartialEq for Structure {
    fn eq(&self, other: &Self) -> bool {
        let shares = |name: &String| other.names.exactly(name).is_some();
        self.nodes().iter().all(shares) && self.compare(other).is_ok_and(|it| it.distance() == 0)
    }
}

impl FactorGraph {
    /// The variables and the arcs. Plain factors, as in a Markov field, leave no trace in it.
    pub fn structure(&self) -> Structure {
        Structure::over(self.variables(), self.dag())
    }

    /// The same with the [open arcs](Self::open_arcs) undirected: what is known of cause and effect.
    pub fn causal_structure(&self) -> Structure {
        Structure::over(self.variables(), self.known_arcs())
    }
}
