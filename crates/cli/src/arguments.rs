//! Checks on a command line that clap cannot make.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_files::{Stream, escaped, would_overwrite};

/// An error that gives exit code 2.
pub fn usage(problem: impl Display) -> anyhow::Error {
    let message = format!("{}\n", escaped(&problem.to_string()));
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, message).into()
}

/// Refuses to read standard input more than once, since the second reader would find nothing.
pub fn check_inputs<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if inputs.into_iter().filter(|path| is_standard_stream(path)).count() > 1 {
        return Err(usage("standard input can serve only once; name a file for the others"));
    }
    Ok(())
}

/// Refuses to replace an input by an output that holds something else.
///
/// If the output is a standard stream, this also reserves that stream for it: from here on,
/// [`print`](crate::print) and [`report`](crate::report) keep out of it.
pub fn check_output<'a>(
    output: &Path,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    if others.into_iter().any(|other| would_overwrite(output, other)) {
        let name = if is_standard_stream(output) { Path::new("standard output") } else { output };
        return Err(usage(format!(
            "{} is also an input or another output, and would be overwritten; choose another output",
            name.display()
        )));
    }
    Stream::of(output).into_iter().for_each(crate::program::reserve);
    Ok(())
}

/// Refuses an output that is also an input or another output.
pub fn check_outputs(outputs: &[&PathBuf], inputs: &[&PathBuf]) -> Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        let (stream, earlier) = (Stream::of(output), &outputs[..index]);
        if stream.is_some() && earlier.iter().any(|other| Stream::of(other) == stream) {
            return Err(usage(
                "two outputs would both go to standard output or error; name a file",
            ));
        }
        let files = earlier.iter().filter(|other| !is_standard_stream(other));
        check_output(output, inputs.iter().chain(files).copied())?;
    }
    Ok(())
}

/// Whether `path` is `-`.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}
