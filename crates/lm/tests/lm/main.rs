//! The crate, used as a program uses it.

mod arpa;
mod binary;
mod counts;
mod documents;
mod embedding;
mod filter;
mod kenlm;
mod mixing;
mod parts;
mod plain;
mod real_data;
mod scale;
mod scoring;
mod shrinking;
mod smoothing;
#[cfg(feature = "subwords")]
mod subwords;
mod text;

use lm::{Converter, Model, State, Text, Trainer};
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// A quick property test that tries the same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Lines of up to `vocabulary` words with Zipf's frequencies. Phrases recur, as they do in prose.
fn prose(seed: u64, vocabulary: usize, words: usize) -> String {
    let mut rng = rng(seed);
    let mut ids: Vec<usize> = Vec::new();
    while ids.len() < words {
        if ids.len() > 8 && rng.random_bool(0.2) {
            let start = rng.random_range(0..ids.len() - 8);
            ids.extend_from_within(start..start + rng.random_range(2..8));
        } else {
            ids.push((vocabulary as f64 + 1.0).powf(rng.random()) as usize);
        }
    }
    let end = |rng: &mut Xoshiro256PlusPlus| if rng.random_bool(0.1) { '\n' } else { ' ' };
    ids[..words].iter().map(|id| format!("w{id}{}", end(&mut rng))).collect()
}

fn fit(trainer: &Trainer, text: impl AsRef<[u8]>) -> Model {
    trainer.fit(&Text::new(&text)).unwrap()
}

/// The bytes of `model` when it is saved under `name`.
fn saved(model: &Model, name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join(name)).unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}

/// Runs `body` on a file called `model` that holds `bytes`.
fn with_file<R>(bytes: impl AsRef<[u8]>, body: impl FnOnce(&std::path::Path) -> R) -> R {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model"), bytes).unwrap();
    body(&folder.path().join("model"))
}

fn opened(bytes: impl AsRef<[u8]>) -> lm::Result<Model> {
    with_file(bytes, |path| Model::load(path))
}

/// `model` after `converter` has written it under `name`, and the size of that file.
fn converted(model: &Model, converter: Converter, name: &str) -> lm::Result<(Model, u64)> {
    with_file(saved(model, "m"), |path| {
        let target = path.with_file_name(name);
        converter.convert(path, &target)?;
        Ok((Model::load(&target)?, target.metadata().unwrap().len()))
    })
}

/// Each state that `model` passes through in `text`.
fn states(model: &Model, text: &str) -> Vec<State> {
    let sentence = |line| {
        model.word_ids(line).into_iter().scan(model.sentence_start(), |state, word| {
            Some(std::mem::replace(state, model.score(*state, word).1))
        })
    };
    text.lines().flat_map(sentence).collect()
}

/// After each context of `text`, the probabilities of all words add up to 1.
#[track_caller]
fn check_sums(model: &Model, text: &str) {
    for state in states(model, text) {
        let sum: f64 = model.next_log10_probs(state).iter().map(|&p| 10f64.powf(p.into())).sum();
        assert!((sum - 1.0).abs() < 1e-4, "the probabilities add up to {sum}");
    }
}

fn perplexity(model: &Model, text: &str) -> f64 {
    model.evaluate(&Text::new(text)).unwrap().perplexity()
}

#[track_caller]
fn check_error<T: std::fmt::Debug>(result: lm::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "`{message}` should contain `{expected}`");
}

fn on_threads<R: Send>(threads: usize, body: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(body)
}
