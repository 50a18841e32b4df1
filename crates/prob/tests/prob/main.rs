//! The crate, through its public interface.

mod causal;
mod classifying;
mod common;
mod discovery;
mod distributions;
mod drawing;
mod editors;
mod enumeration;
mod formats;
mod hard_cases;
mod learning;
mod model;
mod named;
mod new_cases;
mod noisy;
mod real_data;
mod references;
mod sampling;
mod sensitivity;
mod stored;
mod structures;
mod weights;
