//! The crate, used as a program uses it.

mod arpa;
mod binary;
mod counts;
mod documents;
mod embedding;
mod parts;
mod plain;
mod real_data;
mod scale;
mod scoring;
mod smoothing;
mod text;

use lm::{Model, Text, Trainer};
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

#[track_caller]
fn check_error<T: std::fmt::Debug>(result: lm::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "`{message}` should contain `{expected}`");
}

fn on_threads<R: Send>(threads: usize, body: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(body)
}
