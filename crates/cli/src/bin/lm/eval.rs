//! `lm eval`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::check_inputs;
use serde_json::json;

use crate::common::{ModelFile, number, print_facts, text};

/// Reports a model's perplexity on a whole text
///
/// As in the literature, an unknown word gets the whole probability of <unk>. To tell good text
/// from bad, use `score` or `filter`.
#[derive(clap::Args)]
#[command(after_help = "Example: lm eval wiki.lm test.txt")]
pub struct Args {
    #[command(flatten)]
    model: ModelFile,

    /// The text, one sentence a line
    #[arg(required = true)]
    text: Vec<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    check_inputs(args.text.iter().chain([&args.model.path]))?;
    let report = args.model.open()?.evaluate(&text(&args.text))?;
    if json {
        return Ok(credence_cli::print(json!({
            "sentences": report.sentences(),
            "tokens": report.tokens(),
            "unknown": report.unknown_words(),
            "impossible": report.impossible_tokens(),
            "log10_prob": number(report.log10_prob()),
            "bits_per_token": number(report.bits_per_token()),
            "perplexity": number(report.perplexity()),
            "perplexity_of_known": number(report.perplexity_of_known()),
        }))?);
    }
    let mut facts = vec![
        ("perplexity", format!("{:.4}", report.perplexity())),
        ("bits per token", format!("{:.6}", report.bits_per_token())),
        ("sentences", report.sentences().to_string()),
        ("tokens", report.tokens().to_string()),
        ("unknown", report.unknown_words().to_string()),
    ];
    if (1..report.tokens()).contains(&report.unknown_words()) {
        facts.push(("perplexity without them", format!("{:.4}", report.perplexity_of_known())));
    }
    if report.impossible_tokens() > 0 {
        facts.push(("of probability zero", report.impossible_tokens().to_string()));
    }
    print_facts(&facts)
}
