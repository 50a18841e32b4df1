//! Discrete models: variables, their tables, and the graph that joins them.

mod annotation;
pub(crate) mod bins;
mod causal;
mod edit;
mod factor;
mod graph;
mod keys;
mod names;
mod noisy;
mod table;
mod variable;

pub use annotation::Annotation;
pub use factor::{Factor, MAX_TABLE_ENTRIES, MAX_TABLE_VARIABLES};
pub use graph::FactorGraph;
pub use keys::{StateIndex, StateKey, VariableKey};
pub use noisy::NoisyMax;
pub use table::Table;
pub use variable::{MAX_STATES, VarId, Variable};

pub(crate) use factor::{
    Mask, clear_rounding_errors, entries, for_each_assignment, normalise_row, strides,
};
pub(crate) use names::{Names, find_label};
pub(crate) use noisy::LARGEST_EXPANSION;
pub(crate) use variable::{Origin, UNKNOWN, Variables};
