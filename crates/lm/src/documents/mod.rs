//! Scoring a stream of documents, to tell good text from bad.

mod bounds;
mod buckets;
mod document;
mod jobs;
mod measures;
mod percentiles;
mod style;
mod writer;

use std::sync::{Arc, Mutex};

use rayon::prelude::*;

pub use bounds::{Bounds, DEFAULT_KEEP};
pub use buckets::{Bucket, Cutoffs, bucket_files};
pub use document::{Document, Token};
pub use jobs::{Filtered, Totals};
pub use percentiles::Percentiles;
pub(crate) use writer::Added;
#[cfg(feature = "parquet")]
pub(crate) use writer::Value;

use crate::error::require;
use crate::parallel::{in_order, lock};
use crate::scoring::{Convention, tokenization};
use crate::text::{Block, Content, Cut};
use crate::{Batch, Error, Evaluation, LanguageModel, Model, Result, Text, Warning};
use style::Sample;

/// Over how many unseen words [`Documents`] spreads the probability of `<unk>`, where that is the
/// probability of all unknown words together.
pub const DEFAULT_UNSEEN_WORDS: u64 = 100_000;

/// Gives each document one perplexity, pooled over its lines.
///
/// A model that was trained with `<unk>` in its text finds `<unk>` likely, and would rate a run of
/// unknown words above real language. So here an unknown word gets only its share of that
/// probability, as one of [`DEFAULT_UNSEEN_WORDS`]. Where training counted no `<unk>`, its
/// probability is already that of one word, and is not shared.
///
/// ```
/// let model = lm::Trainer::new(2).fit(&lm::Text::new("the <unk> tide <unk> <unk> turns"))?;
/// let documents = lm::Documents::new(&model);
/// let (real, noise) = (documents.score("the tide turns"), documents.score("qx zzv wkk"));
/// assert!(real.perplexity() * 100.0 < noise.perplexity());
/// assert_eq!(noise.unknown_share(), 1.0);
/// # Ok::<(), lm::Error>(())
/// ```
#[derive(Debug)]
pub struct Documents<'a, M = Model> {
    model: &'a M,
    against: Option<&'a M>,
    field: Option<String>,
    /// What the user has set.
    unseen_words: Option<u64>,
    with_measures: bool,
    /// Some of the text so far, for [`warnings`](Self::warnings).
    sample: Arc<Mutex<Sample>>,
}

impl<'a, M: LanguageModel> Documents<'a, M> {
    /// Takes each line as a document or, in [JSON Lines and Parquet](Text), each record's field.
    pub fn new(model: &'a M) -> Self {
        Self {
            model,
            against: None,
            field: None,
            unseen_words: None,
            with_measures: true,
            sample: Arc::default(),
        }
    }

    /// Reads each text as [`Text::field`] does.
    pub fn json_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Also scores each document with a model of general text, which gives it a
    /// [cross-entropy difference](Evaluation::cross_entropy_difference). The two must share their tokenizer and
    /// their sentence markers.
    pub fn against(self, general: &'a M) -> Result<Self> {
        let [own, other] = [self.model, general].map(tokenization);
        require(own == other, || {
            format!("the first model has {own}, but the second has {other}; train them alike")
        })?;
        Ok(Self { against: Some(general), ..self })
    }

    /// Whether to measure repetition and context gain, which are otherwise 0.
    /// A [filter](Self::filter) and its [sample](Self::evaluations) measure them in any case.
    pub fn measures(self, wanted: bool) -> Self {
        Self { with_measures: wanted, ..self }
    }

    /// Spreads the probability of `<unk>` over `count` words. With 1, scores are KenLM's.
    pub fn unseen_words(mut self, count: u64) -> Result<Self> {
        require(count > 0, || "the number of unseen words is 0; it must be at least 1".into())?;
        self.unseen_words = Some(count);
        Ok(self)
    }

    /// Over how many words the probability of `<unk>` is spread.
    pub fn unseen_word_count(&self) -> u64 {
        self.unseen_words_of(self.model)
    }

    /// What the user should know about the documents so far, whose scores add up to `all`.
    pub fn warnings(&self, all: &Evaluation) -> Vec<Warning> {
        if all.unknown_words() == 0 {
            return Vec::new();
        }
        let is_judged =
            self.fixed_unseen_words(self.model).is_none() && self.model.unknown_word().is_judged;
        let judged = is_judged
            .then(|| Warning::UnknownWordJudged { unseen_words: self.unseen_word_count() });
        judged.into_iter().chain(lock(&self.sample).compare(self.model, all)).collect()
    }

    /// Scores the text of one document.
    pub fn score(&self, document: impl AsRef<[u8]>) -> Evaluation {
        let document = document.as_ref();
        self.score_with(document.len(), |batch| batch.add_document(document)).1[0]
    }

