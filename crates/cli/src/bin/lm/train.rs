//! `lm train`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::usage;
use lm::{Part, Smoothing, Trainer};

use super::count::Counting;

/// Trains a model on text with one sentence a line, or on the documents of JSON Lines or Parquet
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lm train train.txt --order 5 -o wiki.lm\n  \
    lm train articles.jsonl --order 5 --tokenizer text -o wiki.lm\n  \
    lm train shard-*.zst --order 4 --prune 0,0,1 --memory 2G -o web.arpa.gz\n  \
    lm train --counts *.part -o web.lm")]
pub struct Args {
    /// The text
    #[arg(required_unless_present = "counts")]
    text: Vec<PathBuf>,

    /// In place of text, merge the parts that `lm count` wrote, with their order and tokenizer
    #[arg(long, value_name = "PART", num_args = 1.., conflicts_with = "text")]
    counts: Vec<PathBuf>,

    /// The length of the longest n-grams, from 1 to 16
    #[arg(long, value_name = "N", required_unless_present = "counts")]
    order: Option<usize>,

    /// The model: ARPA if its name ends in .arpa, .arpa.gz or .arpa.zst, else binary
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,

    #[command(flatten)]
    counting: Counting,

    /// Keep only the N most frequent words; the rest become <unk>
    #[arg(long, value_name = "N", help_heading = "Text")]
    vocabulary_size: Option<usize>,

    /// Keep only the words that occur at least N times
    #[arg(long, value_name = "N", help_heading = "Text")]
    min_count: Option<u64>,

    /// Keep exactly the tokens in FILE, which white space separates
    #[arg(long, value_name = "FILE", help_heading = "Text")]
    vocabulary: Option<PathBuf>,

    /// maximum-likelihood, add-one, expected-likelihood, lidstone, jelinek-mercer, witten-bell,
    /// absolute-discounting, katz, kneser-ney or modified-kneser-ney
    #[arg(long, value_name = "METHOD", default_value_t, help_heading = "Smoothing")]
    smoothing: Smoothing,

    /// For lidstone, what is added to each count [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = "Smoothing")]
    lambda: Option<f64>,

    /// For jelinek-mercer, the weight of the higher order [default: 0.5]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = "Smoothing")]
    weight: Option<f64>,

    /// For absolute-discounting and kneser-ney, the discount [default: estimated]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = "Smoothing")]
    discount: Option<f64>,

    /// Fit the method's parameters to this held-out text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["lambda", "weight", "discount"], help_heading = "Smoothing")]
    tune: Option<PathBuf>,

    /// Drop n-grams seen at most this often, for each order from 1 up; the last serves the rest
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', help_heading = "Smoothing")]
    prune: Vec<u64>,
}

pub fn run(args: Args, json: bool) -> Result<()> {
    let inputs = args.text.iter().chain(&args.counts).chain(&args.vocabulary).chain(&args.tune);
    args.counting.form.check(inputs.chain(&args.counting.splitting.tokenizer), [&args.output])?;
    let mut seen = HashSet::new();
    let is_repeated = |path: &&PathBuf| path.canonicalize().is_ok_and(|place| !seen.insert(place));
    if let Some(path) = args.counts.iter().find(is_repeated) {
        return Err(usage(format!("{} is named twice, and would count twice", path.display())));
    }
    // The bars go with the trainer and the estimate, before anything is printed.
    let (info, warnings) = {
        let parts = args.counts.iter().map(Part::open).collect::<lm::Result<Vec<_>>>()?;
        let trainer = args.trainer(parts.first())?;
        let estimate = if parts.is_empty() {
            args.counting
                .form
                .read(&args.text, |text| Ok(trainer.fit_and_save(&text, &args.output)?))?
        } else {
            trainer.merge_and_save(&parts, &args.output)?
        };
        (estimate.info().clone(), estimate.warnings())
    };
    warnings
        .into_iter()
        .chain(info.tokenizer.saving_warning(&args.output))
        .for_each(credence_cli::note);
    super::info::print(&info, None, json)
}

impl Args {
    fn trainer(&self, part: Option<&Part>) -> Result<Trainer<'static>> {
        let smoothing = match (self.smoothing, self.lambda, self.weight) {
            (method, None, None) => method,
            (Smoothing::Lidstone(_), Some(lambda), None) => Smoothing::Lidstone(lambda),
            (Smoothing::JelinekMercer(_), None, Some(weight)) => Smoothing::JelinekMercer(weight),
            _ => {
                return Err(usage(
                    "--lambda needs --smoothing lidstone, and --weight needs --smoothing jelinek-mercer",
                ));
            }
        };
        let order = self.order.or(part.map(Part::order)).unwrap_or_default();
        let mut trainer = (self.counting.trainer(order, part)?)
            .min_count(self.min_count.unwrap_or(0))
            .smoothing(smoothing)
            .prune(self.prune.iter().copied());
        if let Some(size) = self.vocabulary_size {
            trainer = trainer.vocabulary_size(size);
        }
        if let Some(list) = &self.vocabulary {
            trainer = trainer.vocabulary(self.counting.form.other_text([list]).words()?);
        }
        if let Some(discount) = self.discount {
            trainer = trainer.discount(discount);
        }
        if let Some(held_out) = &self.tune {
            trainer = trainer.tune_on(self.counting.form.other_text([held_out]));
        }
        Ok(trainer)
    }
}
