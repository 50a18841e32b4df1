//! The one formula behind every method: mass is taken from the counts after a context, or added
//! to their total, and what that sets free goes to the lower order.

use super::Smoothing;

/// The highest count with a discount of its own.
pub(super) const MAX_DISCOUNTED: usize = 5;

/// One order's smoothing.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rule {
    /// What is taken from a count of 0, 1 and so on. The last serves all higher counts.
    discounts: [f64; MAX_DISCOUNTED + 2],
    /// The share that is taken from every count.
    share: f64,
    /// What is added to a context's total: once, and for each different word after it.
    added: f64,
    added_for_each: f64,
    /// Whether only unseen words get a part of the free mass.
    pub backs_off: bool,
}

/// What a context's counts add up to.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    pub total: f64,
    /// How many counts are above zero.
    pub words: f64,
    /// What discounts and pruning take from them.
    pub taken: f64,
}

/// The probability of a word is `scale × kept count + free × lower-order probability`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Weights {
    pub scale: f64,
    pub free: f64,
}

impl Rule {
    /// `parameters` are those of [`Info`](crate::Info), and `words` can come next.
    pub fn new(method: Smoothing, parameters: &[f64], words: usize) -> Self {
        let mut rule = Self::default();
        match method {
            Smoothing::MaximumLikelihood => {}
            Smoothing::Lidstone(_) => rule.added = parameters[0] * words as f64,
            Smoothing::JelinekMercer(_) => rule.share = 1.0 - parameters[0],
            Smoothing::WittenBell => rule.added_for_each = 1.0,
            Smoothing::AbsoluteDiscounting
            | Smoothing::KneserNey
            | Smoothing::ModifiedKneserNey => {
                rule.discounts[1..].fill(parameters[parameters.len() - 1]);
                rule.discounts[1..=parameters.len()].copy_from_slice(parameters);
            }
            Smoothing::Katz => {
                rule.discounts[1..=parameters.len()].copy_from_slice(parameters);
                rule.backs_off = true;
            }
        }
        rule
    }

    #[inline]
    pub fn taken(&self, count: u64) -> f64 {
        self.discounts[count.min(MAX_DISCOUNTED as u64 + 1) as usize] + self.share * as_float(count)
    }

    #[inline]
    pub fn kept(&self, count: u64) -> f64 {
        as_float(count) - self.taken(count)
    }

    #[inline]
    pub fn weights(&self, sums: Sums) -> Weights {
        let mut added = self.added + self.added_for_each * sums.words;
        if self.backs_off && sums.taken == 0.0 {
            // Every count is too high to be discounted. Unseen words still need their share.
            added = 1.0;
        }
        let scale = 1.0 / (sums.total + added);
        Weights { scale, free: (sums.taken + added) * scale }
    }
}

impl Sums {
    #[inline]
    pub fn add(&mut self, count: u64, taken: f64) {
        self.total += as_float(count);
        self.words += f64::from(count > 0);
        self.taken += taken;
    }
}

/// The signed conversion is one instruction, and no count comes near 2^63.
#[inline]
pub(super) fn as_float(count: u64) -> f64 {
    count as i64 as f64
}
