//! The triangular distribution.

use rand::{Rng, RngExt};
use rand_distr::Open01;

use super::univariate::family;
use super::{Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// A three-point estimate: the density rises in a straight line to the mode, and falls in another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Triangular {
    low: f64,
    mode: f64,
    high: f64,
}

family!(Triangular: low, mode, high);

impl Triangular {
    /// All are finite, `low` is below `high`, and `mode` lies from the one to the other.
    pub fn new(low: f64, mode: f64, high: f64) -> Result<Self> {
        let check = Check(Self::NAME);
        check.finite("low", low)?;
        check.that(low < high && (high - low).is_finite(), "high", high, "finite and above low")?;
        Ok(Self {
            low,
            mode: check.that((low..=high).contains(&mode), "mode", mode, "from low to high")?,
            high,
        })
    }

    /// Fits `data` that are not all equal. The ends are improved in turn, so the maximum is a local one.
    pub fn fit(data: &[f64]) -> Result<Self> {
        data::check_spread(Self::NAME, data, Support::REAL)?;
        let mut sorted = data.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (least, most) = (sorted[0], sorted[sorted.len() - 1]);
        let ends = |[below, above]: [f64; 2]| {
            let gap = |ln_share: f64| (most - least) * ln_share.exp();
            ((least - gap(below)).min(least.next_down()), (most + gap(above)).max(most.next_up()))
        };
        let score = |gaps| best_mode(&sorted, ends(gaps)).1;
        let mut gaps = [-3.0; 2];
        for _ in 0..3 {
            gaps[0] = solve::peak(-25.0, 1.0, |below| score([below, gaps[1]])).0;
            gaps[1] = solve::peak(-25.0, 1.0, |above| score([gaps[0], above])).0;
        }
        Self::new(ends(gaps).0, best_mode(&sorted, ends(gaps)).0, ends(gaps).1)
    }

    fn width(&self) -> f64 {
        self.high - self.low
    }

    /// Whether `x` lies on the rising side, how far it is from the end of its side, and
    /// how far the mode is.
    fn side(&self, x: f64) -> (bool, f64, f64) {
        match x < self.mode || self.mode == self.high {
            true => (true, x - self.low, self.mode - self.low),
            false => (false, self.high - x, self.high - self.mode),
        }
    }
}

/// The best mode between these ends, which is one of the data, and the log likelihood but for a constant.
fn best_mode(sorted: &[f64], (low, high): (f64, f64)) -> (f64, f64) {
    let (mut sum, count) = (0.0, sorted.len() as f64);
    let mut best = (low, f64::NEG_INFINITY);
    let mut all_falling = 0.0;
    for (rising, &x) in sorted.iter().enumerate() {
        let (left, right, rising) = ((x - low).ln(), (high - x).ln(), rising as f64);
        let score = sum - rising * left - (count - rising) * right;
        if score > best.1 {
            best = (x, score);
        }
        (sum, all_falling) = (sum + left - right, all_falling + right);
    }
    (best.0, best.1 + all_falling - count * (high - low).ln())
}

impl Univariate for Triangular {
    fn support(&self) -> Support {
        Support::interval(self.low, self.high)
    }

    fn moments(&self) -> Moments {
        let (rise, fall) =
            ((self.mode - self.low) / self.width(), (self.high - self.mode) / self.width());
        let spread = 1.0 - rise * fall;
        let skewness =
            2_f64.sqrt() * (fall - rise) * (1.0 + rise) * (1.0 + fall) / (5.0 * spread.powf(1.5));
        let mean = self.low / 3.0 + self.mode / 3.0 + self.high / 3.0;
        Moments::new(mean, self.width().powi(2) * spread / 18.0, skewness, -0.6)
    }

    fn entropy(&self) -> f64 {
        0.5 + (0.5 * self.width()).ln()
    }

    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        self.quantile_inside(rng.sample(Open01))
    }

    fn ln_density_inside(&self, x: f64) -> f64 {
        let (_, distance, slope) = self.side(x);
        (2.0 * distance / slope).ln() - self.width().ln()
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let (is_rising, distance, slope) = self.side(x);
        let beyond = if is_rising { self.high - self.mode } else { self.mode - self.low };
        let near = distance / slope * (distance / self.width());
        let far = (beyond + (x - self.mode).abs() * (1.0 + distance / slope)) / self.width();
        if is_rising { (near, far) } else { (far, near) }
    }

    fn quantile_inside(&self, p: f64) -> f64 {
        let (rise, fall) =
            ((self.mode - self.low) / self.width(), (self.high - self.mode) / self.width());
        if p < rise {
            return self.low + self.width() * (p * rise).sqrt();
        }
        // Counted from the mode, so that it keeps its digits where that is the lower end.
        self.mode + self.width() * fall * (p - rise) / (fall + ((1.0 - p) * fall).sqrt())
    }
}
