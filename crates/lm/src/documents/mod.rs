//! Scoring a stream of documents, to tell good text from bad.

mod json;
mod percentiles;

use std::ops::Range;

pub use percentiles::Percentiles;

use crate::error::require;
use crate::model::{Batch, Convention};
use crate::parallel::in_order;
use crate::text::{Block, Cut};
use crate::{Error, Evaluation, Model, Result, Score, Text, WordId};

/// Over how many unseen words [`Documents`] spreads the probability of `<unk>`, unless told.
pub const DEFAULT_UNSEEN_WORDS: u64 = 100_000;

/// Gives each document one perplexity, pooled over its lines.
///
/// A model that was trained with `<unk>` in its text finds `<unk>` likely, and would rate a run of
/// unknown words above real language. So here an unknown word gets only its share of that
/// probability, as one of a stated number of unseen words.
///
/// ```
/// let model = lm::Trainer::new(2).fit(&lm::Text::new("the <unk> tide <unk> <unk> turns"))?;
/// let documents = lm::Documents::new(&model);
/// let (real, noise) = (documents.score("the tide turns"), documents.score("qx zzv wkk"));
/// assert!(real.perplexity() * 100.0 < noise.perplexity());
/// assert_eq!(noise.unknown_share(), 1.0);
/// # Ok::<(), lm::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Documents<'a> {
    model: &'a Model,
    field: Option<String>,
    convention: Convention,
}

/// One line of the input, scored.
pub struct Document<'a> {
    /// The line as it was read, with its line end if it had one.
    pub record: &'a [u8],
    /// The text that was scored: the line, or the content of its field.
    pub text: &'a [u8],
    /// The line's number in its file, counted from 1.
    pub line: u64,
    /// The pooled scores. An empty document has no tokens.
    pub evaluation: Evaluation,
    batch: &'a Batch<'a>,
    words: Range<usize>,
}

impl Document<'_> {
    /// Each token with its score, `</s>` among them. Here `<unk>` has its whole probability.
    pub fn scores(&self) -> impl Iterator<Item = (WordId, Score)> {
        self.batch.scored(self.words.clone())
    }
}

impl<'a> Documents<'a> {
    /// Takes each line as a document, with [`DEFAULT_UNSEEN_WORDS`].
    pub fn new(model: &'a Model) -> Self {
        let scores_first = !model.info().sentence_markers;
        let log10_unknown_share = -(DEFAULT_UNSEEN_WORDS as f64).log10();
        Self { model, field: None, convention: Convention { scores_first, log10_unknown_share } }
    }

    /// Takes each line as a JSON object whose `field` holds the document. A blank line and
    /// `null` are empty documents.
    pub fn json_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Spreads the probability of `<unk>` over `count` words. With 1, scores are KenLM's.
    pub fn unseen_words(mut self, count: u64) -> Result<Self> {
        require(count > 0, || "the number of unseen words is 0; it must be at least 1".into())?;
        self.convention.log10_unknown_share = -(count as f64).log10();
        Ok(self)
    }

    /// Scores the text of one document.
    pub fn score(&self, document: impl AsRef<[u8]>) -> Evaluation {
        let mut batch = Batch::new(self.model, document.as_ref().len() / 3);
        batch.add_text(document.as_ref(), false);
        batch.score();
        batch.evaluate(0..batch.len(), self.convention)
    }

    /// Scores the documents of `text` in parallel and in constant memory, and hands them to
    /// `each` in their order. `each` must not use rayon.
    ///
    /// A malformed record is an error with its line. All documents before it are handed over.
    pub fn for_each<E: From<Error> + Send>(
        &self,
        text: &Text,
        mut each: impl FnMut(Document) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<(), E> {
        in_order(
            rayon::current_num_threads(),
            text.blocks(Cut::Lines),
            |block| Ok(self.score_block(block?)),
            |Scored { block, texts, batch, evaluations, malformed }| {
                let records = block.lines().zip(batch.groups()).zip(evaluations).enumerate();
                for (index, (((line, record), words), evaluation)) in records {
                    let text = texts.get(index).map_or(record, Vec::as_slice);
                    each(Document { record, text, line, evaluation, batch: &batch, words })?;
                }
                malformed.map_or(Ok(()), |error| Err(error.into()))
            },
        )
    }

    fn score_block<'b>(&'b self, block: Block<'b>) -> Scored<'b> {
        let mut batch = Batch::new(self.model, block.bytes.len() / 3);
        let (mut texts, mut malformed) = (Vec::new(), None);
        if let Some(field) = &self.field {
            for (line, record) in block.lines() {
                match json::field(record, field) {
                    Ok(text) => {
                        batch.add_text(&text, false);
                        batch.end_group();
                        texts.push(text);
                    }
                    Err(problem) => {
                        malformed = Some(Error::line(block.path, line, problem));
                        break;
                    }
                }
            }
        } else {
            batch.add_text(&block.bytes, true);
        }
        batch.score();
        let evaluations =
            batch.groups().map(|words| batch.evaluate(words, self.convention)).collect();
        Scored { block, texts, batch, evaluations, malformed }
    }
}

struct Scored<'a> {
    block: Block<'a>,
    /// Empty unless the records are JSON.
    texts: Vec<Vec<u8>>,
    batch: Batch<'a>,
    evaluations: Vec<Evaluation>,
    malformed: Option<Error>,
}

/// Which documents a filter keeps. The bounds themselves are within.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    min_perplexity: f64,
    max_perplexity: f64,
    max_unknown_share: f64,
}

impl Bounds {
    /// Keeps perplexities from `min` to `max`, which may be infinite.
    pub fn perplexity(min: f64, max: f64) -> Result<Self> {
        require(min >= 0.0 && min <= max, || {
            format!("the perplexity bounds are {min} and {max}; they must rise from 0 or more")
        })?;
        Ok(Self { min_perplexity: min, max_perplexity: max, max_unknown_share: 1.0 })
    }

    /// Also asks that at most `share` of the words, from 0 to 1, be unknown.
    pub fn max_unknown_share(self, share: f64) -> Result<Self> {
        require((0.0..=1.0).contains(&share), || {
            format!("the share of unknown words is {share}; it must be from 0 to 1")
        })?;
        Ok(Self { max_unknown_share: share, ..self })
    }

    /// Whether to keep a document. An empty one is never kept.
    pub fn admit(&self, document: &Evaluation) -> bool {
        (self.min_perplexity..=self.max_perplexity).contains(&document.perplexity())
            && document.unknown_share() <= self.max_unknown_share
    }
}
