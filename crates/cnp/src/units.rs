//! Between the data's units and the network's.

use ndarray::{Array1, ArrayRef2, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Task};

/// How each column is scaled. The arithmetic is in f64, so that a date keeps its seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Units {
    pub x: Vec<Scale>,
    pub y: Vec<Scale>,
    /// Whether the logarithm of y is what is scaled.
    pub log_y: bool,
    /// How many times larger than 1 the standard deviation of a scaled y is.
    pub zoom: f64,
}

/// A column's mean and standard deviation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub centre: f64,
    pub spread: f64,
}

/// Beyond this many standard deviations, squares in the network could overflow.
const FARTHEST: f32 = 1e9;
/// With no context a network must still reach the whole spread of y.
const MOST_ZOOM: f64 = 10.0;

impl Units {
    /// Units that change nothing but the logarithm.
    pub fn none(inputs: usize, outputs: usize, log_y: bool) -> Self {
        let scale = Scale { centre: 0.0, spread: 1.0 };
        Self { x: vec![scale; inputs], y: vec![scale; outputs], log_y, zoom: 1.0 }
    }

    /// Takes the scales from the points of `tasks`, which have the right columns. For a network
    /// that `centres` each task, it is the spread within a task that comes to about 1.
    pub fn learn(&mut self, tasks: &[Task], centres: bool) -> Result<()> {
        for (input, scale) in self.x.iter_mut().enumerate() {
            *scale = Scale::of(tasks.iter().flat_map(|task| task.x(input)))?;
        }
        let mut within = Vec::new();
        for output in 0..self.y.len() {
            let known = |task: &Task| {
                task.y(output).filter(|y| !y.is_nan()).map(|y| self.warp(y)).collect()
            };
            let each = tasks.iter().map(known).collect::<Result<Vec<Array1<f64>>>>()?;
            let scale = Scale::of(each.iter().flatten().copied())?;
            let spreads = each.iter().filter(|y| y.len() > 1).map(|y| y.std(1.0) / scale.spread);
            within.extend(spreads.map(|spread| spread * spread));
            self.y[output] = scale;
        }
        let within = Array1::from_vec(within).mean().filter(|&mean| centres && mean > 1e-20);
        self.zoom = within.map_or(1.0, |mean| mean.sqrt().recip().clamp(1.0, MOST_ZOOM));
        self.y.iter_mut().for_each(|scale| scale.spread /= self.zoom);
        Ok(())
    }

    /// Whether they are usable on this many columns.
    pub fn fit(&self, inputs: usize, outputs: usize) -> bool {
        [self.x.len(), self.y.len()] == [inputs, outputs]
            && self.zoom >= 1.0
            && self.x.iter().chain(&self.y).all(|scale| scale.spread > 0.0)
    }

    /// The rows that a network reads, for those of these points that have a y.
    pub fn points(&self, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Vec<f32>> {
        let mut rows = Vec::with_capacity(x.len() + 2 * y.len());
        for (x, y) in x.outer_iter().zip(y.outer_iter()) {
            if y.iter().any(|y| !y.is_nan()) {
                self.push_x(x, &mut rows)?;
                for (&y, scale) in y.iter().zip(&self.y) {
                    rows.push(if y.is_nan() { 0.0 } else { scale.apply(self.warp(y)?)? });
                }
                rows.extend(y.iter().map(|y| f32::from(!y.is_nan())));
            }
        }
        Ok(rows)
    }

    /// The rows for targets, which hold only x.
    pub fn targets(&self, x: &ArrayRef2<f64>) -> Result<Vec<f32>> {
        let mut rows = Vec::with_capacity(x.len());
        x.outer_iter().try_for_each(|x| self.push_x(x, &mut rows))?;
        Ok(rows)
    }

    /// `y` or its logarithm.
    pub fn warp(&self, y: f64) -> Result<f64> {
        if self.log_y && y <= 0.0 {
            return Err(Error::no_logarithm(y));
        }
        Ok(if self.log_y { y.ln() } else { y })
    }

    fn push_x(&self, x: ArrayView1<f64>, rows: &mut Vec<f32>) -> Result<()> {
        x.iter().zip(&self.x).try_for_each(|(&x, scale)| scale.apply(x).map(|x| rows.push(x)))
    }
}

impl Scale {
    /// Of those `values` that are not NaN. A constant is scaled by its own size.
    pub fn of(values: impl Iterator<Item = f64>) -> Result<Self> {
        let values = Array1::from_iter(values.filter(|value| !value.is_nan()));
        let Some(centre) = values.mean() else {
            return Err(Error::Points("a column has no value to learn from".into()));
        };
        let spreads = [values.std(0.0), centre.abs()];
        let spread = spreads.into_iter().find(|&spread| spread > 1e-13 * centre.abs());
        if !spreads.iter().all(|spread| spread.is_finite()) {
            return Err(Error::Points("a column's values are too large to be scaled".into()));
        }
        Ok(Self { centre, spread: spread.unwrap_or(1.0) })
    }

    /// Into the network's units.
    pub fn apply(self, value: f64) -> Result<f32> {
        let scaled = ((value - self.centre) / self.spread) as f32;
        if scaled.abs() <= FARTHEST {
            return Ok(scaled);
        }
        let usual = format!("{:.3e} ± {:.3e}", self.centre, self.spread);
        Err(Error::Points(format!("{value:e} lies too far from the training data's {usual}")))
    }
}
