//! What the user knows about the arcs before any are learnt.

use wildmatch::WildMatch;

use crate::structure::{Pdag, topological_order};
use crate::{Data, Error, MAX_TABLE_VARIABLES, Result, VarId, VariableKey};

/// The constraints as they were stated, by names that may hold wildcards.
#[derive(Debug, Clone, Default)]
pub(super) struct Constraints {
    pub required: Vec<(String, String)>,
    pub forbidden: Vec<(String, String)>,
    pub tiers: Vec<Vec<String>>,
    pub max_parents: Option<usize>,
}

/// What the graph must obey. Ties go to the earlier variable, so the variables are numbered by name
/// here, which makes the order of the columns moot.
#[derive(Debug, Clone)]
pub(super) struct Rules {
    /// The data's variable for each number.
    pub ids: Vec<VarId>,
    pub required: Pdag,
    /// A row for each child.
    forbidden: Vec<bool>,
    pub most_parents: usize,
}

impl Constraints {
    pub fn rules(&self, data: &Data) -> Result<Rules> {
        let (variables, count) = (data.variables(), data.variables().len());
        let mut ids: Vec<_> = (0..count).map(VarId::at).collect();
        ids.sort_by_cached_key(|id| (variables[id.index()].name().to_lowercase(), *id));
        let name = |number: usize| variables[ids[number].index()].name();
        // The variables that a pattern names, and whether it does so by wildcards.
        let matching = |pattern: &str| match pattern.id_in(data.shared_variables()) {
            Ok(id) => Ok((Vec::from_iter(ids.iter().position(|&other| other == id)), false)),
            Err(error) => {
                let matcher = WildMatch::new_case_insensitive(pattern.trim());
                let found = Vec::from_iter((0..count).filter(|&at| matcher.matches(name(at))));
                if found.is_empty() { Err(error) } else { Ok((found, true)) }
            }
        };
        let each_arc = |(parent, child): &(String, String),
                        visit: &mut dyn FnMut(usize, usize, bool)| {
            let ((parents, is_wild), (children, is_also_wild)) =
                (matching(parent)?, matching(child)?);
            if !is_wild && !is_also_wild && parents == children {
                return Err(Error::Duplicate {
                    name: parent.clone(),
                    among: "the ends of one arc".into(),
                });
            }
            for &to in &children {
                parents
                    .iter()
                    .filter(|&&from| from != to)
                    .for_each(|&from| visit(from, to, is_wild || is_also_wild));
            }
            Ok(())
        };

        let mut required = vec![Vec::new(); count];
        for arc in &self.required {
            each_arc(arc, &mut |from, to, _| required[to].push(from))?;
        }
        let cycle = |nodes: Vec<usize>| Error::Cycle {
            variables: nodes.into_iter().map(|at| name(at).into()).collect(),
        };
        topological_order(&required).map_err(cycle)?;
        let required = Pdag::with_parents(&required);

        let (mut forbidden, mut conflict) = (vec![false; count * count], None);
        // A required arc is an exception to a wildcard.
        let mut forbid = |from, to, is_wild: bool| match required.has_arc(from, to) {
            true => conflict = conflict.or((!is_wild).then_some((from, to))),
            false => forbidden[to * count + from] = true,
        };
        self.forbidden.iter().try_for_each(|arc| each_arc(arc, &mut forbid))?;
        let mut tiers = vec![None; count];
        for (tier, patterns) in self.tiers.iter().enumerate() {
            for pattern in patterns {
                let (found, is_wild) = matching(pattern)?;
                for at in found {
                    tiers[at] = match tiers[at] {
                        Some((other, false)) if !is_wild && other != tier => {
                            return Err(Error::Duplicate {
                                name: name(at).into(),
                                among: "the tiers".into(),
                            });
                        }
                        Some(known) if is_wild => Some(known),
                        _ => Some((tier, is_wild)),
                    };
                }
            }
        }
        let tiered = Vec::from_iter((0..count).filter_map(|at| Some((at, tiers[at]?.0))));
        for &(to, tier) in &tiered {
            tiered
                .iter()
                .filter(|later| later.1 > tier)
                .for_each(|later| forbid(later.0, to, false));
        }
        if let Some([parent, child]) = conflict.map(|(from, to)| [from, to].map(name)) {
            return Err(Error::data(format!(
                "the arc from `{parent}` to `{child}` is both required and forbidden"
            )));
        }
        let most_parents = self.max_parents.unwrap_or(usize::MAX).min(MAX_TABLE_VARIABLES - 1);
        Ok(Rules { ids, required, forbidden, most_parents })
    }
}

impl Rules {
    pub fn forbids(&self, from: usize, to: usize) -> bool {
        self.forbidden[to * self.ids.len() + from]
    }

    /// Whether the user has said which way an arc between these two runs.
    pub fn states(&self, from: usize, to: usize) -> bool {
        self.required.has_arc(from, to) || self.forbids(to, from)
    }

    /// Adds an arc to `graph` if the rules and its other arcs allow that. Returns whether it did.
    pub fn try_arc(&self, graph: &mut Pdag, from: usize, to: usize) -> bool {
        graph.has_arc(from, to)
            || (!self.forbids(from, to)
                && graph.parents[to].len() < self.most_parents
                && graph.try_direct(from, to))
    }

    /// A DAG that obeys the rules and has the links of `graph`, as far as it can.
    pub fn nearest_dag(&self, graph: &Pdag) -> Pdag {
        let mut dag = self.required.clone();
        for (from, to) in graph.extension().arcs() {
            _ = self.try_arc(&mut dag, from, to) || self.try_arc(&mut dag, to, from);
        }
        dag
    }

    /// The same rules, with arcs only between the nodes that are adjacent in `graph`.
    pub fn within(&self, graph: &Pdag) -> Self {
        let count = self.ids.len();
        let is_out = |at: usize| self.forbidden[at] || !graph.are_adjacent(at / count, at % count);
        Self { forbidden: (0..count * count).map(is_out).collect(), ..self.clone() }
    }

    /// `graph` with the data's indices for its nodes.
    pub fn by_index(&self, graph: &Pdag) -> Pdag {
        let index = |(one, other): (usize, usize)| (self.ids[one].index(), self.ids[other].index());
        let mut moved = Pdag::with_arcs(graph.len(), graph.arcs().map(index));
        graph.edges().map(index).for_each(|(one, other)| moved.connect(one, other));
        moved
    }
}
