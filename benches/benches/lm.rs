//! Training, converting and scoring, on made-up text with the statistics of prose.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use lm::{Converter, Documents, Mixer, Model, Sampler, Smoothing, Text, Tokenizer, Trainer};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const WORDS: usize = 500_000;
const CAPS: [(&str, usize); 2] = [("in memory", lm::DEFAULT_MEMORY), ("spilling", lm::MIN_MEMORY)];

/// Training and test text of `WORDS` each, with Zipf's frequencies and recurring phrases.
fn prose() -> (String, String) {
    let mut rng = StdRng::seed_from_u64(0);
    let mut ids: Vec<u32> = Vec::new();
    while ids.len() < 2 * WORDS {
        if ids.len() > 6 && rng.random_bool(0.3) {
            let start = rng.random_range(0..ids.len().min(WORDS) - 6);
            ids.extend_from_within(start..start + rng.random_range(2..6));
        } else {
            ids.push(30_000f64.powf(rng.random()) as u32);
        }
    }
    let mut spell = |ids: &[u32]| {
        let word = |id: &u32| format!("w{id:x}{}", if rng.random_bool(0.04) { '\n' } else { ' ' });
        ids.iter().map(word).collect()
    };
    (spell(&ids[..WORDS]), spell(&ids[WORDS..2 * WORDS]))
}

fn train(criterion: &mut Criterion) {
    let (train, test) = prose();
    let text = Text::new(&train);
    let mut group = criterion.benchmark_group("lm/train");
    group.sample_size(10).throughput(Throughput::Elements(WORDS as u64));
    for order in [2, 3, 5, 12] {
        group.bench_function(BenchmarkId::new("count", order), |bencher| {
            bencher.iter(|| Trainer::new(order).count(&text).unwrap());
        });
    }
    for tokenizer in Tokenizer::ALL {
        let trainer = Trainer::new(1).tokenizer(tokenizer);
        group.bench_function(BenchmarkId::new("tokenize", tokenizer), |bencher| {
            bencher.iter(|| trainer.count(&text).unwrap())
        });
    }
    let counts = Trainer::new(5).count(&text).unwrap();
    let methods = Smoothing::ALL.map(|method| (method.name(), Trainer::new(5).smoothing(method)));
    let more = [
        ("pruned", Trainer::new(5).prune([0, 1])),
        ("tuned", Trainer::new(5).tune_on(Text::new(&test))),
    ];
    for (name, trainer) in methods.into_iter().chain(more) {
        group.bench_function(BenchmarkId::new("estimate", name), |bencher| {
            bencher.iter(|| trainer.estimate(&counts).unwrap())
        });
    }
    for (name, memory) in CAPS {
        let trainer = Trainer::new(5).memory(memory);
        group.bench_function(BenchmarkId::new("fit", name), |bencher| {
            bencher.iter(|| trainer.fit(&text).unwrap())
        });
        let trainer = trainer.tune_on(Text::new(&test));
        group.bench_function(BenchmarkId::new("fit and tune", name), |bencher| {
            bencher.iter(|| trainer.fit(&text).unwrap())
        });
    }
}

fn files(criterion: &mut Criterion) {
    let trainer = Trainer::new(5);
    let estimate = trainer.estimate(&trainer.count(&Text::new(&prose().0)).unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("lm/files");
    group.sample_size(10).throughput(Throughput::Elements(estimate.info().ngrams.iter().sum()));
    for format in ["arpa", "arpa.gz", "arpa.zst", "lm"] {
        let path = folder.path().join(format!("model.{format}"));
        estimate.save(&path).unwrap();
        group.bench_function(BenchmarkId::new("save", format), |bencher| {
            bencher.iter(|| estimate.save(&path).unwrap())
        });
        group.bench_function(BenchmarkId::new("open", format), |bencher| {
            bencher.iter(|| Model::load(&path).unwrap())
        });
    }
    let [arpa, binary] = ["model.arpa", "model.lm"].map(|name| folder.path().join(name));
    for (name, memory) in CAPS {
        let converter = Converter::new().memory(memory);
        group.bench_function(BenchmarkId::new("convert to binary", name), |bencher| {
            bencher.iter(|| converter.convert(&arpa, &binary).unwrap())
        });
    }
    let (small, model) = (folder.path().join("small.lm"), Model::load(&binary).unwrap());
    let pruning = Converter::new().max_size(model.size_in_bytes() as u64 / 5);
    for (name, converter) in [("quantise", Converter::new().bits(8)), ("prune by entropy", pruning)]
    {
        group.bench_function(name, |bencher| {
            bencher.iter(|| converter.convert(&binary, &small).unwrap())
        });
    }
    let models = [model, Trainer::new(3).fit(&Text::new(&prose().1)).unwrap()];
    group.bench_function("mix", |bencher| bencher.iter(|| Mixer::new(&models).mix().unwrap()));
    group.bench_function("convert to ARPA", |bencher| {
        bencher.iter(|| Converter::new().convert(&binary, &arpa).unwrap())
    });
}

fn score(criterion: &mut Criterion) {
    let (train, test) = prose();
    let model = Trainer::new(5).fit(&Text::new(&train)).unwrap();
    let sentences: Vec<_> = test.lines().map(|line| model.word_ids(line)).collect();
    let records: String =
        test.lines().map(|line| format!("{{\"id\":7,\"text\":\"{line}\"}}\n")).collect();
    let documents = Documents::new(&model).json_field("text");
    let mut group = criterion.benchmark_group("lm/score");
    group.sample_size(20).throughput(Throughput::Elements(WORDS as u64));
    group.bench_function("text", |bencher| {
        bencher.iter(|| model.evaluate(&Text::new(&test)).unwrap())
    });
    group.bench_function("json lines", |bencher| {
        bencher.iter(|| {
            documents.for_each(&Text::new(&records), |document| {
                black_box(lm::Result::Ok(document.evaluation)).map(drop)
            })
        });
    });
    group.bench_function("ids in batches", |bencher| bencher.iter(|| model.score_ids(&sentences)));
    group.bench_function("one word at a time", |bencher| {
        bencher.iter(|| {
            for sentence in &sentences {
                let step = |state, &word| black_box(model.score(state, word)).1;
                sentence.iter().fold(model.sentence_start(), step);
            }
        });
    });

    group.throughput(Throughput::Elements(1));
    let (state, mut rng) = (model.state_after("w1"), StdRng::seed_from_u64(0));
    group.bench_function("ten likeliest words", |bencher| {
        bencher.iter(|| model.top_next(state, 10))
    });
    // A new sampler each time, since it gains by what it has met.
    for (name, top_k) in [("generate", None), ("generate from the top 40", Some(40))] {
        for sentences in [1, 1000] {
            group.throughput(Throughput::Elements(sentences));
            group.bench_function(BenchmarkId::new(name, sentences), |bencher| {
                bencher.iter(|| {
                    let sampler =
                        top_k.into_iter().try_fold(Sampler::new(&model), Sampler::top_k).unwrap();
                    (0..sentences)
                        .for_each(|_| _ = black_box(sampler.sentence(state, 50, &mut rng)));
                })
            });
        }
    }
}

criterion_group!(benches, train, files, score);
criterion_main!(benches);
