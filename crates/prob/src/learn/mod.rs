//! Learning tables and structure from data, and judging what was learnt.

mod arcs;
mod bootstrap;
mod classifier;
mod constraints;
mod counts;
mod dependence;
mod evaluation;
mod folds;
mod gaps;
mod learner;
mod pc;
mod score;
mod search;
mod shrinkage;
mod tables;

pub use arcs::Algorithm;
pub use bootstrap::{ArcStrength, ArcStrengths, DEFAULT_RESAMPLES};
pub use evaluation::{Classification, Evaluation};
pub use learner::{Learner, MAX_LEARNT_VARIABLES};
pub use pc::MAX_CONDITIONS;
pub use score::Score;
pub use tables::{Fit, Prior};
