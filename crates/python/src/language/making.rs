//! Training, converting and mixing models.

use std::path::PathBuf;

use lm::{Converter, Mixer, Smoothing, Trainer};
use pyo3::prelude::*;

use super::chosen;
use super::model::Model;
use crate::With;
use crate::error::{Result, value_error};
use crate::table::{Names, parsed};
use crate::text::{Corpus, Reading, reporter};
use crate::work::run;

/// Trains a model of n-grams up to `order`.
///
/// `text` is a file, a list of `pathlib.Path`s, or any iterable of sentences. Files may hold
/// JSON Lines or Parquet. For raw text, take `tokenizer="text"`. The defaults are
/// KenLM's, and the options are those of `lm train`. `weight` is the parameter of lidstone or
/// jelinek-mercer smoothing. With `output`, the model is written there under the cap of `memory`
/// bytes, and then opened.
#[pyfunction]
#[pyo3(signature = (
    text, order, *, tokenizer=None, normalize=None, sentence_markers=None, smoothing=None, weight=None, discount=None,
    tune_on=None, prune=None, min_count=None, vocabulary_size=None, vocabulary=None, memory=None,
    temp_dir=None, output=None, field=None, bad_records=None
))]
pub fn train(
    text: &Bound<PyAny>,
    order: usize,
    tokenizer: Option<PathBuf>,
    normalize: Option<&str>,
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
    field: Option<String>,
    bad_records: Option<PathBuf>,
) -> Result<Model> {
    let smoothing = match (parsed(smoothing)?, weight) {
        (method, None) => method,
        (Some(Smoothing::Lidstone(_)), Some(weight)) => Some(Smoothing::Lidstone(weight)),
        (Some(Smoothing::JelinekMercer(_)), Some(weight)) => Some(Smoothing::JelinekMercer(weight)),
        _ => return Err(value_error("a weight needs the smoothing lidstone or jelinek-mercer")),
    };
    let trainer = Trainer::new(order)
        .with(chosen(tokenizer, normalize)?, Trainer::tokenizer)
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
        let held_out =
            held_out.as_ref().map(|all| all.text(job).with(field.as_ref(), lm::Text::field_if_any));
        let trainer = trainer.with(held_out, Trainer::tune_on);
        let estimate = corpus.read(job, Reading { field, bad_records }, |text| match &output {
            Some(path) => trainer.fit_and_save(text, path),
            None => trainer.estimate(&trainer.count(text)?),
        })?;
        job.warn(estimate.warnings());
        let Some(path) = output else { return Ok(Model(estimate.to_model()?, None)) };
        let tokenizer = estimate.info().tokenizer;
        job.warn(tokenizer.saving_warning(&path));
        Ok(Model(lm::Model::load(path)?.with_tokenizer(tokenizer), None))
    })
}

/// Writes the model in `source` to `target`, as `lm convert` does.
///
/// `bits` quantises it, `max_size` prunes it by relative entropy to that many bytes, and `tokenizer` is stored
/// in it.
#[pyfunction]
#[pyo3(signature = (
    source, target, *, bits=None, max_size=None, tokenizer=None, normalize=None, memory=None, temp_dir=None
))]
pub fn convert(
    py: Python,
    source: PathBuf,
    target: PathBuf,
    bits: Option<u8>,
    max_size: Option<u64>,
    tokenizer: Option<PathBuf>,
    normalize: Option<&str>,
    memory: Option<usize>,
    temp_dir: Option<PathBuf>,
) -> Result<()> {
    let converter = Converter::new()
        .with(bits, Converter::bits)
        .with(max_size, Converter::max_size)
        .with(chosen(tokenizer, normalize)?, Converter::tokenizer)
        .with(memory, Converter::memory)
        .with(temp_dir, Converter::temp_dir);
    run(py, "converting", move |job| {
        let info = converter.stop_flag(job.stop.clone()).convert(source, &target)?;
        job.warn(info.tokenizer.saving_warning(target));
        Ok(())
    })
}

/// Interpolates models, and gives the one backoff model and the weights.
///
/// The weights are those under which `tune_on` is likeliest, which is given as the text of `train` is, or else
/// `weights`, or else equal.
#[pyfunction]
#[pyo3(signature = (models, *, tune_on=None, weights=None, field=None))]
pub fn mix(
    py: Python,
    models: Vec<PyRef<Model>>,
    tune_on: Option<&Bound<PyAny>>,
    weights: Option<Vec<f64>>,
    field: Option<String>,
) -> Result<(Model, Vec<f64>)> {
    let models = Vec::from_iter(models.iter().map(|model| model.0.clone()));
    let held_out = tune_on.map(Corpus::of).transpose()?;
    run(py, "mixing", move |job| {
        let mixer = Mixer::new(&models).with(weights, Mixer::weights).with(
            held_out.as_ref().map(|all| all.text(job).with(field, lm::Text::field)),
            Mixer::tune_on,
        );
        let mixture = mixer.stop_flag(job.stop.clone()).mix()?;
        Ok((Model(mixture.model, None), mixture.weights))
    })
}
