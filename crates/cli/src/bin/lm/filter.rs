//! `lm filter`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use credence_files::Output;
use lm::{Bounds, DEFAULT_KEEP, Filtered};
use serde_json::json;

use super::common::number;
use super::documents::Input;

/// Keeps the documents that are like a sample, or whose scores lie within bounds
///
/// Lines are copied byte for byte, and Parquet with all its columns. An empty document is rejected. A bound that
/// is given replaces that from the sample.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  lm filter wiki.lm crawl.jsonl.zst --like good.jsonl -o kept.jsonl.zst\n  \
    lm filter wiki.lm crawl.parquet --max-perplexity 2000 -o kept.parquet --rejected rest.parquet\n  \
    lm filter medical.lm crawl.jsonl --against web.lm -o medical.jsonl"
)]
#[command(group = clap::ArgGroup::new("bounds").required(true).multiple(true).arg("against"))]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Take the bounds from these wanted documents, which the model was not trained on
    #[arg(long, value_name = "GOOD", group = "bounds", help_heading = "Bounds")]
    like: Option<PathBuf>,

    /// The share of that sample to keep, at least
    #[arg(long, value_name = "SHARE", requires = "like", default_value_t = DEFAULT_KEEP, help_heading = "Bounds")]
    keep: f64,

    /// Reject documents below this perplexity
    #[arg(
        long,
        visible_alias = "min",
        value_name = "X",
        group = "bounds",
        help_heading = "Bounds"
    )]
    min_perplexity: Option<f64>,

    /// Reject documents above this perplexity
    #[arg(
        long,
        visible_alias = "max",
        value_name = "X",
        group = "bounds",
        help_heading = "Bounds"
    )]
    max_perplexity: Option<f64>,

    /// Reject documents in which more than this share of the words, from 0 to 1, is unknown
    #[arg(long, value_name = "SHARE", group = "bounds", help_heading = "Bounds")]
    max_unknown: Option<f64>,

    /// Reject documents in which more than this share of the trigrams repeats a recent one
    #[arg(long, value_name = "SHARE", group = "bounds", help_heading = "Bounds")]
    max_repetition: Option<f64>,

    /// Reject documents whose context saves fewer bits a token than this, as in shuffled text
    #[arg(
        long,
        value_name = "BITS",
        group = "bounds",
        allow_negative_numbers = true,
        help_heading = "Bounds"
    )]
    min_context_gain: Option<f64>,

    /// With --against, reject documents above this cross-entropy difference [default: 0]
    #[arg(
        long,
        value_name = "BITS",
        requires = "against",
        allow_negative_numbers = true,
        help_heading = "Bounds"
    )]
    max_difference: Option<f64>,

    /// Where the kept documents go: Parquet if the name ends in .parquet, else lines
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Where the others go [default: nowhere]
    #[arg(long, value_name = "FILE")]
    rejected: Option<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let (mut bounds, mut done) = (args.given_bounds().checked()?, Filtered::default());
    let outputs = || [&args.output].into_iter().chain(&args.rejected);
    args.input.form.check(args.input.paths().chain(&args.like), outputs())?;
    let to_terminal = outputs().any(Output::is_stream) && io::stdout().is_terminal();
    let (totals, unseen) = args.input.run(!to_terminal, |documents, text| {
        let sample = args
            .like
            .as_ref()
            .map(|path| documents.evaluations(&args.input.form.other_text([path])));
        bounds = documents
            .bounds(bounds, sample.transpose()?.as_deref().map(|sample| (sample, args.keep)))?;
        let filtered = documents.filter(text, &bounds, &args.output, args.rejected.as_deref());
        // A reader that stops early is no failure, unless it cuts the other pile short.
        done = filtered.map_err(|error| match error {
            lm::Error::File(credence_files::Error::Write { .. }) if args.rejected.is_some() => {
                anyhow!("{error}, so the filter did not finish")
            }
            error => error.into(),
        })?;
        Ok(done.totals)
    })?;

    let (Filtered { kept, rejected, .. }, empty) = (done, totals.empty);
    if json {
        return Ok(credence_cli::print(json!({
            "kept": kept,
            "rejected": rejected,
            "empty": empty,
            "unknown_share": number(totals.all.unknown_share()),
            "unseen_words": unseen,
            "bounds": serde_json::Value::from_iter(bounds.named().map(|(name, bound)| (name, number(bound)))),
        }))?);
    }
    if args.like.is_some() {
        let option =
            |(name, bound): (&str, f64)| format!("--{} {bound:.3}", name.replace('_', "-"));
        let options = Vec::from_iter(bounds.named().map(option));
        credence_cli::print(format_args!("the bounds are {}", options.join(" ")))?;
    }
    let unknown = 100.0 * totals.all.unknown_share().max(0.0);
    let share =
        if unseen > 1 { format!(", each scored as one of {unseen} unseen") } else { "".into() };
    Ok(credence_cli::print(format_args!(
        "kept {kept} documents and rejected {rejected}, {empty} of them empty; \
         {unknown:.2}% of the words are unknown{share}"
    ))?)
}

impl Args {
    fn given_bounds(&self) -> Bounds {
        let Self {
            min_perplexity,
            max_perplexity,
            max_unknown,
            max_repetition,
            min_context_gain,
            max_difference,
            ..
        } = *self;
        Bounds {
            min_perplexity,
            max_perplexity,
            max_unknown,
            max_repetition,
            min_context_gain,
            max_difference,
        }
    }
}
