//! Steps for a plain MLP on the CPU, with the backward pass written out. A process that is alone
//! stores no gradient of the weights: the optimizer takes each piece straight from its product.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use rand::RngExt;
use rand_distr::Open01;

use super::plan::Plan;
use super::ranks::Share;
use super::rule::{Block, Rule};
use super::state::State;
use super::stepper::Stepper;
use crate::convert::{self, memory};
use crate::mlp::padded;
use crate::native::{Buffer, Layer, Left, Outputs, Sparse, Target, multiply, vectorised};
use crate::rng::Purpose;
use crate::{Architecture, Loss, Result, Rng};

pub(super) struct Native {
    network: Network,
    /// All the inputs, where most are zero.
    sparse: Option<Sparse>,
    /// This step's inputs, and the next one's, which are gathered meanwhile.
    batches: [Batch; 2],
}

struct Network {
    architecture: Architecture,
    loss: Loss,
    seed: u64,
    outputs: Vec<Outputs>,
    /// The gradient by one layer's biases.
    by_biases: Vec<f32>,
}

enum Batch {
    Dense { rows: Buffer, count: usize, width: usize },
    Sparse { rows: Sparse, columns: Sparse },
}

/// Where the gradient of the weights goes.
enum Sink<'a> {
    Update(Rule),
    /// Into the `weights` of blocks that are laid out like the parameters.
    Store(Vec<[Block<'a>; 2]>),
}

/// The plan's tensors.
#[derive(Clone, Copy)]
struct Data<'a> {
    inputs: ArrayView2<'a, f32>,
    /// One of these two holds the targets.
    classes: &'a [i64],
    values: &'a [f32],
    weights: Option<&'a [f32]>,
}

impl Native {
    pub fn new(architecture: &Architecture, loss: Loss, seed: u64, plan: &Plan) -> Self {
        let (rows, width) = (plan.batch_size, architecture.sizes[0]);
        // SAFETY: nothing writes to the data in this call.
        let inputs = unsafe { Data::of(plan, loss) }.inputs;
        let sparse = (!plan.is_streamed() && Sparse::suits(inputs)).then(|| Sparse::new(inputs));
        let batches = [(); 2].map(|()| match sparse {
            Some(_) => Batch::Sparse { rows: Sparse::default(), columns: Sparse::default() },
            None => Batch::Dense { rows: Buffer::new(rows, width), count: 0, width },
        });
        let outputs = architecture.sizes[1..].iter().map(|&n| Outputs::new(rows, n)).collect();
        let network = Network {
            architecture: architecture.clone(),
            loss,
            seed,
            outputs,
            by_biases: Vec::new(),
        };
        Self { network, sparse, batches }
    }

    /// Gives the mean loss over a `share` of the batch of `step`, and stores its `gradient`.
    pub fn differentiate(
        &mut self,
        state: &State,
        plan: &Plan,
        step: usize,
        share: &Share,
        gradient: &mut [f32],
    ) -> f32 {
        let Self { network, sparse, batches: [batch, _] } = self;
        // SAFETY: these are separate tensors, which nothing else uses in this call.
        let (data, order, all) =
            unsafe { (Data::of(plan, network.loss), &*memory::<i64>(&plan.order), state.block()) };
        let rows = &order[plan.rows_of(step)][share.rows.clone()];
        let mut parameters = network.layers(all);
        let sink = Sink::Store(network.layers(Block { weights: gradient, ..Block::default() }));
        let step = plan.first_step + step;
        rayon::scope(|_| {
            batch.gather(data, sparse.as_ref(), rows);
            network.forward(&parameters, batch, share, step);
            let loss = network.compare(data, rows);
            network.backward(&mut parameters, batch, rows.len(), sink);
            loss
        })
    }
}

