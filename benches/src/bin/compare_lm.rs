//! Our side of `cargo xtask compare lm`, for what the program `lm` has no command.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use lm::{Model, WordId};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["score", model, text] => score(model, text),
        ["entries", theirs, ours] => entries(theirs, ours),
        _ => bail!("usage: compare_lm score MODEL TEXT | compare_lm entries ARPA ARPA"),
    }
}

/// Prints the seconds that one thread takes over the ids of `text`, each way.
fn score(model: &str, text: &str) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let model = Model::load(model)?;
    let sentences: Vec<_> =
        std::fs::read_to_string(text)?.lines().map(|line| model.word_ids(line)).collect();
    let tokens: usize = sentences.iter().map(|words| words.len() + 1).sum();

    let start = Instant::now();
    let batch_sum = in_batches(&model, &sentences);
    println!("batches: {}", start.elapsed().as_secs_f64());
    let start = Instant::now();
    let single_sum = one_at_a_time(&model, &sentences)?;
    println!("single: {}", start.elapsed().as_secs_f64());

    let start = Instant::now();
    let beam_sum = in_beams(&model, &sentences)?;
    println!("beams: {}", start.elapsed().as_secs_f64());

    ensure!(
        [single_sum, beam_sum].iter().all(|sum| (batch_sum / sum - 1.0).abs() < 1e-9),
        "batches give {batch_sum}, single words {single_sum}, and beams {beam_sum}"
    );
    println!("perplexity: {}", 10f64.powf(-batch_sum / tokens as f64));
    Ok(())
}

fn in_batches(model: &Model, sentences: &[Vec<WordId>]) -> f64 {
    let sum = |batch| {
        model
            .score_ids(batch)
            .as_flattened()
            .iter()
            .map(|score| f64::from(score.log10_prob()))
            .sum::<f64>()
    };
    sentences.chunks(256).map(sum).sum()
}

fn one_at_a_time(model: &Model, sentences: &[Vec<WordId>]) -> Result<f64> {
    let (start, end) = (
        model.sentence_start(),
        model.vocabulary().end_marker().context("the model has no markers")?,
    );
    let mut sum = 0.0;
    for sentence in sentences {
        let mut state = start;
        for &word in sentence.iter().chain([&end]) {
            let score;
            (score, state) = black_box(model).score(state, word);
            sum += f64::from(score.log10_prob());
        }
    }
    Ok(sum)
}

/// Takes 64 sentences a word further at each step, and starts the next where one ends.
fn in_beams(model: &Model, sentences: &[Vec<WordId>]) -> Result<f64> {
    let end = model.vocabulary().end_marker().context("the model has no markers")?;
    let (mut waiting, start, mut sum) = (sentences.iter(), model.sentence_start(), 0.0);
    let (mut rests, mut beam) = (Vec::new(), Vec::new());
    loop {
        for sentence in waiting.by_ref().take(64 - beam.len()) {
            let mut words = sentence.iter().copied().chain([end]);
            beam.push((start, words.next().unwrap_or(end)));
            rests.push(words);
        }
        if beam.is_empty() {
            return Ok(sum);
        }
        for (at, (score, state)) in model.score_beam(&beam).into_iter().enumerate().rev() {
            sum += f64::from(score.log10_prob());
            match rests[at].next() {
                Some(word) => beam[at] = (state, word),
                None => _ = (beam.swap_remove(at), rests.swap_remove(at)),
            }
        }
    }
}

/// Checks that two ARPA files have the same n-grams, and prints how far their weights differ.
fn entries(theirs: &str, ours: &str) -> Result<()> {
    let (theirs, ours) = (std::fs::read_to_string(theirs)?, std::fs::read_to_string(ours)?);
    let mut expected = parse(&theirs).collect::<Result<HashMap<_, _>>>()?;
    println!("n-grams: {}", expected.len());
    let mut gap = 0f32;
    for entry in parse(&ours) {
        let (ngram, ours) = entry?;
        let theirs = expected.remove(ngram).with_context(|| format!("only we have `{ngram}`"))?;
        gap = gap.max((ours[0] - theirs[0]).abs()).max((ours[1] - theirs[1]).abs());
    }
    ensure!(expected.is_empty(), "we lack {} n-grams", expected.len());
    println!("largest gap: {gap}");
    Ok(())
}

/// Each n-gram with its log10 probability and backoff.
fn parse(arpa: &str) -> impl Iterator<Item = Result<(&str, [f32; 2])>> {
    arpa.lines().filter_map(|line| line.split_once('\t')).map(|(prob, rest)| {
        let (ngram, backoff) = rest.split_once('\t').unwrap_or((rest, "0"));
        Ok((ngram, [prob.parse()?, backoff.parse()?]))
    })
}
