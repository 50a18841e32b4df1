//! `lm filter`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use credence_cli::arguments::check_outputs;
use credence_files::Output;
use lm::Bounds;
use serde_json::json;

use super::common::number;
use super::documents::{Input, Totals};

/// Keeps the documents whose perplexity lies within bounds, byte for byte
///
/// An empty document is rejected. `lm score --percentiles` helps to choose the bounds.
#[derive(clap::Args)]
#[command(
    after_help = "Example: lm filter wiki.lm crawl.jsonl.zst --field text --max-perplexity 2000 \
    -o kept.jsonl.zst --rejected rest.jsonl.zst"
)]
#[command(group = clap::ArgGroup::new("bounds").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Reject documents below this perplexity
    #[arg(long, visible_alias = "min", value_name = "X", group = "bounds")]
    min_perplexity: Option<f64>,

    /// Reject documents above this perplexity
    #[arg(long, visible_alias = "max", value_name = "X", group = "bounds")]
    max_perplexity: Option<f64>,

    /// Reject documents in which more than this share of the words, from 0 to 1, is unknown
    #[arg(long, value_name = "SHARE", group = "bounds")]
    max_unknown: Option<f64>,

    /// Where the kept documents go
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Where the others go [default: nowhere]
    #[arg(long, value_name = "FILE")]
    rejected: Option<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let (min, max) =
        (args.min_perplexity.unwrap_or(0.0), args.max_perplexity.unwrap_or(f64::INFINITY));
    let bounds =
        Bounds::perplexity(min, max)?.max_unknown_share(args.max_unknown.unwrap_or(1.0))?;
    let outputs = Vec::from_iter([&args.output].into_iter().chain(&args.rejected));
    check_outputs(&outputs, &Vec::from_iter(args.input.paths()))?;
    let to_terminal = outputs.iter().any(Output::is_stream) && io::stdout().is_terminal();

    let model = args.input.open_model()?;
    let mut kept = Pile::create(Some(&args.output))?;
    let mut rejected = Pile::create(args.rejected.as_deref())?;
    let mut empty = 0u64;
    // A reader that stops early is no failure, unless it cuts the other pile short.
    let failed = |error: credence_files::Error| match args.rejected {
        Some(_) => anyhow!("{error}, so the filter did not finish"),
        None => error.into(),
    };
    let Totals { all, unseen_words: unseen } =
        args.input.for_each(&model, !to_terminal, |document| {
            empty += u64::from(document.evaluation.tokens() == 0);
            if bounds.admit(&document.evaluation) { &mut kept } else { &mut rejected }
                .add(document.record)
                .map_err(failed)
        })?;
    let (kept, rejected) = (kept.commit().map_err(failed)?, rejected.commit().map_err(failed)?);

    let summary = if json {
        let unknown_share = number(all.unknown_share());
        json!({"kept": kept, "rejected": rejected, "empty": empty, "unknown_share": unknown_share, "unseen_words": unseen})
            .to_string()
    } else {
        let unknown = 100.0 * all.unknown_share().max(0.0);
        let share =
            if unseen > 1 { format!(", each scored as one of {unseen} unseen") } else { "".into() };
        format!(
            "kept {kept} documents and rejected {rejected}, {empty} of them empty; \
             {unknown:.2}% of the words are unknown{share}"
        )
    };
    Ok(credence_cli::print(summary)?)
}

/// The documents that go one way.
struct Pile<'a> {
    output: Option<(Output, &'a Path)>,
    count: u64,
    /// Whether the last record ended its file without a newline.
    line_is_open: bool,
}

impl<'a> Pile<'a> {
    fn create(path: Option<&'a Path>) -> Result<Self> {
        let output = path.map(Output::create).transpose()?.zip(path);
        Ok(Self { output, count: 0, line_is_open: false })
    }

    fn add(&mut self, record: &[u8]) -> credence_files::Result<()> {
        self.count += 1;
        let Some((output, path)) = &mut self.output else { return Ok(()) };
        let was_open = std::mem::replace(&mut self.line_is_open, !record.ends_with(b"\n"));
        let written = output
            .write_all(if was_open { b"\n" } else { b"" })
            .and_then(|()| output.write_all(record));
        written.map_err(|cause| credence_files::Error::write(path, cause))
    }

    fn commit(self) -> credence_files::Result<u64> {
        self.output.map(|(output, _)| output.commit()).transpose()?;
        Ok(self.count)
    }
}
