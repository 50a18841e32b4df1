//! Student's t distribution.

use rand::{Rng, RngExt};

use super::incomplete::{beta_tails, from_ln_lower};
use super::special::{digamma_gap, ln_beta};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// Density proportional to `(1 + t²/dof)^(-(dof + 1)/2)` at `t = (x - location) / scale`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StudentT {
    dof: f64,
    pub(super) location: f64,
    pub(super) scale: f64,
}

family!(StudentT: dof, location, scale);

/// The range in which [`StudentT::fit`] looks for the degrees of freedom.
const FITTED_DOF: (f64, f64) = (0.1, 1e6);

impl StudentT {
    /// The degrees of freedom are above 0 and at most 1e15, and `scale` is above 0.
    pub fn new(dof: f64, location: f64, scale: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        let (dof, location) = (check.shape("dof", dof)?, check.finite("location", location)?);
        Ok(Self { dof, location, scale: check.positive("scale", scale)? })
    }

    /// Location 0 and scale 1.
    pub fn standard(dof: f64) -> Result<Self> {
        Self::new(dof, 0.0, 1.0)
    }

    /// Fits all three parameters, with the degrees of freedom between 0.1 and a million.
    ///
    /// Fails if so many of `data` are equal that the scale shrinks to nothing.
    pub fn fit(data: &[f64]) -> Result<Self> {
        Self::fit_with(Self::NAME, None, data)
    }

    /// The same for a `family` whose degrees of freedom may be given.
    pub(super) fn fit_with(family: &'static str, dof: Option<f64>, data: &[f64]) -> Result<Self> {
        data::check_spread(family, data, Support::REAL)?;
        let location = data::median(data);
        let distances = data.iter().map(|x| (x - location).abs()).filter(|&gap| gap > 0.0);
        let spread = data::median(&distances.collect::<Vec<_>>());
        let mut fitted = Self { dof: dof.unwrap_or(4.0), location, scale: spread };
        for _ in 0..1000 {
            let next = fitted.refit(data, dof.is_none());
            if next.scale.is_nan() || next.scale < 1e-9 * spread {
                break;
            }
            let moved = (next.location - fitted.location).abs() + (next.scale - fitted.scale).abs();
            if moved <= 1e-10 * next.scale && (next.dof / fitted.dof - 1.0).abs() < 1e-6 {
                return Ok(next);
            }
            fitted = next;
        }
        Err(data::unfit(family, "the likelihood has no maximum, as when many values are equal"))
    }

    /// One round of ECME (Liu and Rubin, 1995): reweighted moments, then the best `dof` for them.
    fn refit(&self, data: &[f64], fits_dof: bool) -> Self {
        let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
        for t in data.iter().map(|&x| self.standardise(x)) {
            let weight = 1.0 / (self.dof + t * t);
            (total, first, second) = (total + weight, first + weight * t, second + weight * t * t);
        }
        let shift = first / total;
        let scale = self.scale * (second / total - shift * shift).sqrt();
        let next = Self { dof: self.dof, location: self.location + self.scale * shift, scale };
        let past_peak = |dof: f64| {
            let term = |&x: &f64| {
                let excess =
                    (1.0 - next.standardise(x).powi(2)) / (dof + next.standardise(x).powi(2));
                excess.ln_1p() - excess
            };
            let mean = data.iter().map(term).sum::<f64>() / data.len() as f64;
            mean + digamma_gap(0.5 * dof) - digamma_gap(0.5 * (dof + 1.0)) <= 0.0
        };
        let dof =
            if fits_dof { solve::least(FITTED_DOF.0, FITTED_DOF.1, past_peak) } else { self.dof };
        Self { dof, ..next }
    }

    fn standardise(&self, x: f64) -> f64 {
        (x - self.location) / self.scale
    }

    /// `ln(1 + t²/dof)`, even where the square overflows.
    fn ln_spread(&self, t: f64) -> f64 {
        let ratio = t * t / self.dof;
        if ratio.is_finite() { ratio.ln_1p() } else { 2.0 * t.abs().ln() - self.dof.ln() }
    }

    fn ln_normaliser(&self) -> f64 {
        0.5 * self.dof.ln() + ln_beta(0.5 * self.dof, 0.5)
    }

    fn ln_standard_density(&self, t: f64) -> f64 {
        -0.5 * (self.dof + 1.0) * self.ln_spread(t) - self.ln_normaliser()
    }

    /// `P(|T| <= t)` and `P(|T| > t)`.
    fn folded_tails(&self, t: f64) -> (f64, f64) {
        let (half, ratio) = (0.5 * self.dof, t * t / self.dof);
        if ratio > 1e100 {
            let (outer, inner) =
                from_ln_lower(-half * self.ln_spread(t) - half.ln() - ln_beta(half, 0.5));
            return (inner, outer);
        }
        beta_tails(0.5, half, ratio / (1.0 + ratio), 1.0 / (1.0 + ratio))
    }
}

impl Univariate for StudentT {
    fn support(&self) -> Support {
        Support::REAL
    }

    fn moments(&self) -> Moments {
        let dof = self.dof;
        let above = |least: f64, moment: f64| if dof > least { moment } else { f64::NAN };
        let variance = above(1.0, self.scale.powi(2) * dof / (dof - 2.0).max(0.0));
        let kurtosis = above(2.0, 6.0 / (dof - 4.0).max(0.0));
        Moments::new(above(1.0, self.location), variance, above(3.0, 0.0), kurtosis)
    }

    fn entropy(&self) -> f64 {
        let half = 0.5 * self.dof;
        let digamma_step = self.dof.recip().ln_1p() + digamma_gap(half) - digamma_gap(half + 0.5);
        (half + 0.5) * digamma_step + self.ln_normaliser() + self.scale.ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        let standard = rand_distr::StudentT::new(self.dof).expect("dof is checked");
        self.location + self.scale * rng.sample(standard)
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.ln_standard_density(self.standardise(x)) - self.scale.ln()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let tail = 0.5 * self.folded_tails(self.standardise(x).abs()).1;
        if x < self.location { (tail, 1.0 - tail) } else { (1.0 - tail, tail) }
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        if p == 0.5 {
            return self.location;
        }
        let target = ((2.0 * p - 1.0).abs(), 2.0 * p.min(1.0 - p));
        let slope = |t| 2.0 * self.ln_standard_density(t).exp();
        let t = solve::crossing(f64::INFINITY, target, |t| self.folded_tails(t), slope);
        self.location + self.scale * t.copysign(p - 0.5)
    }
}
