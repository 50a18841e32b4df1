//! A training under `mpirun`. Every rank runs the same program up to the end of the training, and
//! only the first one speaks, writes files and goes on from there.

use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use nn::Ranks;

/// The job that this process is in, until it has left.
static JOINED: Mutex<Option<Ranks>> = Mutex::new(None);

/// Runs a program's body as one of the ranks. If it fails, so do they all.
pub fn run(body: impl FnOnce() -> Result<()>) -> ExitCode {
    let code = credence_cli::run(|| {
        *JOINED.lock().expect("no holder panics") = Some(Ranks::join()?);
        body().map_err(|error| if current().count() > 1 { of_the_job(error) } else { error })
    });
    if code != ExitCode::SUCCESS && current().count() > 1 {
        current().abort();
    }
    part();
    code
}

/// `error` as plain text. Wrong usage would else end this rank alone, and not say which it is.
fn of_the_job(error: Error) -> Error {
    let cause = format!("{error:#}");
    let cause = cause.trim_start_matches("error: ").trim_end();
    if current().is_first() {
        return anyhow!("{cause}");
    }
    // Most errors strike every rank. The first then ends the job, and says it once.
    std::thread::sleep(Duration::from_secs(3));
    anyhow!("rank {}: {cause}", current().index())
}

/// This process's place: alone, unless it is within [`run`] and has not parted.
pub fn current() -> Ranks {
    JOINED.lock().expect("no holder panics").unwrap_or_default()
}

/// Leaves the job. Only the first rank returns.
pub fn part() {
    let ranks = JOINED.lock().expect("no holder panics").take().unwrap_or_default();
    ranks.finish();
    if !ranks.is_first() {
        std::process::exit(0);
    }
}
