//! Small neural networks and their training, on the CPU or a GPU.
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
//! - [`Mlp`] is the network, and [`Trainer`] trains it, or any other [`Objective`].
//! - [`Model`] goes from a table or IDX images to predictions, with no settings needed.
//!   [`ModelBuilder::cross_validate`] says how good they are.
//! - [`Rng`] is the only source of randomness, so a seed fixes the result.
//!
//! The default feature `torch` links libtorch. It brings CUDA, any tch module as an objective, and
//! the generative models of `dist`. All else is pure Rust, and gives the same numbers without it.

#![cfg_attr(not(any(feature = "torch", feature = "mpi")), forbid(unsafe_code))]
#![cfg_attr(not(feature = "torch"), allow(dead_code, reason = "only `torch` uses some items"))]

mod activation;
mod architecture;
#[cfg(feature = "torch")]
mod cuda;
mod dataset;
mod device;
#[cfg(feature = "torch")]
pub mod dist;
mod ensemble;
mod error;
mod examples;
mod forward;
mod loss;
mod mlp;
mod model;
mod names;
mod optimizer;
mod parameter;
mod precision;
mod rng;
mod schedule;
mod share;
pub mod store;
#[cfg_attr(not(feature = "torch"), path = "without_torch.rs")]
mod torch;
mod train;

pub use activation::Activation;
pub use architecture::{Architecture, MAX_LAYERS, MAX_WEIGHTS};
pub use credence_files::{
    AsTable, DateOrder, DecimalMark, Delimiter, Dialect, LabelledImages, Split, Table, TableSource,
};
pub use credence_kernels as kernels;
pub use dataset::Dataset;
pub use device::{Device, set_num_threads};
pub use error::{Error, Result};
pub use loss::{Loss, Score};
pub use mlp::{Init, Mlp, MlpBuilder};
pub use model::{
    Baseline, Cell, ClassScores, Coefficients, Coverage, CrossValidation, DEFAULT_LEVEL, Detail,
    Doubt, Evaluation, Importance, MAX_CLASSES, MAX_TABLE_ENTRIES, Model, ModelBuilder,
    OptimizerKind, OptimizerSettings, Prediction, Residuals, Sample, Target, Training, Warning,
};
pub use ndarray;
pub use optimizer::{Adam, Optimizer, Sgd};
pub use precision::Precision;
pub use rng::Rng;
pub use schedule::Schedule;
pub use train::{Epoch, Event, History, Objective, Ranks, Trainer};
#[cfg(feature = "torch")]
pub use {
    tch,
    torch::{Pass, normal_ln_density, to_array, to_tensor},
};
