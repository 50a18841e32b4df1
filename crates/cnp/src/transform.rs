//! The transform of y under which a prediction is Normal.

use serde::{Deserialize, Serialize};

/// How one output is transformed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transform {
    /// Absent where y stays as it is.
    pub logarithm: Option<Logarithm>,
    /// Whether bounds and samples stop at zero.
    pub never_negative: bool,
}

/// `ln(y + shift)`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Logarithm {
    pub shift: f64,
    /// Below this `y + shift` the tangent takes the logarithm's place, so that a transform which
    /// was chosen for the user refuses no later value. It is 0 for one that the user asked for.
    pub least: f64,
}

/// How far below the smallest value a logarithm that has no shift still holds.
const FAR_BELOW: f64 = 1e-6;

impl Transform {
    /// The logarithm that a user has asked for, or no transform.
    pub fn of_log_y(log_y: bool) -> Self {
        let logarithm = log_y.then_some(Logarithm { shift: 0.0, least: 0.0 });
        Self { logarithm, never_negative: false }
    }

    /// The transforms that suit these values: none and, unless one is negative, a logarithm. If
    /// there are zeros, it is shifted by the lower quartile of the other values.
    pub fn candidates(values: impl Iterator<Item = f64> + Clone) -> Vec<Self> {
        let never_negative = !values.clone().any(|y| y < 0.0);
        let mut all = vec![Self { logarithm: None, never_negative }];
        let mut positive = Vec::from_iter(values.clone().filter(|&y| y > 0.0));
        if never_negative && !positive.is_empty() {
            let (quartile, smallest) =
                (positive.len() / 4, positive.iter().fold(f64::MAX, |a, &b| a.min(b)));
            let logarithm = if values.into_iter().any(|y| y == 0.0) {
                let shift = *positive.select_nth_unstable_by(quartile, f64::total_cmp).1;
                Logarithm { shift, least: shift / 2.0 }
            } else {
                Logarithm { shift: 0.0, least: (smallest * FAR_BELOW).max(f64::MIN_POSITIVE) }
            };
            all.push(Self { logarithm: Some(logarithm), never_negative });
        }
        all
    }

    /// Whether it is usable.
    pub fn is_sound(self) -> bool {
        self.logarithm.is_none_or(|log| log.shift >= 0.0 && log.least >= 0.0)
    }

    /// Whether `y` has no transformed value.
    pub fn refuses(self, y: f64) -> bool {
        self.logarithm.is_some_and(|log| log.least == 0.0 && y + log.shift <= 0.0)
    }

    /// Where a logarithm was chosen for values with no zero, a later value of zero or less counts as
    /// half of the smallest of them, as below a limit of detection.
    fn censored(self, y: f64) -> f64 {
        match self.logarithm {
            Some(Logarithm { shift: 0.0, least }) if y <= 0.0 => least / FAR_BELOW / 2.0,
            _ => y,
        }
    }

    pub fn apply(self, y: f64) -> f64 {
        let y = self.censored(y);
        match self.logarithm {
            // However far below the tangent's point a value lies, it stays within reach.
            Some(Logarithm { shift, least }) if y + shift < least => {
                least.ln() + ((y + shift) / least - 1.0).max(-10.0)
            }
            Some(Logarithm { shift, .. }) => (y + shift).ln(),
            None => y,
        }
    }

    /// The y that [`apply`](Self::apply) makes `value` of, but not below zero if y never is.
    pub fn undo(self, value: f64) -> f64 {
        let y = self.logarithm.map_or(value, |log| value.clamp(-700.0, 700.0).exp() - log.shift);
        if self.never_negative && y < 0.0 { 0.0 } else { y }
    }

    /// The logarithm of the transform's slope at `y`, which turns a density of the transformed
    /// value into one of y.
    pub fn ln_slope(self, y: f64) -> f64 {
        self.logarithm.map_or(0.0, |log| -(self.censored(y) + log.shift).max(log.least).ln())
    }

    /// The mean and standard deviation of y, from those of its transform.
    pub fn moments(self, centre: f64, spread: f64) -> [f64; 2] {
        let [mean, std_dev] = self.logarithm.map_or([centre, spread], |log| {
            let mean = (centre + spread.powi(2) / 2.0).exp();
            [mean - log.shift, mean * spread.powi(2).exp_m1().sqrt()]
        });
        [if self.never_negative { mean.max(0.0) } else { mean }, std_dev]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_zero_lies_just_below_the_values_that_a_logarithm_was_chosen_for() {
        let logarithm = Transform::candidates([40.0, 90.0].into_iter())[1];
        assert!((logarithm.undo(logarithm.apply(0.0)) - 20.0).abs() < 1e-9);
        assert!((logarithm.undo(logarithm.apply(0.5)) - 0.5).abs() < 1e-9);
    }
}
