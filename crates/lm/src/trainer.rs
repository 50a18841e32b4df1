//! The settings of training, and their checks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::count::{Plan, WordLimits, part};
use crate::error::{excerpt, protect, require};
use crate::estimate::Recipe;
use crate::progress::Observer;
use crate::stop::Stop;
use crate::storage::Budget;
use crate::stored::Target;
use crate::text::is_word;
use crate::{
    Counts, Error, Estimate, MAX_ORDER, Model, Part, Progress, Result, Smoothing, Text, Tokenizer,
    arpa,
};

/// The memory cap that a [`Trainer`] starts with, in bytes.
pub const DEFAULT_MEMORY: usize = 4_000_000_000;

/// Trains models. Settings are checked before any text is read.
///
/// It runs on rayon's current thread pool. Neither the number of threads nor the memory cap
/// changes a single byte of the model.
///
/// ```
/// use lm::{Smoothing, Text, Trainer};
///
/// let trainer = Trainer::new(2).smoothing(Smoothing::MaximumLikelihood);
/// let model = trainer.fit(&Text::new("the tide turns\nthe wind turns"))?;
/// let (score, _) = model.score(model.state_after("the"), model.word_id("tide"));
/// assert!((score.prob() - 0.5).abs() < 1e-6);
/// # Ok::<(), lm::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Trainer<'a> {
    plan: Plan,
    recipe: Recipe<'a>,
    memory: usize,
    temp_dir: Option<PathBuf>,
    stop: Stop,
}

impl<'a> Trainer<'a> {
    /// A trainer of n-grams up to `order`, from 1 to [`MAX_ORDER`]. Its defaults are KenLM's:
    /// words split at white space, sentence markers, and modified Kneser-Ney.
    pub fn new(order: usize) -> Self {
        let plan = Plan {
            order,
            tokenizer: Tokenizer::default(),
            requires_spaces: true,
            sentence_markers: true,
            limits: WordLimits::default(),
            observer: Observer::default(),
        };
        Self {
            plan,
            recipe: Recipe::default(),
            memory: DEFAULT_MEMORY,
            temp_dir: None,
            stop: Stop::default(),
        }
    }