impl Stepper for Native {
    fn run(&mut self, state: &State, plan: &Plan, steps: Range<usize>) -> Result<()> {
        let Self { network, sparse, batches } = self;
        // SAFETY: these are separate tensors, which nothing else uses until the steps are over.
        let (data, order, losses, all) = unsafe {
            let data = Data::of(plan, network.loss);
            (data, &*memory::<i64>(&plan.order), memory(&plan.losses), state.block())
        };
        let mut parameters = network.layers(all);
        let rows: Vec<&[i64]> = steps.clone().map(|step| &order[plan.rows_of(step)]).collect();
        let (rules, first_step, sparse) = (&plan.rules.0, plan.first_step, sparse.as_ref());

        // Inside the pool, handing work to another thread costs far less.
        rayon::scope(|_| {
            let [mut batch, mut next] = batches.each_mut();
            batch.gather(data, sparse, rows[0]);
            for (index, step) in steps.enumerate() {
                let mut take = || {
                    let count = rows[index].len();
                    let whole = Share { rows: 0..count, batch_size: count };
                    network.forward(&parameters, batch, &whole, first_step + step);
                    losses[step] = network.compare(data, rows[index]);
                    network.backward(&mut parameters, batch, count, Sink::Update(rules[step]));
                };
                let mut gather = || rows.get(index + 1).map(|rows| next.gather(data, sparse, rows));
                match rows[index].len() * data.inputs.ncols() {
                    20_000.. => rayon::join(take, gather),
                    _ => (take(), gather()),
                };
                std::mem::swap(&mut batch, &mut next);
            }
        });
        Ok(())
    }

    fn method(&self) -> &'static str {
        if self.sparse.is_some() { "fused sparse kernels" } else { "fused kernels" }
    }
}

impl Network {
    /// Each layer's weights and biases in `all`.
    fn layers<'a>(&self, mut all: Block<'a>) -> Vec<[Block<'a>; 2]> {
        let Architecture { sizes, bias, .. } = &self.architecture;
        let layer = |pair: &[usize]| {
            [pair[0], usize::from(*bias)].map(|rows| all.take_front(rows * padded(pair[1])))
        };
        sizes.windows(2).map(layer).collect()
    }

    fn forward(&mut self, parameters: &[[Block; 2]], batch: &Batch, share: &Share, step: usize) {
        let rows = share.rows.len();
        let Architecture { ref sizes, dropout, .. } = self.architecture;
        let mut rng = Rng::stream(self.seed, Purpose::Step, step);
        for (index, [weights, biases]) in parameters.iter().enumerate() {
            let (before, [outputs, ..]) = self.outputs.split_at_mut(index) else { unreachable!() };
            let inputs = before.last().map_or_else(|| batch.rows(), |b| Left::Dense(b.view(rows)));
            let activation = self.architecture.activation_after(index);
            let weights = matrix(weights.weights, sizes[index]);
            Layer { weights, biases: biases.weights, activation }.forward(inputs, rows, outputs);
            if activation.is_some() && dropout > 0.0 {
                drop_out(outputs, share, dropout, &mut rng);
            }
        }
    }

    /// Gives the mean loss, and leaves its gradient as the last layer's slopes.
    fn compare(&mut self, data: Data, rows: &[i64]) -> f32 {
        let Outputs { values, slopes, width } = self.outputs.last_mut().expect("there is a layer");
        let each = values.rows_mut().zip(slopes.rows_mut()).zip(rows);
        vectorised(
            #[inline(always)]
            || {
                let mut sum = 0.0;
                for ((outputs, gradient), &row) in each {
                    let (target, weight) = data.target(row as usize);
                    let weight = weight / rows.len() as f32;
                    sum += self.loss.with_gradient(&outputs[..*width], target, weight, gradient);
                }
                sum
            },
        )
    }

    fn backward(
        &mut self,
        parameters: &mut [[Block; 2]],
        batch: &Batch,
        rows: usize,
        mut sink: Sink,
    ) {
        for (index, [weights, biases]) in parameters.iter_mut().enumerate().rev() {
            let (before, [outputs, ..]) = self.outputs.split_at_mut(index) else { unreachable!() };
            let (gradient, inputs) = (outputs.slopes.view(rows), self.architecture.sizes[index]);
            let mut columns = batch.columns();
            if let Some(before) = before.last_mut() {
                multiply(
                    Left::Dense(gradient.split_at(Axis(1), outputs.width).0),
                    matrix(weights.weights, inputs).split_at(Axis(1), outputs.width).0.t(),
                    [Some(before.slopes.view_mut(rows))],
                    #[inline(always)]
                    |_, sums, [slopes]| *slopes = std::array::from_fn(|at| slopes[at] * sums[at]),
                );
                columns = Left::Dense(before.view(rows).reversed_axes());
            }
            self.by_biases.resize(biases.weights.len(), 0.0);
            outputs.slopes.sum_rows(rows, &mut self.by_biases);
            let sums = &self.by_biases;
            match sink {
                Sink::Update(rule) => {
                    update(weights, inputs, columns, gradient, rule);
                    vectorised(
                        #[inline(always)]
                        || rule.apply(biases.reborrow(), sums),
                    );
                }
                Sink::Store(ref mut layers) => {
                    let [weights, biases] = &mut layers[index];
                    store(weights.weights, inputs, columns, gradient);
                    biases.weights.copy_from_slice(sums);
                }
            }
        }
    }
}

