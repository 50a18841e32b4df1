//! `lm convert`.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use credence_cli::progress;
use lm::Converter;

use super::common::Splitting;

/// Converts ARPA, our binary format or a trie of KenLM's, and can quantise and prune it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  lm convert wiki.arpa.gz -o wiki.lm\n  lm convert wiki.lm --bits 8 --max-size 10M -o small.lm"
)]
pub struct Args {
    /// The model: ARPA, our binary format, or a trie of KenLM's
    model: PathBuf,

    /// The new file: ARPA if its name ends in .arpa, .arpa.gz or .arpa.zst, else binary
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,

    /// Quantise the probabilities and backoffs to this many bits, from 2 to 16; 8 loses next to nothing
    #[arg(long, value_name = "N")]
    bits: Option<u8>,

    /// Prune by relative entropy until the file is no larger than this before compression, as in 10M
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,

    #[command(flatten)]
    splitting: Splitting,

    /// Cap the working memory, as in 256M or 8GiB; the rest goes to disk
    #[arg(long, value_name = "SIZE", default_value = "4G")]
    memory: ByteSize,

    /// The folder for what goes to disk [default: the system's]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    credence_cli::arguments::check_output(
        &args.output,
        [&args.model].into_iter().chain(&args.splitting.tokenizer),
    )?;
    let bar = progress::spinner("converting");
    let converter = Converter::new().memory(args.memory.as_u64().try_into().unwrap_or(usize::MAX));
    let converter = args.temp_dir.iter().fold(converter, Converter::temp_dir);
    let converter = args.splitting.tokenizer()?.into_iter().fold(converter, Converter::tokenizer);
    let converter = args.bits.into_iter().fold(converter, Converter::bits);
    let converter = args.max_size.iter().map(ByteSize::as_u64).fold(converter, Converter::max_size);
    let info = converter.convert(&args.model, &args.output)?;
    drop(bar);
    info.tokenizer.saving_warning(&args.output).iter().for_each(credence_cli::note);
    // Only pruning has anything new to say.
    if args.max_size.is_some() { super::info::print(&info, None, json) } else { Ok(()) }
}
