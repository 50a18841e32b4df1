//! Running a plan, and reading its results.

use smallvec::SmallVec;

use super::kernel::{self, Axis, Scratch};
use super::plan::{Step, Tensor};
use super::semiring::{Arithmetic, Bounds};
use super::{Plan, Refusal};

/// The numbers of a network's tables.
pub(crate) trait Leaves {
    /// Copies a table into `out`, with its `variables` in this order and the last varying fastest.
    fn load(&self, leaf: usize, variables: &[u32], out: &mut [f64]) -> Bounds;
}

/// Where plans run. It keeps its allocations, and the tensors of the last run.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    numbers: Vec<f64>,
    bounds: Vec<Bounds>,
    scratch: Scratch,
    logarithms: bool,
    /// The logarithm of all that has been divided out of the total.
    ln_scale: f64,
}

impl Memory {
    /// Runs `plan`, and returns the natural logarithm of the total. The outputs mean nothing if
    /// that is minus infinity.
    ///
    /// Tensors are rescaled as they go. If the weights within one still span too much for that,
    /// the run starts again in logarithms, which are slower and have no such limit.
    ///
    /// `goes_on` is asked before each step. Once it says no, the results mean nothing.
    pub fn run(
        &mut self,
        plan: &Plan,
        leaves: &impl Leaves,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<f64, Refusal> {
        if let Some(more) = plan.size.checked_sub(self.numbers.len()) {
            let refusal = Refusal::Memory(8.0 * plan.size as f64);
            self.numbers.try_reserve_exact(more).map_err(|_| refusal)?;
            self.numbers.resize(plan.size, 0.0);
        }
        if self.run_in::<false>(plan, leaves, &mut goes_on).is_none() {
            self.run_in::<true>(plan, leaves, goes_on);
        }
        let ln_roots: f64 = plan.roots.iter().map(|&root| self.ln_sum(&plan.tensors[root])).sum();
        Ok(self.ln_scale + ln_roots)
    }

    /// The probabilities of one output.
    pub fn output(&self, plan: &Plan, output: usize) -> impl Iterator<Item = f64> {
        let tensor = &plan.tensors[plan.outputs[output]];
        let values = &self.numbers[tensor.range()];
        let total = if self.logarithms { self.ln_sum(tensor) } else { values.iter().sum() };
        values.iter().map(move |&x| if self.logarithms { (x - total).exp() } else { x / total })
    }

    /// Sets the `states` of the traced variables, last eliminated first. `choose` picks each from
    /// its weights, given those already set.
    ///
    /// Each variable has `rows` states side by side. Rows that go through the plan together share
    /// its cache misses.
    pub fn trace(
        &self,
        plan: &Plan,
        rows: usize,
        states: &mut [usize],
        mut choose: impl FnMut(&[f64]) -> usize,
    ) {
        let mut weights = SmallVec::<f64, 32>::new();
        let place = |rank: usize, row: usize| plan.order[rank] as usize * rows + row;
        for step in plan.steps.iter().rev() {
            let Some(rank) = step.traced else { continue };
            for row in 0..rows {
                // The traced variable is the first axis of each operand, other than the scalar 1.
                let [(a, a_stride), (b, b_stride)] = step.operands.map(|operand| {
                    let tensor = &plan.tensors[operand];
                    let (mut at, mut stride) = (0, usize::from(!tensor.axes.is_empty()));
                    for &axis in tensor.axes.iter().skip(1).rev() {
                        at += stride * states[place(axis as usize, row)];
                        stride *= plan.lens[axis as usize] as usize;
                    }
                    (&self.numbers[tensor.offset + at..], stride)
                });
                let pairs = (0..plan.lens[rank as usize] as usize)
                    .map(|s| (a[s * a_stride], b[s * b_stride]));
                weights.clear();
                if self.logarithms {
                    let greatest = pairs.clone().fold(f64::MIN, |most, (a, b)| most.max(a + b));
                    weights.extend(pairs.map(|(a, b)| (a + b - greatest).exp()));
                } else {
                    weights.extend(pairs.map(|(a, b)| a * b));
                }
                states[place(rank as usize, row)] = choose(&weights);
            }
        }
    }

    /// The bytes that it holds on to.
    pub fn footprint(&self) -> usize {
        size_of_val(&self.numbers[..])
    }

    /// `None` if plain numbers might lose a weight.
    fn run_in<const LOGARITHMS: bool>(
        &mut self,
        plan: &Plan,
        leaves: &impl Leaves,
        mut goes_on: impl FnMut() -> bool,
    ) -> Option<()> {
        (self.logarithms, self.ln_scale) = (LOGARITHMS, 0.0);
        self.bounds.clear();
        for (leaf, tensor) in plan.tensors[..plan.leaves].iter().enumerate() {
            let values = &mut self.numbers[tensor.range()];
            self.bounds.push(leaves.load(leaf, &plan.variables(leaf), values));
            if LOGARITHMS {
                values.iter_mut().for_each(|value| *value = value.ln());
            }
        }
        self.numbers[plan.tensors[plan.one()].offset] = if LOGARITHMS { 0.0 } else { 1.0 };
        self.bounds.push(Bounds::ONE);

        for (index, step) in plan.steps.iter().enumerate().take_while(|_| goes_on()) {
            let (result, counts) = (&plan.tensors[plan.result_of(index)], index < plan.forward);
            if !LOGARITHMS {
                let bounds = self.make_room(plan, step, step.cost / result.size as f64, counts)?;
                self.bounds.push(bounds);
            }
            self.step::<LOGARITHMS>(plan, step, result);
            if LOGARITHMS {
                // Logarithms near 0 keep the most digits.
                let values = &mut self.numbers[result.range()];
                let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                if greatest.is_finite() {
                    values.iter_mut().for_each(|value| *value -= greatest);
                    self.ln_scale += if counts { greatest } else { 0.0 };
                }
            }
        }
        Some(())
    }

    /// The bounds of a step's result, after rescaling its operands if that is needed. The scale
    /// `counts` towards the total only in a forward step.
    fn make_room(&mut self, plan: &Plan, step: &Step, terms: f64, counts: bool) -> Option<Bounds> {
        let [a, b] = step.operands;
        self.bounds[a].times(self.bounds[b], terms).or_else(|| {
            for operand in step.operands {
                let values = &mut self.numbers[plan.tensors[operand].range()];
                let Bounds { low, high } = Bounds::of(values);
                let high = if high == 0.0 { 1.0 } else { high };
                values.iter_mut().for_each(|value| *value /= high);
                self.bounds[operand] = Bounds { low: low / high, high: 1.0 };
                self.ln_scale += if counts { high.ln() } else { 0.0 };
            }
            self.bounds[a].times(self.bounds[b], terms)
        })
    }

    fn step<const LOGARITHMS: bool>(&mut self, plan: &Plan, step: &Step, result: &Tensor) {
        let (left, right) = (&plan.tensors[step.operands[0]], &plan.tensors[step.operands[1]]);
        let mut axes = SmallVec::<Axis, 16>::new();
        let mut rest = [&left.axes[..], &right.axes[..], &result.axes[..]];
        let mut sizes = [1; 3];
        while let Some(&rank) = rest.iter().filter_map(|axes| axes.last()).max() {
            let mut axis = Axis { len: plan.lens[rank as usize] as usize, strides: [0; 3] };
            for tensor in 0..3 {
                if let Some((_, slower)) = rest[tensor].split_last().filter(|end| *end.0 == rank) {
                    (rest[tensor], axis.strides[tensor]) = (slower, sizes[tensor]);
                    sizes[tensor] *= axis.len;
                }
            }
            axes.push(axis);
        }

        let (before, rest) = self.numbers.split_at_mut(result.offset);
        let (c, after) = rest.split_at_mut(result.size);
        let values = |tensor: &Tensor| match tensor.offset.checked_sub(result.range().end) {
            Some(offset) => &after[offset..][..tensor.size],
            None => &before[tensor.range()],
        };
        let (a, b) = (values(left), values(right));
        let scratch = &mut self.scratch;
        match step.maximise {
            true => kernel::contract::<Arithmetic<LOGARITHMS, true>>(&mut axes, a, b, c, scratch),
            false => kernel::contract::<Arithmetic<LOGARITHMS, false>>(&mut axes, a, b, c, scratch),
        }
    }

    fn ln_sum(&self, tensor: &Tensor) -> f64 {
        let values = self.numbers[tensor.range()].iter();
        // In logarithms, each result's greatest entry is 0.
        if self.logarithms { values.map(|x| x.exp()).sum::<f64>() } else { values.sum() }.ln()
    }
}
