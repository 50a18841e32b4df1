//! The crate, through its public interface.

mod common;
mod distributions;
mod drawing;
mod enumeration;
mod formats;
mod hard_cases;
mod learning;
mod model;
mod named;
mod real_data;
mod references;
mod sampling;
mod stored;
