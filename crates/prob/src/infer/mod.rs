//! Questions about a model.
//!
//! Each exact question takes the same road. Tables that cannot matter are dropped ([`relevance`]),
//! states that zeros rule out are struck ([`domains`]), and what is left becomes a [`problem`] for
//! the [`contract`](crate::contract) module.

mod domains;
mod engine;
mod exact;
mod explanation;
mod independence;
mod marginals;
mod posterior;
mod problem;
mod query;
mod relevance;

pub use engine::{DEFAULT_MEMORY_BUDGET, Engine};
pub use explanation::Explanation;
pub use independence::Independence;
pub use posterior::{Marginals, Posterior};
pub use query::Query;
