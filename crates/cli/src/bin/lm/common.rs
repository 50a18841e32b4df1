//! What the commands share: the model argument, progress, and how results are printed.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use credence_cli::arguments::usage;
use credence_cli::progress::{self, ProgressBar};
use lm::{Model, Progress, Stage, Text};
use serde_json::Value;

/// The model that a command works with.
#[derive(clap::Args)]
pub struct ModelFile {
    /// The model: ARPA or binary
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,

    /// Skip the checksum of a binary model, so that a very large one opens at once
    #[arg(long)]
    no_verify: bool,
}

impl ModelFile {
    pub fn open(&self) -> Result<Model> {
        let _bar = progress::spinner("opening the model");
        let open = if self.no_verify { Model::open_unverified } else { Model::open };
        Ok(open(&self.path)?)
    }
}

/// The text of `paths`, with a progress bar while it is read.
pub fn text(paths: &[PathBuf]) -> Text<'static> {
    Text::files(paths).on_progress(progress_bars())
}

/// A callback that shows one bar for each stage, until it is dropped.
pub fn progress_bars() -> impl Fn(Progress) + Send + Sync + 'static {
    let shown: Mutex<Option<(Stage, bool, ProgressBar)>> = Mutex::new(None);
    move |Progress { stage, done, total }| {
        let Ok(mut shown) = shown.lock() else { return };
        shown.take_if(|(old, had_total, _)| (*old, *had_total) != (stage, total.is_some()));
        let (.., bar) = shown.get_or_insert_with(|| {
            let label = format!("{stage:?}").to_lowercase();
            let bar = match total {
                Some(total) if stage != Stage::Reading => progress::steps(&label, total),
                _ => progress::bytes(&label, total),
            };
            (stage, total.is_some(), bar)
        });
        bar.set_position(done);
    }
}

/// The library checks the settings, which here come from the command line.
pub fn blame_settings_on_usage(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(lm::Error::Setting(problem)) => usage(problem),
        _ => error,
    }
}

/// A number for JSON, which has no infinity: that becomes a string, and NaN becomes null.
pub fn number(value: f64) -> Value {
    if value.is_infinite() { value.to_string().into() } else { value.into() }
}

/// Prints `name: value` lines, with the values under one another.
pub fn print_facts(facts: &[(&str, String)]) -> Result<()> {
    let width = facts.iter().map(|(name, _)| name.len() + 1).max().unwrap_or(0);
    for (name, value) in facts {
        credence_cli::print(format_args!("{:width$} {value}", format!("{name}:")))?;
    }
    Ok(())
}
