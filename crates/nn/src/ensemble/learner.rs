//! An ensemble in training: its members' weights in one vector, their gradient, and their scores.

use credence_kernels::Matrix;
use credence_kernels::ops::{Gradient as Sums, Linear, Ops, Tape};
use ndarray::{Array2, ArrayView2, Axis};
use rand::Rng as _;
use rayon::prelude::*;

use super::embeddings::Embeddings;
use super::head::Head;
use super::{CHUNK, Ensemble, MEMBERS, Member, Slot, infer, layers, rows_of, shape};
use crate::rng::Purpose;
use crate::share::Share;
use crate::train::plan::Plan;
use crate::train::update::Gradient;
use crate::{Architecture, Dataset, Device, Init, Loss, MlpBuilder, Result, Rng, Score};

/// All of an ensemble but its weights. A member's are its MLP's, and then its embeddings'.
///
/// Its data has four arrays: each row's positions in the slots; its targets, with NaN for a missing
/// one; its weight; and a bit for each member that holds it out.
#[derive(Debug)]
pub(crate) struct Learner {
    architecture: Architecture,
    layers: Vec<Linear>,
    embeddings: Embeddings,
    heads: Vec<Head>,
    /// How many outputs the finished ensemble keeps.
    outputs: usize,
    dropout: f32,
}

/// What members made of the rows that they held out.
pub(crate) struct HeldOut {
    /// For each row, the mean outputs of those that held it out, after temperature scaling.
    pub outputs: Array2<f32>,
    /// What each output was multiplied by.
    factors: Vec<f32>,
}

struct Arrays<'a> {
    positions: ArrayView2<'a, f32>,
    targets: ArrayView2<'a, f32>,
    weights: &'a [f32],
    holders: &'a [f32],
}

const HIDDEN: [usize; 3] = [128; 3];
/// Only a classifier gains from it.
const DROPOUT: f32 = 0.1;

impl Learner {
    /// Each of the `targets` has its loss and its count of outputs.
    pub fn new(slots: Vec<Slot>, targets: &[(Loss, usize)]) -> Result<Self> {
        let (embeddings, heads) = (Embeddings::new(slots), Head::all(targets));
        let outputs = targets.iter().map(|target| target.1).sum();
        let spreads = heads.iter().flat_map(|head| head.spread).count();
        let architecture =
            shape([&[embeddings.width()][..], &HIDDEN, &[outputs + spreads]].concat());
        architecture.check()?;
        let dropout = if heads.iter().any(Head::classifies) { DROPOUT } else { 0.0 };
        Ok(Self {
            layers: layers(&architecture),
            architecture,
            embeddings,
            heads,
            outputs,
            dropout,
        })
    }

    /// Every member's first weights.
    pub fn first_weights(&self, seed: u64) -> Result<Matrix> {
        let (mut all, mut rng) = (Matrix::zeros(MEMBERS, self.member_weights()), Rng::new(seed));
        for member in 0..MEMBERS {
            let (layers, embeddings) = all.row_mut(member).split_at_mut(self.mlp_weights());
            let mlp = MlpBuilder::from(self.architecture.clone()).device(Device::Cpu);
            let mlp = mlp.init(Init::HeUniform).seed(rng.next_u64()).build()?;
            layers.copy_from_slice(mlp.weights.floats());
            self.embeddings.initialise(embeddings, &mut rng);
        }
        Ok(all)
    }

    /// The ensemble that has these `weights`, with the temperatures that suit the `held_out` rows.
    pub fn ensemble(&self, weights: &[f32], held_out: Option<&HeldOut>) -> Result<Ensemble> {
        let sizes = [&[self.embeddings.width()][..], &HIDDEN, &[self.outputs]].concat();
        let (last, ones) = (self.layers[HIDDEN.len()], vec![1.0; self.outputs]);
        let factors = held_out.map_or(&ones, |held_out| &held_out.factors);
        let member = |weights: &[f32]| {
            let (layers, embeddings) = weights.split_at(self.mlp_weights());
            let mut mlp = MlpBuilder::from(shape(sizes.clone())).device(Device::Cpu).build()?;
            let (hidden, rows) = mlp.weights.floats_mut().split_at_mut(last.offset);
            hidden.copy_from_slice(&layers[..last.offset]);
            let rows = rows.chunks_mut(credence_kernels::padded(self.outputs));
            for (row, trained) in rows.zip(layers[last.offset..].chunks(last.stride())) {
                for ((weight, trained), factor) in row.iter_mut().zip(trained).zip(factors) {
                    *weight = trained * factor;
                }
            }
            Ok(Member { table: self.embeddings.final_table(embeddings), mlp })
        };
        let members = weights.chunks(self.member_weights()).map(member).collect::<Result<_>>()?;
        Ok(Ensemble { spans: self.embeddings.spans.clone(), members })
    }

