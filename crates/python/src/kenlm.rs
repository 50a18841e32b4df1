//! `credence.kenlm`.

#![expect(non_snake_case, reason = "the names are KenLM's")]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use lm::WordId;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyList, PyType};

use crate::error::Result;
use crate::text::bytes_of;
use crate::work::run;

/// The interface of KenLM's Python module, with KenLM's scores.
#[pymodule(name = "kenlm", module = "credence")]
pub mod module {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{ARPALoadComplain, Config, FullScoreReturn, LoadMethod, Model, State};

    /// Makes `import kenlm` give this module. Call it before importing what uses KenLM.
    #[pyfunction(pass_module)]
    fn install(module: &Bound<PyModule>) -> PyResult<()> {
        module.py().import("sys")?.getattr("modules")?.set_item("kenlm", module)
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("LanguageModel", module.getattr("Model")?)
    }
}

/// How a binary model is opened. LAZY maps the file, and the others read and check it.
#[pyclass(frozen, module = "credence.kenlm")]
struct LoadMethod;

#[pymethods]
impl LoadMethod {
    #[classattr]
    const LAZY: u8 = 0;
    #[classattr]
    const POPULATE_OR_LAZY: u8 = 1;
    #[classattr]
    const POPULATE_OR_READ: u8 = 2;
    #[classattr]
    const READ: u8 = 3;
    #[classattr]
    const PARALLEL_READ: u8 = 4;
}

/// When KenLM advises against ARPA files. This module never does.
#[pyclass(frozen, module = "credence.kenlm")]
struct ARPALoadComplain;

#[pymethods]
impl ARPALoadComplain {
    #[classattr]
    const ALL: u8 = 0;
    #[classattr]
    const EXPENSIVE: u8 = 1;
    #[classattr]
    const NONE: u8 = 2;
}

/// How a model is opened. Only `load_method` has an effect.
#[pyclass(get_all, set_all, module = "credence.kenlm")]
struct Config {
    load_method: u8,
    show_progress: bool,
    arpa_complain: u8,
}

#[pymethods]
impl Config {
    #[new]
    fn new() -> Self {
        let load_method = LoadMethod::POPULATE_OR_READ;
        Self { load_method, show_progress: true, arpa_complain: ARPALoadComplain::ALL }
    }
}

/// The words so far, for `Model.BaseScore`. States hash and compare.
#[pyclass(eq, ord, module = "credence.kenlm")]
#[derive(Default, PartialEq, PartialOrd)]
struct State(lm::State);

#[pymethods]
impl State {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        hasher.finish()
    }

    fn __copy__(&self) -> Self {
        Self(self.0)
    }

    #[pyo3(signature = (_memo=None))]
    fn __deepcopy__(&self, _memo: Option<&Bound<PyAny>>) -> Self {
        Self(self.0)
    }
}

/// A word's log10 probability, the length of the n-gram that gave it, and whether it is unknown.
#[pyclass(frozen, get_all, module = "credence.kenlm")]
struct FullScoreReturn {
    log_prob: f32,
    ngram_length: usize,
    oov: bool,
}

#[pymethods]
impl FullScoreReturn {
    #[new]
    fn new(log_prob: f32, ngram_length: usize, oov: bool) -> Self {
        Self { log_prob, ngram_length, oov }
    }

    fn __repr__(&self) -> String {
        let oov = if self.oov { "True" } else { "False" };
        format!("FullScoreReturn({:?}, {}, {oov})", f64::from(self.log_prob), self.ngram_length)
    }
}

