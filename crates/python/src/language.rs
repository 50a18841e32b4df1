//! `credence.lm`.

use std::path::PathBuf;

use lm::{Documents, Evaluation, Sampler, Smoothing, Trainer, WordId};
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyString};

use crate::error::{Result, value_error, warn};
use crate::frame::{self, Values};
use crate::table::{Names, parsed};
use crate::text::{Corpus, Document, bytes_of, reporter};
use crate::work::run;
use crate::{With, generator, pickle};

/// N-gram language models: training, scoring and sampling.
#[pymodule(name = "lm", module = "credence")]
pub mod module {
    #[pymodule_export]
    use super::{Model, State, train};
}

/// Trains a model of n-grams up to `order`.
///
/// `text` is a file, a list of `pathlib.Path`s, or any iterable of sentences. The defaults are
/// KenLM's, and the options are those of `lm train`. `weight` is the parameter of lidstone or
/// jelinek-mercer smoothing. With `output`, the model is written there under the cap of `memory`
/// bytes, and then opened.
#[pyfunction]
#[pyo3(signature = (
    text, order, *, tokenizer=None, sentence_markers=None, smoothing=None, weight=None, discount=None,
    tune_on=None, prune=None, min_count=None, vocabulary_size=None, vocabulary=None, memory=None,
    temp_dir=None, output=None
))]
fn train(
    text: &Bound<PyAny>,
    order: usize,
    tokenizer: Option<&str>,
    sentence_markers: Option<bool>,
    smoothing: Option<&str>,
    weight: Option<f64>,
    discount: Option<f64>,
    tune_on: Option<&Bound<PyAny>>,
    prune: Option<Vec<u64>>,
    min_count: Option<u64>,
    vocabulary_size: Option<usize>,
    vocabulary: Option<Names>,
    memory: Option<usize>,
    temp_dir: Option<PathBuf>,
    output: Option<PathBuf>,
) -> Result<Model> {
    let smoothing = match (parsed(smoothing)?, weight) {
        (method, None) => method,
        (Some(Smoothing::Lidstone(_)), Some(weight)) => Some(Smoothing::Lidstone(weight)),
        (Some(Smoothing::JelinekMercer(_)), Some(weight)) => Some(Smoothing::JelinekMercer(weight)),
        _ => return Err(value_error("a weight needs the smoothing lidstone or jelinek-mercer")),
    };
    let trainer = Trainer::new(order)
        .with(parsed(tokenizer)?, Trainer::tokenizer)
        .with(sentence_markers, Trainer::sentence_markers)
        .with(smoothing, Trainer::smoothing)
        .with(discount, Trainer::discount)
        .with(prune, Trainer::prune)
        .with(min_count, Trainer::min_count)
        .with(vocabulary_size, Trainer::vocabulary_size)
        .with(vocabulary.map(|words| words.0), Trainer::vocabulary)
        .with(memory, Trainer::memory)
        .with(temp_dir, Trainer::temp_dir);
    let (corpus, held_out) = (Corpus::of(text)?, tune_on.map(Corpus::of).transpose()?);
    run(text.py(), "reading", move |job| {
        let trainer = trainer.stop_flag(job.stop.clone()).on_progress(reporter(job));
        let trainer = trainer.with(held_out.as_ref().map(|all| all.text(job)), Trainer::tune_on);
        let estimate = match &output {
            Some(path) => trainer.fit_and_save(&corpus.text(job), path)?,
            None => trainer.estimate(&trainer.count(&corpus.text(job))?)?,
        };
        job.warn(estimate.warnings());
        Ok(Model(output.map_or_else(|| estimate.to_model(), lm::Model::load)?))
    })
}

