//! The Gumbel distribution.

use std::f64::consts::{EULER_GAMMA, PI};

use rand::{Rng, RngExt};
use rand_distr::Open01;

use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// The limit of maxima, whose CDF is `exp(-exp(-(x - location) / scale))`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gumbel {
    location: f64,
    scale: f64,
}

family!(Gumbel: location, scale);

impl Gumbel {
    /// Both are finite, and `scale` is above 0.
    pub fn new(location: f64, scale: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self {
            location: check.finite("location", location)?,
            scale: check.positive("scale", scale)?,
        })
    }

    /// Fits `data` that are not all equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, Support::REAL)?;
        let [location, scale] = Self::estimate(data);
        Self::new(location, scale)
    }

    /// The location and the scale of greatest likelihood.
    pub(super) fn estimate(data: &[f64]) -> [f64; 2] {
        let least = data.iter().copied().fold(f64::INFINITY, f64::min);
        let mean = data::mean(data, |x| x - least);
        // The sums of `exp(-x / scale)`, and of `x` times that, with `x` counted from the least.
        let sums = |scale: f64| {
            let terms = data.iter().map(|x| (x - least, ((least - x) / scale).exp()));
            terms.fold((0.0, 0.0), |sums, (x, weight)| (sums.0 + weight, sums.1 + x * weight))
        };
        let scale = solve::least(0.0, mean, |scale| {
            let (total, weighted) = sums(scale);
            scale + weighted / total >= mean
        });
        [least - scale * (sums(scale).0 / data.len() as f64).ln(), scale]
    }
}

impl Univariate for Gumbel {
    fn support(&self) -> Support {
        Support::REAL
    }

    fn moments(&self) -> Moments {
        /// `12 √6 ζ(3) / π³`.
        const SKEWNESS: f64 = 1.139_547_099_404_648_7;
        Moments::new(
            self.location + EULER_GAMMA * self.scale,
            (PI * self.scale).powi(2) / 6.0,
            SKEWNESS,
            2.4,
        )
    }

    fn entropy(&self) -> f64 {
        self.scale.ln() + EULER_GAMMA + 1.0
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.quantile_inside(rng.sample(Open01))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        let below = ((self.location - x) / self.scale).min(f64::MAX);
        below - below.exp() - self.scale.ln()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        super::incomplete::from_ln_lower(-((self.location - x) / self.scale).exp())
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.location - self.scale * (-p.ln()).ln()
    }
}
