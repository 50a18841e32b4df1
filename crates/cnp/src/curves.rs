//! Tasks whose functions are drawn from Gaussian processes.

use std::ops::RangeInclusive;

use ndarray::{Array2, Axis};
use nn::Rng;
use prob::dist::Multivariate;
use rand::RngExt;

use crate::{Gp, Kernel, MAX_GP_POINTS, Result, Switch, Task, TaskSource};

/// Random curves with x uniform on [-2, 2] and noise 0.02. By default a task has 3 to 50 context
/// points and 30 targets.
#[derive(Debug, Clone)]
#[must_use]
pub struct Curves {
    choose: fn(&mut Rng) -> Gp,
    kernel: Option<Kernel>,
    context: RangeInclusive<usize>,
    targets: RangeInclusive<usize>,
    /// The most points of both kinds together.
    points: usize,
}

const NOISE: f64 = 0.02;

impl Curves {
    /// Each curve comes from the GP that `choose` picks for it.
    pub fn new(choose: fn(&mut Rng) -> Gp) -> Self {
        Self { choose, kernel: None, context: 3..=50, targets: 30..=30, points: MAX_GP_POINTS }
    }

    /// Every curve has the length scale 0.4 and variance 1.
    pub fn fixed() -> Self {
        Self::new(|_| Gp::new(0.4, NOISE))
    }

    /// At a point uniform on [-1, 1], a curve of length scale 0.4 gives way to an independent
    /// one of 0.1, or the other way round.
    pub fn switching() -> Self {
        Self::new(|rng| {
            let (first, length) = if rng.random() { (0.4, 0.1) } else { (0.1, 0.4) };
            let switch = Some(Switch { at: rng.random_range(-1.0..1.0), length });
            Gp { switch, ..Gp::new(first, NOISE) }
        })
    }

    /// The benchmark of Lee et al. (2020): length scales in [0.1, 0.6), standard deviations in
    /// [0.1, 1), 3 to 46 context points, and at least 3 targets, for at most 49 points in all.
    pub fn benchmark() -> Self {
        let choose = |rng: &mut Rng| {
            let (length, scale): (f64, f64) =
                (rng.random_range(0.1..0.6), rng.random_range(0.1..1.0));
            Gp { variance: scale * scale, ..Gp::new(length, NOISE) }
        };
        Self { context: 3..=46, targets: 3..=46, points: 49, ..Self::new(choose) }
    }

    /// Gives every curve this kernel.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel: Some(kernel), ..self }
    }

    /// Sets the range from which each task's number of context points is drawn.
    pub fn context(self, context: RangeInclusive<usize>) -> Self {
        Self { context, ..self }
    }

    /// Sets how many targets a task has.
    pub fn targets(self, targets: usize) -> Self {
        Self { targets: targets..=targets, points: MAX_GP_POINTS, ..self }
    }

    /// A new task, and the GP behind it.
    pub fn draw_with_gp(&self, rng: &mut Rng) -> Result<(Task, Gp)> {
        let (fewest, check) = (*self.targets.start(), nn::Error::check);
        let sizes =
            format_args!("{:?} context points and {:?} targets", self.context, self.targets);
        let fits = self.context.end().saturating_add(fewest) <= self.points;
        let valid = !self.context.is_empty() && fewest > 0 && fits;
        check(
            valid,
            "a task's size",
            sizes,
            "a rising range and a target, within the limit on points",
        )?;

        let context = rng.random_range(self.context.clone());
        let targets = rng.random_range(fewest..=(*self.targets.end()).min(self.points - context));
        let chosen = (self.choose)(rng);
        let gp = Gp { kernel: self.kernel.unwrap_or(chosen.kernel), ..chosen };
        let x =
            Array2::from_shape_simple_fn((context + targets, 1), || rng.random_range(-2.0..2.0));
        let y = gp.prior(&x)?.sample(rng).insert_axis(Axis(1));
        Ok((Task::split(&x, &y, context), gp))
    }
}

impl TaskSource for Curves {
    fn draw(&self, rng: &mut Rng) -> Result<Task> {
        Ok(self.draw_with_gp(rng)?.0)
    }

    fn largest(&self) -> [usize; 2] {
        [*self.context.end(), *self.targets.end()]
    }
}
