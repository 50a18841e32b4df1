//! How a program starts, prints and ends.

use std::fmt::Display;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

/// Runs a program's body. A failure prints its cause and gives exit code 1; a [`clap::Error`]
/// is wrong usage and gives 2. A reader that closes the pipe early is no failure.
pub fn run(body: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    match body().map_err(anyhow::Error::downcast::<clap::Error>) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Ok(usage)) => usage.exit(),
        Err(Err(error)) if error.chain().any(is_closed_pipe) => ExitCode::SUCCESS,
        Err(Err(error)) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Prints a line of results. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{line}")
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn report(line: impl Display) {
    _ = writeln!(io::stderr().lock(), "{line}");
}

/// Reports a warning.
pub fn warn(warning: impl Display) {
    report(format_args!("warning: {warning}"));
}

/// Reports a note.
pub fn note(note: impl Display) {
    report(format_args!("note: {note}"));
}

/// Prints figures as [`facts`](crate::facts) lays them out.
pub fn print_facts(facts: &[(&str, String)]) -> anyhow::Result<()> {
    Ok(print(crate::facts(facts))?)
}

/// A number for JSON, which has no infinity: that becomes `"inf"` or `"-inf"`, and NaN becomes null.
pub fn json_number(value: f64) -> serde_json::Value {
    if value.is_infinite() { value.to_string().into() } else { value.into() }
}

/// The `--threads` option.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl Threads {
    /// Sizes rayon's global pool. Call it once, before any parallel work.
    pub fn apply(self) -> anyhow::Result<()> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
        }
        Ok(())
    }
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    // Our errors put their cause into the message, so `source` does not lead to it. The
    // system's own words for a closed pipe end that message.
    let closed = error.downcast_ref::<io::Error>().map(io::Error::kind);
    closed == Some(io::ErrorKind::BrokenPipe)
        || error.to_string().ends_with("Broken pipe (os error 32)")
}
