//! What follows from asking a context about its own answers: whole curves, and where to look next.

use ndarray::{Array2, Array3, ArrayRef2, Axis};
use nn::Rng;
use rand::Rng as _;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::{Context, Error, Result, points};

/// However full the context is, this many points of a curve are drawn one after another.
const FEWEST_IN_TURN: usize = 48;
/// The most candidates at which a gain in certainty is measured.
const WITNESSES: usize = 128;

impl Context<'_> {
    /// Draws `count` coherent curves at `x`, `[targets, inputs]`, as `[count, targets, outputs]`.
    ///
    /// Points are drawn in a random order, each given those before (Bruinsma et al., 2023). After
    /// 48, once the context is as large as any in training, the rest are drawn together. The draws are of
    /// observations, so they have the data's noise.
    pub fn sample(&self, x: &ArrayRef2<f64>, count: usize, rng: &mut Rng) -> Result<Array3<f64>> {
        self.sample_gaps(
            x,
            &Array2::from_elem((x.nrows(), self.model.outputs()), f64::NAN),
            count,
            rng,
        )
    }

    /// [`sample`](Self::sample) for the NaN of `y`, whose other values the context has seen.
    pub(crate) fn sample_gaps(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef2<f64>,
        count: usize,
        rng: &mut Rng,
    ) -> Result<Array3<f64>> {
        points::check_pairs(x, y, self.model.columns())?;
        let values = count.saturating_mul(x.nrows().max(1) * self.model.outputs());
        let fits = (1..=1 << 28).contains(&values);
        nn::Error::check(fits, "the number of values drawn", values, "1 to 2^28")?;
        let mut curves = Array3::zeros((count, x.nrows(), self.model.outputs()));
        let jobs: Vec<_> = curves.outer_iter_mut().map(|curve| (curve, rng.next_u64())).collect();
        jobs.into_par_iter().try_for_each(|(mut curve, seed)| {
            self.curve(x, y, &mut Rng::new(seed)).map(|drawn| curve.assign(&drawn))
        })?;
        Ok(curves)
    }

    /// The index of the one of `candidates`, `[candidates, inputs]`, whose y is expected to tell
    /// the most about the y at all the others.
    ///
    /// Unlike the least certain point, that is seldom one which is merely noisy, or at an edge.
    pub fn most_informative(&self, candidates: &ArrayRef2<f64>) -> Result<usize> {
        let now = self.predict(candidates)?;
        let outcomes = [now.at(|| -1.0), now.at(|| 1.0)];
        let (count, step) = (candidates.nrows(), candidates.nrows().div_ceil(WITNESSES).max(1));
        let gain = |index: usize| {
            let others: Vec<_> = (0..count).step_by(step).filter(|&other| other != index).collect();
            let others = candidates.select(Axis(0), &others);
            let mut gain = self.predict(&others)?.entropy();
            for y in &outcomes {
                let mut after = self.clone();
                after.add(&candidates.select(Axis(0), &[index]), &y.select(Axis(0), &[index]))?;
                gain -= after.predict(&others)?.entropy() / outcomes.len() as f64;
            }
            Ok(gain)
        };
        let gains = (0..count).into_par_iter().map(gain).collect::<Result<Vec<f64>>>()?;
        let best = (0..count).max_by(|&a, &b| gains[a].total_cmp(&gains[b]));
        best.ok_or_else(|| Error::Points("there is no candidate to choose".into()))
    }

    fn curve(&self, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>, rng: &mut Rng) -> Result<Array2<f64>> {
        let mut order = Vec::from_iter(
            (0..x.nrows()).filter(|&row| y.row(row).iter().any(|value| value.is_nan())),
        );
        order.shuffle(rng);
        let room = self.model.training_context().saturating_sub(self.points());
        let (in_turn, rest) = order.split_at(room.max(FEWEST_IN_TURN).min(order.len()));
        let (mut context, mut curve) = (self.clone(), y.to_owned());
        for rows in in_turn.chunks(1).chain([rest]) {
            let x = x.select(Axis(0), rows);
            let mut drawn = context.predict(&x)?.draw(rng);
            for ((point, output), drawn) in drawn.indexed_iter_mut() {
                let place = &mut curve[[rows[point], output]];
                if place.is_nan() { *place = *drawn } else { *drawn = f64::NAN }
            }
            if rows.len() == 1 {
                context.add(&x, &drawn)?;
            }
        }
        Ok(curve)
    }
}
