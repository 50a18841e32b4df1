//! Tasks: a context, and targets to predict from it.

use ndarray::{Array2, ArrayRef2};
use nn::Rng;
use rand::{Rng as _, RngExt};
use rayon::prelude::*;

use crate::{Error, Result, points};

/// Some points of one function to look at, and others to predict. NaN stands for a missing y.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    /// `[context points, inputs]`.
    pub context_x: Array2<f64>,
    /// `[context points, outputs]`.
    pub context_y: Array2<f64>,
    /// `[targets, inputs]`.
    pub target_x: Array2<f64>,
    /// `[targets, outputs]`.
    pub target_y: Array2<f64>,
}

/// An endless supply of tasks to train on.
pub trait TaskSource: Sync {
    /// A new task with at least one target, made from `rng` alone.
    fn draw(&self, rng: &mut Rng) -> Result<Task>;

    /// The most context points and the most targets that a task has. A GPU pads every task to
    /// these, so that it can replay one step whatever the sizes.
    fn largest(&self) -> [usize; 2];

    /// How many different functions there are, unless each task has a new one.
    fn functions(&self) -> Option<usize> {
        None
    }

    /// How many points a function usually has, if a task may take only some.
    fn length(&self) -> Option<usize> {
        None
    }

    /// If the tasks are pixels of images, their height and width. The model remembers it.
    fn image_size(&self) -> Option<[usize; 2]> {
        None
    }
}

impl Task {
    /// Takes the points with these indices as the context and the targets.
    pub(crate) fn of(x: &ArrayRef2<f64>, y: &ArrayRef2<f64>, chosen: (&[usize], &[usize])) -> Self {
        let pick = |all: &ArrayRef2<f64>, rows: &[usize]| {
            Array2::from_shape_fn((rows.len(), all.ncols()), |(at, column)| all[[rows[at], column]])
        };
        Self {
            context_x: pick(x, chosen.0),
            context_y: pick(y, chosen.0),
            target_x: pick(x, chosen.1),
            target_y: pick(y, chosen.1),
        }
    }

    /// Takes the first `context` points as the context, and the rest as the targets.
    pub(crate) fn split(x: &ArrayRef2<f64>, y: &ArrayRef2<f64>, context: usize) -> Self {
        Self::of(x, y, Vec::from_iter(0..x.nrows()).split_at(context))
    }

    /// One input at every point.
    pub(crate) fn x(&self, input: usize) -> impl Iterator<Item = f64> {
        self.context_x.column(input).into_iter().chain(self.target_x.column(input)).copied()
    }

    /// One output at every point.
    pub(crate) fn y(&self, output: usize) -> impl Iterator<Item = f64> {
        self.context_y.column(output).into_iter().chain(self.target_y.column(output)).copied()
    }
}

/// A context's size up to `most`: even on a logarithmic scale, and zero for one task in twenty.
pub(crate) fn few_or_many(most: usize, rng: &mut Rng) -> usize {
    match rng.random_bool(0.05) {
        true => 0,
        false => ((most as f64 + 1.0).powf(rng.random()) as usize).min(most),
    }
}

/// `count` tasks with these many inputs and outputs. The thread count does not change them.
pub(crate) fn draw_many(
    source: &dyn TaskSource,
    count: usize,
    columns: [usize; 2],
    rng: &mut Rng,
) -> Result<Vec<Task>> {
    let seeds: Vec<u64> = (0..count).map(|_| rng.next_u64()).collect();
    seeds.into_par_iter().map(|seed| draw(source, columns, &mut Rng::new(seed))).collect()
}

/// One task, checked against its source's promises.
pub(crate) fn draw(source: &dyn TaskSource, columns: [usize; 2], rng: &mut Rng) -> Result<Task> {
    let (task, largest) = (source.draw(rng)?, source.largest());
    points::check_pairs(&task.context_x, &task.context_y, columns)?;
    points::check_pairs(&task.target_x, &task.target_y, columns)?;
    let sizes = [task.context_x.nrows(), task.target_x.nrows()];
    if sizes[0] > largest[0] || !(1..=largest[1]).contains(&sizes[1]) {
        return Err(Error::Points(format!(
            "a task has {sizes:?} context points and targets, but needs a target, and its \
             source allows at most {largest:?}"
        )));
    }
    Ok(task)
}
