//! What can go wrong in this crate.

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a model could not be built, trained, used or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Points have the wrong shape, or a number that is not finite.
    #[error("{0}")]
    Points(String),
    /// A GP's covariance has no Cholesky factor.
    #[error("the covariance is singular at a noise of {0}; raise the noise")]
    Singular(f64),
    /// The trainer's stop flag was set before there was a result.
    #[error("the training was stopped")]
    Interrupted,
    /// A file could not be read or written, or is damaged.
    #[error(transparent)]
    File(#[from] credence_files::Error),
    /// A setting is out of range, or the network or its training failed.
    #[error(transparent)]
    Nn(nn::Error),
}

impl Error {
    pub(crate) fn no_logarithm(y: f64) -> Self {
        Self::Points(format!("a y is {y}, and only one above 0 has a logarithm"))
    }
}

impl From<nn::Error> for Error {
    fn from(error: nn::Error) -> Self {
        match error {
            // One of our own errors comes back out of the trainer as what it was.
            nn::Error::Callback(cause) => match cause.downcast() {
                Ok(own) => *own,
                Err(other) => Self::Nn(nn::Error::Callback(other)),
            },
            other => Self::Nn(other),
        }
    }
}
