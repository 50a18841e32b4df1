//! Discrete models: variables, their tables, and the graph that joins them.

pub(crate) mod bins;
mod factor;
mod graph;
mod names;
mod table;
mod variable;

pub use factor::{Factor, MAX_TABLE_ENTRIES, MAX_TABLE_VARIABLES};
pub use graph::FactorGraph;
pub use table::Table;
pub use variable::{MAX_STATES, StateKey, VarId, Variable, VariableKey};

pub(crate) use factor::{Mask, entries, for_each_assignment, normalise_row, strides};
pub(crate) use variable::{UNKNOWN, Variables};
