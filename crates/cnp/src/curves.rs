//! Tasks whose functions are drawn from Gaussian processes.

use std::ops::RangeInclusive;

use ndarray_rand::rand::Rng as _;
use nn::Rng;
use tch::{Kind, Tensor};

use crate::gp::cholesky;
use crate::task::check_sizes;
use crate::{Gp, Result, Switch, TaskSource, Tasks};

/// Random curves with x uniform on [-2, 2], variance 1 and noise 0.02. By default a task has 3 to
/// 50 context points and 30 targets. A seed gives the same curves on every device.
#[derive(Debug, Clone)]
#[must_use]
pub struct Curves {
    choose: fn(&mut Rng) -> Gp,
    context: RangeInclusive<usize>,
    targets: usize,
}

const NOISE: f64 = 0.02;

impl Curves {
    /// Each curve comes from the GP that `choose` picks for it.
    pub fn new(choose: fn(&mut Rng) -> Gp) -> Self {
        Self { choose, context: 3..=50, targets: 30 }
    }

    /// Every curve has the length scale 0.4.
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

    /// Sets the range from which each task's number of context points is drawn.
    pub fn context(self, context: RangeInclusive<usize>) -> Self {
        Self { context, ..self }
    }

    /// Sets how many targets a task has.
    pub fn targets(self, targets: usize) -> Self {
        Self { targets, ..self }
    }

    /// `count` new tasks, and the GP behind each.
    pub fn draw_with_gps(
        &self,
        count: usize,
        rng: &mut Rng,
        device: tch::Device,
    ) -> Result<(Tasks, Vec<Gp>)> {
        check_sizes(&self.context, self.targets, Gp::MAX_POINTS)?;
        nn::Error::check(count > 0, "the task count", count, "at least 1")?;
        let gps: Vec<Gp> = (0..count).map(|_| (self.choose)(rng)).collect();
        let points = self.context.end() + self.targets;
        let (shape, cpu) = ([count as i64, points as i64, 1], tch::Device::Cpu);
        let x = (rng.uniform(&shape, cpu)? * 4.0f64 - 2.0f64).to(device);
        let white = rng.normal(&shape, cpu)?.to(device);

        // The CPU is fastest on covariances that fit its cache, and a GPU on many at once.
        let entries = if device.is_cuda() { 1 << 24 } else { 1 << 17 };
        let together = (entries / (points * points)).max(1);
        let parts = |all: &Tensor| all.to_kind(Kind::Double).split(together as i64, 0);
        let mut curves = Vec::new();
        for ((gps, x), white) in gps.chunks(together).zip(parts(&x)).zip(parts(&white)) {
            curves.push(cholesky(gps, &x)?.matmul(&white).to_kind(Kind::Float));
        }
        Ok((Tasks::split(&x, &Tensor::cat(&curves, 0), &self.context, rng), gps))
    }
}

impl TaskSource for Curves {
    fn draw(&self, count: usize, rng: &mut Rng, device: tch::Device) -> Result<Tasks> {
        Ok(self.draw_with_gps(count, rng, device)?.0)
    }
}
