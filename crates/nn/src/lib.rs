//! Small neural networks and their training, on libtorch, on the CPU or a GPU.
//!
//! ```
//! use nn::ndarray::array;
//!
//! let inputs = array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
//! let data = nn::Dataset::classes(&inputs, &[0, 1, 1, 0])?;
//! let mut mlp = nn::Mlp::builder([2, 16, 2]).seed(7).build()?;
//! let history = nn::Trainer::new(nn::Adam::new(0.05))
//!     .epochs(100)
//!     .fit(&mut mlp, nn::Loss::CrossEntropy, &data)?;
//! assert!(history.last_loss() < history.first_loss());
//! assert_eq!(mlp.evaluate(nn::Loss::CrossEntropy, &data)?.accuracy, Some(1.0));
//! # Ok::<(), nn::Error>(())
//! ```
//!
//! - [`Mlp`] is the network, and [`Trainer`] trains it, or any tch module as an [`Objective`].
//! - [`Model`] goes from a CSV file or IDX images to predictions, with no settings needed.
//! - [`dist`] has generative models: named distributions, flows, and losses such as the ELBO.
//! - [`Rng`] is the only source of randomness, so a seed fixes the result.

mod activation;
mod convert;
mod cuda;
mod dataset;
mod device;
pub mod dist;
mod error;
mod loss;
mod mlp;
mod model;
mod names;
mod native;
mod optimizer;
mod precision;
mod rng;
mod schedule;
pub mod store;
mod train;

/// What an objective's [own CPU loss](Objective::with_cpu_loss) can be built from. The formulas
/// are written so that the compiler vectorises a loop over them.
pub mod kernels {
    pub use crate::native::{Product, Start, exp, sigmoid, softplus, transpose, vectorised};
}

pub use activation::Activation;
pub use convert::{to_array, to_tensor};
pub use credence_files::{
    AsTable, DateOrder, DecimalMark, Delimiter, Dialect, LabelledImages, Split, Table, TableSource,
};
pub use dataset::Dataset;
pub use device::Device;
pub use error::{Error, Result};
pub use loss::{Loss, Score, normal_ln_density};
pub use mlp::{Architecture, Init, MAX_LAYERS, MAX_WEIGHTS, Mlp, MlpBuilder};
pub use model::{
    Cell, Coefficients, Detail, Evaluation, MAX_CLASSES, MAX_TABLE_ENTRIES, Model, ModelBuilder,
    Prediction, Residuals, Training,
};
pub use optimizer::{Adam, Optimizer, Sgd};
pub use precision::Precision;
pub use rng::Rng;
pub use schedule::Schedule;
pub use train::{Epoch, Event, History, Objective, Pass, Ranks, Trainer};
pub use {ndarray, tch};
