//! `credence.lm.Model`.

use std::path::PathBuf;

use lm::{Cutoffs, Evaluation, Sampler, WordId};
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use super::chosen;
use super::documents::Scorer;
use crate::error::{Result, warn};
use crate::text::{Corpus, Reading, bytes_of};
use crate::work::run;
use crate::{With, generator, pickle};

/// An n-gram model. Threads and forked processes can share one. Logarithms have base 10.
#[pyclass(frozen, module = "credence.lm")]
pub struct Model(pub lm::Model, pub Option<Origin>);

/// The path, the tokenizer and the normalisation with which one of KenLM's files was opened.
type Origin = (PathBuf, Option<PathBuf>, Option<String>);

/// All that a model needs to know of the words so far. Equal states score alike from then on, so a
/// decoder can merge them. `State()` is the empty context.
#[pyclass(frozen, eq, hash, module = "credence.lm")]
#[derive(Default, PartialEq, Hash)]
pub struct State(lm::State);

#[pymethods]
impl State {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __copy__(&self) -> Self {
        Self(self.0)
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        Self(self.0)
    }
}

#[pymethods]
impl Model {
    /// Opens ARPA, or a binary model of ours or of KenLM's. It may be compressed.
    ///
    /// A model from another toolkit needs its `tokenizer`: a name, or the file of a SentencePiece model or a
    /// tokenizer.json. `normalize` is "ccnet" or "datatrove", for the models of those pipelines.
    #[staticmethod]
    #[pyo3(signature = (path, tokenizer=None, normalize=None))]
    fn load(
        py: Python,
        path: PathBuf,
        tokenizer: Option<PathBuf>,
        normalize: Option<String>,
    ) -> Result<Self> {
        run(py, "opening the model", move |_| {
            let chosen = chosen(tokenizer.clone(), normalize.as_deref())?;
            let model = lm::Model::load(&path)?.with(chosen, lm::Model::with_tokenizer);
            let tokenizer = tokenizer.map(|path| path.canonicalize().unwrap_or(path));
            let origin =
                model.is_kenlm().then_some((std::path::absolute(path)?, tokenizer, normalize));
            Ok(Self(model, origin))
        })
    }

