//! The arithmetics in which a plan can run, and the range that plain numbers must stay in.

/// What "times" and "plus" mean.
pub(super) trait Semiring {
    const ZERO: f64;
    fn times(a: f64, b: f64) -> f64;
    fn plus(a: f64, b: f64) -> f64;
}

/// Weights, or their logarithms, which are either summed or maximised.
pub(super) struct Arithmetic<const LOGARITHMS: bool, const MAXIMISE: bool>;

impl<const LOGARITHMS: bool, const MAXIMISE: bool> Semiring for Arithmetic<LOGARITHMS, MAXIMISE> {
    const ZERO: f64 = if LOGARITHMS { f64::NEG_INFINITY } else { 0.0 };

    #[inline(always)]
    fn times(a: f64, b: f64) -> f64 {
        if LOGARITHMS { a + b } else { a * b }
    }

    #[inline(always)]
    fn plus(a: f64, b: f64) -> f64 {
        let (low, high) = if a < b { (a, b) } else { (b, a) };
        match (MAXIMISE, LOGARITHMS) {
            (false, false) => a + b,
            // Further down, the smaller term is lost in rounding anyway.
            (false, true) if low - high > -40.0 => high + (low - high).exp().ln_1p(),
            _ => high,
        }
    }
}

/// A range that holds every weight of a tensor other than 0.
///
/// Bounds follow each step at no cost, and prove that no product in it can leave the range of an
/// `f64`. So a weight is 0 only if it truly is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const ONE: Self = Self { low: 1.0, high: 1.0 };

    /// The exact bounds of weights. If all are 0, `high` is 0.
    pub fn of(weights: &[f64]) -> Self {
        // Weights sort as their bits do. Taking 1 off sends 0 to the top, out of the minimum's way.
        let (low, high) = crate::simd::vectorised(|| {
            let bits = weights.iter().map(|weight| weight.abs().to_bits());
            bits.fold((u64::MAX, 0), |(low, high), x| (low.min(x.wrapping_sub(1)), high.max(x)))
        });
        let low = low.checked_add(1).map_or(1.0, f64::from_bits);
        Self { low, high: f64::from_bits(high) }
    }

    /// The bounds of sums of up to `terms` products, if every one is safely in range.
    pub(super) fn times(self, other: Self, terms: f64) -> Option<Self> {
        let product = Self { low: self.low * other.low, high: self.high * other.high * terms };
        (product.low > 1e-300 && product.high < 1e280).then_some(product)
    }
}
