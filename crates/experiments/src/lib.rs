//! The reference experiments, run through the crates' public interfaces, and their report.

#![deny(unsafe_code)]

mod bigram;
mod neural;
mod report;
mod section;
mod setting;
mod tables;

pub use report::html;
pub use section::{Exhibit, Figure, Section};
pub use setting::{MANUAL, MissingData, Setting};

/// One reference experiment.
pub struct Experiment {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it is about.
    pub title: &'static str,
    /// When it runs without being named.
    pub runs: Runs,
    /// Runs it.
    pub run: fn(&Setting) -> anyhow::Result<Section>,
}

/// When an experiment runs without being named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    /// In the demo and in a reproduction.
    InDemo,
    /// In a reproduction.
    InReproduction,
    /// Never, since it takes long.
    WhenNamed,
}

/// Every experiment, in the report's order.
pub const EXPERIMENTS: &[Experiment] = &[
    Experiment {
        name: "tables",
        title: "who did it, and coin tosses",
        runs: Runs::InDemo,
        run: tables::run,
    },
    Experiment {
        name: "compose",
        title: "distributions that multiply",
        runs: Runs::InDemo,
        run: neural::compose::run,
    },
    Experiment {
        name: "mnist",
        title: "the reference MLP",
        runs: Runs::InDemo,
        run: neural::mnist::run,
    },
    Experiment {
        name: "cnp",
        title: "conditional neural processes",
        runs: Runs::InDemo,
        run: neural::process,
    },
    Experiment {
        name: "bigram",
        title: "smoothing a bigram model",
        runs: Runs::InDemo,
        run: bigram::run,
    },
    #[cfg(feature = "torch")]
    Experiment {
        name: "vae",
        title: "a variational autoencoder",
        runs: Runs::InReproduction,
        run: neural::vae::run,
    },
    Experiment {
        name: "np-real",
        title: "neural processes on real series and images",
        runs: Runs::WhenNamed,
        run: neural::real,
    },
    Experiment {
        name: "np-benchmark",
        title: "the one-dimensional benchmark of neural processes",
        runs: Runs::WhenNamed,
        run: neural::benchmark::run,
    },
];
