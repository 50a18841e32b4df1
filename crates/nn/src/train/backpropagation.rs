//! An MLP's gradient on the CPU, with the backward pass written out. Where the settings allow, no
//! gradient of the weights is stored: the optimizer takes each piece straight from its product.

use std::ops::Range;

use credence_kernels::{Left, Matrix, Sparse, layer_norm, multiply, padded, vectorised};
use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use rand::RngExt;
use rand_distr::Open01;

use super::plan::Plan;
use super::rule::{Block, Rule};
use super::state::State;
use super::stepper::Stepper;
use super::update::Gradient;
use crate::architecture::DenseLayer;
use crate::examples::{self, Examples};
use crate::forward::{self, Outputs, rows_of};
use crate::rng::Purpose;
use crate::share::Share;
use crate::{Architecture, Dataset, Loss, Result, Rng, Score};

pub(super) struct Backpropagation<'a> {
    network: Network<'a>,
    /// All the inputs, where most are zero.
    sparse: Option<Sparse>,
    /// This step's inputs, and the next one's, which are gathered meanwhile.
    batches: [Batch; 2],
}

struct Network<'a> {
    architecture: &'a Architecture,
    layers: Vec<DenseLayer>,
    loss: Loss,
    seed: u64,
    outputs: Vec<Outputs>,
    /// The gradient by one vector of parameters.
    sums: Vec<f32>,
}

enum Batch {
    Dense { rows: Matrix, count: usize, width: usize },
    Sparse { rows: Sparse, columns: Sparse },
}

/// Where the gradient goes.
enum Sink<'a> {
    Update(Rule, Block<'a>),
    Store { weights: &'a [f32], gradient: &'a mut [f32] },
}

impl<'a> Backpropagation<'a> {
    pub fn new(architecture: &'a Architecture, loss: Loss, seed: u64, plan: &Plan) -> Self {
        let (rows, inputs) = (plan.batch_size, Examples::of(&plan.data).inputs);
        let (sparse, width) = (Sparse::suits(inputs).then(|| Sparse::new(inputs)), inputs.ncols());
        let batches = [(); 2].map(|()| match sparse {
            Some(_) => Batch::Sparse { rows: Sparse::default(), columns: Sparse::default() },
            None => Batch::Dense { rows: Matrix::staggered(rows, width), count: 0, width },
        });
        let layers = architecture.layers();
        let outputs = layers.iter().map(|layer| Outputs::new(rows, layer)).collect();
        let network = Network { architecture, layers, loss, seed, outputs, sums: Vec::new() };
        Self { network, sparse, batches }
    }
}

impl Gradient for Backpropagation<'_> {
    fn differentiate(
        &mut self,
        weights: &[f32],
        plan: &Plan,
        step: usize,
        share: &Share,
        gradient: &mut [f32],
    ) -> Result<f32> {
        let Self { network, sparse, batches: [batch, _] } = self;
        let (data, rows) = (Examples::of(&plan.data), &plan.rows_of(step)[share.rows.clone()]);
        batch.gather(data, sparse.as_ref(), rows);
        network.forward(weights, batch, share, plan.first_step + step);
        let loss = network.compare(data, rows);
        network.backward(batch, rows.len(), Sink::Store { weights, gradient });
        Ok(loss)
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        let Network { architecture, loss, .. } = self.network;
        examples::score(data, loss, |inputs| Ok(forward::predict(architecture, weights, inputs)))
    }
}

