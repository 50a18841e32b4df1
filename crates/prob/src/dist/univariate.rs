//! What every distribution of one number can do.

use std::fmt::Display;

use ndarray::{Array, ShapeBuilder};
use rand::Rng;

use super::{interpolation, solve};
use crate::Result;
use crate::check::Check;

/// A distribution of one number. It prints with its parameters.
///
/// Counts are `f64` too, and their density is their probability. A NaN argument gives NaN.
///
/// A family supplies the formulas that hold inside its support, in the methods whose names end
/// in `_inside`. Callers use the others, which take any argument.
pub trait Univariate: Display + Send + Sync {
    /// Where its values lie.
    fn support(&self) -> Support;

    /// The mean, variance, skewness and kurtosis.
    fn moments(&self) -> Moments;

    /// The entropy in nats; differential for a continuous family.
    fn entropy(&self) -> f64;

    /// One draw.
    fn sample(&self, rng: &mut dyn Rng) -> f64;

    /// [`ln_density`](Self::ln_density) for a finite `x` in the support.
    fn ln_density_inside(&self, x: f64) -> f64;

    /// [`cdf`](Self::cdf) and [`survival`](Self::survival) for an `x` in the support that is not
    /// its upper end, nor the lower end of a continuous one.
    fn tails_inside(&self, x: f64) -> (f64, f64);

    /// [`quantile`](Self::quantile) for `0 < p < 1`. The default searches the tails, of a
    /// support that starts at 0 or above.
    fn quantile_inside(&self, p: f64) -> f64 {
        let support = self.support();
        if support.discrete {
            return solve::least_count(support, p, |x| tails(self, x));
        }
        solve::crossing(support.high, (p, 1.0 - p), |x| tails(self, x), |x| self.density(x))
    }

    /// The natural logarithm of the density, which is minus infinity outside the support.
    fn ln_density(&self, x: f64) -> f64 {
        match self.support().contains(x) {
            true => self.ln_density_inside(x),
            false if x.is_nan() => f64::NAN,
            false => f64::NEG_INFINITY,
        }
    }

    /// The density.
    fn density(&self, x: f64) -> f64 {
        self.ln_density(x).exp()
    }

    /// `P(X <= x)`.
    fn cdf(&self, x: f64) -> f64 {
        tails(self, x).0
    }

    /// `P(X > x)`, which stays accurate where `1 - cdf(x)` would round to 0.
    fn survival(&self, x: f64) -> f64 {
        tails(self, x).1
    }

    /// The least `x` in the support with `cdf(x) >= p`. Fails unless `p` is in [0, 1].
    fn quantile(&self, p: f64) -> Result<f64> {
        Ok(match Check("the quantile").probability("p", p)? {
            0.0 => self.support().low,
            1.0 => self.support().high,
            _ => self.quantile_inside(p),
        })
    }

    /// Replaces each of `values` by a `function` of it. Fails for a quantile outside [0, 1], but
    /// lets NaN through.
    ///
    /// Thousands of values are much faster than one at a time where the CDF [is
    /// costly](Self::is_costly). They are then interpolated, to a relative 1e-12.
    fn evaluate(&self, function: Function, values: &mut [f64]) -> Result<()> {
        #[inline(always)]
        fn apply(values: &mut [f64], is_step: Option<bool>, function: impl Fn(f64) -> f64) {
            match is_step {
                Some(is_step) => interpolation::apply(values, is_step, function),
                None => values.iter_mut().for_each(|value| *value = function(*value)),
            }
        }
        let is_step = self.is_costly().then_some(self.support().discrete);
        match function {
            Function::LnDensity => apply(values, None, |x| self.ln_density(x)),
            Function::Density => apply(values, None, |x| self.density(x)),
            Function::Cdf => apply(values, is_step, |x| self.cdf(x)),
            Function::Survival => apply(values, is_step, |x| self.survival(x)),
            Function::Quantile => {
                let wrong = values.iter().find(|p| **p < 0.0 || **p > 1.0);
                wrong.map(|&p| self.quantile(p)).transpose()?;
                apply(values, is_step, |p| self.quantile(p).unwrap_or(f64::NAN));
            }
        }
        Ok(())
    }

    /// Whether the CDF or the quantile takes a series, a search or several special functions.
    fn is_costly(&self) -> bool {
        false
    }

