//! Which documents a filter keeps.

use crate::error::require;
use crate::{Evaluation, Result};

/// The share of a sample that bounds [like](Bounds::like) it usually keep.
pub const DEFAULT_KEEP: f64 = 0.95;

/// A smaller sample says too little about its tails.
const FEWEST_DOCUMENTS: usize = 10;

/// Which documents a filter keeps. The bounds themselves are within, and the default keeps all that are not
/// empty.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    /// The lowest perplexity.
    pub min_perplexity: Option<f64>,
    /// The highest perplexity.
    pub max_perplexity: Option<f64>,
    /// The highest share of unknown words.
    pub max_unknown: Option<f64>,
    /// The highest [repetition](Evaluation::repetition).
    pub max_repetition: Option<f64>,
    /// The lowest [context gain](Evaluation::context_gain).
    pub min_context_gain: Option<f64>,
    /// The highest [cross-entropy difference](Evaluation::cross_entropy_difference).
    pub max_difference: Option<f64>,
}

impl Bounds {
    /// Keeps perplexities from `min` to `max`, which may be infinite.
    pub fn perplexity(min: f64, max: f64) -> Result<Self> {
        Self { min_perplexity: Some(min), max_perplexity: Some(max), ..Self::default() }.checked()
    }

    /// Also asks that at most `share` of the words, from 0 to 1, be unknown.
    pub fn max_unknown_share(self, share: f64) -> Result<Self> {
        Self { max_unknown: Some(share), ..self }.checked()
    }

    /// Bounds that keep at least the share `keep` of a `sample` of wanted documents, which the model was not
    /// trained on. They bound the perplexity, the context gain, the repetition, and any cross-entropy difference.
    pub fn like(sample: &[Evaluation], keep: f64) -> Result<Self> {
        require(keep > 0.0 && keep <= 1.0, || {
            format!("the share to keep is {keep}; it must be above 0 and at most 1")
        })?;
        let sample = Vec::from_iter(sample.iter().filter(|one| one.perplexity().is_finite()));
        let count = sample.len();
        require(count >= FEWEST_DOCUMENTS, || {
            format!(
                "the sample has {count} documents with a perplexity; give at least {FEWEST_DOCUMENTS}"
            )
        })?;
        let last_kept = ((count as f64 * keep).ceil() as usize).clamp(1, count) - 1;
        let ranked = |measure: &dyn Fn(&Evaluation) -> f64, rank: usize| {
            let mut values = Vec::from_iter(sample.iter().map(|one| measure(one)));
            *values.select_nth_unstable_by(rank, f64::total_cmp).1
        };

        // Spam repeats itself far more than any prose, so this bound can be loose.
        let usual = ranked(&Evaluation::repetition, last_kept);
        let max_repetition = usual + 0.2 * (1.0 - usual);
        // Higher is worse in each. They are measured from their median, in units of its distance to the ninth decile.
        let measures: [fn(&Evaluation) -> f64; 4] = [
            Evaluation::bits_per_token,
            |one| -one.bits_per_token(),
            |one| -one.context_gain(),
            |one| one.cross_entropy_difference().unwrap_or(f64::NAN),
        ];
        let mut scales = measures.map(|measure| {
            let median = ranked(&measure, count / 2);
            (median, (ranked(&measure, count * 9 / 10) - median).max(0.01))
        });
        // Text that is too easy is less often junk than text that is too hard.
        scales[1].1 *= 1.3;
        let distance = |one: &Evaluation| {
            let each = measures
                .iter()
                .zip(scales)
                .map(|(measure, (median, unit))| (measure(one) - median) / unit);
            if one.repetition() > max_repetition {
                f64::INFINITY
            } else {
                each.fold(f64::MIN, f64::max)
            }
        };
        // A sample's own tails are too noisy to suit other documents, so the limit is at least that which logistic
        // tails would need. The margin keeps rounding from putting the last document outside.
        let in_one_tail = (1.0 - keep).max(1.0 / count as f64) / 2.5;
        let limit = ranked(&distance, last_kept).max((1.0 / in_one_tail - 1.0).log(9.0)) + 1e-6;
        let [bits, ease, loss, difference] = scales.map(|(median, unit)| median + limit * unit);
        Ok(Self {
            min_perplexity: Some((-ease).min(bits).exp2()),
            max_perplexity: Some(bits.exp2()),
            max_repetition: Some(max_repetition),
            min_context_gain: Some(-loss),
            max_difference: Some(difference).filter(|bound| bound.is_finite()),
            ..Self::default()
        })
    }

    /// These bounds, and those of `others` where these have none.
    pub fn or(self, others: Self) -> Self {
        Self {
            min_perplexity: self.min_perplexity.or(others.min_perplexity),
            max_perplexity: self.max_perplexity.or(others.max_perplexity),
            max_unknown: self.max_unknown.or(others.max_unknown),
            max_repetition: self.max_repetition.or(others.max_repetition),
            min_context_gain: self.min_context_gain.or(others.min_context_gain),
            max_difference: self.max_difference.or(others.max_difference),
        }
    }

    /// Each bound that is set, with the name of its field.
    pub fn named(self) -> impl Iterator<Item = (&'static str, f64)> {
        let all = [
            ("min_perplexity", self.min_perplexity),
            ("max_perplexity", self.max_perplexity),
            ("max_unknown", self.max_unknown),
            ("max_repetition", self.max_repetition),
            ("min_context_gain", self.min_context_gain),
            ("max_difference", self.max_difference),
        ];
        all.into_iter().filter_map(|(name, bound)| Some((name, bound?)))
    }

    /// The same bounds, unless one is out of range.
    pub fn checked(self) -> Result<Self> {
        let (min, max) =
            (self.min_perplexity.unwrap_or(0.0), self.max_perplexity.unwrap_or(f64::INFINITY));
        require(min >= 0.0 && min <= max, || {
            format!("the perplexity bounds are {min} and {max}; they must rise from 0 or more")
        })?;
        for (name, share) in
            [("unknown words", self.max_unknown), ("repetition", self.max_repetition)]
        {
            let share = share.unwrap_or(1.0);
            require((0.0..=1.0).contains(&share), || {
                format!("the share of {name} is {share}; it must be from 0 to 1")
            })?;
        }
        require(
            ![self.min_context_gain, self.max_difference].into_iter().flatten().any(f64::is_nan),
            || "a bound is NaN; give a number".into(),
        )?;
        Ok(self)
    }

    /// Whether to keep a document. An empty one is never kept.
    pub fn admit(&self, document: &Evaluation) -> bool {
        document.tokens() > 0
            && self.min_perplexity.is_none_or(|min| document.perplexity() >= min)
            && self.max_perplexity.is_none_or(|max| document.perplexity() <= max)
            && self.max_unknown.is_none_or(|max| document.unknown_share() <= max)
            && self.max_repetition.is_none_or(|max| document.repetition() <= max)
            && self.min_context_gain.is_none_or(|min| document.context_gain() >= min)
            && (self.max_difference.zip(document.cross_entropy_difference()))
                .is_none_or(|(max, difference)| difference <= max)
    }
}