    /// [Scores](Self::score) each of `documents`, in parallel.
    pub fn score_all(&self, documents: &[impl AsRef<[u8]> + Sync]) -> Result<Vec<Evaluation>> {
        const PART_BYTES: usize = 1 << 15;
        let mut bytes = 0;
        let parts = Vec::from_iter(documents.split_inclusive(|document| {
            bytes = bytes % PART_BYTES + (document.as_ref().len() + 1).min(PART_BYTES);
            bytes >= PART_BYTES
        }));
        let scored = parts.into_par_iter().flat_map_iter(|part| {
            let fill =
                |batch: &mut Batch| part.iter().for_each(|one| batch.add_document(one.as_ref()));
            self.score_with(2 * PART_BYTES, fill).1
        });
        let all = scored.collect();
        lock(&self.sample).extend(documents.iter().map(AsRef::as_ref));
        self.check_scores().map(|()| all)
    }

    /// Scores the documents of `text` in parallel and in constant memory, and hands them to
    /// `each` in their order.
    ///
    /// A bad record is an error with its line, unless it is [set aside](Text::set_aside). All documents
    /// before it are handed over.
    pub fn for_each<E: From<Error> + Send>(
        &self,
        text: &Text,
        mut each: impl FnMut(Document) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<(), E> {
        let text = &self.field.iter().fold(text.clone(), Text::field);
        let log10_unknown_share = self.convention(self.model).log10_unknown_share as f32;
        in_order(
            rayon::current_num_threads(),
            text.blocks_of_any_form(Cut::Lines),
            |block| Ok(self.score_block(text, block?)?),
            |Scored { block, contents, batch, evaluations }| {
                match &contents {
                    Some(contents) => {
                        lock(&self.sample).extend(contents.iter().flatten().map(Vec::as_slice))
                    }
                    None => lock(&self.sample).extend([&block.bytes[..]]),
                }
                let records = block.records().zip(batch.groups()).zip(evaluations).enumerate();
                for (index, (((line, record), words), evaluation)) in records {
                    match contents.as_ref().map_or(Ok(record), |all| all[index].as_deref()) {
                        Err(problem) => text.reject(block.path, line, record, problem)?,
                        Ok(text) => {
                            let (block, batch) = (&block, &batch);
                            each(Document {
                                record,
                                text,
                                line,
                                evaluation,
                                block,
                                batch,
                                words,
                                log10_unknown_share,
                            })?;
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// The published recipes that a normalisation stands for give each unknown word all of `<unk>`.
    fn fixed_unseen_words(&self, model: &M) -> Option<u64> {
        self.unseen_words.or(model.tokenizer().normalization().map(|_| 1))
    }

    fn unseen_words_of(&self, model: &M) -> u64 {
        let by_model = || if model.unknown_word().is_class { DEFAULT_UNSEEN_WORDS } else { 1 };
        self.fixed_unseen_words(model).unwrap_or_else(by_model)
    }

    fn convention(&self, model: &M) -> Convention {
        Convention {
            scores_first: model.vocabulary().start_marker().is_none(),
            log10_unknown_share: -(self.unseen_words_of(model) as f64).log10(),
        }
    }

    fn check_scores(&self) -> Result<()> {
        self.model.check_scores().and(self.against.map_or(Ok(()), M::check_scores))
    }

    fn score_block<'b>(&'b self, text: &Text, block: Block<'b>) -> Result<Scored<'b>> {
        let contents = text.contents(&block)?;
        let (batch, evaluations) = self.score_with(block.bytes.len(), |batch| match &contents {
            Some(all) => {
                all.iter().for_each(|one| batch.add_document(one.as_deref().unwrap_or_default()))
            }
            None => batch.add_text(&block.bytes, true),
        });
        self.check_scores().map(|()| Scored { block, contents, batch, evaluations })
    }

    /// Scores the documents, of about `bytes` in all, that `fill` puts into a batch.
    fn score_with(&self, bytes: usize, fill: impl Fn(&mut Batch)) -> (Batch<'a>, Vec<Evaluation>) {
        let score = |model: &'a M| {
            let mut batch = Batch::new(model, bytes / 3);
            fill(&mut batch);
            batch.score(model);
            batch
        };
        let (batch, convention) = (score(self.model), self.convention(self.model));
        let mut evaluations =
            Vec::from_iter(batch.groups().map(|words| batch.evaluate(words, convention)));
        if self.with_measures {
            measures::measure(self.model, &batch, &mut evaluations);
        }
        if let Some(general) = self.against {
            let share = self.convention(general).log10_unknown_share;
            measures::compare(&batch, &score(general), share, &mut evaluations);
        }
        (batch, evaluations)
    }
}

impl<M> Clone for Documents<'_, M> {
    fn clone(&self) -> Self {
        Self { field: self.field.clone(), sample: self.sample.clone(), ..*self }
    }
}

struct Scored<'a> {
    block: Block<'a>,
    /// `None` for plain lines.
    contents: Option<Vec<Content>>,
    batch: Batch<'a>,
    evaluations: Vec<Evaluation>,
}
