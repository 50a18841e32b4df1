//! `lm eval`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{json_number, print_facts};
use serde_json::json;

use super::common::{Form, ModelFile, progress_bars, readable};

/// Reports a model's perplexity on a whole text
///
/// As in the literature, an unknown word gets the whole probability of <unk>. To tell good text
/// from bad, use `score` or `filter`.
#[derive(clap::Args)]
#[command(after_help = "Example: lm eval wiki.lm test.txt")]
pub struct Args {
    #[command(flatten)]
    model: ModelFile,

    /// The text: one sentence a line, JSON Lines or Parquet
    #[arg(required = true)]
    text: Vec<PathBuf>,

    #[command(flatten)]
    form: Form,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    args.form.check(args.text.iter().chain([&args.model.path]), [])?;
    let model = args.model.open()?;
    let report = args
        .form
        .read(&args.text, |text| Ok(model.evaluate(&text.on_progress(progress_bars()))?))?;
    if json {
        return Ok(credence_cli::print(json!({
            "sentences": report.sentences(),
            "tokens": report.tokens(),
            "unknown": report.unknown_words(),
            "impossible": report.impossible_tokens(),
            "log10_prob": json_number(report.log10_prob()),
            "bits_per_token": json_number(report.bits_per_token()),
            "perplexity": json_number(report.perplexity()),
            "perplexity_of_known": json_number(report.perplexity_of_known()),
        }))?);
    }
    let mut facts = vec![
        ("perplexity", readable(report.perplexity(), 4)),
        ("bits per token", format!("{:.6}", report.bits_per_token())),
        ("sentences", report.sentences().to_string()),
        ("tokens", report.tokens().to_string()),
        ("unknown", report.unknown_words().to_string()),
    ];
    if (1..report.tokens()).contains(&report.unknown_words()) {
        facts.push(("perplexity without them", readable(report.perplexity_of_known(), 4)));
    }
    if report.impossible_tokens() > 0 {
        facts.push(("of probability zero", report.impossible_tokens().to_string()));
    }
    print_facts(&facts)
}
