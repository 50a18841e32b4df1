//! The Pareto distribution.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::special::ln_ratio;
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data};
use crate::Result;
use crate::check::Check;

/// A power law, whose upper tail is `(scale / x)ˢʰᵃᵖᵉ` for `x >= scale`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pareto {
    shape: f64,
    scale: f64,
}

family!(Pareto: shape, scale);

impl Pareto {
    /// Both are above 0, and `shape` is at most 1e15. `scale` is the least value.
    pub fn new(shape: f64, scale: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        Ok(Self { shape: check.shape("shape", shape)?, scale: check.positive("scale", scale)? })
    }

    /// Fits `data` that are above 0 and not all equal.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, data::ABOVE_ZERO)?;
        let least = data.iter().copied().fold(f64::INFINITY, f64::min);
        Self::new(1.0 / data::mean(data, |x| ln_ratio(x, least)), least)
    }
}

impl Univariate for Pareto {
    fn support(&self) -> Support {
        Support::interval(self.scale, f64::INFINITY)
    }

    fn moments(&self) -> Moments {
        let a = self.shape;
        // A moment diverges up to its order, and is undefined where those that it rests on diverge.
        let (over, given) = (
            |order: f64| (a - order).max(0.0),
            |order: f64| if a > order { 1.0 } else { f64::NAN },
        );
        let variance = given(1.0) * (self.scale / (a - 1.0)).powi(2) * a / over(2.0);
        let skewness = given(2.0) * 2.0 * (1.0 + a) / over(3.0) * (1.0 - 2.0 / a).sqrt();
        let kurtosis = given(2.0) * 6.0 * (((a + 1.0) * a - 6.0) * a - 2.0).abs()
            / (a * over(3.0) * over(4.0));
        Moments::new(self.scale * a / over(1.0), variance, skewness, kurtosis)
    }

    fn entropy(&self) -> f64 {
        self.scale.ln() - self.shape.ln() + 1.0 + 1.0 / self.shape
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.scale * (rng.sample::<f64, _>(Exp1) / self.shape).exp()
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.shape.ln() - x.ln() - self.shape * ln_ratio(x, self.scale)
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let ln_upper = -self.shape * ln_ratio(x, self.scale);
        (-ln_upper.exp_m1(), ln_upper.exp())
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.scale * (-(-p).ln_1p() / self.shape).exp()
    }
}
