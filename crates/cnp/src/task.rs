//! Tasks: a context, and targets to predict from it.

use std::ops::RangeInclusive;

use ndarray::Array2;
use ndarray_rand::rand::Rng as _;
use nn::{Rng, to_array};
use tch::Tensor;

use crate::Result;

/// Some points of one function to look at, and others to predict.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    /// `[context points, inputs]`.
    pub context_x: Array2<f32>,
    /// `[context points, outputs]`.
    pub context_y: Array2<f32>,
    /// `[targets, inputs]`.
    pub target_x: Array2<f32>,
    /// `[targets, outputs]`.
    pub target_y: Array2<f32>,
}

/// Many tasks as f32 tensors. Contexts are padded to one size, so that every training step has
/// the same shapes and a GPU can replay it.
#[derive(Debug)]
pub struct Tasks {
    /// `[tasks, largest context, inputs]`.
    pub context_x: Tensor,
    /// `[tasks, largest context, outputs]`.
    pub context_y: Tensor,
    /// `[tasks, largest context]`: 1 for a point, and 0 for padding.
    pub context_mask: Tensor,
    /// `[tasks, targets, inputs]`.
    pub target_x: Tensor,
    /// `[tasks, targets, outputs]`.
    pub target_y: Tensor,
}

/// An endless supply of tasks to train on.
pub trait TaskSource {
    /// `count` new tasks on `device`, with the same shapes each time.
    fn draw(&self, count: usize, rng: &mut Rng, device: tch::Device) -> Result<Tasks>;

    /// If the tasks are pixels of images, their height and width. The model remembers it.
    fn image_size(&self) -> Option<[usize; 2]> {
        None
    }
}

impl Tasks {
    /// The task at `index`, without its padding.
    pub fn get(&self, index: usize) -> Result<Task> {
        let index = index as i64;
        let seen = self.context_mask.f_get(index)?.nonzero().view(-1);
        Ok(Task {
            context_x: to_array(&self.context_x.get(index).index_select(0, &seen))?,
            context_y: to_array(&self.context_y.get(index).index_select(0, &seen))?,
            target_x: to_array(&self.target_x.get(index))?,
            target_y: to_array(&self.target_y.get(index))?,
        })
    }

    /// Splits points `[tasks, points, ...]`: the first `sizes.end()` are there for the context,
    /// which takes a random number of them, and the rest are targets.
    pub(crate) fn split(
        x: &Tensor,
        y: &Tensor,
        sizes: &RangeInclusive<usize>,
        rng: &mut Rng,
    ) -> Self {
        let (shape, largest) = (x.size(), *sizes.end() as i64);
        let counts: Vec<i64> =
            (0..shape[0]).map(|_| rng.random_range(sizes.clone()) as i64).collect();
        let places = Tensor::arange(largest, tch::kind::INT64_CPU);
        let mask = places.lt_tensor(&Tensor::from_slice(&counts).unsqueeze(1));
        let context = |all: &Tensor| all.narrow(1, 0, largest);
        let targets = |all: &Tensor| all.narrow(1, largest, shape[1] - largest);
        Self {
            context_x: context(x),
            context_y: context(y),
            context_mask: mask.to_kind(tch::Kind::Float).to(x.device()),
            target_x: targets(x),
            target_y: targets(y),
        }
    }
}

/// Refuses an empty range of context sizes, no targets, or more than `limit` points in a task.
pub(crate) fn check_sizes(
    context: &RangeInclusive<usize>,
    targets: usize,
    limit: usize,
) -> Result<()> {
    let check = nn::Error::check;
    check(!context.is_empty(), "the context's size", format!("{context:?}"), "a rising range")?;
    check(targets > 0, "the target count", targets.to_string(), "at least 1")?;
    let points = context.end().saturating_add(targets);
    Ok(check(points <= limit, "a task's size", points.to_string(), &format!("at most {limit}"))?)
}