    /// The outputs for `data`, each of whose rows some member holds out.
    pub fn held_out(&self, weights: &[f32], data: &Dataset) -> HeldOut {
        let data = Arrays::of(data);
        let positions = rows_of(data.positions);
        let of_member = |(member, weights): (usize, &[f32])| {
            let rows =
                Vec::from_iter((0..positions.len()).filter(|&row| data.is_held(row, member)));
            let [table, _] = self.embeddings.tables(&weights[self.mlp_weights()..]);
            let mut outputs = Vec::<f32>::with_capacity(rows.len() * self.outputs);
            for chunk in rows.chunks(CHUNK) {
                let chunk = Vec::from_iter(chunk.iter().map(|&row| positions[row]));
                let found = infer(weights, &table, &self.embeddings.spans, &self.layers, &chunk);
                outputs.extend(found.matrix.view(0..chunk.len(), 0..self.outputs));
            }
            (rows, outputs)
        };
        let members = weights.par_chunks(self.member_weights()).enumerate();
        let mut outputs = Array2::zeros((positions.len(), self.outputs));
        for (rows, found) in members.map(of_member).collect::<Vec<_>>() {
            for (row, found) in rows.into_iter().zip(found.chunks(self.outputs)) {
                let share = ((data.holders[row] as u32).count_ones() as f32).recip();
                outputs.row_mut(row).scaled_add(share, &ndarray::aview1(found));
            }
        }
        let mut factors = Vec::new();
        for (head, targets) in self.heads.iter().zip(data.targets.columns()) {
            let mut own = outputs.slice_axis_mut(Axis(1), head.outputs.clone().into());
            let cases = Vec::from_iter(targets.iter().copied().zip(data.weights.iter().copied()));
            let factor = head.inverse_temperature(own.view(), &cases);
            own *= factor;
            factors.resize(head.outputs.end, factor);
        }
        HeldOut { outputs, factors }
    }

    /// Its gradient, for the trainer.
    pub fn gradient(&self, seed: u64) -> impl Gradient + Send {
        Steps { learner: self, seed }
    }

    fn mlp_weights(&self) -> usize {
        self.layers[HIDDEN.len()].biases().end
    }

    fn member_weights(&self) -> usize {
        self.mlp_weights() + self.embeddings.len()
    }

    /// One member's loss on its `batch`, and its `gradient`.
    fn differentiate(
        &self,
        weights: &[f32],
        data: &Arrays,
        batch: Batch,
        gradient: &mut [f32],
    ) -> f32 {
        let (mut sums, offset, rows) = (Sums::new(gradient), self.mlp_weights(), batch.rows);
        if rows.is_empty() {
            return 0.0;
        }
        let [table, unscaled] = self.embeddings.tables(&weights[offset..]);
        let row = |&row| data.positions.row(row).to_slice().expect("the data is contiguous");
        let positions = Vec::from_iter(rows.iter().map(row));
        let mut tape = Tape::new(weights, true);
        let mut values = tape.embed(&table, offset, &self.embeddings.spans, &positions);
        for &layer in &self.layers {
            values = tape.linear(&values, layer);
            if layer.relu && self.dropout > 0.0 {
                let keys = batch.keys.iter().map(|key| key.wrapping_add(layer.offset as u32));
                values = tape.drop_out(&values, self.dropout, keys.collect());
            }
        }
        let (mut slopes, mut loss) = (Matrix::zeros(rows.len(), values.matrix.columns()), 0.0);
        for (at, &row) in rows.iter().enumerate() {
            let weight = batch.weight * data.weights[row] / self.heads.len() as f32;
            for (head, &target) in self.heads.iter().zip(data.targets.row(row)) {
                loss += head.train(
                    values.matrix.row(at),
                    target,
                    weight,
                    batch.member,
                    slopes.row_mut(at),
                );
            }
        }
        tape.backward(&values, slopes, &mut sums);
        self.embeddings.backward(&weights[offset..], &unscaled, &mut gradient[offset..]);
        loss
    }
}

impl<'a> Arrays<'a> {
    fn of(data: &'a Dataset) -> Self {
        let table = |at| data.array(at).and_then(|all| all.into_dimensionality().ok());
        let arrays = || {
            let (weights, holders) = (data.fields[2].floats()?, data.fields[3].floats()?);
            Some(Self { positions: table(0)?, targets: table(1)?, weights, holders })
        };
        arrays().expect("the data was made for an ensemble")
    }

    fn is_held(&self, row: usize, member: usize) -> bool {
        self.holders[row] as u32 >> member & 1 == 1
    }
}

/// What one member takes in a step.
struct Batch {
    member: usize,
    rows: Vec<usize>,
    /// Each row's key for dropout.
    keys: Vec<u32>,
    /// What a row counts for in the step's loss.
    weight: f32,
}

