//! The negative binomial distribution.

use rand::{Rng, RngExt};

use super::incomplete::beta_tails;
use super::special::{digamma_gap, ln_beta_kernel};
use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// The failures before the `n`th success, as in SciPy and R: `C(x + n - 1, x) pⁿ (1 - p)ˣ`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NegativeBinomial {
    n: f64,
    p: f64,
}

family!(NegativeBinomial: n, p);

/// Beyond this count only the geometric decay is left of the density, and the usual formulas overflow.
const FAR: f64 = 1e50;

impl NegativeBinomial {
    /// `n` is above 0 and need not be whole, and `p` is in (0, 1]. `n` and the mean are at most 1e15.
    pub fn new(n: f64, p: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        let n = check.shape("n", n)?;
        let is_in_range =
            p > 0.0 && p <= 1.0 && n.max(1.0) * (1.0 - p) / p <= crate::check::MAX_COUNT;
        Ok(Self {
            n,
            p: check.that(is_in_range, "p", p, "in (0, 1], and leave a mean of at most 1e15")?,
        })
    }

    /// Fits counts whose variance is above their mean. For others, the Poisson is the limit.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, Support::counts(0.0, f64::INFINITY))?;
        let mean = data::mean(data, |x| x);
        if data::mean(data, |x| (x - mean).powi(2)) <= mean {
            return Err(data::unfit(
                Self::NAME,
                "the variance is not above the mean; fit a Poisson",
            ));
        }
        let mut sorted = data.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let runs =
            Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64)));
        // The slope of the log likelihood, with `p` set to match the mean.
        let slope = |n: f64| {
            let term =
                |x: f64| ((x - mean) / (n + mean)).ln_1p() + digamma_gap(n) - digamma_gap(n + x);
            runs.iter().map(|&(x, count)| count * term(x)).sum::<f64>()
        };
        let n = solve::least(1e-9, 1e12, |n| slope(n) <= 0.0);
        Self::new(n, n / (n + mean))
    }

    /// The entropy of a skewed one: the sum over the first counts, and then the integral by Simpson's
    /// rule over their logarithm, with the first term of the Euler-Maclaurin formula.
    fn entropy_with_long_tail(&self) -> f64 {
        const SUMMED: f64 = 2000.0;
        const STEPS: u32 = 8000;
        let term = |x: f64| {
            let ln_mass = self.ln_density_inside(x);
            -ln_mass * ln_mass.exp()
        };
        let head: f64 = (0..SUMMED as u32).map(|x| term(x.into())).sum();
        let start = SUMMED - 0.5;
        let step = (200.0 / -(-self.p).ln_1p() / start).ln().max(0.0) / f64::from(STEPS);
        let node = |at: u32| {
            let (x, weight) =
                (start * (step * f64::from(at)).exp(), if at == 0 { 1 } else { 2 + 2 * (at % 2) });
            f64::from(weight) * x * term(x)
        };
        head + (0..STEPS).map(node).sum::<f64>() * step / 3.0
            + (term(SUMMED) - term(SUMMED - 1.0)) / 24.0
    }
}

impl Univariate for NegativeBinomial {
    fn support(&self) -> Support {
        Support::counts(0.0, if self.p == 1.0 { 0.0 } else { f64::INFINITY })
    }

    fn moments(&self) -> Moments {
        let (p, failures) = (self.p, self.n * (1.0 - self.p));
        Moments::new(
            failures / p,
            failures / (p * p),
            (2.0 - p) / failures.sqrt(),
            6.0 / self.n + p * p / failures,
        )
    }

    fn entropy(&self) -> f64 {
        match self.n < 40.0 && self.p < 1.0 {
            true => self.entropy_with_long_tail(),
            false => solve::expectation(self, |count| -self.ln_density(count)),
        }
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        let rate = rng.sample(rand_distr::Gamma::new(self.n, 1.0).expect("n is checked"))
            * (1.0 - self.p)
            / self.p;
        // The sampler refuses only a rate of 0.
        rand_distr::Poisson::new(rate).map_or(0.0, |poisson| rng.sample(poisson))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        if x == 0.0 {
            self.n * self.p.ln()
        } else if x > FAR {
            x * (-self.p).ln_1p()
        } else {
            ln_beta_kernel(self.n, x, self.p, 1.0 - self.p) - x.ln()
        }
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        if x > FAR { (1.0, 0.0) } else { beta_tails(self.n, x + 1.0, self.p, 1.0 - self.p) }
    }
}
