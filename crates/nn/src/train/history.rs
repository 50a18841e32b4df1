//! What a training reports.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Score;

/// The course of a training.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// Each finished epoch, those before a resumed checkpoint included.
    pub epochs: Vec<Epoch>,
    /// With early stopping, the number of the epoch with the lowest validation loss.
    pub best_epoch: Option<usize>,
    /// Whether the stop flag ended the training before its time.
    #[serde(skip)]
    pub interrupted: bool,
    /// How the steps were run, as `fused kernels`, `fused sparse kernels`, `own kernels`,
    /// `autograd` or `CUDA graph`.
    #[serde(skip)]
    pub method: &'static str,
    /// What the user should know, such as why a step could not be a CUDA graph.
    #[serde(skip)]
    pub notices: Vec<String>,
}

/// One pass over the data.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// Its number, from 1.
    pub number: usize,
    /// The mean over its rows of the loss, as it was at each row's step.
    pub loss: f64,
    /// The score on the validation data after it.
    pub validation: Option<Score>,
}

/// Something that happens during training.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Steps were taken or, on a GPU, queued. This comes several times a second.
    Steps {
        /// How many so far.
        done: usize,
        /// How many there will be, unless training stops early.
        total: usize,
    },
    /// An epoch ended.
    Epoch(&'a Epoch),
    /// A line was added to [`History::notices`].
    Notice(&'a str),
}

impl History {
    /// The first epoch's loss, or NaN if none has ended.
    pub fn first_loss(&self) -> f64 {
        self.epochs.first().map_or(f64::NAN, |epoch| epoch.loss)
    }

    /// The last epoch's loss, or NaN if none has ended.
    pub fn last_loss(&self) -> f64 {
        self.epochs.last().map_or(f64::NAN, |epoch| epoch.loss)
    }

    /// The epoch that [`best_epoch`](Self::best_epoch) names.
    pub fn best(&self) -> Option<&Epoch> {
        self.epochs.get(self.best_epoch?.checked_sub(1)?)
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "epoch {}: loss {:.4}", self.number, self.loss)?;
        if let Some(Score { loss, accuracy }) = self.validation {
            write!(f, ", validation loss {loss:.4}")?;
            accuracy.map_or(Ok(()), |accuracy| write!(f, ", accuracy {accuracy:.4}"))?;
        }
        Ok(())
    }
}
