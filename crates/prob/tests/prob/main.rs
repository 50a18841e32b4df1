//! The crate, through its public interface.

mod causal;
mod common;
mod distributions;
mod drawing;
mod enumeration;
mod formats;
mod hard_cases;
mod learning;
mod model;
mod named;
mod new_cases;
mod real_data;
mod references;
mod sampling;
mod stored;
mod weights;
