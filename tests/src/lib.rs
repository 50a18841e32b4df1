//! Tests that cross crates, and the examples of the README and the manual.

#[cfg(all(doctest, feature = "torch"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../crates/nn/README.md")]
#[doc = include_str!("../../crates/cnp/README.md")]
#[doc = include_str!("../../docs/lm.md")]
#[doc = include_str!("../../docs/nn.md")]
#[doc = include_str!("../../docs/generative.md")]
#[doc = include_str!("../../docs/forecasting.md")]
#[doc = include_str!("../../docs/cnp.md")]
struct Manual;

use once_cell as _;
#[cfg(test)]
use zip as _;

#[cfg(all(test, feature = "torch"))]
mod backends;
pub mod damaged;
