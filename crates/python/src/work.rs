//! Running work on a thread pool, while the caller waits without the GIL and watches for Ctrl-C.
//!
//! Nothing here uses rayon's global pool. Its threads would be gone after a `fork`, and it cannot be
//! built again.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Result, warn};

/// What the work shares with the thread that waits for it.
#[derive(Default)]
pub struct Job {
    pub stop: Arc<AtomicBool>,
    /// The stage, how much of it is done, and of how much.
    progress: Mutex<(String, u64, Option<u64>)>,
    warnings: Mutex<Vec<String>>,
}

impl Job {
    pub fn warn(&self, warnings: impl IntoIterator<Item: Display>) {
        lock(&self.warnings).extend(warnings.into_iter().map(|warning| warning.to_string()));
    }

    /// Notes that `done` of `total` units of the current stage are done.
    pub fn advance(&self, done: u64, total: Option<u64>) {
        let mut progress = lock(&self.progress);
        (progress.1, progress.2) = (done, total);
    }

    pub fn begin(&self, stage: &str) {
        *lock(&self.progress) = (stage.into(), 0, None);
    }

    /// `trainer`, reporting to this job and stopping with it.
    pub fn watch<'a>(&'a self, trainer: nn::Trainer<'a>) -> nn::Trainer<'a> {
        self.begin("training");
        trainer.stop_flag(&self.stop).on_event(|event| {
            if let nn::Event::Steps { done, total } = event {
                self.advance(done as u64, Some(total as u64));
            }
        })
    }

    /// Fails once the caller has stopped waiting.
    pub fn check(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(prob::Error::Cancelled.into()) } else { Ok(()) }
    }
}

/// Runs `work` and issues its warnings. `stage` names it in the progress bar.
///
/// Ctrl-C returns at once even if the work does not stop, which is why it must own its data.
pub fn run<T: Send + 'static>(
    py: Python,
    stage: &str,
    work: impl FnOnce(&Arc<Job>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (job, (sender, mut receiver)) = (Arc::new(Job::default()), sync_channel(1));
    job.begin(stage);
    let shared = job.clone();
    spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(&shared)))))?;
    let mut bar = Bar { start: Instant::now(), shown: None };
    let outcome = loop {
        let outcome = wait(py, &mut receiver, Duration::from_millis(50));
        let warnings = std::mem::take(&mut *lock(&job.warnings));
        let seen = warn(py, warnings).and_then(|()| match outcome {
            None => py.check_signals().and_then(|()| bar.draw(py, &job)),
            Some(_) => Ok(()),
        });
        match (seen, outcome) {
            (Ok(()), None) => {}
            (Ok(()), Some(outcome)) => break outcome,
            (Err(error), outcome) => {
                job.stop.store(true, Ordering::Relaxed);
                // Work that goes on keeps its threads, and later work gets others.
                if outcome.or_else(|| wait(py, &mut receiver, Duration::from_millis(300))).is_none()
                {
                    lock(&POOL).retire();
                }
                return Err(error.into());
            }
        }
    };
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(PyRuntimeError::new_err(format!("this is a bug in credence: {text}")).into())
    })
}

/// Sets how many threads the work runs on. With None, that is RAYON_NUM_THREADS or else one for
/// each core.
#[pyfunction]
pub fn set_num_threads(threads: Option<NonZeroUsize>) {
    let mut pool = lock(&POOL);
    pool.threads = threads;
    pool.retire();
}

/// It is locked only with the GIL held, and so never during a `fork`.
static POOL: Mutex<Pool> = Mutex::new(Pool { threads: None, started: None });

struct Pool {
    threads: Option<NonZeroUsize>,
    /// With the process that started it.
    started: Option<(u32, ThreadPool)>,
}

impl Pool {
    fn retire(&mut self) {
        // Dropping a parent's pool would take locks that its threads may have held.
        std::mem::forget(self.started.take().filter(|(process, _)| *process != std::process::id()));
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> PyResult<()> {
    let (mut pool, process) = (lock(&POOL), std::process::id());
    if pool.started.as_ref().is_none_or(|started| started.0 != process) {
        pool.retire();
        let builder = ThreadPoolBuilder::new().num_threads(pool.threads.map_or(0, usize::from));
        let threads = builder.stack_size(8 << 20).build();
        pool.started = Some((process, threads.map_err(|e| PyOSError::new_err(e.to_string()))?));
    }
    pool.started.as_ref().expect("it has just been started").1.spawn(work);
    Ok(())
}

fn wait<T: Send>(py: Python, receiver: &mut Receiver<T>, limit: Duration) -> Option<T> {
    /// Most queries take less than this, and waking a sleeping thread would take as long again.
    const AWAKE: Duration = Duration::from_micros(200);
    py.detach(move || {
        let start = Instant::now();
        while start.elapsed() < AWAKE {
            match receiver.try_recv() {
                Ok(outcome) => return Some(outcome),
                Err(_) => std::thread::yield_now(),
            }
        }
        receiver.recv_timeout(limit).ok()
    })
}

/// A progress bar, which appears after a second and vanishes when dropped.
struct Bar<'py> {
    start: Instant,
    shown: Option<Bound<'py, PyAny>>,
}

impl<'py> Bar<'py> {
    fn draw(&mut self, py: Python<'py>, job: &Job) -> PyResult<()> {
        let seconds = self.start.elapsed().as_secs_f64();
        if seconds < 1.0 {
            return Ok(());
        }
        let bar = match &self.shown {
            Some(bar) => bar,
            None => self.shown.insert(py.import("credence._progress")?.call_method0("Bar")?),
        };
        let (stage, done, total) = lock(&job.progress).clone();
        bar.call_method1("draw", (stage, done, total, seconds)).map(drop)
    }
}

impl Drop for Bar<'_> {
    fn drop(&mut self) {
        self.shown.iter().for_each(|bar| _ = bar.call_method0("clear"));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
