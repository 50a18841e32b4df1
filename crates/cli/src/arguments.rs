//! Checks on a command line that clap cannot make.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;

/// An error that gives exit code 2.
pub fn usage(problem: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{problem}\n")).into()
}

/// Refuses to read standard input more than once, since the second reader would find nothing.
pub fn check_inputs<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if inputs.into_iter().filter(|path| is_standard_stream(path)).count() > 1 {
        return Err(usage("standard input can serve only once; name a file for the others"));
    }
    Ok(())
}

/// Refuses to replace an input by an output that holds something else.
pub fn check_output<'a>(
    output: &Path,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let is_device = output.metadata().is_ok_and(|found| !found.is_file());
    let mut others = others.into_iter().filter(|other| !is_standard_stream(other));
    if !is_device && others.any(|other| place(other) == place(output)) {
        return Err(usage(format!(
            "{} is named twice, and would be overwritten; choose another output",
            output.display()
        )));
    }
    Ok(())
}

/// Refuses an output that is also an input or another output.
pub fn check_outputs(outputs: &[&PathBuf], inputs: &[&PathBuf]) -> Result<()> {
    let others = |count| inputs.iter().chain(&outputs[..count]).copied();
    outputs.iter().enumerate().try_for_each(|(index, output)| check_output(output, others(index)))
}

/// Whether `path` is `-`.
pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}
