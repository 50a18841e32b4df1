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
    /// A linear rise over the first tenth of the steps, and then half a cosine down to 0.
    OneCycle,
}

/// The share of the steps over which one cycle rises.
const RISE: f64 = 0.1;

impl Schedule {
    /// The factor in `epoch`, from 0, when the share `done` of the steps has been taken.
    pub(crate) fn factor(self, epoch: usize, done: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Step { epochs, factor } => factor.powf((epoch / epochs) as f64),
            Self::Cosine => 0.5 * (1.0 + (PI * done).cos()),
            Self::OneCycle if done < RISE => 0.04 + 0.96 * done / RISE,
            Self::OneCycle => Self::Cosine.factor(epoch, (done - RISE) / (1.0 - RISE)),
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        let Self::Step { epochs, factor } = self else { return Ok(()) };
        Error::check(epochs > 0, "the schedule's interval", epochs, "at least 1 epoch")?;
        Error::check(factor > 0.0 && factor <= 1.0, "the schedule's factor", factor, "in (0, 1]")
    }
}
