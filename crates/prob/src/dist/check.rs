//! Range checks on parameters. Each one rejects NaN.

use crate::{Error, Result};

/// Checks the arguments of the family or setting that it names.
#[derive(Clone, Copy)]
pub(crate) struct Check(pub &'static str);

impl Check {
    pub fn that(
        self,
        holds: bool,
        name: &'static str,
        value: f64,
        range: &'static str,
    ) -> Result<f64> {
        if holds { Ok(value) } else { Err(Error::Parameter { owner: self.0, name, value, range }) }
    }

    pub fn finite(self, name: &'static str, value: f64) -> Result<f64> {
        self.that(value.is_finite(), name, value, "finite")
    }

    pub fn positive(self, name: &'static str, value: f64) -> Result<f64> {
        self.that(value.is_finite() && value > 0.0, name, value, "finite and above 0")
    }
}
