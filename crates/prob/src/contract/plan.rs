//! What is to be computed, and the steps that compute it.

use std::ops::Range;

use smallvec::SmallVec;

use super::{arena, order, outputs, tree};

/// Variables by number.
pub(crate) type Axes = SmallVec<u32, 4>;

/// The shape of a product of tables. Every variable is in some table.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Network {
    /// The number of states of each variable.
    pub lens: Vec<u32>,
    /// The variables of each table.
    pub scopes: Vec<Axes>,
}

/// What to compute besides the total.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    /// One output for each of these variables, of which there may be none.
    Marginals(Vec<u32>),
    /// One output for each table: the joint distribution of its variables.
    Tables,
    /// One output for each table: the derivative of the total by each entry, up to a factor.
    Derivatives,
    /// One output: the joint distribution of these variables.
    Joint(Vec<u32>),
    /// Maximises over these variables, once the others are summed out, and can trace the best.
    Maximum(Vec<u32>),
    /// Can trace draws of all variables.
    Samples,
}

/// Why there is no plan.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Refusal {
    /// It would take so many bytes.
    Memory(f64),
    /// A first try suggests so many nanoseconds, which is more than the caller would spend.
    Time(f64),
}

/// A list of steps over tensors that have their places in memory.
///
/// Inside it, variables are numbered by their rank in the elimination order. Tensors list them in
/// rising rank, and the last varies fastest.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// The variable of each rank.
    pub(super) order: Vec<u32>,
    /// The number of states at each rank.
    pub(super) lens: Vec<u32>,
    /// The tables, then the scalar 1, then the result of each step.
    pub(super) tensors: Vec<Tensor>,
    pub(super) leaves: usize,
    pub(super) steps: Vec<Step>,
    /// How many of the first steps make the total.
    pub(super) forward: usize,
    /// The tensors whose sums multiply to the total.
    pub(super) roots: Vec<usize>,
    pub(super) outputs: Vec<usize>,
    /// Numbers in memory.
    pub(super) size: usize,
}

#[derive(Debug, Clone)]
pub(super) struct Tensor {
    pub axes: SmallVec<u32, 8>,
    pub size: usize,
    pub offset: usize,
}

/// Multiplies two tensors, and eliminates the variables that the result lacks.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub operands: [usize; 2],
    /// Whether it takes the maximum rather than the sum.
    pub maximise: bool,
    /// The one rank that it eliminates, if that is to be traced back.
    pub traced: Option<u32>,
    /// Its multiplications.
    pub cost: f64,
}

impl Plan {
    /// Plans `goal` within `budget` bytes, unless a first try takes over `patience` nanoseconds.
    ///
    /// The plan depends on nothing else, so answers do not vary with timing or threads.
    pub fn new(
        network: &Network,
        goal: &Goal,
        budget: u64,
        patience: f64,
    ) -> Result<Self, Refusal> {
        let (late, passes) = match goal {
            Goal::Joint(late) | Goal::Maximum(late) => (&late[..], 1.0),
            Goal::Marginals(wanted) if wanted.is_empty() => (&[][..], 1.0),
            Goal::Samples => (&[][..], 1.0),
            Goal::Marginals(_) | Goal::Tables | Goal::Derivatives => (&[][..], 2.5),
        };
        let order = order::search(network, late, passes * NANOSECONDS_PER_PRODUCT, patience)?;
        let mut plan = tree::build(network, goal, order);
        outputs::add(&mut plan, goal);
        arena::place(&mut plan);
        let bytes = plan.size as f64 * size_of::<f64>() as f64;
        if bytes > budget as f64 { Err(Refusal::Memory(bytes)) } else { Ok(plan) }
    }

    /// Roughly how long it takes to run.
    pub fn nanoseconds(&self) -> f64 {
        self.steps.iter().map(|step| 100.0 + step.cost * NANOSECONDS_PER_PRODUCT).sum()
    }

    /// Roughly how many bytes the plan itself takes.
    pub fn footprint(&self) -> usize {
        self.tensors.len() * (size_of::<Tensor>() + size_of::<Step>() + size_of::<Axes>())
    }

    /// The variables of an output, of which the last varies fastest.
    pub fn output_variables(&self, output: usize) -> Axes {
        self.variables(self.outputs[output])
    }

    pub(super) fn variables(&self, tensor: usize) -> Axes {
        self.tensors[tensor].axes.iter().map(|&rank| self.order[rank as usize]).collect()
    }

    /// The rank of each variable.
    pub(super) fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![0; self.order.len()];
        (0..).zip(&self.order).for_each(|(rank, &variable)| ranks[variable as usize] = rank);
        ranks
    }

    /// The tensor that holds the scalar 1.
    pub(super) fn one(&self) -> usize {
        self.leaves
    }

    pub(super) fn result_of(&self, step: usize) -> usize {
        self.leaves + 1 + step
    }

    pub(super) fn step_of(&self, tensor: usize) -> Option<&Step> {
        self.steps.get(tensor.checked_sub(self.leaves + 1)?)
    }

    pub(super) fn size_of(&self, axes: &[u32]) -> usize {
        axes.iter().fold(1, |size, &rank| size.saturating_mul(self.lens[rank as usize] as usize))
    }

    pub(super) fn add_tensor(&mut self, axes: SmallVec<u32, 8>) -> usize {
        self.tensors.push(Tensor { size: self.size_of(&axes), axes, offset: 0 });
        self.tensors.len() - 1
    }

    /// Adds a step, and returns its result.
    pub(super) fn add_step(&mut self, step: Step, axes: SmallVec<u32, 8>) -> usize {
        self.steps.push(step);
        self.add_tensor(axes)
    }
}

impl Tensor {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.size
    }
}

impl Step {
    pub fn sum(operands: [usize; 2], cost: f64) -> Self {
        Self { operands, maximise: false, traced: None, cost }
    }
}

/// Only weighs planning against running, so it need not fit the machine closely.
const NANOSECONDS_PER_PRODUCT: f64 = 0.4;
