//! Discounts, estimated from how many n-grams have each small count.

use super::Smoothing;
use super::rule::MAX_DISCOUNTED;

/// How many n-grams have a count of 0, 1 and so on. The last is for all higher counts.
pub(super) type CountsOfCounts = [u64; MAX_DISCOUNTED + 3];

/// What is taken from counts of 1, 2 and 3 where the text gives no sound estimate, as in KenLM.
pub(super) const FIXED: [f64; 3] = [0.5, 1.0, 1.5];

/// One order's discounts, or `None` if the text does not give any that are in range.
pub(super) fn estimate(method: Smoothing, tallies: &CountsOfCounts) -> Option<Vec<f64>> {
    let t = tallies.map(|tally| tally as f64);
    let y = t[1] / (t[1] + 2.0 * t[2]);
    match method {
        Smoothing::ModifiedKneserNey => {
            let discount = |k: usize| k as f64 - (k + 1) as f64 * y * t[k + 1] / t[k];
            let discounts: Vec<f64> = (1..=3).map(discount).collect();
            let sound = |(&discount, k): (&f64, u8)| discount > 0.0 && discount <= k.into();
            discounts.iter().zip(1..).all(sound).then_some(discounts)
        }
        // Good-Turing is unsteady on small tallies, so the cut-off drops until it is sound.
        Smoothing::Katz => (2..=MAX_DISCOUNTED).rev().find_map(|cut_off| good_turing(&t, cut_off)),
        _ => (y > 0.0 && y < 1.0).then(|| vec![y]),
    }
}

pub(super) fn fixed(method: Smoothing) -> Vec<f64> {
    match method {
        Smoothing::ModifiedKneserNey | Smoothing::Katz => FIXED.to_vec(),
        _ => FIXED[..1].to_vec(),
    }
}

/// Katz's (1987) discounts for the counts up to `cut_off`. Together they free as much mass as
/// there are n-grams seen once.
fn good_turing(t: &[f64], cut_off: usize) -> Option<Vec<f64>> {
    let beyond = (cut_off + 1) as f64 * t[cut_off + 1] / t[1];
    let discount = |count: usize| {
        let turing = (count + 1) as f64 * t[count + 1] / t[count];
        let discount = (count as f64 - turing) / (1.0 - beyond);
        (beyond < 1.0 && discount > 0.0 && discount < count as f64).then_some(discount)
    };
    (1..=cut_off).map(discount).collect()
}
