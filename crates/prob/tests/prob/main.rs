//! The crate, through its public interface.

mod common;
mod distributions;
mod drawing;
mod enumeration;
mod hard_cases;
mod model;
mod named;
