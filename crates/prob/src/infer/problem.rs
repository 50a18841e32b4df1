//! Some of a model's tables, cut down to the variables and states that are still open.

use smallvec::SmallVec;

use super::domains::Domains;
use super::{Marginals, Query};
use crate::contract::{Axes, Bounds, Leaves, Network};
use crate::model::strides;
use crate::{Factor, VarId};

/// Its variables are numbered from 0 in the model's order, and so are each one's possible states.
#[derive(Clone)]
pub(super) struct Problem<'a> {
    /// The open variables.
    pub variables: Vec<VarId>,
    /// The possible states of them all, and where each variable's start.
    possible: Vec<u16>,
    starts: Vec<usize>,
    /// The tables that hold an open variable, with their indices.
    pub leaves: Vec<(usize, &'a Factor)>,
    /// The others, each of which is one number.
    constants: Vec<&'a Factor>,
}

/// A problem, with the states of the variables that are not open in it.
pub(super) struct Sliced<'a>(pub &'a Problem<'a>, pub &'a [u16]);

/// Positions in a table.
type Positions = SmallVec<u32, 64>;

impl<'a> Problem<'a> {
    /// `factors`, in which those variables stay open that `is_open` accepts. They must be free.
    pub fn new(
        query: &'a Query,
        domains: &Domains,
        factors: &[usize],
        is_open: impl Fn(VarId) -> bool,
    ) -> Self {
        let (mut variables, mut leaves, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (index, factor) in factors.iter().map(|&index| (index, query.factor(index))) {
            let before = variables.len();
            variables.extend(factor.variables().iter().copied().filter(|&id| is_open(id)));
            if variables.len() > before {
                leaves.push((index, factor))
            } else {
                constants.push(factor)
            }
        }
        variables.sort_unstable();
        variables.dedup();
        let (mut possible, mut starts) = (Vec::new(), vec![0]);
        for &id in &variables {
            possible.extend(domains.possible(id).map(|state| state as u16));
            starts.push(possible.len());
        }
        Self { variables, possible, starts, leaves, constants }
    }

    pub fn network(&self) -> Network {
        let lens = self.starts.windows(2).map(|pair| (pair[1] - pair[0]) as u32).collect();
        Network {
            lens,
            scopes: self.leaves.iter().map(|leaf| self.numbers(leaf.1.variables())).collect(),
        }
    }

    /// The numbers of those of `ids` that are open.
    pub fn numbers<C: FromIterator<u32>>(&self, ids: &[VarId]) -> C {
        ids.iter()
            .filter_map(|id| self.variables.binary_search(id).ok())
            .map(|at| at as u32)
            .collect()
    }

    /// The model's index for each state of the variable with this number.
    pub fn states(&self, number: usize) -> &[u16] {
        &self.possible[self.starts[number]..self.starts[number + 1]]
    }

    /// The model's index for the state of `id`, given the `chosen` states of the open variables.
    pub fn state(&self, id: VarId, chosen: &[usize], domains: &Domains) -> u16 {
        match self.variables.binary_search(&id) {
            Ok(number) => self.states(number)[chosen[number]],
            Err(_) => domains.states[id.index()],
        }
    }

    /// Stores the probabilities of the possible states of the variable with this number.
    pub fn scatter(
        &self,
        number: usize,
        probabilities: impl Iterator<Item = f64>,
        marginals: &mut Marginals,
    ) {
        let slot = marginals.slot(self.variables[number]);
        self.states(number)
            .iter()
            .zip(probabilities)
            .for_each(|(&at, p)| slot[usize::from(at)] = p);
    }
}

impl Sliced<'_> {
    /// The logarithm of the product of the tables that hold no open variable.
    pub fn ln_constant(&self) -> f64 {
        let value =
            |factor: &Factor| factor.values()[factor.position(|id| self.1[id.index()].into())];
        self.0.constants.iter().fold(0.0, |sum, factor| sum + value(factor).ln())
    }

    /// Where each combination of the `open` variables' states lies in a table over `scope`, whose
    /// variables have `lens` states. The last open variable varies fastest.
    pub fn positions(
        &self,
        scope: &[VarId],
        lens: &[u16],
        open: &Axes,
    ) -> impl Iterator<Item = usize> + use<> {
        let (outer, inner) = self.position_lists(scope, lens, open);
        outer
            .into_iter()
            .flat_map(move |start| inner.clone().into_iter().map(move |at| (start + at) as usize))
    }

    /// The same for `factor`, as a list.
    pub fn position_list(&self, factor: &Factor, open: &[u32]) -> Vec<u32> {
        let (outer, inner) = self.position_lists(factor.variables(), factor.lens(), open);
        let mut all = Vec::with_capacity(outer.len() * inner.len());
        outer.iter().for_each(|start| all.extend(inner.iter().map(|at| start + at)));
        all
    }

    /// Two short lists whose sums are the [positions](Self::positions). The second varies faster.
    fn position_lists(
        &self,
        scope: &[VarId],
        lens: &[u16],
        open: &[u32],
    ) -> (Positions, Positions) {
        let Self(problem, states) = self;
        let mut strides = strides(lens);
        let (mut outer, mut inner): (Positions, Positions) =
            (SmallVec::from([0]), SmallVec::from([0]));
        for &number in open.iter().rev() {
            let id = problem.variables[number as usize];
            let axis = scope.iter().position(|&known| known == id).expect("open in this table");
            let stride = std::mem::take(&mut strides[axis]) as u32;
            let list = if inner.len() < 16 { &mut inner } else { &mut outer };
            let (faster, possible) = (list.len(), problem.states(number as usize));
            list.resize(faster * possible.len(), 0);
            let list = &mut list[..];
            for (block, &state) in possible.iter().enumerate().rev() {
                (0..faster).for_each(|at| {
                    list[block * faster + at] = list[at] + u32::from(state) * stride
                });
            }
        }
        let fixed =
            scope.iter().zip(strides).map(|(id, stride)| usize::from(states[id.index()]) * stride);
        let start = fixed.sum::<usize>() as u32;
        outer.iter_mut().for_each(|position| *position += start);
        (outer, inner)
    }
}

impl Leaves for Sliced<'_> {
    fn load(&self, leaf: usize, variables: &[u32], out: &mut [f64]) -> Bounds {
        let factor = self.0.leaves[leaf].1;
        let (outer, inner) = self.position_lists(factor.variables(), factor.lens(), variables);
        for (block, &start) in out.chunks_exact_mut(inner.len()).zip(&outer) {
            let values = &factor.values()[start as usize..];
            block.iter_mut().zip(&inner[..]).for_each(|(cell, &at)| *cell = values[at as usize]);
        }
        factor.bounds()
    }
}
