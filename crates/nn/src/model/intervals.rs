//! Prediction intervals by conformal prediction, from residuals on rows that were not trained on.
//!
//! Errors often grow with the prediction, so each residual is divided by the spread that is usual
//! for its prediction (Lei et al., 2018), or by the model's own standard deviation if it has one.

use serde::{Deserialize, Serialize};

use super::knots::position;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Intervals {
    /// Rising predictions, and the mean size of the residuals around each.
    pub centres: Vec<f64>,
    pub spreads: Vec<f64>,
    /// Rising sizes of scaled residuals. Of `n`, the `k`th covers a share of `k / (n + 1)`.
    scores: Vec<f32>,
}

/// A prediction, any standard deviation, and the target.
pub(super) type Case = (f64, Option<f64>, f64);

const MOST_SCORES: usize = 999;
const MOST_BINS: usize = 10;
const LEAST_IN_A_BIN: usize = 80;

impl Intervals {
    /// `None` without any `cases`.
    pub fn new(mut cases: Vec<Case>) -> Option<Self> {
        cases.sort_by(|a, b| a.0.total_cmp(&b.0));
        let size = |case: &Case| (case.2 - case.0).abs();
        let spread = |cases: &[Case]| cases.iter().map(size).sum::<f64>() / cases.len() as f64;
        let (bins, overall) = ((cases.len() / LEAST_IN_A_BIN).clamp(1, MOST_BINS), spread(&cases));
        // The floor keeps a bin of perfect predictions from making every other residual huge.
        let bin = |cases: &[Case]| {
            (cases[cases.len() / 2].0, spread(cases).max(0.02 * overall).max(f64::MIN_POSITIVE))
        };
        let mut bins = Vec::from_iter(cases.chunks(cases.len().div_ceil(bins).max(1)).map(bin));
        bins.dedup_by_key(|bin| bin.0);
        let (centres, spreads) = bins.into_iter().unzip();
        let mut intervals = Self { centres, spreads, scores: Vec::new() };
        let scaled = |case: &Case| (size(case) / intervals.spread(case.0, case.1)) as f32;
        let mut all = Vec::from_iter(cases.iter().map(scaled));
        all.sort_unstable_by(f32::total_cmp);
        let kept = all.len().min(MOST_SCORES);
        let ranks = (1..=kept).map(|k| (k * (all.len() + 1)).div_ceil(kept + 1));
        intervals.scores = ranks.map(|rank| all[rank - 1]).collect();
        (kept > 0 && overall.is_finite()).then_some(intervals)
    }

    /// How many spreads to each side cover the share `level`, if enough rows were held out to say.
    pub fn factor(&self, level: f64) -> Option<f64> {
        // 0.95 times 20 must not round up to above 19.
        let rank = (level * (self.scores.len() + 1) as f64 - 1e-9).ceil().max(1.0) as usize;
        self.scores.get(rank - 1).map(|&score| score.into())
    }

    pub fn spread(&self, prediction: f64, std_dev: Option<f64>) -> f64 {
        std_dev.unwrap_or_else(|| {
            let at = position(&self.centres, prediction);
            let [low, high] = [at.floor(), at.ceil()].map(|index| self.spreads[index as usize]);
            low + at.fract() * (high - low)
        })
    }

    /// Whether one that was read from a file can be used.
    pub fn is_sound(&self) -> bool {
        !self.centres.is_empty() && self.centres.len() == self.spreads.len()
    }
}