    /// The mean, where it exists.
    fn mean(&self) -> Option<f64> {
        self.moments().mean
    }

    /// The variance, where it exists.
    fn variance(&self) -> Option<f64> {
        self.moments().variance
    }
}

/// A method of [`Univariate`], for [`evaluate`](Univariate::evaluate).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    /// [`Univariate::ln_density`].
    LnDensity,
    /// [`Univariate::density`].
    Density,
    /// [`Univariate::cdf`].
    Cdf,
    /// [`Univariate::survival`].
    Survival,
    /// [`Univariate::quantile`].
    Quantile,
}

/// A [`Univariate`] whose type is known.
pub trait Family: Univariate + Sized + 'static {
    /// The family's name, such as `Normal`.
    const NAME: &'static str;

    /// An array of independent draws.
    fn sample_array<S: ShapeBuilder>(&self, shape: S, rng: &mut dyn Rng) -> Array<f64, S::Dim> {
        Array::from_shape_simple_fn(shape, || self.sample(rng))
    }
}

/// The values that a distribution can take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Support {
    /// The least, which may be minus infinity.
    pub low: f64,
    /// The greatest, which may be infinity.
    pub high: f64,
    /// Whether it takes whole numbers only.
    pub discrete: bool,
}

impl Support {
    pub(super) const REAL: Self = Self::interval(f64::NEG_INFINITY, f64::INFINITY);
    pub(super) const POSITIVE: Self = Self::interval(0.0, f64::INFINITY);

    /// Whether `x` is finite and one of the values.
    pub fn contains(&self, x: f64) -> bool {
        x.is_finite() && self.low <= x && x <= self.high && (!self.discrete || x.fract() == 0.0)
    }

    pub(super) const fn interval(low: f64, high: f64) -> Self {
        Self { low, high, discrete: false }
    }

    pub(super) const fn counts(low: f64, high: f64) -> Self {
        Self { low, high, discrete: true }
    }
}

/// The first four moments. One that is undefined is `None`, and one that diverges is infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moments {
    /// The expected value.
    pub mean: Option<f64>,
    /// The expected squared distance from the mean.
    pub variance: Option<f64>,
    /// The third standardised moment.
    pub skewness: Option<f64>,
    /// The fourth standardised moment, less the Normal's 3.
    pub excess_kurtosis: Option<f64>,
}

impl Moments {
    /// NaN stands for undefined. A constant has no shape, whatever the formulas' limits are.
    pub(super) fn new(mean: f64, variance: f64, skewness: f64, excess_kurtosis: f64) -> Self {
        let defined = |moment: f64| (!moment.is_nan()).then_some(moment);
        let shape = |moment: f64| defined(moment).filter(|m| m.is_finite() || variance != 0.0);
        Self {
            mean: defined(mean),
            variance: defined(variance),
            skewness: shape(skewness),
            excess_kurtosis: shape(excess_kurtosis),
        }
    }
}

pub(super) fn tails(distribution: &(impl Univariate + ?Sized), x: f64) -> (f64, f64) {
    let Support { low, high, discrete } = distribution.support();
    if x.is_nan() {
        (f64::NAN, f64::NAN)
    } else if x >= high {
        (1.0, 0.0)
    } else if x < low || (x == low && !discrete) {
        (0.0, 1.0)
    } else {
        distribution.tails_inside(if discrete { x.floor() } else { x })
    }
}

/// Implements [`Family`] and `Display` for a family whose fields are its parameters.
macro_rules! family {
    ($family:ident: $first:ident $(, $rest:ident)*) => {
        impl $crate::dist::Family for $family {
            const NAME: &'static str = stringify!($family);
        }

        impl $family {
            /// Its parameters, with their names.
            pub fn parameters(&self) -> Vec<(&'static str, f64)> {
                vec![(stringify!($first), self.$first) $(, (stringify!($rest), self.$rest))*]
            }
        }

        impl std::fmt::Display for $family {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                use $crate::number::Shortest;
                write!(f, "{}({}={}", stringify!($family), stringify!($first), Shortest(self.$first))?;
                $(write!(f, ", {}={}", stringify!($rest), Shortest(self.$rest))?;)*
                f.write_str(")")
            }
        }
    };
}

pub(super) use family;
