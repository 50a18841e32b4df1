//! The reference experiments, run through the crates' public interfaces, and their report.

mod bigram;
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
    Experiment { name: "bigram", title: "smoothing a bigram model", run: bigram::run },
];
