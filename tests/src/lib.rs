//! Tests that cross crates, and the examples of the README and the manual.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../crates/nn/README.md")]
#[doc = include_str!("../../crates/cnp/README.md")]
#[doc = include_str!("../../docs/lm.md")]
#[doc = include_str!("../../docs/nn.md")]
#[doc = include_str!("../../docs/generative.md")]
#[doc = include_str!("../../docs/cnp.md")]
struct Manual;

#[cfg(test)]
mod backends;
pub mod damaged;
