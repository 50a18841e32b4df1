//! `lm score`.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use credence_cli::arguments::{check_output, usage};
use credence_cli::{json_number, print_facts, table};
use credence_files::{Output, TableWriter};
use lm::{Document, Percentiles, Token};
use serde_json::{Value, json};

use super::common::readable;
use super::documents::{Input, Totals};

/// Scores each document: each line, or each record of JSON Lines
///
/// It prints CSV, with one row for each line of the input. An empty document has no perplexity.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lm score wiki.lm sentences.txt\n  \
    lm score wiki.lm crawl.jsonl.zst --field text --percentiles")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Print a row for each token: its probability, the length of the n-gram used, and whether it
    /// is unknown
    #[arg(long)]
    words: bool,

    /// Print only these percentiles of the perplexities, for choosing a filter's bounds
    #[arg(long, value_name = "P,P,...", value_delimiter = ',', num_args = 0..=1, conflicts_with = "words")]
    #[arg(default_missing_value = "1,5,10,25,50,75,90,95,99")]
    percentiles: Option<Vec<f64>>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    if let Some(percents) = &args.percentiles {
        return percentiles(&args.input, percents, json);
    }
    check_output("-".as_ref(), args.input.paths())?;
    let model = args.input.open_model()?;
    let with_bar = !io::stdout().is_terminal();
    // The results before a malformed record are still printed.
    if json {
        let mut out = Output::create("-")?;
        let scored = args.input.for_each(&model, with_bar, |document| {
            Ok(write_json(&mut out, &document, args.words)?)
        });
        out.commit()?;
        return scored.map(drop);
    }
    let columns = match args.words {
        true => "line token log10_prob ngram_length unknown",
        false => "line perplexity log10_prob tokens unknown unknown_share",
    };
    let mut table = TableWriter::create("-", columns.split(' '))?;
    let scored = args
        .input
        .for_each(&model, with_bar, |document| Ok(write_rows(&mut table, &document, args.words)?));
    table.commit()?;
    scored.map(drop)
}

fn write_rows(
    table: &mut TableWriter,
    document: &Document,
    with_words: bool,
) -> credence_files::Result<()> {
    let count = |table: &mut TableWriter, count: u64| table.text(itoa::Buffer::new().format(count));
    if !with_words {
        let pooled = &document.evaluation;
        count(table, document.line);
        // In the model's own precision, where that has the range.
        match pooled.perplexity() as f32 {
            f32::INFINITY => table.number(pooled.perplexity()),
            short => table.number(short),
        }
        table.number(pooled.log10_prob() as f32);
        count(table, pooled.tokens());
        count(table, pooled.unknown_words());
        table.number(pooled.unknown_share() as f32);
        return table.end_row();
    }
    document.for_each_token(|Token { text, log10_prob, score }| {
        count(table, document.line);
        table.text(&String::from_utf8_lossy(text));
        table.number(log10_prob);
        count(table, score.ngram_length() as u64);
        count(table, score.is_unknown().into());
        table.end_row()
    })
}

fn write_json(out: &mut impl Write, document: &Document, with_words: bool) -> io::Result<()> {
    let pooled = &document.evaluation;
    let fields = [
        ("{\"line\":", document.line.into()),
        (",\"tokens\":", pooled.tokens().into()),
        (",\"unknown\":", pooled.unknown_words().into()),
        (",\"unknown_share\":", json_number(pooled.unknown_share())),
        (",\"log10_prob\":", json_number(pooled.log10_prob())),
        (",\"perplexity\":", json_number(pooled.perplexity())),
    ];
    // Building an object for each line would take longer than scoring it.
    for (key, value) in fields {
        out.write_all(key.as_bytes())?;
        serde_json::to_writer(&mut *out, &value)?;
    }
    if with_words {
        out.write_all(b",\"words\":[")?;
        let mut separator = "";
        document.for_each_token(|Token { text, log10_prob, score }| {
            write!(out, "{}{{\"token\":", std::mem::replace(&mut separator, ","))?;
            serde_json::to_writer(&mut *out, &String::from_utf8_lossy(text))?;
            let (log10_prob, length) = (json_number(log10_prob.into()), score.ngram_length());
            write!(out, ",\"log10_prob\":{log10_prob},\"ngram_length\":{length}")?;
            write!(out, ",\"unknown\":{}}}", score.is_unknown())
        })?;
        out.write_all(b"]")?;
    }
    out.write_all(b"}\n")
}

fn percentiles(input: &Input, percents: &[f64], json: bool) -> Result<()> {
    if let Some(percent) = percents.iter().find(|percent| !(0.0..=100.0).contains(*percent)) {
        return Err(usage(format!("the percentile {percent} is not from 0 to 100")));
    }
    let (mut perplexities, mut documents) = (Percentiles::default(), 0);
    let Totals { all, unseen_words } = input.for_each(&input.open_model()?, true, |document| {
        perplexities.add(document.evaluation.perplexity());
        documents += 1;
        Ok(())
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
