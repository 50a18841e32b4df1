//! The programs, run as a user runs them.

mod lm;

mod prob;

#[cfg(feature = "torch")]
mod neural;

#[cfg(feature = "torch")]
mod series;
