//! What the programs `nn` and `cnp` share. It is no part of the library, which `prob` and `lm`
//! must be able to link without libtorch.

#[path = "ranks.rs"]
mod ranks;

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use credence_cli::arguments::check_outputs;
use credence_cli::{Chart, Threads, progress};
use credence_files::Output;
use nn::{Device, Event, History, Trainer};

/// The options that every command takes.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Common {
    /// Where to compute: auto, cpu or cuda[:N]
    #[arg(long, global = true, default_value = "auto")]
    pub device: Device,

    /// Seeds whatever is random
    #[arg(long, global = true, default_value_t = 0)]
    pub seed: u64,

    /// Print the results as JSON
    #[arg(long, global = true)]
    pub json: bool,

    #[command(flatten)]
    threads: Threads,
}

impl Common {
    /// Runs a command with these options in force. Under `mpirun`, one that `trains` does so on all
    /// ranks together. Until [`Destination::finish`], it must then print only through [`note`].
    pub fn run(self, trains: bool, command: impl FnOnce(&Self) -> Result<()>) -> ExitCode {
        let body = || command(&self.apply()?);
        if trains { ranks::run(body) } else { credence_cli::run(body) }
    }

    /// Sets the thread count, and refuses a GPU that is not there before any work is done.
    fn apply(mut self) -> Result<Self> {
        let ranks = ranks::current();
        if ranks.local_count() > 1 && self.threads.threads.is_none() {
            let cores = std::thread::available_parallelism()?.get();
            self.threads.threads = NonZeroUsize::new((cores / ranks.local_count()).max(1));
        }
        self.threads.apply()?;
        if let Some(threads) = self.threads.threads {
            nn::set_num_threads(threads.get());
        }
        let device = ranks.device(self.device)?;
        if (self.device, device) == (Device::Auto, Device::Cpu)
            && let Some(reason) = Device::unused_gpu()
        {
            note(format_args!("note: using the CPU, since {reason}"));
        }
        Ok(Self { device, ..self })
    }
}

/// Where a training puts what it makes.
#[derive(Debug, clap::Args)]
pub struct Destination {
    /// The model file to write. Until it is written, FILE.checkpoint lets the same command resume
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,

    /// Draw the learning curve
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

const BETWEEN_LINES: Duration = Duration::from_secs(5);

impl Destination {
    /// Refuses, before any work is done, a path that cannot be written or that is in use.
    pub fn check(&self, data: &PathBuf) -> Result<()> {
        let outputs: Vec<_> = [&self.output].into_iter().chain(&self.plot).collect();
        let checkpoint = self.checkpoint();
        check_outputs(&[outputs, Vec::from_iter(&checkpoint)].concat(), &[data])?;
        if !ranks::current().is_first() {
            return Ok(());
        }
        self.plot.as_deref().map_or(Ok(()), Chart::check_name)?;
        Ok(Output::check(&self.output)?)
    }

    /// `trainer` with a progress bar and a checkpoint, and stopping at Ctrl-C.
    pub fn watch<'a>(&self, trainer: Trainer<'a>, common: &Common) -> Result<Trainer<'a>> {
        static STOP: AtomicBool = AtomicBool::new(false);
        ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed))?;
        let ranks = ranks::current();
        let mut trainer = trainer.seed(common.seed).stop_flag(&STOP).ranks(ranks);
        if !ranks.is_first() {
            return Ok(trainer);
        }
        if let Some(checkpoint) = self.checkpoint() {
            if checkpoint.exists() {
                credence_cli::report(format_args!("Resuming from {}.", checkpoint.display()));
            }
            trainer = trainer.checkpoint(checkpoint);
        }
        let bar = progress::steps(&format!("training on {}", common.device), 0);
        let mut said = Instant::now();
        Ok(trainer.on_event(move |event| match event {
            Event::Steps { done, total } => progress::set(&bar, done, total),
            // `mpirun` gives a rank no terminal for the bar.
            Event::Epoch(epoch) if ranks.count() > 1 && said.elapsed() >= BETWEEN_LINES => {
                said = Instant::now();
                bar.suspend(|| {
                    credence_cli::report(format_args!("{epoch}, on {} ranks", ranks.count()))
                });
            }
            Event::Epoch(epoch) => bar.set_message(epoch.to_string()),
            Event::Notice(notice) => bar.suspend(|| credence_cli::note(notice)),
            _ => {}
        }))
    }

    /// Writes the model with `save`, unless the training was interrupted. Ranks other than the
    /// first end here.
    pub fn finish(&self, history: &History, save: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        ranks::part();
        let is_lost = history.interrupted && self.checkpoint().is_none();
        ensure!(!is_lost, "stopped; a training whose output is a stream cannot be resumed");
        ensure!(!history.interrupted, "stopped and saved; run the same command again to go on");
        save(&self.output)?;
        self.checkpoint().map_or(Ok(()), std::fs::remove_file)?;
        self.plot.as_ref().map_or(Ok(()), |path| learning_curve(history).save(path))
    }

    /// If `error` is a divergence, this writes the last good weights with `save`, and says so.
    pub fn rescue(&self, error: nn::Error, save: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let (nn::Error::Diverged { .. }, Some(checkpoint)) = (&error, self.checkpoint()) else {
            return Err(error.into());
        };
        ranks::part();
        let path = self.output.with_added_extension("last-good");
        save(&path)?;
        // Resuming would only diverge again, and other settings would be refused.
        if checkpoint.exists() {
            std::fs::remove_file(checkpoint)?;
        }
        bail!("{error}. Those weights are in {}", path.display())
    }

    /// A stream has no folder to keep a checkpoint in.
    fn checkpoint(&self) -> Option<PathBuf> {
        (!Output::is_stream(&self.output)).then(|| self.output.with_added_extension("checkpoint"))
    }
}

/// Prints a line on standard error, once however many ranks there are.
pub fn note(line: impl Display) {
    if ranks::current().is_first() {
        credence_cli::report(line);
    }
}

/// The same for a warning.
pub fn warn(warning: impl Display) {
    note(format_args!("warning: {warning}"));
}

/// The loss after each epoch.
pub fn learning_curve(history: &History) -> Chart {
    let losses = history.epochs.iter().map(|epoch| (epoch.number as f64, epoch.loss));
    let chart = Chart::new("Learning curve", "epoch", "loss").line("training", losses);
    let held_out =
        history.epochs.iter().filter_map(|e| Some((e.number as f64, e.validation?.loss)));
    if held_out.clone().next().is_some() { chart.line("held out", held_out) } else { chart }
}

/// Prints named numbers as JSON, or one to a line.
pub fn print_figures<'a>(figures: &'a serde_json::Value, common: &Common) -> Result<()> {
    if common.json {
        return Ok(credence_cli::print(figures)?);
    }
    let fact = |(name, value): (&'a String, &serde_json::Value)| {
        let number = value.as_f64().filter(|_| value.is_f64());
        (name.as_str(), number.map_or(value.to_string(), significant))
    };
    credence_cli::print_facts(&Vec::from_iter(figures.as_object().into_iter().flatten().map(fact)))
}

/// `number` to the six significant digits that f32 weights hold.
pub fn significant(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    format!("{rounded:?}")
}
