//! Running and timing the two sides' commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::compare::Args;

pub struct Bench<'a> {
    pub args: &'a Args,
    /// The folders of KenLM's programs and of ours.
    pub programs: [PathBuf; 3],
    /// Where `train.txt` and `test.txt` are, and where the programs run.
    pub folder: PathBuf,
    pub corpus: &'static str,
    pub times: Vec<Vec<String>>,
    pub facts: Vec<Vec<String>>,
}

/// What running some commands took, and what they printed.
#[derive(Default)]
pub struct Outcome {
    pub seconds: f64,
    pub peak_kib: f64,
    printed: String,
}

impl Bench<'_> {
    /// Runs each of `commands` in turn, as often as asked.
    pub fn alternate<const N: usize>(&self, commands: [&str; N]) -> Result<[Vec<Outcome>; N]> {
        let mut outcomes = [(); N].map(|()| Vec::new());
        for _ in 0..self.args.repeats {
            for (outcomes, command) in outcomes.iter_mut().zip(commands) {
                outcomes.push(self.execute(command)?);
                // So that nobody pays for writing out or deleting the other's file.
                self.remove(&["out.arpa", "out.bin", "out.arpa.gz", "out.arpa.zst"]);
            }
        }
        Ok(outcomes)
    }

    /// Runs a line of shell under GNU time, which reports the peak memory.
    pub fn execute(&self, line: &str) -> Result<Outcome> {
        let system = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            self.programs.iter().cloned().chain(std::env::split_paths(&system)),
        )?;
        let mut command = Command::new("time");
        command
            .args(["-f", "peak: %M", "sh", "-c", line])
            .env("PATH", path)
            .current_dir(&self.folder);
        let start = Instant::now();
        let output = command
            .stdin(Stdio::null())
            .output()
            .context("GNU time is missing (on Debian, `apt-get install time`)")?;
        let seconds = start.elapsed().as_secs_f64();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "`{line}` failed:\n{printed}");
        let outcome = Outcome { seconds, peak_kib: 0.0, printed };
        Ok(Outcome { peak_kib: outcome.figure("peak:")?, ..outcome })
    }

    pub fn remove(&self, names: &[impl AsRef<Path>]) {
        // Most cases make only some of these.
        names.iter().for_each(|name| drop(fs::remove_file(self.folder.join(name))));
    }

    pub fn add_row(
        &mut self,
        case: &str,
        figures: [String; 2],
        ratio: f64,
        runs: [&Vec<Outcome>; 2],
    ) {
        let peak = |runs: &Vec<Outcome>| {
            format!("{:.0} MiB", runs.iter().map(|run| run.peak_kib).fold(0.0, f64::max) / 1024.0)
        };
        let ([theirs, ours], [their_peak, our_peak]) = (figures, runs.map(peak));
        self.times.push(vec![
            self.corpus.into(),
            case.into(),
            theirs,
            ours,
            format!("{ratio:.1}"),
            their_peak,
            our_peak,
        ]);
    }
}

impl Outcome {
    /// The number after the first `label`.
    pub fn figure(&self, label: &str) -> Result<f64> {
        let number = self
            .printed
            .split_once(label)
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        number.with_context(|| format!("there is no number after `{label}` in:\n{}", self.printed))
    }
}
