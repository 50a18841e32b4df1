//! Scoring and filtering documents.

use std::path::PathBuf;

use lm::{Bounds, Cutoffs, DEFAULT_KEEP, Documents, Evaluation, Percentiles, Text, Totals};
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use super::model::Model;
use crate::With;
use crate::error::{Result, value_error, warn};
use crate::frame::{self, Values};
use crate::text::{Corpus, Document, Reading, bytes_of};
use crate::work::run;

/// Keeps the documents that are like a sample, or whose scores lie within bounds, as `lm filter` does.
///
/// `like` is a file or an iterable of wanted documents that the model was not trained on, of which at least the
/// share `keep` passes. A bound that is given replaces that from the sample. `field` is that of the records of
/// all files.
#[pyclass(frozen, module = "credence.lm")]
pub struct Filter {
    scorer: Scorer,
    bounds: Bounds,
    field: Option<String>,
}

#[pymethods]
impl Filter {
    #[new]
    #[pyo3(signature = (
        model, *, like=None, keep=None, against=None, min_perplexity=None, max_perplexity=None,
        max_unknown=None, max_repetition=None, min_context_gain=None, max_difference=None, field=None,
        unseen_words=None
    ))]
    fn new(
        model: &Model,
        like: Option<&Bound<PyAny>>,
        keep: Option<f64>,
        against: Option<&Model>,
        min_perplexity: Option<f64>,
        max_perplexity: Option<f64>,
        max_unknown: Option<f64>,
        max_repetition: Option<f64>,
        min_context_gain: Option<f64>,
        max_difference: Option<f64>,
        field: Option<String>,
        unseen_words: Option<u64>,
    ) -> Result<Self> {
        let scorer = Scorer::new(model, against, unseen_words);
        let sample = like.map(|like| {
            if like.extract::<PathBuf>().is_err() {
                return scorer.evaluations(like);
            }
            let (field, reading) = (field.clone(), Reading { field: None, bad_records: None });
            scorer.on_files(like, reading, move |documents, text| {
                Ok((
                    documents.evaluations(&text.clone().with(field, Text::field_if_any))?,
                    Totals::default(),
                ))
            })
        });
        let (sample, keep) = (sample.transpose()?, keep.unwrap_or(DEFAULT_KEEP));
        let given = Bounds {
            min_perplexity,
            max_perplexity,
            max_unknown,
            max_repetition,
            min_context_gain,
            max_difference,
        };
        let bounds =
            scorer.documents()?.bounds(given, sample.as_deref().map(|sample| (sample, keep)))?;
        Ok(Self { scorer, bounds, field })
    }

    /// The bounds in force, by the names of their arguments.
    #[getter]
    fn bounds<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        pyo3::types::IntoPyDict::into_py_dict(self.bounds.named().collect::<Vec<_>>(), py)
    }

    /// Whether one document is kept, or an array of that for an iterable of documents.
    fn keeps<'py>(&self, texts: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        self.scorer.figure(texts, |document| self.bounds.admit(document))
    }

    /// Copies the records of `files` that are kept to `output`, and the others to `rejected`. Gives the two counts.
    #[pyo3(signature = (files, output, *, rejected=None, bad_records=None))]
    fn filter_files(
        &self,
        files: &Bound<PyAny>,
        output: PathBuf,
        rejected: Option<PathBuf>,
        bad_records: Option<PathBuf>,
    ) -> Result<(u64, u64)> {
        let (bounds, reading) = (self.bounds, Reading { field: self.field.clone(), bad_records });
        self.scorer.on_files(files, reading, move |documents, text| {
            let done = documents.filter(text, &bounds, &output, rejected.as_deref())?;
            Ok(((done.kept, done.rejected), done.totals))
        })
    }
}

/// What [`Documents`] borrows.
#[derive(Clone)]
pub struct Scorer {
    model: lm::Model,
    against: Option<lm::Model>,
    measures: bool,
    unseen_words: Option<u64>,
}

impl Scorer {
    pub fn new(model: &Model, against: Option<&Model>, unseen_words: Option<u64>) -> Self {
        Self {
            model: model.0.clone(),
            against: against.map(|model| model.0.clone()),
            measures: true,
            unseen_words,
        }
    }

    /// One that gives only probabilities, and is faster.
    pub fn plain(model: &Model, unseen_words: Option<u64>) -> Self {
        Self { measures: false, ..Self::new(model, None, unseen_words) }
    }

