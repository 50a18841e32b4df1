//! `lm next` and `lm generate`.

use std::ffi::OsString;
use std::io::Write;

use anyhow::Result;
use credence_cli::{print, table};
use credence_files::Output;
use lm::{Model, Sampler, State};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::json;

use super::common::ModelFile;

/// Lists the likeliest next words
#[derive(clap::Args)]
#[command(after_help = "Example: lm next wiki.lm \"The battle of\" --top 5")]
pub struct NextArgs {
    #[command(flatten)]
    model: ModelFile,

    /// The start of the sentence
    words: Vec<OsString>,

    /// How many words to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

/// Draws sentences from a model, one a line
#[derive(clap::Args)]
#[command(
    after_help = "Example: lm generate wiki.lm \"The battle\" --count 3 --temperature 0.8 --seed 7"
)]
pub struct GenerateArgs {
    #[command(flatten)]
    model: ModelFile,

    /// The start of each sentence
    words: Vec<OsString>,

    /// How many sentences to draw
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
    count: usize,

    /// Stop a sentence after this many new tokens
    #[arg(long, value_name = "N", default_value_t = 200)]
    max_tokens: usize,

    /// Below 1 favours likely words, and above 1 evens the odds
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    temperature: f64,

    /// Draw from the K likeliest words only
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,

    /// The same seed gives the same sentences
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn next(args: &NextArgs, json: bool) -> Result<()> {
    let model = args.model.open()?;
    model.require_words()?;
    let (_, state) = prompt(&model, &args.words);
    let words = model.top_next(state, args.top).into_iter().map(|(id, log10_prob)| {
        let word = String::from_utf8_lossy(model.vocabulary().word(id)).into_owned();
        (word, 10f64.powf(log10_prob.into()), log10_prob)
    });
    let words = Vec::from_iter(words).into_iter();
    model.check_unchanged()?;
    if json {
        let mut rows = words.map(|(word, prob, log10_prob)| json!({"word": word, "prob": prob, "log10_prob": log10_prob}));
        return Ok(rows.try_for_each(print)?);
    }
    let rows = words
        .map(|(word, prob, log10_prob)| [word, format!("{prob:.6}"), format!("{log10_prob:.4}")]);
    Ok(print(table(["word", "probability", "log10"], rows))?)
}

pub fn generate(args: &GenerateArgs, json: bool) -> Result<()> {
    let model = args.model.open()?;
    model.require_words()?;
    let mut sampler = Sampler::new(&model).temperature(args.temperature)?;
    if let Some(k) = args.top_k {
        sampler = sampler.top_k(k)?;
    }
    let (start, state) = prompt(&model, &args.words);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(args.seed);
    let mut output = Output::create("-")?;
    for _ in 0..args.count {
        let drawn = sampler.sentence(state, args.max_tokens, &mut rng);
        let tokens = start
            .iter()
            .map(Vec::as_slice)
            .chain(drawn.iter().map(|&id| model.vocabulary().word(id)));
        let text = model.info().tokenizer.join(tokens);
        model.check_unchanged()?;
        if json {
            writeln!(output, "{}", json!({"text": String::from_utf8_lossy(&text)}))?;
        } else {
            output.write_all(&[&text[..], b"\n"].concat())?;
        }
    }
    Ok(output.commit()?)
}

/// The tokens of the words given, and the state after them.
fn prompt(model: &Model, words: &[OsString]) -> (Vec<Vec<u8>>, State) {
    let text = words.iter().map(|word| word.as_encoded_bytes()).collect::<Vec<_>>().join(&b' ');
    let tokens = model.info().tokenizer.tokenize(&text);
    model.prompt_warnings(&text).iter().for_each(credence_cli::note);
    (tokens, model.state_after(text))
}
