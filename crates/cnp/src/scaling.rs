//! Between the data's units and the network's.

use ndarray::{Array1, Array2, ArrayRef2};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::Result;

/// The centre and spread of each column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    centre: Vec<f32>,
    spread: Vec<f32>,
}

impl Scaling {
    /// Changes nothing.
    pub fn none(columns: usize) -> Self {
        Self { centre: vec![0.0; columns], spread: vec![1.0; columns] }
    }

    /// The mean and standard deviation of `values`, `[..., columns]`.
    pub fn fit(values: &Tensor) -> Result<Self> {
        let rows = values.flatten(0, -2).to_kind(Kind::Double);
        let (spread, centre) = rows.std_mean_dim(0, false, false);
        let spread = spread.masked_fill(&spread.eq(0.0), 1.0);
        let list = |values: &Tensor| nn::to_array(values).map(|array: Array1<f32>| array.to_vec());
        Ok(Self { centre: list(&centre)?, spread: list(&spread)? })
    }

    /// Whether it is usable on this many columns.
    pub fn fits(&self, columns: usize) -> bool {
        [self.centre.len(), self.spread.len()] == [columns; 2]
            && self.spread.iter().all(|&s| s > 0.0)
    }

    /// Into the network's units.
    pub fn apply(&self, values: &Tensor) -> Tensor {
        let [centre, spread] =
            [&self.centre, &self.spread].map(|part| Tensor::from_slice(part).to(values.device()));
        (values - centre) / spread
    }

    /// A value, back into the data's units.
    pub fn undo(&self, values: &ArrayRef2<f32>) -> Array2<f32> {
        self.undo_spread(values) + ndarray::aview1(&self.centre)
    }

    /// A standard deviation, back into the data's units.
    pub fn undo_spread(&self, values: &ArrayRef2<f32>) -> Array2<f32> {
        values.to_owned() * ndarray::aview1(&self.spread)
    }

    /// The mean over the columns of the logarithm of the spread.
    pub fn mean_ln_spread(&self) -> f64 {
        self.spread.iter().map(|&s| f64::from(s).ln()).sum::<f64>() / self.spread.len() as f64
    }
}
