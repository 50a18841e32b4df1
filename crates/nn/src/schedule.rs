//! How the learning rate moves.

use std::f64::consts::PI;

use serde::Serialize;

use crate::{Error, Result};

/// A factor on the optimizer's learning rate, for each step.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// Always 1.
    #[default]
    Constant,
    /// Drops at fixed intervals.
    Step {
        /// How many epochs lie between two drops.
        epochs: usize,
        /// What each drop multiplies by, in (0, 1].
        factor: f64,
    },
    /// Half a cosine, from 1 after any warm-up to 0 after the last step.
    Cosine,
}

impl Schedule {
    /// The factor in `epoch`, from 0, when the share `done` of the steps has been taken.
    pub(crate) fn factor(self, epoch: usize, done: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Step { epochs, factor } => factor.powf((epoch / epochs) as f64),
            Self::Cosine => 0.5 * (1.0 + (PI * done).cos()),
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        let Self::Step { epochs, factor } = self else { return Ok(()) };
        Error::check(epochs > 0, "the schedule's interval", epochs, "at least 1 epoch")?;
        Error::check(factor > 0.0 && factor <= 1.0, "the schedule's factor", factor, "in (0, 1]")
    }
}
