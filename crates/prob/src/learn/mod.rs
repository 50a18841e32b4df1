//! Learning tables and structure from data.

mod counts;
mod gaps;
mod score;
mod search;
mod structure;
mod tables;

pub use score::Score;
pub use structure::{Learner, MAX_LEARNT_VARIABLES};
pub use tables::{Fit, Prior};
