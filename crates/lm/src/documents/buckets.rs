//! CCNet's head, middle and tail.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::require;

/// One part of a crawl, by perplexity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bucket {
    /// The lowest perplexities.
    Head,
    /// Those in between.
    Middle,
    /// The highest, and the empty documents.
    Tail,
}

impl Bucket {
    /// From the best to the worst.
    pub const ALL: [Self; 3] = [Self::Head, Self::Middle, Self::Tail];

    /// `head`, `middle` or `tail`.
    pub fn name(self) -> &'static str {
        ["head", "middle", "tail"][self as usize]
    }
}

/// The perplexities at which the middle and the tail begin.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cutoffs([f64; 2]);

impl Cutoffs {
    /// The percentiles at which CCNet cuts.
    pub const PERCENTILES: [f64; 2] = [30.0, 60.0];

    /// Given cut-offs, such as those that are published with a model.
    pub fn new(middle: f64, tail: f64) -> Result<Self> {
        require(0.0 <= middle && middle <= tail, || {
            format!("the cut-offs are {middle} and {tail}; they must rise from 0 or more")
        })?;
        Ok(Self([middle, tail]))
    }

    /// Cuts just above the [percentiles](Self::PERCENTILES) of `perplexities`.
    pub fn of(perplexities: &super::Percentiles) -> Self {
        Self(Self::PERCENTILES.map(|percent| perplexities.at(percent).map_or(0.0, f64::next_up)))
    }

    /// Where the middle and the tail begin.
    pub fn perplexities(self) -> [f64; 2] {
        self.0
    }

    /// The bucket of a document with `perplexity`.
    pub fn bucket(self, perplexity: f64) -> Bucket {
        Bucket::ALL[self.0.iter().position(|&cutoff| perplexity < cutoff).unwrap_or(2)]
    }
}

/// The files that [`Documents::annotate`](crate::Documents::annotate) writes for the name `output`: one for each
/// bucket if it contains `{bucket}`, and otherwise itself.
pub fn bucket_files(output: &Path) -> Vec<PathBuf> {
    match output.to_str().filter(|name| name.contains("{bucket}")) {
        Some(name) => {
            Bucket::ALL.map(|bucket| name.replace("{bucket}", bucket.name()).into()).into()
        }
        None => vec![output.into()],
    }
}
