//! Tests that cross crates, and the examples of the README and the manual.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(test)]
mod backends;
