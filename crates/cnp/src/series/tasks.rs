//! Series as a supply of tasks.

use ndarray::Array2;
use ndarray_rand::rand::Rng as _;
use ndarray_rand::rand::seq::{IndexedRandom, index};
use ndarray_rand::rand_distr::StandardNormal;
use nn::Rng;

use super::{Member, Series};
use crate::task::few_or_many;
use crate::{Error, Result, Task, TaskSource};

/// The most context points and targets of a task.
const LARGEST: [usize; 2] = [256, 32];

/// Tasks as users bring them: mostly a few points, anywhere or at the start of a series.
pub(super) struct Tasks<'a> {
    members: Vec<&'a Member>,
    longest: usize,
    /// Whether new series are blended from the real ones, and if so whether by their logarithms.
    blends: Option<bool>,
}

impl<'a> Tasks<'a> {
    pub fn new(series: &'a Series) -> Result<Self> {
        let members: Vec<_> = series.members.iter().filter(|member| member.x.nrows() > 0).collect();
        let longest = members.iter().map(|member| member.x.nrows()).max().unwrap_or(0);
        if longest < 2 {
            return Err(Error::Points(format!(
                "by column `{}`, no series has two points with an x and a y",
                series.columns.series
            )));
        }
        Ok(Self { members, longest, blends: None })
    }

    /// A hundred series are soon learnt by heart, so most tasks get a random share of the
    /// difference between two others added. That varies the series as they really vary.
    pub fn blended(self, log_y: bool) -> Self {
        Self { blends: Some(log_y), ..self }
    }

    /// The length of a typical task.
    pub fn typical_points(&self) -> usize {
        let points = self.members.iter().map(|member| member.x.nrows().min(LARGEST[0]));
        points.sum::<usize>() / self.members.len()
    }

    fn blend(&self, task: &mut Task, log_y: bool, rng: &mut Rng) {
        // As a kernel density's width does, it shrinks with the number of series.
        let usual = 1.5 * (self.members.len() as f64).powf(-0.2);
        let share = usual * rng.sample::<f64, _>(StandardNormal);
        let [first, second] = [(); 2].map(|()| self.members.choose(rng).expect("it has some"));
        let shift = |x: &Array2<f64>, y: &mut Array2<f64>| {
            for ((row, output), y) in y.indexed_iter_mut() {
                let x = x[[row, 0]];
                if let Some((a, b)) = first.near(x, output).zip(second.near(x, output)) {
                    *y = if log_y { *y * (a / b).powf(share) } else { *y + share * (a - b) };
                }
            }
        };
        shift(&task.context_x, &mut task.context_y);
        shift(&task.target_x, &mut task.target_y);
    }
}

impl TaskSource for Tasks<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        let member = self.members.choose(rng).expect("it has some");
        let (points, inputs) = member.x.dim();
        let context = few_or_many((points - 1).min(LARGEST[0]), rng);
        let count = points.min(context + LARGEST[1]);
        let mut chosen = index::sample(rng, points, count).into_vec();
        if inputs == 1 && rng.random_bool(0.2) {
            chosen.sort_unstable();
        }
        let mut task = Task::of(&member.x, &member.y, chosen.split_at(context));
        if let Some(log_y) = self.blends.filter(|_| inputs == 1 && rng.random_bool(0.7)) {
            self.blend(&mut task, log_y, rng);
        }
        Ok(task)
    }

    fn functions(&self) -> Option<usize> {
        Some(self.members.len())
    }

    fn largest(&self) -> [usize; 2] {
        [(self.longest - 1).min(LARGEST[0]), self.longest.min(LARGEST[1])]
    }
}

impl Member {
    /// One output at `x`, interpolated linearly, and constant past the ends.
    fn near(&self, x: f64, output: usize) -> Option<f64> {
        let places = self.x.as_slice().expect("one input is contiguous");
        let after = places.partition_point(|&place| place < x);
        let known = |row: &usize| !self.y[[*row, output]].is_nan();
        let ends = ((0..after).rev().find(known), (after..places.len()).find(known));
        match ends {
            (Some(a), Some(b)) => {
                let share = (x - places[a]) / (places[b] - places[a]);
                Some((1.0 - share) * self.y[[a, output]] + share * self.y[[b, output]])
            }
            (before, after) => before.or(after).map(|only| self.y[[only, output]]),
        }
    }
}
