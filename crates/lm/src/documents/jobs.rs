//! Whole jobs on files of documents: filtering them, and adding their scores to them.

use std::path::Path;

use super::writer::{Piles, Value};
use crate::error::{protect, require};
use crate::{
    Bounds, Cutoffs, Documents, Error, Evaluation, LanguageModel, Percentiles, Result, Text,
    bucket_files,
};

/// What [`Documents::filter`] did.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Filtered {
    /// How many documents were kept.
    pub kept: u64,
    /// How many were not.
    pub rejected: u64,
    /// What all of them came to.
    pub totals: Totals,
}

/// What some documents came to.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Totals {
    /// How many there were.
    pub documents: u64,
    /// How many had no words.
    pub empty: u64,
    /// The sum of their scores.
    pub all: Evaluation,
}

impl Totals {
    /// Counts one more document.
    pub fn add(&mut self, document: Evaluation) {
        self.documents += 1;
        self.empty += u64::from(document.tokens() == 0);
        self.all += document;
    }
}

impl<M: LanguageModel> Documents<'_, M> {
    /// The evaluation of each document of `text`.
    pub fn evaluations(&self, text: &Text) -> Result<Vec<Evaluation>> {
        let mut all = Vec::new();
        self.clone().measures(true).for_each(text, |document| {
            all.push(document.evaluation);
            Result::Ok(())
        })?;
        Ok(all)
    }

    /// The bounds that a user's settings come to: those `given`, and where they are silent those
    /// [like](Bounds::like) a sample, with the share of it to keep. With a [second model](Self::against) and
    /// no sample, the documents are kept that the first model fits better, and better than its own unigrams do. A
    /// small model is so flat that it would otherwise also win on menus and code.
    pub fn bounds(&self, given: Bounds, like: Option<(&[Evaluation], f64)>) -> Result<Bounds> {
        require(given.max_difference.is_none() || self.against.is_some(), || {
            "a bound on the cross-entropy difference needs a second model to score against".into()
        })?;
        let otherwise = match like {
            Some((sample, keep)) => Bounds::like(sample, keep)?,
            None => {
                let zero = self.against.map(|_| 0.0);
                Bounds { max_difference: zero, min_context_gain: zero, ..Bounds::default() }
            }
        };
        let bounds = given.or(otherwise);
        require(bounds != Bounds::default(), || {
            "a filter needs a bound, or a sample to be like".into()
        })?;
        bounds.checked()
    }

    /// Copies the records of `text` that are within `bounds` to `kept`, and the others to `rejected`. The files
    /// appear only if all goes well.
    ///
    /// Lines are copied byte for byte. A name that ends in `.parquet` gets all columns in that format, and
    /// any other name gets the rows of Parquet as JSON Lines.
    pub fn filter(
        &self,
        text: &Text,
        bounds: &Bounds,
        kept: &Path,
        rejected: Option<&Path>,
    ) -> Result<Filtered> {
        rejected.into_iter().try_for_each(|rejected| protect([kept], rejected))?;
        let (mut piles, mut done) =
            (Piles::create(text, [Some(kept), rejected], &[])?, Filtered::default());
        self.clone().measures(true).for_each(text, |document| {
            let is_kept = bounds.admit(&document.evaluation);
            *(if is_kept { &mut done.kept } else { &mut done.rejected }) += 1;
            done.totals.add(document.evaluation);
            piles.add(usize::from(!is_kept), &document, &[])
        })?;
        piles.commit().map(|()| done)
    }

    /// The cut-offs of the head, middle and tail of `text` itself. It must be a file, since it is read again.
    pub fn cutoffs(&self, text: &Text) -> Result<Cutoffs> {
        let problem = "the buckets of a stream need given cut-offs, since it cannot be read twice";
        let text = text.for_first_pass().ok_or_else(|| Error::Setting(problem.into()))?;
        let mut perplexities = Percentiles::default();
        self.for_each(&text, |document| {
            perplexities.add(document.evaluation.perplexity());
            Result::Ok(())
        })?;
        Ok(Cutoffs::of(&perplexities))
    }

    /// Copies each record of `text` to `output`, as [`filter`](Self::filter) does, with the field `perplexity`
    /// added. A [second model](Self::against) adds `cross_entropy_difference`, and `cutoffs` add `bucket`. Each
    /// name starts with `prefix`. A plain line becomes an object with the field `text`.
    ///
    /// If the name of `output` contains `{bucket}`, each bucket gets a file of its own.
    pub fn annotate(
        &self,
        text: &Text,
        output: &Path,
        prefix: &str,
        cutoffs: Option<Cutoffs>,
    ) -> Result<Totals> {
        let outputs = bucket_files(output);
        require(outputs.len() == 1 || cutoffs.is_some(), || {
            format!(
                "{} asks for a file for each bucket, but no buckets are asked for",
                output.display()
            )
        })?;
        let names = ["perplexity", "cross_entropy_difference", "bucket"]
            .map(|name| format!("{prefix}{name}"));
        let bucket =
            |scores: &Evaluation| cutoffs.map(|cutoffs| cutoffs.bucket(scores.perplexity()));
        let added = |scores: &Evaluation| {
            let difference = scores.cross_entropy_difference().unwrap_or(f64::NAN);
            let values = [
                Some(Value::Number(scores.perplexity())),
                self.against.map(|_| Value::Number(difference)),
                bucket(scores).map(|bucket| Value::Label(bucket.name())),
            ];
            Vec::from_iter(
                names.iter().zip(values).filter_map(|(name, value)| Some((&name[..], value?))),
            )
        };
        let paths = outputs.iter().map(|path| Some(&**path));
        let (mut piles, mut totals) =
            (Piles::create(text, paths, &added(&Evaluation::default()))?, Totals::default());
        self.for_each(text, |document| {
            totals.add(document.evaluation);
            let pile = bucket(&document.evaluation).filter(|_| outputs.len() > 1);
            piles.add(
                pile.map_or(0, |bucket| bucket as usize),
                &document,
                &added(&document.evaluation),
            )
        })?;
        piles.commit().map(|()| totals)
    }
}