impl Stepper for Backpropagation<'_> {
    fn run(
        &mut self,
        state: &mut State,
        plan: &Plan,
        steps: Range<usize>,
        losses: &mut Vec<f32>,
    ) -> Result<()> {
        let Self { network, sparse, batches } = self;
        let (data, sparse, end) = (Examples::of(&plan.data), sparse.as_ref(), steps.end);
        // Inside the pool, handing work to another thread costs far less.
        rayon::scope(|_| {
            let [mut batch, mut next] = batches.each_mut();
            batch.gather(data, sparse, plan.rows_of(steps.start));
            for step in steps {
                let rows = plan.rows_of(step);
                let mut take = || {
                    let whole = Share::whole(rows.len());
                    network.forward(state.weights, batch, &whole, plan.first_step + step);
                    losses.push(network.compare(data, rows));
                    network.backward(
                        batch,
                        rows.len(),
                        Sink::Update(plan.rules[step], state.block()),
                    );
                };
                let mut gather =
                    || (step + 1 < end).then(|| next.gather(data, sparse, plan.rows_of(step + 1)));
                match rows.len() * data.inputs.ncols() {
                    20_000.. => rayon::join(take, gather),
                    _ => (take(), gather()),
                };
                std::mem::swap(&mut batch, &mut next);
            }
        });
        Ok(())
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        Gradient::score(self, weights, data)
    }

    fn method(&self) -> &'static str {
        if self.sparse.is_some() { "fused sparse kernels" } else { "fused kernels" }
    }
}

impl Network<'_> {
    fn forward(&mut self, weights: &[f32], batch: &Batch, share: &Share, step: usize) {
        let (rows, dropout) = (share.rows.len(), self.architecture.dropout);
        let mut rng = Rng::stream(self.seed, Purpose::Step, step);
        for (index, layer) in self.layers.iter().enumerate() {
            let (before, [outputs, ..]) = self.outputs.split_at_mut(index) else { unreachable!() };
            let inputs = before.last().map_or_else(|| batch.rows(), |b| Left::Dense(b.view(rows)));
            outputs.fill(layer, weights, inputs, rows);
            if layer.activation.is_some() && dropout > 0.0 {
                drop_out(outputs, share, dropout, &mut rng);
            }
        }
    }

    /// Gives the mean loss, and leaves its gradient as the last layer's slopes.
    fn compare(&mut self, data: Examples, rows: &[usize]) -> f32 {
        let Outputs { values, slopes, width, .. } =
            self.outputs.last_mut().expect("it has a layer");
        vectorised(
            #[inline(always)]
            || {
                let mut sum = 0.0;
                for (at, &row) in rows.iter().enumerate() {
                    let (outputs, (target, weight)) = (&values.row(at)[..*width], data.target(row));
                    let weight = weight / rows.len() as f32;
                    sum += self.loss.with_gradient(outputs, target, weight, slopes.row_mut(at));
                }
                sum
            },
        )
    }

    fn backward(&mut self, batch: &Batch, rows: usize, mut sink: Sink) {
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let (before, [outputs, ..]) = self.outputs.split_at_mut(index) else { unreachable!() };
            through_layer_norm(layer, outputs, rows, &mut sink, &mut self.sums);
            let gradient = outputs.slopes.view(0..rows, 0..padded(layer.outputs));
            let mut columns = batch.columns();
            if let Some(before) = before.last_mut() {
                let weights = rows_of(&sink.weights()[layer.weights.clone()], layer.outputs);
                multiply(
                    Left::Dense(gradient.split_at(Axis(1), layer.outputs).0),
                    weights.split_at(Axis(1), layer.outputs).0.t(),
                    [Some(before.slopes.view_mut(rows, padded(layer.inputs)))],
                    #[inline(always)]
                    |_, sums, [slopes]| *slopes = std::array::from_fn(|at| slopes[at] * sums[at]),
                );
                columns = Left::Dense(before.view(rows).reversed_axes());
            }
            sink.take_product(layer, columns, gradient);
            sink.take_sum(layer.biases.clone(), &outputs.slopes, rows, &mut self.sums);
        }
    }
}

/// Takes the layer's slopes back through its layer norm, if it has one.
fn through_layer_norm(
    layer: &DenseLayer,
    outputs: &mut Outputs,
    rows: usize,
    sink: &mut Sink,
    sums: &mut Vec<f32>,
) {
    let Outputs { slopes, normalised: Some((normalised, scales)), width, .. } = outputs else {
        return;
    };
    sink.take_sum(layer.shifts.clone(), slopes, rows, sums);
    let gains = &sink.weights()[layer.gains.clone()];
    sums.fill(0.0);
    vectorised(
        #[inline(always)]
        || {
            for (row, &scale) in scales[..rows].iter().enumerate() {
                let (slopes, row) =
                    (&mut slopes.row_mut(row)[..*width], &normalised.row(row)[..*width]);
                for (((slope, x), gain), sum) in
                    slopes.iter_mut().zip(row).zip(gains).zip(&mut *sums)
                {
                    *sum += *slope * x;
                    *slope *= gain;
                }
                layer_norm::backward(slopes, row, scale);
            }
        },
    );
    sink.take(layer.gains.clone(), sums);
}

