//! Percentiles of any number of perplexities, in bounded memory.

use std::collections::BTreeMap;

/// Collects perplexities in bins that are at most 0.1% wide.
///
/// ```
/// let mut perplexities = lm::Percentiles::default();
/// (1..=200).for_each(|value| perplexities.add(value.into()));
/// assert_eq!(perplexities.at(90.0), Some(180.0));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Percentiles {
    /// For each bin, how many values it has and the largest.
    bins: BTreeMap<u32, (u64, f64)>,
    count: u64,
}

impl Percentiles {
    /// Adds a perplexity. NaN, which an empty document has, is left out.
    pub fn add(&mut self, perplexity: f64) {
        if perplexity >= 0.0 {
            // The exponent and ten bits of the fraction.
            let bin = self.bins.entry((perplexity.abs().to_bits() >> 42) as u32).or_default();
            *bin = (bin.0 + 1, bin.1.max(perplexity));
            self.count += 1;
        }
    }

    /// How many perplexities there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// A perplexity that occurred, and that at least `percent` of all do not exceed. It is within
    /// 0.1% of the lowest such. `None` if there are none, or `percent` is not from 0 to 100.
    pub fn at(&self, percent: f64) -> Option<f64> {
        let mut seen = 0;
        let reached = self.bins.values().find(|(count, _)| {
            seen += count;
            percent >= 0.0 && seen as f64 * 100.0 >= percent * self.count as f64
        });
        reached.map(|&(_, largest)| largest)
    }
}
