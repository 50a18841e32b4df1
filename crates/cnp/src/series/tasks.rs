//! Series as a supply of tasks.

use nn::Rng;
use rand::RngExt;
use rand::seq::index;

use super::{Columns, Member, Series};
use crate::task::few_or_many;
use crate::{Error, Result, Task, TaskSource};

/// The most context points and targets of a task.
const LARGEST: [usize; 2] = [256, 32];

/// Tasks as users bring them: mostly a few points, anywhere or at the start of a series.
pub(super) struct Tasks<'a> {
    pub members: Vec<&'a Member>,
    longest: usize,
    /// The input that varies within a series, if only one does.
    pub axis: Option<usize>,
    pub columns: &'a Columns,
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
        let varying = Vec::from_iter(series.marked_columns().varying());
        Ok(Self {
            members,
            longest,
            columns: &series.columns,
            axis: (varying.len() == 1).then_some(varying[0]),
        })
    }

    /// The mean length of a series.
    pub fn mean_length(&self) -> usize {
        self.members.iter().map(|member| member.x.nrows()).sum::<usize>() / self.members.len()
    }

    /// A task of one series, with all of each point's outputs on one side.
    fn of_whole_points(&self, member: &Member, rng: &mut Rng) -> Task {
        let (points, is_curve) = (member.x.nrows(), self.axis.is_some());
        let context = few_or_many((points - 1).min(LARGEST[0]), rng);
        let count = points.min(context + LARGEST[1]);
        // Points from all over a long series would never show its detail.
        let zoom = if is_curve && points > LARGEST[0] { 2.0 * rng.random::<f64>() } else { 1.0 };
        let window = (count as f64 * (points as f64 / count as f64).powf(zoom)).round() as usize;
        let window = window.clamp(count, points);
        let first = rng.random_range(0..=points - window);
        let mut chosen =
            Vec::from_iter(index::sample(rng, window, count).iter().map(|at| first + at));
        if is_curve && rng.random_bool(0.2) {
            chosen.sort_unstable();
        }
        Task::of(&member.x, &member.y, chosen.split_at(context))
    }

    /// A task, with the place of its series.
    pub fn draw_with_member(&self, rng: &mut Rng) -> (usize, Task) {
        let member = rng.random_range(..self.members.len());
        let mut task = self.of_whole_points(self.members[member], rng);
        let outputs = task.context_y.ncols();
        // A gap in a table often has the other outputs beside it, in the same row.
        if outputs > 1 && rng.random_bool(0.4) {
            let (always, share) = (rng.random_range(0..2 * outputs), rng.random::<f64>());
            for row in 0..task.context_x.nrows().min(task.target_x.nrows()) {
                let output = if always < outputs { always } else { rng.random_range(0..outputs) };
                if (row == 0 || rng.random_bool(share)) && !task.context_y[[row, output]].is_nan() {
                    task.target_x.row_mut(row).assign(&task.context_x.row(row));
                    task.target_y.row_mut(row).fill(f64::NAN);
                    std::mem::swap(
                        &mut task.target_y[[row, output]],
                        &mut task.context_y[[row, output]],
                    );
                }
            }
        }
        (member, task)
    }
}

impl TaskSource for Tasks<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        Ok(self.draw_with_member(rng).1)
    }

    fn functions(&self) -> Option<usize> {
        Some(self.members.len())
    }

    fn length(&self) -> Option<usize> {
        Some(self.mean_length())
    }

    fn largest(&self) -> [usize; 2] {
        [(self.longest - 1).min(LARGEST[0]), self.longest.min(LARGEST[1])]
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn tasks_show_both_the_detail_and_the_whole_of_a_long_series() {
        let x = Array2::from_shape_fn((10_000, 1), |(at, _)| at as f64);
        let series = Series::new(Columns::new("id", ["x"], ["y"]), [("a".into(), x.clone(), x)]);
        let (series, mut rng) = (series.unwrap(), Rng::new(0));
        let tasks = Tasks::new(&series).unwrap();
        let reach = |task: Task| task.x(0).fold(0.0, f64::max) - task.x(0).fold(1e4, f64::min);
        let reaches = Vec::from_iter((0..500).map(|_| reach(tasks.draw(&mut rng).unwrap())));
        assert!(reaches.iter().filter(|&&reach| reach < 500.0).count() > 75);
        assert!(reaches.iter().filter(|&&reach| reach > 8_000.0).count() > 200);
    }
}
