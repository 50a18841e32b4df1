//! The Weibull distribution.

use std::f64::consts::EULER_GAMMA;

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::special::{ln_gamma, ln_ratio, x_ln_y};
use super::univariate::family;
use super::{Family, Gumbel, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// A lifetime, whose upper tail is `exp(-(x / scale)ˢʰᵃᵖᵉ)` for `x >= 0`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Weibull {
    shape: f64,
    scale: f64,
}

family!(Weibull: shape, scale);

impl Weibull {
    /// Both are above 0, and `shape` is at most 1e15.
    pub fn new(shape: f64, scale: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { shape: check.shape("shape", shape)?, scale: check.positive("scale", scale)? })
    }

    /// Fits `data` that are above 0 and not all equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, data::ABOVE_ZERO)?;
        // Minus its logarithm is a Gumbel variable.
        let [location, scale] = Gumbel::estimate(&Vec::from_iter(data.iter().map(|x| -x.ln())));
        Self::new(1.0 / scale, (-location).exp())
    }

    /// The second to fourth central moments over that power of the mean. With a large shape, their
    /// formulas cancel, so they are integrated over the logarithm of the cumulative hazard.
    fn relative_moments(&self) -> [f64; 3] {
        let nodes = (-400..40).map(|step| f64::from(step) / 8.0);
        let nodes = nodes.map(|u| ((u / self.shape).exp_m1(), (u - u.exp()).exp() / 8.0));
        let mean: f64 = nodes.clone().map(|(x, weight)| x * weight).sum();
        [2, 3, 4].map(|power| {
            nodes.clone().map(|(x, weight)| ((x - mean) / (1.0 + mean)).powi(power) * weight).sum()
        })
    }
}

impl Univariate for Weibull {
    fn support(&self) -> Support {
        Support::POSITIVE
    }

    fn moments(&self) -> Moments {
        let ln_moment = |power: f64| ln_gamma(1.0 + power / self.shape);
        let mean = (ln_moment(1.0) + self.scale.ln()).exp();
        if self.shape > 4.0 {
            let [second, third, fourth] = self.relative_moments();
            return Moments::new(
                mean,
                mean * mean * second,
                third / second.powf(1.5),
                fourth / (second * second) - 3.0,
            );
        }
        // In units of the root of the mean square, where the least overflows.
        let [first, third, fourth] =
            [1.0, 3.0, 4.0].map(|power| (ln_moment(power) - 0.5 * power * ln_moment(2.0)).exp());
        let spread = 1.0 - first * first;
        let skewness = (third - first * (3.0 - 2.0 * first * first)) / spread.powf(1.5);
        let kurtosis = (fourth - first * (4.0 * third - first * (6.0 - 3.0 * first * first)))
            / (spread * spread);
        Moments::new(
            mean,
            (ln_moment(2.0) + 2.0 * self.scale.ln()).exp() * spread,
            skewness,
            kurtosis - 3.0,
        )
    }

    fn entropy(&self) -> f64 {
        EULER_GAMMA * (1.0 - 1.0 / self.shape) + self.scale.ln() - self.shape.ln() + 1.0
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.scale * rng.sample::<f64, _>(Exp1).powf(self.shape.recip())
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        if x == 0.0 {
            return x_ln_y(self.shape - 1.0, x) - self.scale.ln();
        }
        let ln_hazard = self.shape * ln_ratio(x, self.scale);
        self.shape.ln() - x.ln() + ln_hazard - ln_hazard.exp()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let hazard = (self.shape * ln_ratio(x, self.scale)).exp();
        (-(-hazard).exp_m1(), (-hazard).exp())
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.scale * (-(-p).ln_1p()).powf(self.shape.recip())
    }
}
