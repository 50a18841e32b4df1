//! What can go wrong in this crate.

use std::fmt::Display;

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a network could not be built, trained, used or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("{name} is {value}, but must be {allowed}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// Its value.
        value: String,
        /// Its range.
        allowed: String,
    },
    /// Values have another shape than the one needed.
    #[error("{what} has shape {found:?}, but {expected} is needed")]
    Shape {
        /// Which values.
        what: String,
        /// Their shape.
        found: Vec<i64>,
        /// The right shape.
        expected: String,
    },
    /// The data cannot be used.
    #[error("{0}")]
    Data(String),
    /// A GPU was asked for that is not there.
    #[error(
        "there is no GPU cuda:{index}, since the driver has {count}; choose the device cpu or auto"
    )]
    NoGpu {
        /// The GPU asked for.
        index: usize,
        /// How many there are.
        count: usize,
    },
    /// A GPU was asked for in a build without the feature `torch`.
    #[error(
        "there is no GPU cuda:{index} in this build, which has no libtorch; choose the device cpu, \
         or build with the feature `torch`, as `cargo xtask build --torch` does"
    )]
    NoTorch {
        /// The GPU asked for.
        index: usize,
    },
    /// A GPU is there, but this build cannot run on it.
    #[error("this build cannot run on cuda:{index} ({name}): {cause}")]
    UnusableGpu {
        /// The GPU's number.
        index: usize,
        /// Its model.
        name: String,
        /// What stands in the way.
        cause: Box<Error>,
    },
    /// Training broke down.
    #[error(
        "the loss or a weight is not finite at step {step} of epoch {epoch}, so the weights \
         are put back as they were before that epoch; lower the learning rate or clip the gradient"
    )]
    Diverged {
        /// The epoch, from 1.
        epoch: usize,
        /// The step within it, from 1.
        step: usize,
    },
    /// The ranks of an MPI job cannot train together.
    #[error("{0}")]
    Ranks(String),
    /// CUDA refused.
    #[error("CUDA: {0}")]
    Cuda(String),
    /// libtorch refused.
    #[error("libtorch: {0}")]
    Torch(String),
    /// A function that the caller gave has failed with an error of its own type.
    #[error(transparent)]
    Callback(Box<dyn std::error::Error + Send + Sync>),
    /// A file could not be read or written, or is damaged.
    #[error(transparent)]
    File(#[from] credence_files::Error),
    /// Named distributions or their values do not fit together.
    #[error(transparent)]
    Prob(#[from] prob::Error),
}

impl Error {
    /// `Ok` if the setting `name` is `valid`, and otherwise an error that gives its range.
    pub fn check(
        valid: bool,
        name: &'static str,
        value: impl Display,
        allowed: &str,
    ) -> Result<()> {
        if valid {
            return Ok(());
        }
        Err(Self::Setting { name, value: value.to_string(), allowed: allowed.into() })
    }

    pub(crate) fn wrong_shape(what: impl Display, found: &[usize], expected: impl Display) -> Self {
        let found = found.iter().map(|&size| size as i64).collect();
        Self::Shape { what: what.to_string(), found, expected: expected.to_string() }
    }
}
