//! Scoring a stream of documents, to tell good text from bad.

mod json;
mod percentiles;

use std::ops::Range;

use rayon::prelude::*;

pub use percentiles::Percentiles;

use crate::error::require;
use crate::parallel::in_order;
use crate::scoring::{Convention, markers};
use crate::text::{Block, Cut, Piece, words};
use crate::vocabulary::END;
use crate::{Batch, Error, Evaluation, LanguageModel, Model, Result, Score, Text, Warning, WordId};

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
    field: Option<String>,
    /// What the user has set.
    unseen_words: Option<u64>,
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
    log10_unknown_share: f32,
}

/// One token of a [`Document`].
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    /// The token as the text spells it, even if it is unknown.
    pub text: &'a [u8],
    /// Its part of the document's log10 probability. An unknown word has only its share of `<unk>`.
    pub log10_prob: f32,
    /// The model's own score.
    pub score: Score,
}

impl Document<'_> {
    /// Each token with its score, `</s>` among them. Here `<unk>` has its whole probability.
    pub fn scores(&self) -> impl Iterator<Item = (WordId, Score)> {
        self.batch.scored(self.words.clone())
    }

    /// Calls `each` with each token in turn, `</s>` among them, up to its first error.
    pub fn for_each_token<E>(
        &self,
        mut each: impl FnMut(Token) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (mut scores, mut outcome) = (self.scores(), Ok(()));
        let mut hand_over = |text: &[u8]| {
            if let (Ok(()), Some((_, score))) = (&outcome, scores.next()) {
                let share = if score.is_unknown() { self.log10_unknown_share } else { 0.0 };
                outcome = each(Token { text, log10_prob: score.log10_prob() + share, score });
            }
        };
        let (batch, mut in_sentence) = (self.batch, false);
        let mut visit = |piece: Piece| {
            let was_in_sentence =
                std::mem::replace(&mut in_sentence, matches!(piece, Piece::Word(_)));
            match piece {
                Piece::Word(word) => hand_over(word.bytes()),
                Piece::LineEnd if was_in_sentence && batch.has_markers() => hand_over(END),
                Piece::LineEnd => {}
            }
        };
        words(&batch.tokenizer.space_out(self.text, markers(batch.vocabulary)), &mut visit);
        visit(Piece::LineEnd);
        outcome
    }
}

impl<'a, M: LanguageModel> Documents<'a, M> {
    /// Takes each line as a document or, in a file of [JSON Lines](Text), each record's field `text`.
    pub fn new(model: &'a M) -> Self {
        Self { model, field: None, unseen_words: None }
    }

    /// Takes each line as a JSON object whose `field` holds the document. A blank line and
    /// `null` are empty documents.
    pub fn json_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Spreads the probability of `<unk>` over `count` words. With 1, scores are KenLM's.
    pub fn unseen_words(mut self, count: u64) -> Result<Self> {
        require(count > 0, || "the number of unseen words is 0; it must be at least 1".into())?;
        self.unseen_words = Some(count);
        Ok(self)
    }

    /// Over how many words the probability of `<unk>` is spread.
    pub fn unseen_word_count(&self) -> u64 {
        let by_model = || if self.model.unknown_word().is_class { DEFAULT_UNSEEN_WORDS } else { 1 };
        self.unseen_words.unwrap_or_else(by_model)
    }

    /// What the user should know about documents whose scores add up to `all`.
    pub fn warnings(&self, all: &Evaluation) -> Vec<Warning> {
        let is_judged = self.unseen_words.is_none() && self.model.unknown_word().is_judged;
        let warning = Warning::UnknownWordJudged { unseen_words: self.unseen_word_count() };
        Vec::from_iter((is_judged && all.unknown_words() > 0).then_some(warning))
    }

    /// Scores the text of one document.
    pub fn score(&self, document: impl AsRef<[u8]>) -> Evaluation {
        let mut batch = Batch::new(self.model, document.as_ref().len() / 3);
        batch.add_text(document.as_ref(), false);
        batch.score(self.model);
        batch.evaluate(0..batch.len(), self.convention())
    }

    /// [Scores](Self::score) each of `documents`, in parallel.
    pub fn score_all(&self, documents: &[impl AsRef<[u8]> + Sync]) -> Result<Vec<Evaluation>> {
        const PART_BYTES: usize = 1 << 15;
        let mut bytes = 0;
        let parts = Vec::from_iter(documents.split_inclusive(|document| {
            bytes = bytes % PART_BYTES + (document.as_ref().len() + 1).min(PART_BYTES);
            bytes >= PART_BYTES
        }));
        let convention = self.convention();
        let scored = parts.into_par_iter().flat_map_iter(|part| {
            let mut batch = Batch::new(self.model, PART_BYTES / 2);
            for document in part {
                batch.add_text(document.as_ref(), false);
                batch.end_group();
            }
            batch.score(self.model);
            Vec::from_iter(batch.groups().map(|words| batch.evaluate(words, convention)))
        });
        let all = scored.collect();
        self.model.check_scores().map(|()| all)
    }

    /// Scores the documents of `text` in parallel and in constant memory, and hands them to
    /// `each` in their order.
    ///
    /// A malformed record is an error with its line. All documents before it are handed over.
    pub fn for_each<E: From<Error> + Send>(
        &self,
        text: &Text,
        mut each: impl FnMut(Document) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<(), E> {
        let log10_unknown_share = self.convention().log10_unknown_share as f32;
        in_order(
            rayon::current_num_threads(),
            text.blocks_of_any_form(Cut::Lines),
            |block| {
                let scored = self.score_block(block?);
                Ok(self.model.check_scores().map(|()| scored)?)
            },
            |Scored { block, texts, batch, evaluations, malformed }| {
                let records = block.lines().zip(batch.groups()).zip(evaluations).enumerate();
                for (index, (((line, record), words), evaluation)) in records {
                    let text = texts.get(index).map_or(record, Vec::as_slice);
                    each(Document {
                        record,
                        text,
                        line,
                        evaluation,
                        batch: &batch,
                        words,
                        log10_unknown_share,
                    })?;
                }
                malformed.map_or(Ok(()), |error| Err(error.into()))
            },
        )
    }

    fn convention(&self) -> Convention {
        Convention {
            scores_first: self.model.vocabulary().start_marker().is_none(),
            log10_unknown_share: -(self.unseen_word_count() as f64).log10(),
        }
    }

    fn score_block<'b>(&'b self, block: Block<'b>) -> Scored<'b> {
        let mut batch = Batch::new(self.model, block.bytes.len() / 3);
        let (mut texts, mut malformed) = (Vec::new(), None);
        if let Some(field) = self.field.as_deref().or(block.is_json.then_some("text")) {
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
        batch.score(self.model);
        let convention = self.convention();
        let evaluations = batch.groups().map(|words| batch.evaluate(words, convention)).collect();
        Scored { block, texts, batch, evaluations, malformed }
    }
}

impl<M> Clone for Documents<'_, M> {
    fn clone(&self) -> Self {
        Self { field: self.field.clone(), ..*self }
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
