//! What the commands share: the model argument, progress, and how results are printed.

use std::path::PathBuf;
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
        // A mapped model opens soonest, and processes share its memory.
        let model = Model::load_unverified(&self.path)?;
        if !self.no_verify {
            model.verify()?;
        }
        Ok(model)
    }
}

/// The `--plain` option.
#[derive(clap::Args)]
pub struct Form {
    /// Take the lines for plain text, even if they look like JSON
    #[arg(long)]
    plain: bool,
}

impl Form {
    pub fn text<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Text<'static> {
        if self.plain { Text::files(paths).plain_lines() } else { Text::files(paths) }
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

/// Blames the command line for the settings that the library refuses, and names the options that
/// settle an error.
pub fn name_the_option(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(lm::Error::Setting(problem)) => usage(problem),
        Some(lm::Error::JsonLines { .. }) => usage(format_args!("{error} (--plain)")),
        Some(lm::Error::Unsegmented { .. }) => anyhow::anyhow!("{error} (--tokenizer characters)"),
        _ => error,
    }
}

/// Ends the program with an error, and not a core dump, if a mapped model is cut short.
#[cfg(unix)]
pub fn catch_truncated_models() {
    extern "C" fn fail(_signal: libc::c_int) {
        const MESSAGE: &str = "error: the model was overwritten while it was in use, or its disk \
                               failed; replace a model by renaming, as `mv` does\n";
        // SAFETY: both calls are async-signal-safe, and the message is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    // SAFETY: the handler touches no state of the program, and never returns.
    unsafe { libc::signal(libc::SIGBUS, fail as extern "C" fn(libc::c_int) as libc::sighandler_t) };
}
