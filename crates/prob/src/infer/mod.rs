//! Questions about a model.
//!
//! Each exact question takes the same road. Tables that cannot matter are dropped ([`relevance`]),
//! states that zeros rule out are struck ([`domains`]), and what is left becomes a [`problem`] for
//! the [`contract`](crate::contract) module.

mod approximate;
mod domains;
mod effect;
mod engine;
mod exact;
mod explanation;
mod forward;
mod identification;
mod independence;
mod local;
mod marginals;
mod posterior;
mod problem;
mod query;
mod relevance;
mod sample;
mod sensitivity;

pub use approximate::{Approximation, DEFAULT_ITERATIONS, DEFAULT_SAMPLES, Diagnostics};
pub use effect::CausalEffect;
pub use engine::{DEFAULT_MEMORY, Engine};
pub use explanation::Explanation;
pub use independence::Independence;
pub use posterior::{Marginals, Posterior};
pub use query::Query;
pub use sensitivity::{DEFAULT_SPREAD, Parameter, Sensitivity};

pub(crate) use forward::{Random, stream};
pub(crate) use local::{Local, Patch};
pub(crate) use posterior::argmax;
