//! Families of distributions.

mod check;
mod normal;
mod univariate;

pub use normal::Normal;
pub use univariate::{Family, Univariate};
