//! One scored document, and its tokens.

use std::ops::Range;

use crate::scoring::markers;
use crate::text::{Block, Form, Piece, json, words};
use crate::vocabulary::END;
use crate::{Batch, Error, Evaluation, Result, Score, WordId};

/// One record of the input, scored.
pub struct Document<'a> {
    /// The line as it was read, with its line end if it had one. A row of Parquet has none.
    pub record: &'a [u8],
    /// The text that was scored: the line, or the content of its field.
    pub text: &'a [u8],
    /// The number of the line or row in its file, counted from 1.
    pub line: u64,
    /// The pooled scores. An empty document has no tokens.
    pub evaluation: Evaluation,
    pub(super) block: &'a Block<'a>,
    pub(super) batch: &'a Batch<'a>,
    pub(super) words: Range<usize>,
    pub(super) log10_unknown_share: f32,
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
    /// Another field of the record, such as its id. Dots lead into nested objects.
    pub fn field(&self, name: &str) -> Result<serde_json::Value> {
        let found = match &self.block.form {
            Form::Lines => Err(format!("a plain line has no field `{name}`")),
            Form::Json => match json::value(self.record, name) {
                Ok(Some(serde_json::Value::Number(number))) if number.is_f64() => {
                    json::value(&json::with_huge_integers_quoted(self.record), name)
                }
                found => found,
            },
            Form::Parquet(rows) => {
                rows.json(self.row(), Some(name)).and_then(|row| json::value(&row, name))
            }
        };
        found.map(Option::unwrap_or_default).map_err(|problem| self.error(problem))
    }

    /// Its place in its block.
    pub(super) fn row(&self) -> usize {
        (self.line - self.block.first_line) as usize
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::line(self.block.path, self.line, problem)
    }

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
        words(
            &batch.tokenizer.space_out_document(self.text, markers(batch.vocabulary)),
            &mut visit,
        );
        visit(Piece::LineEnd);
        outcome
    }
}
