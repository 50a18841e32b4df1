//! `lm convert`.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use credence_cli::progress;
use lm::Converter;

/// Converts between ARPA and the binary format
#[derive(clap::Args)]
#[command(after_help = "Example: lm convert wiki.arpa.gz -o wiki.lm")]
pub struct Args {
    /// The model: ARPA or binary
    model: PathBuf,

    /// The new file: ARPA if its name ends in .arpa, .arpa.gz or .arpa.zst, else binary
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,

    /// Cap the working memory, as in 256M or 8GiB; the rest goes to disk
    #[arg(long, value_name = "SIZE", default_value = "4G")]
    memory: ByteSize,

    /// The folder for what goes to disk [default: the system's]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    credence_cli::arguments::check_output(&args.output, [&args.model])?;
    let _bar = progress::spinner("converting");
    let converter = Converter::new().memory(args.memory.as_u64().try_into().unwrap_or(usize::MAX));
    let converter = args.temp_dir.iter().fold(converter, Converter::temp_dir);
    Ok(converter.convert(&args.model, &args.output)?)
}
