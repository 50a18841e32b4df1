//! What the commands share: the model argument, progress, and how results are printed.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use credence_cli::arguments::{check_inputs, check_outputs, usage};
use credence_cli::progress::{self, ProgressBar};
use lm::{BadRecords, Model, Normalization, Progress, Stage, Text, Tokenizer};

pub use credence_cli::{json_number as number, print_facts};

/// The model that a command works with.
#[derive(clap::Args)]
pub struct ModelFile {
    /// The model: ARPA, or a binary file of ours or of KenLM's
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,

    #[command(flatten)]
    pub opening: Opening,
}

/// How models are opened.
#[derive(clap::Args)]
pub struct Opening {
    /// Skip the checksum of a binary model, so that a very large one opens at once
    #[arg(long)]
    no_verify: bool,

    #[command(flatten)]
    pub splitting: Splitting,
}

impl ModelFile {
    pub fn open(&self) -> Result<Model> {
        self.opening.open(&self.path)
    }
}

impl Opening {
    pub fn open(&self, path: &Path) -> Result<Model> {
        Ok(self.splitting.tokenizer()?.into_iter().fold(self.load(path)?, Model::with_tokenizer))
    }

    /// Opens one of several models, which takes the chosen tokenizer only if it records no other.
    pub fn open_other(&self, path: &Path) -> Result<Model> {
        let model = self.load(path)?;
        let chosen =
            self.splitting.tokenizer()?.filter(|_| model.info().tokenizer == Tokenizer::Words);
        Ok(chosen.into_iter().fold(model, Model::with_tokenizer))
    }

    fn load(&self, path: &Path) -> Result<Model> {
        let _bar = progress::spinner("opening the model");
        // A mapped model opens soonest, and processes share its memory.
        let model = Model::load_unverified(path)?;
        if !self.no_verify {
            model.verify()?;
        }
        Ok(model)
    }
}

/// The options that choose a tokenizer.
#[derive(clap::Args)]
pub struct Splitting {
    /// text (for raw text), words, basic_english, characters, or the file of a SentencePiece model or a
    /// tokenizer.json [default: the model's own, and words for a new model]
    #[arg(long, value_name = "NAME|FILE", help_heading = "Text")]
    pub tokenizer: Option<PathBuf>,

    /// Before a tokenizer from a file, normalise the text as ccnet or datatrove does
    #[arg(long, value_name = "PRESET", help_heading = "Text")]
    normalize: Option<Normalization>,
}

impl Splitting {
    pub fn tokenizer(&self) -> Result<Option<Tokenizer>> {
        Ok(Tokenizer::chosen(self.tokenizer.as_deref(), self.normalize)?)
    }
}

/// The options that say how text is read.
#[derive(clap::Args)]
pub struct Form {
    /// The field of JSON Lines or Parquet that holds each document; dots lead into nested objects
    /// [default: text]
    #[arg(long, value_name = "NAME", conflicts_with = "plain", help_heading = "Text")]
    field: Option<String>,

    /// Take the lines for plain text, even if they look like JSON
    #[arg(long, help_heading = "Text")]
    plain: bool,

    /// Copy malformed records to this file and go on, in place of stopping at the first
    #[arg(long, value_name = "FILE", help_heading = "Text")]
    pub bad_records: Option<PathBuf>,
}

impl Form {
    /// Runs `work` on the text of `paths`, and then finishes the file of bad records.
    pub fn read<T>(
        &self,
        paths: &[PathBuf],
        work: impl FnOnce(Text<'static>) -> Result<T>,
    ) -> Result<T> {
        let pile = self.bad_records.as_ref().map(BadRecords::create).transpose()?;
        let text = self.field.iter().fold(self.other_text(paths), Text::field);
        let done = work(pile.iter().fold(text, Text::set_aside))?;
        pile.map(|pile| pile.commit()).transpose()?.flatten().iter().for_each(credence_cli::warn);
        Ok(done)
    }

    /// A text beside the main one, such as a sample. It may hold plain lines, though that has a field.
    pub fn other_text<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Text<'static> {
        let text = self.field.iter().fold(Text::files(paths), Text::field_if_any);
        if self.plain { text.plain_lines() } else { text }
    }

    /// Refuses `outputs`, or a file of bad records, that would destroy one of `inputs` or each other.
    pub fn check<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let inputs = Vec::from_iter(inputs);
        check_inputs(inputs.iter().copied())?;
        check_outputs(&Vec::from_iter(outputs.into_iter().chain(&self.bad_records)), &inputs)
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
        Some(lm::Error::BadRecord { .. }) => {
            anyhow::anyhow!("{error} (--bad-records FILE sets such records aside)")
        }
        Some(lm::Error::Unsegmented { .. }) => {
            anyhow::anyhow!("{error} (--tokenizer text, or --tokenizer characters)")
        }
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
