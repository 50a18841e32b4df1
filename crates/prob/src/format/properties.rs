//! What a learnt network remembers of its training, as properties of its variables.
//!
//! BIF, XMLBIF and NET all let a variable have properties, which other programs pass over. The
//! values hold only letters, digits and spaces, or numbers, since parsers disagree about quoting.

use crate::model::Origin;
use crate::number::Shortest;
use crate::{FactorGraph, VarId, Variable};

const STATES: &str = "credence_states";
const RANGE: &str = "credence_range";
const LEARNT_PARENTS: &str = "credence_learnt_parents";

/// The properties of one variable, as they are read.
#[derive(Default)]
pub(super) struct Properties {
    pub origin: Option<Origin>,
    learnt_parents: String,
}

impl Properties {
    /// Takes note of a property, if it is one of ours.
    pub fn read(&mut self, key: &str, value: &str) {
        match key {
            STATES => self.origin = Some(Origin::Categories),
            RANGE => {
                let numbers: Result<Vec<f64>, _> =
                    value.split_whitespace().map(str::parse).collect();
                self.origin = numbers.ok().and_then(|ends| ends.try_into().ok()).map(Origin::Bins);
            }
            LEARNT_PARENTS => self.learnt_parents = value.into(),
            _ => {}
        }
    }

    /// The same for the text `key = value`.
    pub fn read_assignment(&mut self, text: &str) {
        if let Some((key, value)) = text.split_once('=') {
            self.read(key.trim(), value);
        }
    }

    pub fn has_learnt(&self, parent: &Variable) -> bool {
        self.learnt_parents.split_whitespace().any(|name| name == identifier(parent))
    }
}

/// The keys and values to write for a variable.
pub(super) fn of(graph: &FactorGraph, id: VarId) -> impl Iterator<Item = (&'static str, String)> {
    let origin = match graph[id].origin() {
        Origin::Declared => None,
        Origin::Categories => Some((STATES, "learnt".into())),
        Origin::Bins([low, high]) => Some((RANGE, format!("{} {}", Shortest(low), Shortest(high)))),
    };
    let learnt = graph.parents(id).iter().filter(|&&parent| graph.learnt.contains(&(parent, id)));
    let learnt: Vec<_> = learnt.map(|&parent| identifier(&graph[parent])).collect();
    origin.into_iter().chain((!learnt.is_empty()).then(|| (LEARNT_PARENTS, learnt.join(" "))))
}

/// Two parents may share one. Both arcs then count as learnt, which errs on the safe side.
fn identifier(variable: &Variable) -> String {
    variable.name().replace(|c: char| !c.is_alphanumeric(), "_")
}
