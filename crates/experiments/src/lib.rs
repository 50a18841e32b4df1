//! The reference experiments, run through the crates' public interfaces, and their report.

mod bigram;
#[cfg(feature = "torch")]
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
    /// Runs it.
    pub run: fn(&Setting) -> anyhow::Result<Section>,
}

/// Every experiment, in the report's order.
pub const EXPERIMENTS: &[Experiment] = &[
    Experiment { name: "tables", title: "who did it, and coin tosses", run: tables::run },
    #[cfg(feature = "torch")]
    Experiment { name: "compose", title: "distributions that multiply", run: neural::compose::run },
    #[cfg(feature = "torch")]
    Experiment { name: "mnist", title: "the reference MLP", run: neural::mnist::run },
    #[cfg(feature = "torch")]
    Experiment { name: "cnp", title: "conditional neural processes", run: neural::process },
    Experiment { name: "bigram", title: "smoothing a bigram model", run: bigram::run },
];
