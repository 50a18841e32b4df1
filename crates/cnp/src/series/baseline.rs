//! What a model should beat: a Gaussian process that is fitted to the training series.

use ndarray::{Array2, ArrayRef2, Axis};
use prob::dist::Multivariate;
use rayon::prelude::*;

use super::Series;
use crate::units::Units;
use crate::{Gp, Kernel, Prediction, Result, Task};

/// For each output, a Matérn GP in the model's units, around the training mean.
pub(super) struct Baseline<'a> {
    units: &'a Units,
    gps: Vec<Gp>,
}

/// The most series that the GP is fitted to, and the most points of each.
const SAMPLE: [usize; 2] = [128, 48];

impl<'a> Baseline<'a> {
    pub fn fit(series: &Series, units: &'a Units) -> Result<Self> {
        let mut gps = Vec::new();
        for output in 0..units.y.len() {
            let thinned = |count: usize, most| (0..count).step_by(count.div_ceil(most).max(1));
            let sample = thinned(series.members.len(), SAMPLE[0]).map(|at| {
                let member = &series.members[at];
                known(units, &member.x, &member.y, output, thinned(member.x.nrows(), SAMPLE[1]))
            });
            gps.push(most_likely(&sample.collect::<Result<Vec<_>>>()?));
        }
        Ok(Self { units, gps })
    }

    /// The GPs' prediction.
    pub fn predict(&self, task: &Task) -> Result<Prediction> {
        let target_x = scaled(self.units, &task.target_x);
        self.by_output(task, |output| {
            let rows = 0..task.context_x.nrows();
            let (x, y) = known(self.units, &task.context_x, &task.context_y, output, rows)?;
            self.gps[output].predict(&x, &y, &target_x)
        })
    }

    /// The training data's mean and standard deviation, whatever the context.
    pub fn ignore_context(&self, task: &Task) -> Result<Prediction> {
        let shape = (task.target_x.nrows(), 1);
        self.by_output(task, |_| {
            Prediction::new(Array2::zeros(shape), Array2::from_elem(shape, self.units.zoom))
        })
    }

    /// Joins each output's prediction in the model's units into one in the data's.
    fn by_output(
        &self,
        task: &Task,
        predict: impl Fn(usize) -> Result<Prediction>,
    ) -> Result<Prediction> {
        let [mut centres, mut spreads] = [(); 2].map(|()| Array2::zeros(task.target_y.dim()));
        for (output, scale) in self.units.y.iter().enumerate() {
            let one = predict(output)?;
            centres.column_mut(output).assign(&(&one.mean.column(0) * scale.spread + scale.centre));
            spreads.column_mut(output).assign(&(&one.std_dev.column(0) * scale.spread));
        }
        Prediction::of_normals(centres, spreads, self.units.log_y)
    }
}

fn scaled(units: &Units, x: &ArrayRef2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(x.dim(), |at| (x[at] - units.x[at.1].centre) / units.x[at.1].spread)
}

/// In the model's units, the x and one output of those `rows` that have it.
fn known(
    units: &Units,
    x: &ArrayRef2<f64>,
    y: &ArrayRef2<f64>,
    output: usize,
    rows: impl Iterator<Item = usize>,
) -> Result<(Array2<f64>, Array2<f64>)> {
    let rows: Vec<_> = rows.filter(|&row| !y[[row, output]].is_nan()).collect();
    let scale = units.y[output];
    let values =
        rows.iter().map(|&row| Ok((units.warp(y[[row, output]])? - scale.centre) / scale.spread));
    let values = ndarray::Array1::from_vec(values.collect::<Result<_>>()?);
    Ok((scaled(units, &x.select(Axis(0), &rows)), values.insert_axis(Axis(1))))
}

/// Maximises the marginal likelihood by a compass search over the parameters' logarithms.
fn most_likely(sample: &[(Array2<f64>, Array2<f64>)]) -> Gp {
    let gp = |logarithms: [f64; 3]| {
        let [length, scale, noise] = logarithms.map(|value| value.clamp(-12.0, 7.0).exp());
        Gp { kernel: Kernel::Matern52, variance: scale * scale, ..Gp::new(length, noise.max(1e-3)) }
    };
    let ln_likelihood = |at: [f64; 3]| {
        let each = sample.par_iter().map(|(x, y)| {
            let density =
                gp(at).prior(x).ok().and_then(|prior| prior.ln_density(y.as_slice()?).ok());
            density.unwrap_or(f64::NEG_INFINITY)
        });
        each.collect::<Vec<_>>().iter().sum::<f64>()
    };
    let mut at = [0.0, 0.0, -1.0];
    let (mut best, mut step) = (ln_likelihood(at), 1.0);
    while step > 0.03 {
        let before = best;
        for (index, sign) in (0..3).flat_map(|index| [(index, 1.0), (index, -1.0)]) {
            let mut next = at;
            next[index] += sign * step;
            let score = ln_likelihood(next);
            if score > best + 1e-3 {
                (at, best) = (next, score);
            }
        }
        if best == before {
            step /= 2.0;
        }
    }
    gp(at)
}
