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
    /// Whether the demo includes it.
    pub in_demo: bool,
    /// Runs it.
    pub run: fn(&Setting) -> anyhow::Result<Section>,
}

/// Every experiment, in the report's order.
pub const EXPERIMENTS: &[Experiment] = &[
    Experiment {
        name: "tables",
        title: "who did it, and coin tosses",
        in_demo: true,
        run: tables::run,
    },
    #[cfg(feature = "torch")]
    Experiment {
        name: "compose",
        title: "distributions that multiply",
        in_demo: true,
        run: neural::compose::run,
    },
    #[cfg(feature = "torch")]
    Experiment {
        name: "mnist",
        title: "the reference MLP",
        in_demo: true,
        run: neural::mnist::run,
    },
    #[cfg(feature = "torch")]
    Experiment {
        name: "cnp",
        title: "conditional neural processes",
        in_demo: true,
        run: neural::process,
    },
    Experiment {
        name: "bigram",
        title: "smoothing a bigram model",
        in_demo: true,
        run: bigram::run,
    },
    #[cfg(feature = "torch")]
    Experiment {
        name: "vae",
        title: "a variational autoencoder",
        in_demo: false,
        run: neural::vae::run,
    },
];
