//! `lm info`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{print_facts, progress, table};
use lm::{Info, Model, Normalization};
use serde_json::json;

/// Says how a model was made and how large it is
#[derive(clap::Args)]
#[command(after_help = "Example: lm info wiki.lm --verify")]
pub struct Args {
    /// The model: ARPA, or a binary file of ours or of KenLM's
    model: PathBuf,

    /// Read all of a binary model, and fail if any byte has changed
    #[arg(long)]
    verify: bool,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let bar = progress::spinner("opening the model");
    let open = if args.verify { Model::load } else { Model::load_unverified };
    let model = open(&args.model)?;
    drop(bar);
    print(model.info(), Some(model.size_in_bytes()), json)?;
    if args.verify && model.is_kenlm() {
        credence_cli::note(
            "KenLM's files have no checksum, so only the header and the length were checked",
        );
    } else if args.verify {
        credence_cli::report(format_args!("{} is sound", args.model.display()));
    }
    Ok(())
}

/// Prints `info`, and the size in the binary format if that is known.
pub fn print(info: &Info, bytes: Option<usize>, json: bool) -> Result<()> {
    if json {
        return Ok(credence_cli::print(json!({
            "order": info.order(),
            "tokenizer": info.tokenizer.name(),
            "normalization": info.tokenizer.normalization().map(Normalization::name),
            "sentence_markers": info.sentence_markers,
            "smoothing": info.smoothing,
            "parameters": info.parameters,
            "ngrams": info.ngrams,
            "bits": info.bits,
            "binary_bytes": bytes,
        }))?);
    }
    let ngrams: u64 = info.ngrams.iter().sum();
    let mut facts = vec![
        ("smoothing", info.smoothing.clone().unwrap_or("not recorded".into())),
        ("tokenizer", info.tokenizer.to_string()),
        ("sentence markers", if info.sentence_markers { "yes" } else { "no" }.into()),
        ("n-grams", ngrams.to_string()),
    ];
    facts.extend(info.bits.map(|bits| ("quantised to", format!("{bits} bits"))));
    let size =
        |bytes| format!("{bytes} bytes, {:.1} for each n-gram", bytes as f64 / ngrams as f64);
    facts.extend(bytes.map(|bytes| ("binary size", size(bytes))));
    print_facts(&facts)?;
    let row = |(depth, count): (usize, &u64)| {
        let parameters = info.parameters.get(depth).into_iter().flatten();
        let short = |&value: &f64| {
            if value < 0.01 { format!("{value:.3e}") } else { format!("{value:.4}") }
        };
        [
            (depth + 1).to_string(),
            count.to_string(),
            parameters.map(short).collect::<Vec<_>>().join(" "),
        ]
    };
    let rows = info.ngrams.iter().enumerate().map(row);
    Ok(credence_cli::print(format_args!("\n{}", table(["order", "n-grams", "parameters"], rows)))?)
}
