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

    pub fn non_negative(self, name: &'static str, value: f64) -> Result<f64> {
        self.that(value.is_finite() && value >= 0.0, name, value, "finite and at least 0")
    }

    pub fn probability(self, name: &'static str, value: f64) -> Result<f64> {
        self.that((0.0..=1.0).contains(&value), name, value, "a probability, in [0, 1]")
    }

    /// A shape parameter, or a mean count.
    pub fn shape(self, name: &'static str, value: f64) -> Result<f64> {
        self.that((1e-300..=MAX_COUNT).contains(&value), name, value, "from 1e-300 to 1e15")
    }

    pub fn count(self, name: &'static str, value: f64) -> Result<f64> {
        let holds = (0.0..=MAX_COUNT).contains(&value) && value.fract() == 0.0;
        self.that(holds, name, value, "a whole number from 0 to 1e15")
    }

    /// A number of samples, iterations or the like.
    pub fn at_least_one(self, name: &'static str, value: usize) -> Result<usize> {
        self.that(value > 0, name, value as f64, "at least 1").map(|_| value)
    }
}

/// Up to here an `f64` holds every whole number, with room for sums of a few.
pub(crate) const MAX_COUNT: f64 = 1e15;
