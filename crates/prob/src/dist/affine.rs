//! SciPy's `loc` and `scale`, for the families that have no such parameters of their own.

use std::fmt::{self, Display, Formatter};

use rand::Rng;

use super::{Moments, Support, Univariate};
use crate::Result;
use crate::check::Check;
use crate::number::Shortest;

/// The distribution of `location + scale X`.
struct Affine {
    inner: Box<dyn Univariate>,
    location: f64,
    scale: f64,
}

/// Moves and stretches a distribution. One of counts can only be moved, by a whole number.
pub(super) fn affine(
    inner: Result<impl Univariate + 'static>,
    location: f64,
    scale: f64,
) -> Result<Box<dyn Univariate>> {
    let (inner, check) = (Box::new(inner?), Check("the distribution"));
    let is_whole = !inner.support().discrete || location.fract() == 0.0;
    check.that(is_whole, "loc", check.finite("loc", location)?, "a whole number")?;
    Ok(match (location, check.positive("scale", scale)?) {
        (0.0, 1.0) => inner,
        _ => Box::new(Affine { inner, location, scale }),
    })
}

impl Affine {
    fn outer(&self, x: f64) -> f64 {
        self.location + self.scale * x
    }

    /// Rounding must not take it out of the support.
    fn inner(&self, x: f64) -> f64 {
        let Support { low, high, .. } = self.inner.support();
        ((x - self.location) / self.scale).clamp(low, high)
    }
}

impl Univariate for Affine {
    fn support(&self) -> Support {
        let inner = self.inner.support();
        Support { low: self.outer(inner.low), high: self.outer(inner.high), ..inner }
    }

    fn moments(&self) -> Moments {
        let inner = self.inner.moments();
        let variance = inner.variance.map(|variance| variance * self.scale * self.scale);
        Moments { mean: inner.mean.map(|mean| self.outer(mean)), variance, ..inner }
    }

    fn entropy(&self) -> f64 {
        self.inner.entropy() + self.scale.ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.outer(self.inner.sample(rng))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        self.inner.ln_density(self.inner(x)) - self.scale.ln()
    }

    fn is_costly(&self) -> bool {
        self.inner.is_costly()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        super::univariate::tails(&*self.inner, self.inner(x))
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        self.outer(self.inner.quantile_inside(p))
    }
}

impl Display for Affine {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.location != 0.0 {
            write!(f, "{} + ", Shortest(self.location))?;
        }
        if self.scale != 1.0 {
            write!(f, "{} * ", Shortest(self.scale))?;
        }
        self.inner.fmt(f)
    }
}
