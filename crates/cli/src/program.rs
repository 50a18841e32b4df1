//! How a program starts, prints and ends.

use std::fmt::Display;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use credence_files::{Stream, escaped};

/// Runs a program's body. A failure prints its cause and gives exit code 1; a [`clap::Error`]
/// is wrong usage and gives 2. A reader that closes the pipe early is no failure.
pub fn run(body: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    match body().map_err(anyhow::Error::downcast::<clap::Error>) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Ok(usage)) => usage.exit(),
        Err(Err(error)) if error.chain().any(is_closed_pipe) => ExitCode::SUCCESS,
        Err(Err(error)) => {
            _ = write_line(io::stderr().lock(), format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Prints a line of results, with its control characters escaped. If an output has taken standard
/// output, the line is [reported](report) instead. Unlike `println!`, it never panics.
pub fn print(line: impl Display) -> io::Result<()> {
    if is_reserved(Stream::Output) {
        report(line);
        return Ok(());
    }
    write_line(io::stdout().lock(), line)
}

/// The same on standard error, or on standard output if an output has taken that. A closed
/// standard error is no failure.
pub fn report(line: impl Display) {
    if !is_reserved(Stream::Error) {
        _ = write_line(io::stderr().lock(), line);
    } else if !is_reserved(Stream::Output) {
        _ = write_line(io::stdout().lock(), line);
    }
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

/// For each standard stream, whether it holds an output and so must hold nothing else.
static RESERVED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

pub(crate) fn reserve(stream: Stream) {
    RESERVED[stream as usize].store(true, Ordering::Relaxed);
}

fn is_reserved(stream: Stream) -> bool {
    RESERVED[stream as usize].load(Ordering::Relaxed)
}

fn write_line(mut stream: impl Write, line: impl Display) -> io::Result<()> {
    stream.write_all(escaped(&format!("{line}\n")).as_bytes())
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    // Our errors put their cause into the message, so `source` does not lead to it.
    let file = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(prob::Error::File(file)), _) => Some(&**file),
        (_, Some(lm::Error::File(file))) => Some(file),
        _ => error.downcast_ref(),
    };
    let cause = match file {
        Some(credence_files::Error::Write { cause, .. }) => Some(cause),
        _ => error.downcast_ref(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