/// Applies `rule` to the weights in `block`, whose gradient is `columns` times `gradient`.
fn update(block: &mut Block, inputs: usize, columns: Left, gradient: ArrayView2<f32>, rule: Rule) {
    let Block { weights, means, squares } = block.reborrow();
    let shaped = |part| ArrayViewMut2::from_shape((inputs, gradient.ncols()), part).ok();
    multiply(
        columns,
        gradient,
        [weights, means, squares].map(shaped),
        #[inline(always)]
        |_, sums, [weights, means, squares]| rule.apply(Block { weights, means, squares }, &sums),
    );
}

/// Writes `columns` times `gradient` to `place`.
fn store(place: &mut [f32], inputs: usize, columns: Left, gradient: ArrayView2<f32>) {
    multiply(
        columns,
        gradient,
        [ArrayViewMut2::from_shape((inputs, gradient.ncols()), place).ok()],
        #[inline(always)]
        |_, sums, [place]| *place = sums,
    );
}

/// Draws as [`Mlp::forward_train`](crate::Mlp::forward_train) does, so both drop the same units.
fn drop_out(outputs: &mut Outputs, share: &Share, probability: f64, rng: &mut Rng) {
    let (least, scale) = (probability as f32, (1.0 - probability).recip() as f32);
    let (rows, mut draw) = (share.rows.len(), || rng.sample::<f32, _>(Open01));
    let [before, after] = share.around(rows * outputs.width);
    (0..before).for_each(|_| _ = draw());
    for (values, slopes) in outputs.values.rows_mut().zip(outputs.slopes.rows_mut()).take(rows) {
        for (value, slope) in values[..outputs.width].iter_mut().zip(slopes) {
            let factor = f32::from(draw() >= least) * scale;
            (*value, *slope) = (*value * factor, *slope * factor);
        }
    }
    (0..after).for_each(|_| _ = draw());
}

fn matrix(floats: &[f32], rows: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows, floats.len() / rows), floats).expect("the floats fill the rows")
}

impl Batch {
    fn gather(&mut self, data: Data, sparse: Option<&Sparse>, chosen: &[i64]) {
        let chosen = chosen.iter().map(|&row| row as usize);
        match self {
            Self::Sparse { rows, columns } => {
                rows.select(sparse.expect("a sparse batch has sparse data"), chosen);
                columns.transpose(rows);
            }
            Self::Dense { rows, count, width } => {
                *count = chosen.len();
                for (place, row) in rows.rows_mut().zip(chosen) {
                    let row = data.inputs.row(row).to_slice().expect("the data is contiguous");
                    place[..*width].copy_from_slice(row);
                }
            }
        }
    }

    fn rows(&self) -> Left<'_> {
        match self {
            Self::Sparse { rows, .. } => Left::Sparse(rows),
            Self::Dense { rows, count, width } => {
                Left::Dense(rows.view(*count).split_at(Axis(1), *width).0)
            }
        }
    }

    fn columns(&self) -> Left<'_> {
        match (self, self.rows()) {
            (Self::Sparse { columns, .. }, _) => Left::Sparse(columns),
            (_, Left::Dense(rows)) => Left::Dense(rows.reversed_axes()),
            _ => unreachable!("a dense batch has dense rows"),
        }
    }
}

impl<'a> Data<'a> {
    /// # Safety
    /// While it lives, nothing writes to the plan's data.
    unsafe fn of(plan: &'a Plan, loss: Loss) -> Self {
        let [inputs, targets] = [&plan.data[0], &plan.data[1]];
        // SAFETY: the caller leaves the data alone.
        unsafe {
            let (classes, values): (&[i64], &[f32]) = match loss {
                Loss::CrossEntropy => (memory(targets), &[]),
                _ => (&[], memory(targets)),
            };
            let weights = plan.data.get(2).map(|weights| &*memory(weights));
            Self { inputs: convert::matrix(inputs), classes, values, weights }
        }
    }

    /// A row's target, and its weight.
    #[inline(always)]
    fn target(self, row: usize) -> (Target<'a>, f32) {
        let width = self.values.len() / self.inputs.nrows();
        let target = match self.classes.get(row) {
            Some(&class) => Target::Class(class as usize),
            None => Target::Values(&self.values[row * width..][..width]),
        };
        (target, self.weights.map_or(1.0, |weights| weights[row]))
    }
}