    /// Writes ARPA if the name ends in .arpa, before any .gz or .zst, and otherwise the binary format.
    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        let model = self.0.clone();
        run(py, "saving", move |job| {
            job.warn(model.info().tokenizer.saving_warning(&path));
            Ok(model.save(path)?)
        })
    }

    /// The length of the longest n-grams.
    #[getter]
    fn order(&self) -> usize {
        self.0.order()
    }

    /// How many n-grams each order has, from the unigrams up.
    #[getter]
    fn ngrams(&self) -> Vec<u64> {
        self.0.info().ngrams.clone()
    }

    /// The name of the tokenizer that splits what it scores.
    #[getter]
    fn tokenizer(&self) -> &str {
        self.0.info().tokenizer.name()
    }

    /// Every word, with <unk> first and the sentence markers last.
    fn words(&self) -> Result<Vec<String>> {
        self.0.require_words()?;
        Ok(self.0.vocabulary().iter().map(|(id, _)| self.word(id)).collect())
    }

    /// The tokens that the model's tokenizer makes of `text`.
    fn tokenize(&self, text: &Bound<PyAny>) -> Result<Vec<String>> {
        let tokens = self.0.info().tokenizer.tokenize(bytes_of(text)?);
        Ok(tokens.iter().map(|token| String::from_utf8_lossy(token).into()).collect())
    }

    /// The perplexity of one document, or an array of those of an iterable of documents.
    ///
    /// Each line is a sentence, and an empty document gives NaN. As in `lm score`, a model that was
    /// trained with <unk> spreads its probability over `unseen_words` words, by default 100,000.
    #[pyo3(signature = (texts, *, unseen_words=None))]
    fn perplexity<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        unseen_words: Option<u64>,
    ) -> Result<Bound<'py, PyAny>> {
        Scorer::plain(self, unseen_words).figure(texts, Evaluation::perplexity)
    }

    /// Like `perplexity`, for the log10 probability.
    #[pyo3(signature = (texts, *, unseen_words=None))]
    fn score<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        unseen_words: Option<u64>,
    ) -> Result<Bound<'py, PyAny>> {
        Scorer::plain(self, unseen_words).figure(texts, Evaluation::log10_prob)
    }

    /// A frame with each document's log10_prob, perplexity, tokens, unknown words, repetition and context_gain.
    ///
    /// A second model to score `against` adds the cross_entropy_difference. `buckets` adds head, middle or tail,
    /// cut at the 30th and 60th percentiles, and `cutoffs` does so at two given perplexities.
    #[pyo3(signature = (texts, *, against=None, buckets=false, cutoffs=None, unseen_words=None))]
    fn score_documents<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        against: Option<&Self>,
        buckets: bool,
        cutoffs: Option<[f64; 2]>,
        unseen_words: Option<u64>,
    ) -> Result<Bound<'py, PyAny>> {
        Scorer::new(self, against, unseen_words).frame(texts, buckets, given(cutoffs)?)
    }

    /// Copies the records of `files` to `output` with their perplexities added, as `lm score --annotate` does.
    ///
    /// The options are those of `score_documents`. `{bucket}` in the name gives each bucket a file.
    #[pyo3(signature = (
        files, output, *, against=None, buckets=false, cutoffs=None, prefix="", field=None, bad_records=None,
        unseen_words=None
    ))]
    fn annotate(
        &self,
        files: &Bound<PyAny>,
        output: PathBuf,
        against: Option<&Self>,
        buckets: bool,
        cutoffs: Option<[f64; 2]>,
        prefix: &str,
        field: Option<String>,
        bad_records: Option<PathBuf>,
        unseen_words: Option<u64>,
    ) -> Result<()> {
        let (prefix, cutoffs, reading) =
            (prefix.to_owned(), given(cutoffs)?, Reading { field, bad_records });
        Scorer::new(self, against, unseen_words).on_files(files, reading, move |documents, text| {
            let own =
                (buckets && cutoffs.is_none()).then(|| documents.cutoffs(text)).transpose()?;
            Ok(((), documents.annotate(text, &output, &prefix, cutoffs.or(own))?))
        })
    }

    /// Each token of one sentence, </s> too, with its log10 probability, the length of the n-gram
    /// that gave it, and whether it is unknown.
    fn score_words(&self, sentence: &Bound<PyAny>) -> Result<Vec<(String, f32, usize, bool)>> {
        let sentence = bytes_of(sentence)?;
        let tokens = self.0.info().tokenizer.tokenize(sentence).into_iter().chain([b"</s>".into()]);
        let scored = tokens.zip(self.0.score_sentence(sentence)).map(|(token, score)| {
            let token = String::from_utf8_lossy(&token).into_owned();
            (token, score.log10_prob(), score.ngram_length(), score.is_unknown())
        });
        let all = scored.collect();
        Ok(self.0.check_unchanged().map(|()| all)?)
    }

    /// The figures of `lm eval` for a whole text, which is given as for `train`. As in the
    /// literature, an unknown word gets the whole probability of <unk>.
    #[pyo3(signature = (text, *, field=None, bad_records=None))]
    fn evaluate<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        field: Option<String>,
        bad_records: Option<PathBuf>,
    ) -> Result<Bound<'py, PyDict>> {
        let (model, corpus, figures) = (self.0.clone(), Corpus::of(text)?, PyDict::new(text.py()));
        let found = run(text.py(), "reading", move |job| {
            corpus.read(job, Reading { field, bad_records }, |text| model.evaluate(text))
        })?;
        figures.set_item("sentences", found.sentences())?;
        figures.set_item("tokens", found.tokens())?;
        figures.set_item("unknown", found.unknown_words())?;
        figures.set_item("impossible", found.impossible_tokens())?;
        figures.set_item("log10_prob", found.log10_prob())?;
        figures.set_item("bits_per_token", found.bits_per_token())?;
        figures.set_item("perplexity", found.perplexity())?;
        figures.set_item("perplexity_of_known", found.perplexity_of_known())?;
        Ok(figures)
    }

    /// The state after a sentence has begun with `prompt`.
    #[pyo3(signature = (prompt=""))]
    fn state_after(&self, prompt: &str) -> State {
        State(self.0.state_after(prompt))
    }

    /// The log10 probability of one token after `state`, and the state that follows.
    fn score_word(&self, state: &State, word: &Bound<PyAny>) -> Result<(f32, State)> {
        let (score, next) = self.0.score(state.0, self.0.word_id(bytes_of(word)?));
        self.0.check_unchanged()?;
        Ok((score.log10_prob(), State(next)))
    }

    /// Like `score_word`, for all the tokens of `text`. It suits a word that the tokenizer may split.
    fn score_text(&self, state: &State, text: &Bound<PyAny>) -> Result<(f32, State)> {
        let (log10_prob, next) = self.0.score_text(state.0, bytes_of(text)?);
        Ok(self.0.check_unchanged().map(|()| (log10_prob, State(next)))?)
    }

    /// What `score_word` gives for each pair of a state and a token, in less time.
    fn score_beam(
        &self,
        hypotheses: Vec<(PyRef<State>, Bound<PyAny>)>,
    ) -> Result<Vec<(f32, State)>> {
        let ids =
            hypotheses.iter().map(|(state, word)| Ok((state.0, self.0.word_id(bytes_of(word)?))));
        let scored = self.0.score_beam(&ids.collect::<Result<Vec<_>>>()?);
        self.0.check_unchanged()?;
        Ok(scored.into_iter().map(|(score, next)| (score.log10_prob(), State(next))).collect())
    }

    /// The `top` likeliest words after a prompt or a state, with their probabilities.
    #[pyo3(signature = (prompt, top=10))]
    fn next_words(&self, prompt: &Bound<PyAny>, top: usize) -> Result<Vec<(String, f64)>> {
        self.0.require_words()?;
        let state = self.state_of(prompt)?;
        let best = prompt.py().detach(|| self.0.top_next(state, top));
        let best = best.into_iter().map(|(id, log10)| (self.word(id), 10f64.powf(log10.into())));
        let best = best.collect();
        Ok(self.0.check_unchanged().map(|()| best)?)
    }

    /// The log10 probability of each of `words()` after a prompt or a state, without <s>.
    fn next_log10_probs<'py>(&self, prompt: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let (py, state) = (prompt.py(), self.state_of(prompt)?);
        let all = py.detach(|| self.0.next_log10_probs(state));
        self.0.check_unchanged()?;
        Ok(all.into_pyarray(py).into_any())
    }

    /// Draws `count` sentences that start with `prompt`. A seed gives those of `lm generate`.
    #[pyo3(signature = (prompt="", count=1, *, max_tokens=200, temperature=1.0, top_k=None, seed=None))]
    fn generate(
        &self,
        py: Python,
        prompt: &str,
        count: usize,
        max_tokens: usize,
        temperature: f64,
        top_k: Option<usize>,
        seed: Option<u64>,
    ) -> Result<Vec<String>> {
        let (model, prompt) = (self.0.clone(), prompt.to_owned());
        run(py, "drawing", move |job| {
            model.require_words()?;
            let sampler = Sampler::new(&model).temperature(temperature)?;
            let sampler = top_k.into_iter().try_fold(sampler, Sampler::top_k)?;
            job.warn(model.prompt_warnings(&prompt));
            let (tokenizer, state) = (model.info().tokenizer, model.state_after(&prompt));
            let (start, mut rng) = (tokenizer.tokenize(&prompt), generator(seed));
            let sentence = |done: usize| {
                job.advance(done as u64, Some(count as u64));
                let drawn = sampler.sentence(state, max_tokens, &mut rng);
                let drawn = drawn.into_iter().map(|id| model.vocabulary().word(id));
                let text = tokenizer.join(start.iter().map(Vec::as_slice).chain(drawn));
                job.check().map(|()| String::from_utf8_lossy(&text).into_owned())
            };
            let all = (0..count).map(sentence).collect();
            model.check_unchanged()?;
            all
        })
    }

    fn __contains__(&self, word: &Bound<PyAny>) -> PyResult<bool> {
        Ok(self.0.word_id(bytes_of(word)?) != WordId::UNKNOWN)
    }

    fn __repr__(&self) -> String {
        let (order, ngrams) = (self.order(), self.ngrams().iter().sum::<u64>());
        format!("<credence.lm.Model of order {order}, with {ngrams} n-grams>")
    }

    /// One of KenLM's files is pickled by its path, as KenLM does it.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        let (Self(model, origin), py) = (this.get(), this.py());
        if let Some(origin) = origin.clone() {
            return Ok((this.getattr("load")?, origin).into_bound_py_any(py)?);
        }
        let model = model.clone();
        Ok(pickle::reduce(this, move |path| Ok(model.save(path)?))?.into_bound_py_any(py)?)
    }

    #[staticmethod]
    fn _from_bytes(py: Python, bytes: PyBackedBytes) -> Result<Self> {
        pickle::restore(py, bytes, |path| Ok(Self(lm::Model::load(path)?, None)))
    }
}

impl Model {
    fn word(&self, id: WordId) -> String {
        String::from_utf8_lossy(self.0.vocabulary().word(id)).into_owned()
    }

    fn state_of(&self, prompt: &Bound<PyAny>) -> PyResult<lm::State> {
        if let Ok(state) = prompt.cast::<State>() {
            return Ok(state.get().0);
        }
        warn(prompt.py(), self.0.prompt_warnings(bytes_of(prompt)?))?;
        Ok(self.0.state_after(bytes_of(prompt)?))
    }
}

fn given(cutoffs: Option<[f64; 2]>) -> lm::Result<Option<Cutoffs>> {
    cutoffs.map(|[middle, tail]| Cutoffs::new(middle, tail)).transpose()
}