    /// How lines are split. The model keeps it, and splits what it scores in the same way.
    ///
    /// Until one is chosen, text in a script that has no spaces is an [`Error::Unsegmented`].
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.plan.tokenizer = tokenizer;
        self.plan.requires_spaces = false;
        self
    }

    /// Whether each line stands between `<s>` and `</s>`.
    pub fn sentence_markers(mut self, markers: bool) -> Self {
        self.plan.sentence_markers = markers;
        self
    }

    /// Keeps only the `size` most frequent words, beside `<unk>` and the markers.
    pub fn vocabulary_size(mut self, size: usize) -> Self {
        self.plan.limits.size = Some(size);
        self
    }

    /// Keeps only the words that occur at least `count` times.
    pub fn min_count(mut self, count: u64) -> Self {
        self.plan.limits.min_count = count;
        self
    }

    /// Keeps exactly these tokens, whether they occur or not.
    pub fn vocabulary(mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let tokens = words.into_iter().map(|word| word.as_ref().to_vec());
        self.plan.limits.list = Some(tokens.collect());
        self
    }

    /// How counts become probabilities.
    pub fn smoothing(mut self, method: Smoothing) -> Self {
        self.recipe.method = method;
        self
    }

    /// Fixes the discount of absolute discounting or plain Kneser-Ney, above 0 and at most 1.
    /// Otherwise each order's is estimated from its counts.
    pub fn discount(mut self, discount: f64) -> Self {
        self.recipe.discount = Some(discount);
        self
    }

    /// Drops the n-grams that occur at most as often as their order's threshold.
    ///
    /// The thresholds start at the unigrams and must not fall, and the last serves all higher
    /// orders. A dropped word becomes `<unk>` before anything is counted.
    pub fn prune(mut self, thresholds: impl IntoIterator<Item = u64>) -> Self {
        self.recipe.prune = thresholds.into_iter().collect();
        self
    }

    /// Sets each order's free parameters to those under which `held_out` is likeliest, before
    /// pruning. It uses the first [`MAX_TUNING_TOKENS`](crate::MAX_TUNING_TOKENS).
    pub fn tune_on(mut self, held_out: Text<'a>) -> Self {
        self.recipe.held_out = Some(held_out);
        self
    }

    /// Caps the working memory at `bytes`, at least [`MIN_MEMORY`](crate::MIN_MEMORY). What does not fit goes to
    /// temporary files. The default is [`DEFAULT_MEMORY`].
    pub fn memory(mut self, bytes: usize) -> Self {
        self.memory = bytes;
        self
    }

    /// The folder for temporary files, in place of the system's.
    pub fn temp_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.temp_dir = Some(folder.into());
        self
    }

    /// Calls `callback` as the work goes on, from any thread.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.plan.observer = Observer::new(callback);
        self
    }

    /// Makes the work fail with [`Error::Cancelled`] soon after another
    /// thread sets `flag`.
    pub fn stop_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// Trains a model on `text` and holds it in memory.
    pub fn fit(&self, text: &Text) -> Result<Model> {
        let estimate = self.estimate(&self.count(text)?)?;
        estimate.to_model()
    }

    /// Trains a model on one [file](Text::file) and holds it in memory.
    pub fn fit_file(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.fit(&Text::file(path))
    }

    /// Trains a model on `text` and [saves](Model::save) it, all under the memory cap.
    pub fn fit_and_save(&self, text: &Text, path: impl AsRef<Path>) -> Result<Estimate> {
        text.protect_from(path.as_ref())?;
        self.save_from(|| self.count(text), path.as_ref())
    }

    /// The first half of training, which uses the order, the tokenizer, the markers and the
    /// limits on the vocabulary and on memory.
    pub fn count(&self, text: &Text) -> Result<Counts> {
        let (plan, budget) = self.start()?;
        Counts::of(&text.clone().also_observed_by(&plan.observer), &plan, budget)
    }

    /// Counts one shard of a text into a [`Part`]. The limits on the vocabulary are left to
    /// [`merge`](Self::merge), and a shard may be empty.
    pub fn count_part(&self, shard: &Text, path: impl AsRef<Path>) -> Result<Part> {
        let (plan, budget) = self.start()?;
        shard.protect_from(path.as_ref())?;
        let plan = Plan { limits: WordLimits::default(), ..plan };
        let output = credence_files::Output::create(&path)?;
        let counts =
            match Counts::of(&shard.clone().also_observed_by(&plan.observer), &plan, budget) {
                Err(Error::EmptyText { .. }) => None,
                counts => Some(counts?),
            };
        part::write(counts.as_ref(), &plan, output, path.as_ref())
    }

    /// The [counts](Self::count) of the whole text of `parts`, under the memory cap. A part that
    /// has another order, tokenizer or markers than this trainer is refused before any is read.
    pub fn merge(&self, parts: &[Part]) -> Result<Counts> {
        let (plan, budget) = self.start()?;
        Counts::of_parts(parts, &plan, budget)
    }

    /// Like [`fit_and_save`](Self::fit_and_save), for a text that has been counted in `parts`.
    pub fn merge_and_save(&self, parts: &[Part], path: impl AsRef<Path>) -> Result<Estimate> {
        protect(parts.iter().map(Part::path), path.as_ref())?;
        self.save_from(|| self.merge(parts), path.as_ref())
    }

    /// The second half, which uses the smoothing, the pruning and the held-out text. One set of
    /// counts can serve many methods.
    pub fn estimate(&self, counts: &Counts) -> Result<Estimate> {
        self.check()?;
        require(counts.order() == self.plan.order, || {
            format!(
                "the counts are of order {}, and the trainer of {}",
                counts.order(),
                self.plan.order
            )
        })?;
        Estimate::of(counts, &self.recipe, &self.plan.observer)
    }

    /// What to count, and in how much memory.
    fn start(&self) -> Result<(Plan, Arc<Budget>)> {
        self.check()?;
        let mut plan = self.plan.clone();
        if self.recipe.threshold(0) > 0 {
            plan.limits.min_count =
                plan.limits.min_count.max(self.recipe.threshold(0).saturating_add(1));
        }
        Ok((plan, Budget::checked(self.memory, self.temp_dir.as_ref(), self.stop.clone())?))
    }

    fn save_from(&self, count: impl FnOnce() -> Result<Counts>, path: &Path) -> Result<Estimate> {
        self.recipe.held_out.iter().try_for_each(|text| text.protect_from(path))?;
        if arpa::is_named(path) {
            let method = self.recipe.method;
            arpa::check_method(method.name(), method.unseen(), self.plan.order)?;
        }
        let target = Target::create(path)?;
        let estimate = self.estimate(&count()?)?;
        estimate.write(target)?;
        Ok(estimate)
    }

    fn check(&self) -> Result<()> {
        let Plan { order, limits, .. } = &self.plan;
        let Recipe { method, discount, prune, held_out } = &self.recipe;
        require((1..=MAX_ORDER).contains(order), || {
            format!("the order is {order}; it must be from 1 to {MAX_ORDER}")
        })?;
        require(
            limits.size != Some(0) && limits.list.as_ref().is_none_or(|list| !list.is_empty()),
            || "the vocabulary is limited to no words at all; allow at least one".into(),
        )?;
        if let Some(word) = limits.list.iter().flatten().find(|word| !is_word(word)) {
            let problem = format!(
                "the vocabulary lists {}, which is empty or has white space",
                excerpt(word)
            );
            return Err(Error::Setting(problem));
        }
        method.check()?;
        if let Some(discount) = *discount {
            require(
                matches!(method, Smoothing::AbsoluteDiscounting | Smoothing::KneserNey),
                || {
                    format!(
                        "{method} takes no fixed discount; absolute-discounting and kneser-ney do"
                    )
                },
            )?;
            require(discount > 0.0 && discount <= 1.0, || {
                format!("the discount is {discount}; it must be above 0 and at most 1")
            })?;
        }
        require(prune.len() <= *order && prune.is_sorted(), || {
            format!(
                "the pruning thresholds are {prune:?}; give at most {order}, none below the one before"
            )
        })?;
        require(
            *method != Smoothing::MaximumLikelihood || prune.iter().all(|&up_to| up_to == 0),
            || {
                format!(
                    "{method} has nowhere to put the mass of pruned n-grams; choose another method"
                )
            },
        )?;
        require(held_out.is_none() || method.is_tunable(), || {
            format!("{method} has no free parameters to tune; leave out the held-out text")
        })
    }
}