struct Steps<'a> {
    learner: &'a Learner,
    seed: u64,
}

impl Gradient for Steps<'_> {
    fn differentiate(
        &mut self,
        weights: &[f32],
        plan: &Plan,
        step: usize,
        share: &Share,
        gradient: &mut [f32],
    ) -> Result<f32> {
        let (learner, data, all) = (self.learner, Arrays::of(&plan.data), plan.order.len());
        let mut rng = Rng::stream(self.seed, Purpose::Step, plan.first_step + step);
        let keys = Vec::from_iter((0..MEMBERS * share.batch_size).map(|_| rng.next_u32()));
        let size = learner.member_weights();
        let members = weights.par_chunks(size).zip(gradient.par_chunks_mut(size)).enumerate();
        let losses = members.map(|(member, (weights, gradient))| {
            // Each member starts at another place in the epoch's order, and skips its held-out rows.
            let first = plan.part_of(step).start + member * all / MEMBERS;
            let row = |at: usize| plan.order[(first + at) % all];
            let is_kept = |at: &usize| !data.is_held(row(*at), member);
            let kept = (0..share.batch_size).filter(is_kept).count();
            // The ranks' losses are pooled by the sizes of their shares, held-out rows included.
            let weight = share.batch_size as f32 / (MEMBERS * kept * share.rows.len()) as f32;
            let own = share.rows.clone().filter(is_kept);
            let (rows, keys) =
                own.map(|at| (row(at), keys[member * share.batch_size + at])).unzip();
            learner.differentiate(weights, &data, Batch { member, rows, keys, weight }, gradient)
        });
        // A parallel sum would depend on the thread count.
        Ok(losses.collect::<Vec<_>>().iter().sum())
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        let (heads, arrays) = (&self.learner.heads, Arrays::of(data));
        let outputs = self.learner.held_out(weights, data).outputs;
        let (mut loss, mut right, mut unused) = (0.0, 0.0, vec![0.0; outputs.ncols()]);
        for (row, outputs) in rows_of(outputs.view()).into_iter().enumerate() {
            let weight = arrays.weights[row];
            for (head, &target) in heads.iter().zip(arrays.targets.row(row)) {
                let own = &outputs[head.outputs.clone()];
                loss += f64::from(head.loss(own, target, weight, &mut unused));
                right +=
                    f64::from(weight) * f64::from(head.classifies() && Head::is_right(own, target));
            }
        }
        let total: f64 = arrays.weights.iter().map(|&weight| f64::from(weight)).sum();
        let accuracy = matches!(&heads[..], [only] if only.classifies()).then_some(right / total);
        Ok(Score { loss: loss / total / heads.len() as f64, accuracy })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn the_gradient_is_that_of_the_loss() {
        let slots = vec![
            Slot::Knots(vec![-1.0, -0.2, 0.0, 0.5, 2.0]),
            Slot::Categories(vec![3.0, 1.0, 2.0]),
        ];
        let targets = [(Loss::CrossEntropy, 3), (Loss::GaussianLikelihood, 2)];
        let learner = Learner::new(slots, &targets).unwrap();
        let data = Dataset::from_arrays([
            array![[0.3, 0.0], [1.9, 2.0], [3.5, 1.0], [4.0, 3.0], [5.0, 0.0]].into_dyn(),
            array![[0.0, 1.0], [2.0, f32::NAN], [f32::NAN, -0.5], [1.0, 0.2], [1.0, 0.0]]
                .into_dyn(),
            array![1.0, 0.5, 2.0, 1.0, 0.5].into_dyn(),
            ndarray::Array1::zeros(5).into_dyn(),
        ]);
        let (data, weights) = (data.unwrap(), learner.first_weights(1).unwrap().row(0).to_vec());
        let differentiate = |weights: &[f32]| {
            let batch = Batch {
                member: 0,
                rows: (0..5).collect(),
                keys: vec![1, 99, 7, 5000, 3],
                weight: 0.2,
            };
            let mut gradient = vec![f32::NAN; weights.len()];
            (learner.differentiate(weights, &Arrays::of(&data), batch, &mut gradient), gradient)
        };
        let (gradient, first) = (differentiate(&weights).1, learner.mlp_weights());
        assert!(gradient[first..].iter().filter(|slope| slope.abs() > 0.01).count() > 20);
        for index in (0..first).step_by(997).chain(first..weights.len()) {
            // A larger step would cross the kinks of ReLUs, and a smaller one drowns in rounding.
            let [low, high] = [-1e-4, 1e-4].map(|step| {
                let mut moved = weights.clone();
                moved[index] += step;
                differentiate(&moved).0
            });
            let (expected, found) = ((high - low) / 2e-4, gradient[index]);
            assert!(
                (found - expected).abs() < 0.005 + 0.03 * expected.abs(),
                "{index}: {found}, not {expected}"
            );
        }
    }
}
