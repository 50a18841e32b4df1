//! The continuous uniform distribution.

use rand::{Rng, RngExt};

use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// Every number from `low` to `high` is equally likely.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Uniform {
    low: f64,
    high: f64,
}

family!(Uniform: low, high);

impl Uniform {
    /// `low` is below `high`, at a finite distance.
    pub fn new(low: f64, high: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        check.finite("low", low)?;
        check.that(low < high && (high - low).is_finite(), "high", high, "finite and above low")?;
        Ok(Self { low, high })
    }

    /// The range of `data`, which must not all be equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, Support::REAL)?;
        let extreme = |pick| data.iter().copied().fold(data[0], pick);
        Self::new(extreme(f64::min as fn(f64, f64) -> f64), extreme(f64::max))
    }

    fn width(&self) -> f64 {
        self.high - self.low
    }
}

impl Univariate for Uniform {
    fn support(&self) -> Support {
        Support::interval(self.low, self.high)
    }

    fn moments(&self) -> Moments {
        Moments::new(self.low.midpoint(self.high), self.width().powi(2) / 12.0, 0.0, -1.2)
    }

    fn entropy(&self) -> f64 {
        self.width().ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.quantile_inside(rng.random())
    }

    fn ln_density_inside(&self, _: f64) -> f64 {
        -self.width().ln()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        ((x - self.low) / self.width(), (self.high - x) / self.width())
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        if p < 0.5 {
            self.width().mul_add(p, self.low)
        } else {
            self.width().mul_add(p - 1.0, self.high)
        }
    }
}