/// Opens an ARPA model, or a binary model of KenLM's or of Credence's. Text is split at white space, and
/// logarithms have base 10.
#[pyclass(frozen, subclass, module = "credence.kenlm")]
struct Model {
    model: lm::Model,
    /// The absolute path of its file.
    #[pyo3(get)]
    path: Py<PyBytes>,
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (path, config=None))]
    fn new(path: &Bound<PyAny>, config: Option<&Config>) -> Result<Self> {
        let (py, os) = (path.py(), path.py().import("os")?);
        let path = os.getattr("path")?.call_method1("abspath", (path,))?;
        let file: PathBuf = os.call_method1("fsdecode", (&path,))?.extract()?;
        let is_lazy = config.is_some_and(|config| config.load_method == LoadMethod::LAZY);
        let model = run(py, "opening the model", move |_| {
            let model =
                if is_lazy { lm::Model::load_unverified(&file) } else { lm::Model::load(&file) };
            // KenLM's callers catch this class, whatever the cause.
            let failed = |cause| format!("Cannot read model '{}' ({cause})", file.display());
            Ok(model.map_err(|cause| PyOSError::new_err(failed(cause)))?)
        })?;
        let path = os.call_method1("fsencode", (path,))?.cast_into().map_err(PyErr::from)?;
        Ok(Self { model, path: path.unbind() })
    }

    /// The length of the longest n-grams.
    #[getter]
    fn order(&self) -> usize {
        self.model.order()
    }

    /// The log10 probability of a sentence, after <s> if `bos` and with </s> if `eos`.
    #[pyo3(signature = (sentence, bos=Flag(true), eos=Flag(true)))]
    #[pyo3(text_signature = "(self, sentence, bos=True, eos=True)")]
    fn score(&self, sentence: &Bound<PyAny>, bos: Flag, eos: Flag) -> Result<f32> {
        Ok(total(&self.scores(sentence, bos.0, eos.0)?))
    }

    /// The perplexity of a sentence, in which </s> counts as a word.
    fn perplexity(&self, sentence: &Bound<PyAny>) -> Result<f64> {
        let scores = self.scores(sentence, true, true)?;
        Ok(10f64.powf(-f64::from(total(&scores)) / scores.len() as f64))
    }

    /// For each word its log10 probability, the length of its n-gram, and whether it is unknown.
    #[pyo3(signature = (sentence, bos=Flag(true), eos=Flag(true)))]
    #[pyo3(text_signature = "(self, sentence, bos=True, eos=True)")]
    fn full_scores<'py>(
        &self,
        sentence: &Bound<'py, PyAny>,
        bos: Flag,
        eos: Flag,
    ) -> Result<Bound<'py, PyIterator>> {
        let scores = self.scores(sentence, bos.0, eos.0)?.into_iter();
        let scores = scores.map(|one| (one.log10_prob(), one.ngram_length(), one.is_unknown()));
        Ok(PyList::new(sentence.py(), scores)?.try_iter()?)
    }

    /// Sets `state` to that after <s>.
    fn BeginSentenceWrite(&self, state: &mut State) {
        state.0 = self.model.sentence_start();
    }

    /// Sets `state` to the empty context.
    fn NullContextWrite(&self, state: &mut State) {
        state.0 = lm::State::EMPTY;
    }

    /// The log10 probability of `word` after `in_state`. It sets `out_state` to the state that follows.
    fn BaseScore(
        &self,
        in_state: &Bound<State>,
        word: &Bound<PyAny>,
        out_state: &Bound<State>,
    ) -> Result<f32> {
        Ok(self.step(in_state, word, out_state)?.log10_prob())
    }

    /// Like `BaseScore`, with the length of the n-gram and whether the word is unknown.
    fn BaseFullScore(
        &self,
        in_state: &Bound<State>,
        word: &Bound<PyAny>,
        out_state: &Bound<State>,
    ) -> Result<FullScoreReturn> {
        let score = self.step(in_state, word, out_state)?;
        Ok(FullScoreReturn::new(score.log10_prob(), score.ngram_length(), score.is_unknown()))
    }

    fn __contains__(&self, word: &Bound<PyAny>) -> PyResult<bool> {
        Ok(self.model.word_id(bytes_of(word)?) != WordId::UNKNOWN)
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let name = py.import("os.path")?.call_method1("basename", (&self.path,))?;
        Ok(format!("<Model from {}>", name.repr()?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Py<PyBytes>,)) {
        (py.get_type::<Self>(), (self.path.clone_ref(py),))
    }
}

impl Model {
    fn scores(&self, sentence: &Bound<PyAny>, bos: bool, eos: bool) -> Result<Vec<lm::Score>> {
        /// A shorter text takes less time than getting the GIL back may.
        const LONG_BYTES: usize = 1 << 12;
        let text = bytes_of(sentence)?;
        let score = || self.model.score_tokens(text, bos, eos);
        let scores = if text.len() < LONG_BYTES { score() } else { sentence.py().detach(score) };
        Ok(self.model.check_unchanged().map(|()| scores)?)
    }

    #[inline]
    fn step(
        &self,
        from: &Bound<State>,
        word: &Bound<PyAny>,
        to: &Bound<State>,
    ) -> Result<lm::Score> {
        let (score, next) = self.model.score(from.borrow().0, self.model.word_id(bytes_of(word)?));
        to.borrow_mut().0 = next;
        Ok(self.model.check_unchanged().map(|()| score)?)
    }
}

/// KenLM adds in f32, from the first word on.
fn total(scores: &[lm::Score]) -> f32 {
    scores.iter().fold(0.0, |sum, score| sum + score.log10_prob())
}

/// Any object, by its truth value.
struct Flag(bool);

impl FromPyObject<'_, '_> for Flag {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        object.is_truthy().map(Self)
    }
}