    /// The figure `of` one document, or an array of those of an iterable of documents.
    pub fn figure<'py, T: numpy::Element + IntoPyObject<'py>>(
        &self,
        texts: &Bound<'py, PyAny>,
        of: impl Fn(&Evaluation) -> T,
    ) -> Result<Bound<'py, PyAny>> {
        let py = texts.py();
        if !is_one(texts) {
            let all = Vec::from_iter(self.evaluations(texts)?.iter().map(of));
            return Ok(all.into_pyarray(py).into_any());
        }
        let (documents, text) = (self.documents()?, bytes_of(texts)?);
        let found = py.detach(|| documents.score(text));
        [&self.model].into_iter().chain(&self.against).try_for_each(lm::Model::check_unchanged)?;
        warn(py, documents.warnings(&found))?;
        Ok(of(&found).into_bound_py_any(py)?)
    }

    pub fn frame<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        buckets: bool,
        cutoffs: Option<Cutoffs>,
    ) -> Result<Bound<'py, PyAny>> {
        let all = self.evaluations(texts)?;
        let numbers = |of: fn(&Evaluation) -> f64| Values::Numbers(all.iter().map(of).collect());
        let counts = |of: fn(&Evaluation) -> u64| {
            Values::Counts(all.iter().map(|one| of(one) as i64).collect())
        };
        let mut columns = vec![
            ("log10_prob", numbers(Evaluation::log10_prob)),
            ("perplexity", numbers(Evaluation::perplexity)),
            ("tokens", counts(Evaluation::tokens)),
            ("unknown", counts(Evaluation::unknown_words)),
            ("repetition", numbers(Evaluation::repetition)),
            ("context_gain", numbers(Evaluation::context_gain)),
        ];
        if self.against.is_some() {
            columns.push((
                "cross_entropy_difference",
                numbers(|one| one.cross_entropy_difference().unwrap_or(f64::NAN)),
            ));
        }
        let own = || {
            let mut perplexities = Percentiles::default();
            all.iter().for_each(|one| perplexities.add(one.perplexity()));
            Cutoffs::of(&perplexities)
        };
        if let Some(cutoffs) = cutoffs.or_else(|| buckets.then(own)) {
            let names = lm::Bucket::ALL.map(|bucket| bucket.name().into()).into();
            let codes = all.iter().map(|one| cutoffs.bucket(one.perplexity()) as i32).collect();
            columns.push(("bucket", Values::Categories(codes, names)));
        }
        Ok(frame::build(
            columns.into_iter().map(|(name, values)| (name.into(), values)).collect(),
            texts,
            0,
            true,
        )?)
    }

    /// Runs `work` on the text of `files`, and warns of what its totals show.
    pub fn on_files<T: Send + 'static>(
        &self,
        files: &Bound<PyAny>,
        reading: Reading,
        work: impl FnOnce(&Documents, &Text) -> lm::Result<(T, Totals)> + Send + 'static,
    ) -> Result<T> {
        let (scorer, corpus) = (self.clone(), Corpus::of(files)?);
        if !matches!(corpus, Corpus::Files(_)) {
            return Err(value_error("this takes a file, or a list of files as pathlib.Path"));
        }
        run(files.py(), "reading", move |job| {
            let documents = scorer.documents()?;
            let (done, totals) = corpus.read(job, reading, |text| work(&documents, text))?;
            job.warn(documents.warnings(&totals.all));
            Ok(done)
        })
    }

    fn documents(&self) -> lm::Result<Documents<'_>> {
        let documents =
            self.against.iter().try_fold(Documents::new(&self.model), Documents::against)?;
        self.unseen_words
            .into_iter()
            .try_fold(documents.measures(self.measures), Documents::unseen_words)
    }

    /// It takes some documents at a time, so that a generator's need not all be in memory.
    fn evaluations(&self, texts: &Bound<PyAny>) -> Result<Vec<Evaluation>> {
        const BLOCK_BYTES: usize = 1 << 26;
        if is_one(texts) {
            return Err(value_error("one string is not a list of documents; put it into a list"));
        }
        let items = texts.py().import("credence._frames")?.call_method1("documents", (texts,))?;
        let (mut items, mut all) = (items.try_iter()?, Vec::new());
        loop {
            let (mut block, mut bytes) = (Vec::new(), 0);
            while bytes < BLOCK_BYTES
                && let Some(item) = items.next()
            {
                let document: Document = item?.extract()?;
                bytes += document.as_ref().len() + 64;
                block.push(document);
            }
            let (scorer, is_first) = (self.clone(), all.is_empty());
            // The block comes back, since its strings are freed most cheaply with the GIL held.
            let (found, _block) = run(texts.py(), "scoring", move |job| {
                let (documents, mut totals) = (scorer.documents()?, Totals::default());
                let found = documents.score_all(&block)?;
                if is_first {
                    found.iter().for_each(|&one| totals.add(one));
                    job.warn(documents.warnings(&totals.all));
                }
                Ok((found, block))
            })?;
            all.extend(found);
            if bytes < BLOCK_BYTES {
                return Ok(all);
            }
        }
    }
}

fn is_one(texts: &Bound<PyAny>) -> bool {
    texts.is_instance_of::<PyString>() || texts.is_instance_of::<PyBytes>()
}
