//! Neural processes: models that learn from many related functions to predict a new one, with
//! error bars, from a few of its points.
//!
//! ```
//! use cnp::ndarray::array;
//! use cnp::{Cnp, Curves};
//!
//! let mut model = Cnp::builder(1, 1).width(32).build()?;
//! model.fit(&Curves::fixed(), 20, Cnp::trainer())?; // 2,000 steps make a good one
//!
//! let context = model.condition(&array![[-1.0], [0.5]], &array![[0.3], [-0.8]])?;
//! let (low, high) = context.predict(&array![[0.0], [1.0]])?.interval(0.9)?;
//! assert!(low[[0, 0]] < high[[0, 0]]);
//! # Ok::<(), cnp::Error>(())
//! ```
//!
//! - [`Cnp`] is the model, of any of four [`Kind`]s. A [`Context`] answers its questions.
//! - [`Series`] reads a table for [`Cnp::fit_series`], and a [`Forecaster`] predicts a table's rows.
//! - [`Forecasting`] gives the next steps of one series or many, with [`Cnp::pretrained`].
//! - [`Cnp::fit`] takes any [`TaskSource`], such as [`Curves`] or [`Images`].
//! - [`Gp`] is the exact Gaussian process to compare with.
//!
//! The default feature `torch` links libtorch, for CUDA. All else is pure Rust.

#![forbid(unsafe_code)]

mod builder;
mod calendar;
mod calibration;
mod context;
mod covariates;
mod curves;
mod error;
mod examples;
mod extent;
mod forecasting;
mod frame;
mod gp;
mod history;
mod images;
mod inference;
mod loss;
mod model;
mod network;
mod points;
mod population;
mod prediction;
mod pretrained;
mod sampling;
mod series;
mod task;
#[cfg_attr(not(feature = "torch"), path = "without_torch.rs")]
mod torch;
mod training;
mod transform;
mod units;

pub use builder::CnpBuilder;
pub use calendar::{even_steps, round_times};
pub use context::Context;
pub use credence_files::{AsTable, DateOrder, DecimalMark, Delimiter, Dialect, Table, TableSource};
pub use curves::Curves;
pub use error::{Error, Result};
pub use forecasting::{Accuracy, Backtest, Forecasting, Forecasts, MAX_HORIZON, SeriesForecast};
pub use gp::{Gp, Kernel, MAX_GP_POINTS, Switch};
pub use images::{Completion, Image, Images, encode_png, random_mask, read_image};
pub use model::{Cnp, MAX_ATTENDED_POINTS};
pub use network::Kind;
pub use nn::{self, Device, Rng, Split, ndarray};
pub use prediction::{Prediction, Score};
pub use series::{
    Columns, Evaluation, Forecast, Forecaster, Member, Notation, PointReader, Points, Report,
    Series, Warning,
};
pub use task::{Task, TaskSource};
