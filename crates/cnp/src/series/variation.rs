//! Making up, from series of one varying input, the tasks that too few real ones would not supply.

use ndarray::Array2;
use nn::Rng;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_distr::StandardNormal;

use super::Member;
use super::tasks::Tasks;
use crate::task::few_or_many;
use crate::transform::Transform;
use crate::{Result, Task, TaskSource};

/// The most context points and the targets of a task between the series' own x.
const BETWEEN: [usize; 2] = [48, 12];

/// The real tasks, varied for training.
pub(super) struct Varied<'a> {
    real: &'a Tasks<'a>,
    transforms: Vec<Transform>,
    axis: usize,
    /// One for each of the real series, if one input varies.
    curves: Vec<Curve>,
    /// Whether the series share a few x, so that no real task has a point between those.
    is_on_grid: bool,
}

/// For each output of a series, the x at which it is known and its warped values there.
struct Curve(Vec<Vec<(f64, f64)>>);

impl<'a> Varied<'a> {
    pub fn new(real: &'a Tasks<'a>, transforms: Vec<Transform>) -> Self {
        let axis = real.axis.unwrap_or(0);
        let mut places =
            Vec::from_iter(real.members.iter().flat_map(|member| member.x.column(axis)).copied());
        let points = places.len();
        places.sort_by(f64::total_cmp);
        places.dedup();
        let is_on_grid = places.len() <= (points / 4).min(256) && real.axis.is_some();
        let members = real.members.iter().filter(|_| real.axis.is_some());
        let curves = members.map(|member| Curve::new(member, axis, &transforms)).collect();
        Self { real, transforms, axis, curves, is_on_grid }
    }

    /// A task, with the place of its series. The others that go into it come from the same one of
    /// `folds`, if that has enough.
    pub fn draw_in_folds(&self, folds: usize, rng: &mut Rng) -> (usize, Task) {
        let index = rng.random_range(0..self.real.members.len());
        let is_between =
            self.is_on_grid && self.real.members[index].x.nrows() > 2 && rng.random_bool(0.15);
        let (index, mut task) = if is_between {
            (index, self.between(index, rng))
        } else {
            self.real.draw_with_member(rng)
        };
        if self.real.axis.is_some() && rng.random_bool(0.7) {
            let folds = if self.curves.len() >= 3 * folds { folds } else { 1 };
            let partners = (index % folds..self.curves.len()).step_by(folds);
            self.blend(&mut task, &Vec::from_iter(partners.take(4_096)), rng);
        }
        (index, task)
    }

    /// A hundred series are soon learnt by heart, so this adds a random share of the difference
    /// between two others. That varies the series as they really vary.
    fn blend(&self, task: &mut Task, partners: &[usize], rng: &mut Rng) {
        // As a kernel density's width does, it shrinks with the number of series.
        let share =
            1.5 * (self.curves.len() as f64).powf(-0.2) * rng.sample::<f64, _>(StandardNormal);
        let pair = [(); 2].map(|()| *partners.choose(rng).expect("it has some"));
        // The covariates move too, or their effects would look like noise. Categories cannot.
        let [a, b] = pair.map(|at| self.real.members[at].x.row(0));
        let others = || (0..a.len()).filter(|&input| input != self.axis && a[input] != b[input]);
        if others().any(|input| self.real.columns.is_text(input)) {
            return;
        }
        for input in others() {
            for x in [&mut task.context_x, &mut task.target_x] {
                x.column_mut(input).mapv_inplace(|x| x + share * (a[input] - b[input]));
            }
        }
        let pair = pair.map(|at| &self.curves[at]);
        for (x, y) in [(&task.context_x, &mut task.context_y), (&task.target_x, &mut task.target_y)]
        {
            for ((row, output), y) in y.indexed_iter_mut() {
                if let [Some(a), Some(b)] = pair.map(|one| one.near(x[[row, self.axis]], output)) {
                    let transform = self.transforms[output];
                    *y = transform.undo(transform.apply(*y) + share * (a.0 - b.0));
                }
            }
        }
    }

    /// Asks about x between a series' own. The answers lie on straight lines between its points,
    /// with noise that grows away from those, to about how far a point lies off its neighbours' line.
    fn between(&self, index: usize, rng: &mut Rng) -> Task {
        let (member, curve) = (self.real.members[index], &self.curves[index]);
        let ((points, outputs), context) = (member.y.dim(), few_or_many(BETWEEN[0], rng));
        let mut rows = Vec::from_iter(0..points);
        rows.shuffle(rng);
        rows.truncate(if rng.random() { context } else { rng.random_range(0..=context) });
        let (first, length) = (
            member.x[[0, self.axis]],
            member.x[[points - 1, self.axis]] - member.x[[0, self.axis]],
        );
        let x =
            Array2::from_shape_fn(
                (context + BETWEEN[1], member.x.ncols()),
                |(at, input)| match rows.get(at) {
                    None if input == self.axis => first + length * rng.random::<f64>(),
                    row => member.x[[row.copied().unwrap_or(0), input]],
                },
            );
        let noises = Vec::from_iter((0..outputs).map(|output| curve.roughness(output)));
        let y = Array2::from_shape_fn((x.nrows(), outputs), |(at, output)| {
            let made_up = curve.near(x[[at, self.axis]], output).map_or(f64::NAN, |(y, share)| {
                let noise = noises[output] * (2.0 * share * (1.0 - share)).sqrt();
                self.transforms[output].undo(y + noise * rng.sample::<f64, _>(StandardNormal))
            });
            rows.get(at).map_or(made_up, |&row| member.y[[row, output]])
        });
        Task::split(&x, &y, context)
    }
}

impl Curve {
    fn new(member: &Member, axis: usize, transforms: &[Transform]) -> Self {
        let known = |(y, transform): (ndarray::ArrayView1<f64>, &Transform)| {
            let points = member.x.column(axis).into_iter().zip(y).filter(|(_, y)| !y.is_nan());
            points.map(|(&x, &y)| (x, transform.apply(y))).collect()
        };
        Self(member.y.columns().into_iter().zip(transforms).map(known).collect())
    }

    /// The root of the mean square of each value's distance from the mean of its neighbours.
    fn roughness(&self, output: usize) -> f64 {
        let known = &self.0[output];
        let squares = known.windows(3).map(|p| (p[1].1 - (p[0].1 + p[2].1) / 2.0).powi(2));
        (squares.sum::<f64>() / known.len().saturating_sub(2).max(1) as f64).sqrt()
    }

    /// One output at `x`: interpolated linearly, and constant past the ends. With it comes how far
    /// `x` lies from the point before towards the one after.
    fn near(&self, x: f64, output: usize) -> Option<(f64, f64)> {
        let known = &self.0[output];
        let (before, after) = known.split_at(known.partition_point(|point| point.0 < x));
        match (before.last(), after.first()) {
            (Some(a), Some(b)) => {
                let share = (x - a.0) / (b.0 - a.0);
                Some((a.1 + share * (b.1 - a.1), share))
            }
            (before, after) => before.or(after).map(|only| (only.1, 0.0)),
        }
    }
}

impl TaskSource for Varied<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        Ok(self.draw_in_folds(1, rng).1)
    }

    fn largest(&self) -> [usize; 2] {
        let made_up = if self.is_on_grid { BETWEEN } else { [0; 2] };
        [0, 1].map(|part| self.real.largest()[part].max(made_up[part]))
    }
}