/// An n-gram model. Threads and forked processes can share one. Logarithms have base 10.
#[pyclass(frozen, module = "credence.lm")]
pub struct Model(lm::Model);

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
    /// Opens an ARPA or binary model, which may be compressed.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        run(py, "opening the model", |_| Ok(Self(lm::Model::load(path)?)))
    }

    /// Writes ARPA if the name ends in .arpa, before any .gz or .zst, and otherwise the binary format.
    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        let model = self.0.clone();
        run(py, "saving", move |_| Ok(model.save(path)?))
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
    fn words(&self) -> Vec<String> {
        self.0.vocabulary().iter().map(|(id, _)| self.word(id)).collect()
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
        self.figure(texts, unseen_words, Evaluation::perplexity)
    }

    /// Like `perplexity`, for the log10 probability.
    #[pyo3(signature = (texts, *, unseen_words=None))]
    fn score<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        unseen_words: Option<u64>,
    ) -> Result<Bound<'py, PyAny>> {
        self.figure(texts, unseen_words, Evaluation::log10_prob)
    }

    /// A frame with each document's log10_prob, perplexity, tokens and unknown words.
    #[pyo3(signature = (texts, *, unseen_words=None))]
    fn score_documents<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        unseen_words: Option<u64>,
    ) -> Result<Bound<'py, PyAny>> {
        let all = self.evaluations(texts, unseen_words)?;
        let numbers = |of: fn(&Evaluation) -> f64| Values::Numbers(all.iter().map(of).collect());
        let counts = |of: fn(&Evaluation) -> u64| {
            Values::Counts(all.iter().map(|one| of(one) as i64).collect())
        };
        let columns = [
            ("log10_prob", numbers(Evaluation::log10_prob)),
            ("perplexity", numbers(Evaluation::perplexity)),
            ("tokens", counts(Evaluation::tokens)),
            ("unknown", counts(Evaluation::unknown_words)),
        ];
        Ok(frame::build(
            columns.map(|(name, values)| (name.into(), values)).into(),
            texts,
            0,
            true,
        )?)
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
    fn evaluate<'py>(&self, text: &Bound<'py, PyAny>) -> Result<Bound<'py, PyDict>> {
        let (model, corpus, figures) = (self.0.clone(), Corpus::of(text)?, PyDict::new(text.py()));
        let found = run(text.py(), "reading", move |job| Ok(model.evaluate(&corpus.text(job))?))?;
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

    /// The `top` likeliest words after a prompt or a state, with their probabilities.
    #[pyo3(signature = (prompt, top=10))]
    fn next_words(&self, prompt: &Bound<PyAny>, top: usize) -> Result<Vec<(String, f64)>> {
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

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<pickle::Reduced<'py>> {
        let model = this.get().0.clone();
        pickle::reduce(this, move |path| Ok(model.save(path)?))
    }

    #[staticmethod]
    fn _from_bytes(py: Python, bytes: PyBackedBytes) -> Result<Self> {
        pickle::restore(py, bytes, |path| Ok(Self(lm::Model::load(path)?)))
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

    fn figure<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        unseen_words: Option<u64>,
        of: fn(&Evaluation) -> f64,
    ) -> Result<Bound<'py, PyAny>> {
        let py = texts.py();
        if !is_one(texts) {
            let all = Vec::from_iter(self.evaluations(texts, unseen_words)?.iter().map(of));
            return Ok(all.into_pyarray(py).into_any());
        }
        let (scorer, text) = (documents(&self.0, unseen_words)?, bytes_of(texts)?);
        let found = py.detach(|| scorer.score(text));
        self.0.check_unchanged()?;
        warn(py, scorer.warnings(&found))?;
        Ok(of(&found).into_bound_py_any(py)?)
    }

    /// It takes some documents at a time, so that a generator's need not all be in memory.
    fn evaluations(&self, texts: &Bound<PyAny>, unseen: Option<u64>) -> Result<Vec<Evaluation>> {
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
            let model = self.0.clone();
            // The block comes back, since its strings are freed most cheaply with the GIL held.
            let (found, _block) = run(texts.py(), "scoring", move |_| {
                Ok((documents(&model, unseen)?.score_all(&block)?, block))
            })?;
            all.extend(found);
            if bytes < BLOCK_BYTES {
                let scorer = documents(&self.0, unseen)?;
                let unknown = all.iter().find(|one| one.unknown_words() > 0);
                warn(texts.py(), unknown.into_iter().flat_map(|one| scorer.warnings(one)))?;
                return Ok(all);
            }
        }
    }
}

fn is_one(texts: &Bound<PyAny>) -> bool {
    texts.is_instance_of::<PyString>() || texts.is_instance_of::<PyBytes>()
}

fn documents(model: &lm::Model, unseen_words: Option<u64>) -> lm::Result<Documents<'_>> {
    unseen_words.into_iter().try_fold(Documents::new(model), Documents::unseen_words)
}
