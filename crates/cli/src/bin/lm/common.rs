//! What the commands share: the model argument, progress, and how results are printed.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use credence_cli::arguments::usage;
use credence_cli::progress::{self, ProgressBar};
use lm::{Model, Progress, Stage, Text};

pub use credence_cli::{json_number as number, print_facts};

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
        let open = if self.no_verify { Model::load_unverified } else { Model::load };
        Ok(open(&self.path)?)
    }
}

/// The text of `paths`, with a progress bar while it is read.
pub fn text(paths: &[PathBuf]) -> Text<'static> {
    Text::files(paths).on_progress(progress_bars())
}

/// Whether the name says that the file holds JSON Lines.
pub fn is_named_json(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    [".jsonl", ".ndjson", ".json"].iter().any(|end| name.ends_with(end))
}

/// Refuses JSON Lines where plain lines are read, since its syntax would be taken for words.
pub fn check_plain<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    match paths.into_iter().find(|path| is_named_json(path)) {
        Some(path) => Err(usage(format!(
            "{} is named as JSON, and this command reads plain lines; \
             take the text out first, as `jq -r .text` does",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// A perplexity with `decimals` places, or with an exponent where it has too many digits to read.
pub fn readable(perplexity: f64, decimals: usize) -> String {
    if perplexity < 1e12 {
        format!("{perplexity:.decimals$}")
    } else {
        format!("{perplexity:.decimals$e}")
    }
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
