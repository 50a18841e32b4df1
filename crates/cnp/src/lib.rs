//! Neural processes: models that learn from many related functions to predict a new one, with
//! error bars, from a few of its points.
//!
//! ```
//! use cnp::ndarray::array;
//! use cnp::{Cnp, Curves};
//!
//! let mut model = Cnp::builder(1, 1).width(32).build()?;
//! model.fit(&Curves::fixed(), 100, Cnp::trainer())?; // 20,000 steps make a good one
//!
//! let mut context = model.condition(&array![[-1.0], [0.5]], &array![[0.3], [-0.8]])?;
//! context.add(&array![[1.5]], &array![[0.1]])?; // the first two are not encoded again
//! let (low, high) = context.predict(&array![[0.0], [1.0]])?.interval(0.9)?;
//! assert!(low[[0, 0]] < high[[0, 0]]);
//! # Ok::<(), cnp::Error>(())
//! ```
//!
//! - [`Cnp`] is the model, and a [`TaskSource`] such as [`Curves`] or [`Images`] feeds it.
//! - [`Gp`] is the exact Gaussian process to compare with.

mod builder;
mod context;
mod curves;
mod distribution;
mod error;
mod extent;
mod gp;
mod images;
mod inference;
mod loss;
mod model;
mod network;
mod ops;
mod points;
mod prediction;
mod sampling;
mod series;
mod task;
mod training;
mod units;

pub use builder::CnpBuilder;
pub use context::Context;
pub use curves::Curves;
pub use error::{Error, Result};
pub use gp::{Gp, Kernel, Switch};
pub use images::{Completion, Image, Images, encode_png, random_mask, read_image};
pub use model::Cnp;
pub use network::Kind;
pub use nn::{self, Device, Rng, Split, ndarray};
pub use prediction::{Prediction, Score};
pub use series::{
    Columns, Evaluation, Forecast, Forecaster, Member, Notation, PointReader, Points, Report,
    Series,
};
pub use task::{Task, TaskSource};

#[doc(hidden)]
pub fn knob(name: &str, default: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    ALL.iter().find(|p| p.0 == name).map_or(default, |p| p.1)
}
