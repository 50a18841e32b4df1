//! `lm count`, and the options that `lm train` shares with it.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use lm::{Part, Trainer};
use serde_json::json;

use super::common::{Form, Splitting, print_facts, progress_bars};

/// Counts one shard of a text, for `lm train --counts` to merge
///
/// However the lines are dealt out to shards, the model is that of the whole text. The vocabulary
/// is limited, and the smoothing chosen, when the parts are merged.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lm count shard-1.txt --order 5 -o 1.part\n  \
    lm count shard-2.txt --order 5 -o 2.part\n  lm train --counts 1.part 2.part -o wiki.lm")]
pub struct Args {
    /// The text of the shard
    #[arg(required = true)]
    text: Vec<PathBuf>,

    /// The length of the longest n-grams, from 1 to 16
    #[arg(long, value_name = "N")]
    order: usize,

    /// The partial counts; compressed if the name ends in .gz or .zst
    #[arg(short, long, value_name = "PART")]
    output: PathBuf,

    #[command(flatten)]
    counting: Counting,
}

/// How text is counted.
#[derive(clap::Args)]
pub struct Counting {
    #[command(flatten)]
    pub splitting: Splitting,

    /// Do not put <s> and </s> around each line
    #[arg(long, help_heading = "Text")]
    no_markers: bool,

    #[command(flatten)]
    pub form: Form,

    /// Cap the working memory, as in 256M or 8GiB; the rest goes to disk
    #[arg(long, value_name = "SIZE", default_value = "4G", help_heading = "Resources")]
    memory: ByteSize,

    /// The folder for what goes to disk [default: the system's]
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    temp_dir: Option<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let counting = &args.counting;
    counting.form.check(args.text.iter().chain(&counting.splitting.tokenizer), [&args.output])?;
    let count = |text| Ok(counting.trainer(args.order, None)?.count_part(&text, &args.output)?);
    let part = counting.form.read(&args.text, count)?;
    let (sentences, words) = (part.sentences(), part.words());
    if json {
        Ok(credence_cli::print(json!({"sentences": sentences, "words": words}))?)
    } else {
        print_facts(&[("sentences", sentences.to_string()), ("words", words.to_string())])
    }
}

impl Counting {
    /// A trainer with these options. Those that are not given are as in `part`, if there is one.
    pub fn trainer(&self, order: usize, part: Option<&Part>) -> Result<Trainer<'static>> {
        let tokenizer = self.splitting.tokenizer()?.or(part.map(Part::tokenizer));
        let trainer = (tokenizer.into_iter().fold(Trainer::new(order), Trainer::tokenizer))
            .sentence_markers(!self.no_markers && part.is_none_or(Part::sentence_markers))
            .memory(self.memory.as_u64().try_into().unwrap_or(usize::MAX))
            .on_progress(progress_bars());
        Ok(self.temp_dir.iter().fold(trainer, Trainer::temp_dir))
    }
}
