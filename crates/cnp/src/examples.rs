//! Tasks as the network takes them in training.

use ndarray::ArrayD;
use nn::{Dataset, Rng};
use rand::Rng as _;
use rayon::prelude::*;

use crate::frame::Anchor;
use crate::history::History;
use crate::{Cnp, Result, TaskSource};

/// The network's rows for a task's context and for its targets.
pub(crate) type Example = [Vec<f32>; 2];

/// An endless supply of examples.
pub(crate) trait Examples: Sync {
    /// The most rows of a context, and the most targets.
    fn largest(&self) -> [usize; 2];

    /// A new example, made from `rng` alone.
    fn draw(&self, rng: &mut Rng) -> Result<Example>;
}

/// The tasks of a source, as a model sees them.
pub(crate) struct Seen<'a>(pub &'a Cnp, pub &'a dyn TaskSource);

impl Examples for Seen<'_> {
    fn largest(&self) -> [usize; 2] {
        self.1.largest()
    }

    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let Self(model, source) = *self;
        let task = crate::task::draw(source, model.columns(), rng)?;
        model.frame(&task.context_x, &task.context_y)?.example(&task)
    }
}

/// A row for each of `count` new examples: its context and its targets, padded with zeros. A point
/// has `point` numbers. The thread count does not change them.
pub(crate) fn draw_many(
    source: &dyn Examples,
    count: usize,
    point: usize,
    rng: &mut Rng,
) -> Result<Dataset> {
    let seeds = Vec::from_iter((0..count).map(|_| rng.next_u64()));
    let most = source.largest().map(|most| most.max(1));
    let [mut contexts, mut targets] = most.map(|most| vec![0.0f32; count * most * point]);
    let places =
        contexts.par_chunks_mut(most[0] * point).zip(targets.par_chunks_mut(most[1] * point));
    places.zip(seeds).try_for_each(|((context, targets), seed)| {
        for (place, rows) in [context, targets].into_iter().zip(source.draw(&mut Rng::new(seed))?) {
            place[..rows.len()].copy_from_slice(&rows);
        }
        Result::Ok(())
    })?;
    let shaped = |floats, most| {
        ArrayD::from_shape_vec(vec![count, most, point], floats).expect("it is sized")
    };
    Ok(Dataset::from_arrays([shaped(contexts, most[0]), shaped(targets, most[1])])?)
}

impl History {
    /// With these targets, each a time and a y.
    pub fn example(&self, targets: impl Iterator<Item = (f64, f64)>) -> Example {
        let mut rows = Vec::new();
        for (time, y) in targets {
            let anchor = self.target(time, &mut rows);
            rows.extend([anchor.error(self.transform().apply(y)), 1.0]);
        }
        [self.context(), rows]
    }
}

impl Anchor {
    /// What the network should say of a transformed value. One wild value must not swamp a batch.
    pub fn error(&self, value: f64) -> f32 {
        ((value - self.centre) / self.scale).clamp(-30.0, 30.0) as f32
    }
}