impl Sink<'_> {
    fn weights(&self) -> &[f32] {
        match self {
            Self::Update(_, block) => block.weights,
            Self::Store { weights, .. } => weights,
        }
    }

    /// Takes the gradient by the parameters in `range`.
    fn take(&mut self, range: Range<usize>, values: &[f32]) {
        match self {
            Self::Update(rule, all) => vectorised(
                #[inline(always)]
                || rule.apply(all.part(range), values),
            ),
            Self::Store { gradient, .. } => gradient[range].copy_from_slice(values),
        }
    }

    /// Takes the gradient that is the sum of the first `rows` of `slopes`.
    fn take_sum(&mut self, range: Range<usize>, slopes: &Matrix, rows: usize, sums: &mut Vec<f32>) {
        sums.clear();
        sums.resize(range.len(), 0.0);
        slopes.add_rows_to(rows, sums);
        self.take(range, sums);
    }

    /// Takes the gradient by the layer's weights, which is `columns` times `slopes`.
    fn take_product(&mut self, layer: &DenseLayer, columns: Left, slopes: ArrayView2<f32>) {
        let shaped = |part| ArrayViewMut2::from_shape((layer.inputs, slopes.ncols()), part).ok();
        match self {
            &mut Self::Update(rule, ref mut all) => {
                let Block { weights, means, squares } = all.part(layer.weights.clone());
                multiply(
                    columns,
                    slopes,
                    [weights, means, squares].map(shaped),
                    #[inline(always)]
                    |_, sums, [weights, means, squares]| {
                        rule.apply(Block { weights, means, squares }, &sums)
                    },
                );
            }
            Self::Store { gradient, .. } => multiply(
                columns,
                slopes,
                [shaped(&mut gradient[layer.weights.clone()])],
                #[inline(always)]
                |_, sums, [place]| *place = sums,
            ),
        }
    }
}

/// Draws as the forward pass on tensors does, so both drop the same units.
fn drop_out(outputs: &mut Outputs, share: &Share, probability: f64, rng: &mut Rng) {
    let (least, scale) = (probability as f32, (1.0 - probability).recip() as f32);
    let (rows, mut draw) = (share.rows.len(), || rng.sample::<f32, _>(Open01));
    let [before, after] = share.around(rows * outputs.width);
    (0..before).for_each(|_| _ = draw());
    for row in 0..rows {
        let (values, slopes) = (outputs.values.row_mut(row), outputs.slopes.row_mut(row));
        for (value, slope) in values[..outputs.width].iter_mut().zip(slopes) {
            let factor = f32::from(draw() >= least) * scale;
            (*value, *slope) = (*value * factor, *slope * factor);
        }
    }
    (0..after).for_each(|_| _ = draw());
}

impl Batch {
    fn gather(&mut self, data: Examples, sparse: Option<&Sparse>, chosen: &[usize]) {
        match self {
            Self::Sparse { rows, columns } => {
                rows.select(
                    sparse.expect("a sparse batch has sparse data"),
                    chosen.iter().copied(),
                );
                columns.transpose(rows);
            }
            Self::Dense { rows, count, width } => {
                *count = chosen.len();
                for (at, &row) in chosen.iter().enumerate() {
                    let row = data.inputs.row(row).to_slice().expect("the data is contiguous");
                    rows.row_mut(at)[..*width].copy_from_slice(row);
                }
            }
        }
    }

    fn rows(&self) -> Left<'_> {
        match self {
            Self::Sparse { rows, .. } => Left::Sparse(rows),
            Self::Dense { rows, count, width } => Left::Dense(rows.view(0..*count, 0..*width)),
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
