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
mod error;
mod gp;
mod images;
mod model;
mod network;
mod points;
mod prediction;
mod scaling;
mod task;

pub use builder::CnpBuilder;
pub use context::Context;
pub use curves::Curves;
pub use error::{Error, Result};
pub use gp::{Gp, Switch};
pub use images::{Completion, Image, Images, encode_png, random_mask, read_image};
pub use model::Cnp;
pub use nn::{self, Device, Rng, Split, ndarray};
pub use prediction::{Prediction, Score};
pub use task::{Task, TaskSource, Tasks};
