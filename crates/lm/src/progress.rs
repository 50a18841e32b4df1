//! Reports of how far long work has come.

use std::fmt;
use std::sync::Arc;

/// How far one stage of the work has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// What is being done.
    pub stage: Stage,
    /// Bytes while reading, and otherwise steps.
    pub done: u64,
    /// Where `done` will end, if that is known.
    pub total: Option<u64>,
}

/// A stage of the work, in the order in which training passes through them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading text.
    Reading,
    /// Reading partial counts.
    Gathering,
    /// Sorting n-grams.
    Counting,
    /// Joining the sorted parts of a text that is larger than the memory.
    Merging,
    /// Finding each n-gram's suffix.
    Linking,
    /// Fitting free parameters to held-out text.
    Tuning,
    /// Turning counts into probabilities.
    Estimating,
    /// Writing the model.
    Writing,
}

/// The user's callback, if there is one.
#[derive(Clone, Default)]
pub(crate) struct Observer(Option<Arc<dyn Fn(Progress) + Send + Sync>>);

impl Observer {
    pub fn new(callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub fn report(&self, progress: Progress) {
        if let Some(callback) = &self.0 {
            callback(progress);
        }
    }

    pub fn step(&self, stage: Stage, done: usize, total: usize) {
        self.report(Progress { stage, done: done as u64, total: Some(total as u64) });
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(callback)" } else { "None" })
    }
}
