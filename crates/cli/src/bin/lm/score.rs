//! `lm score`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_cli::arguments::usage;
use credence_cli::{json_number, print_facts, table};
use credence_files::Output;
use lm::{Cutoffs, Documents, Percentiles, Totals, bucket_files};
use serde_json::{Value, json};

use super::common::readable;
use super::documents::Input;
use super::scores::{Columns, ScoreWriter};

/// Scores each document: each line, or each record of JSON Lines or Parquet
///
/// It prints CSV, with one row for each document. An empty document has no perplexity.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lm score wiki.lm sentences.txt\n  \
    lm score wiki.lm crawl.jsonl.zst --id url\n  \
    lm score en.arpa.bin crawl.parquet --tokenizer en.sp.model --normalize ccnet --annotate --buckets \
    -o 'crawl-{bucket}.parquet'")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Print a row for each token: its probability, the length of the n-gram used, and whether it
    /// is unknown
    #[arg(long)]
    words: bool,

    /// Print only these percentiles of the perplexities, for choosing a filter's bounds
    #[arg(long, value_name = "P,P,...", value_delimiter = ',', num_args = 0..=1)]
    #[arg(default_missing_value = "1,5,10,25,50,75,90,95,99")]
    #[arg(conflicts_with_all = ["words", "id", "measures", "annotate", "buckets", "cutoffs", "output", "against"])]
    percentiles: Option<Vec<f64>>,

    /// Add this field of each record to its row, as `id`
    #[arg(long, value_name = "FIELD")]
    id: Option<String>,

    /// Add the repetition and the context gain, which `lm filter` can bound
    #[arg(long, conflicts_with = "words")]
    measures: bool,

    /// Add the bucket: head, middle or tail, cut at the 30th and 60th percentiles of the input
    #[arg(long, conflicts_with = "words")]
    buckets: bool,

    /// The same, cut at these two perplexities
    #[arg(long, value_name = "X,Y", value_delimiter = ',', conflicts_with = "words")]
    cutoffs: Vec<f64>,

    /// In place of rows, write the records with the field `perplexity` added, and `bucket` and
    /// `cross_entropy_difference` where they are asked for
    #[arg(long, conflicts_with_all = ["words", "id", "measures"])]
    annotate: bool,

    /// Start the names of the added fields with this
    #[arg(long, value_name = "TEXT", requires = "annotate")]
    prefix: Option<String>,

    /// Where the results go. With --annotate, `{bucket}` in the name gives each bucket a file, and .parquet
    /// gives that format
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let outputs = bucket_files(&args.output);
    args.input
        .form
        .check(args.input.paths(), outputs.iter().filter(|_| args.percentiles.is_none()))?;
    if let Some(percents) = &args.percentiles {
        return percentiles(&args.input, percents, json);
    } else if outputs.len() > 1 && !args.annotate {
        return Err(usage("a file for each bucket needs --annotate"));
    }
    let given = match args.cutoffs[..] {
        [] => None,
        [middle, tail] => Some(Cutoffs::new(middle, tail)?),
        _ => return Err(usage("--cutoffs takes two perplexities, as in 340,730")),
    };
    let with_bar = !(Output::is_stream(&args.output) && io::stdout().is_terminal());
    let work = |documents: &Documents, text: &lm::Text| {
        let (documents, mut cutoffs) = (documents.clone().measures(args.measures), given);
        if args.buckets && given.is_none() {
            let [middle, tail] = cutoffs.insert(documents.cutoffs(text)?).perplexities();
            credence_cli::note(format_args!("the buckets are cut at --cutoffs {middle},{tail}"));
        }
        if args.annotate {
            return Ok(documents.annotate(
                text,
                &args.output,
                args.prefix.as_deref().unwrap_or(""),
                cutoffs,
            )?);
        }
        let (words, id, measures) = (args.words, args.id.as_deref(), args.measures);
        let columns =
            Columns { words, id, measures, difference: args.input.against.is_some(), cutoffs };
        let (mut writer, mut totals) =
            (ScoreWriter::create(&args.output, columns, json)?, Totals::default());
        let scored = documents.for_each(text, |document| {
            totals.add(document.evaluation);
            writer.write(&document)
        });
        // A stream still gets the results before a bad record.
        if scored.is_ok() || Output::is_stream(&args.output) {
            writer.commit()?;
        }
        scored.map(|()| totals)
    };
    args.input.run(with_bar, work).map(drop)
}

fn percentiles(input: &Input, percents: &[f64], json: bool) -> Result<()> {
    if let Some(percent) = percents.iter().find(|percent| !(0.0..=100.0).contains(*percent)) {
        return Err(usage(format!("the percentile {percent} is not from 0 to 100")));
    }
    let (mut perplexities, mut totals) = (Percentiles::default(), Totals::default());
    let (Totals { documents, all, .. }, unseen_words) = input.run(true, |documents, text| {
        documents.clone().measures(false).for_each(text, |document| {
            perplexities.add(document.evaluation.perplexity());
            totals.add(document.evaluation);
            anyhow::Ok(())
        })?;
        Ok(totals)
    })?;
    ensure!(perplexities.count() > 0, "the input is empty: no document has words to score");
    let empty = documents - perplexities.count();
    let found = percents
        .iter()
        .filter_map(|&percent| Some((percent.to_string(), perplexities.at(percent)?)));
    if json {
        return Ok(credence_cli::print(json!({
            "documents": documents,
            "empty": empty,
            "unknown_share": all.unknown_share(),
            "unseen_words": unseen_words,
            "percentiles": found.map(|(percent, value)| (percent, json_number(value))).collect::<Value>(),
        }))?);
    }
    print_facts(&[
        ("documents", format!("{documents}, of which {empty} are empty")),
        (
            "unknown words",
            format!("{:.2}%, each one of {} unseen", 100.0 * all.unknown_share(), unseen_words),
        ),
    ])?;
    let rows = found.map(|(percent, value)| [percent, readable(value, 2)]);
    Ok(credence_cli::print(format_args!("\n{}", table(["percentile", "perplexity"], rows)))?)
}
