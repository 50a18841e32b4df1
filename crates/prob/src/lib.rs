//! Distributions, products of named distributions, factor graphs and inference.
//!
//! A [`FactorGraph`] holds discrete variables and their tables, and a [`Query`] asks about it:
//!
//! ```
//! let mut graph = prob::FactorGraph::new();
//! let pump = graph.add_variable("pump", ["sound", "worn"])?;
//! let noise = graph.add_variable("noise", ["quiet", "loud"])?;
//! graph.add_conditional(pump, [], [0.8, 0.2])?;
//! graph.add_conditional(noise, [pump], [0.9, 0.1, 0.1, 0.9])?; // a row for each state of `pump`
//!
//! let posterior = graph.query().observe(noise, "loud").exact()?;
//! assert!((posterior.probability(pump, "worn")? - 9.0 / 13.0).abs() < 1e-12);
//! assert!((posterior.ln_evidence().exp() - 0.26).abs() < 1e-12);
//!
//! // Making the noise says nothing about the pump.
//! let forced = graph.query().intervene("noise", "loud").marginal("pump")?;
//! assert_eq!(format!("{forced:.2}"), "P(pump)\npump=sound  pump=worn\n      0.80       0.20");
//! # Ok::<(), prob::Error>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | many questions, or many threads | [`Engine`], [`Query::batch`] |
//! | BIF, XMLBIF, Hugin NET, XDSL, DNE, DSC and UAI files | [`FactorGraph::load`], [`FactorGraph::save`] |
//! | models too large for an exact answer | [`Approximation`] |
//! | samples, and CSV files | [`Query::sample`], [`Data`], [`Cases`] |
//! | learning tables, and arcs | [`FactorGraph::fit`], [`Learner`] |
//! | classifiers, and scores of held-out rows | [`Learner::target`], [`FactorGraph::evaluate`] |
//! | an expert's arcs, equivalence classes and adjustment sets | [`Structure`] |
//! | how far to trust an arc, or a number | [`Learner::bootstrap`], [`Query::sensitivity`] |
//! | many causes of one effect | [`NoisyMax`] |
//! | pictures | [`Drawing`] |
//! | Normal, Binomial, Gamma and other families | [`dist`] |
//! | `p(x\|z) * p(z)` | [`named`] |

#![forbid(unsafe_code)]

mod auc;
mod check;
mod contract;
mod data;
pub mod dist;
mod draw;
mod error;
mod format;
mod infer;
mod learn;
mod model;
pub mod named;
mod number;
mod simd;
mod stop;
mod structure;
mod warning;

pub use auc::roc_auc;
pub use credence_files::{
    AsTable, DateOrder, DecimalMark, Delimiter, Dialect, Table as DataTable, TableSource,
};
pub use data::{Case, Cases, Columns, Data, MAX_CATEGORIES};
pub use draw::Drawing;
pub use error::{Error, Remedy, Result};
pub use format::{Evidence, Format, GraphFile, MAX_FILE_BYTES};
pub use infer::{
    Approximation, CausalEffect, DEFAULT_ITERATIONS, DEFAULT_MEMORY, DEFAULT_SAMPLES,
    DEFAULT_SPREAD, Diagnostics, Engine, Explanation, Independence, Marginals, Parameter,
    Posterior, Query, Sensitivity,
};
pub use learn::{
    Algorithm, ArcStrength, ArcStrengths, Classification, DEFAULT_RESAMPLES, Evaluation, Fit,
    Learner, MAX_CONDITIONS, MAX_LEARNT_VARIABLES, Prior, Score,
};
pub use model::{
    Annotation, Factor, FactorGraph, MAX_STATES, MAX_TABLE_ENTRIES, MAX_TABLE_VARIABLES, NoisyMax,
    StateIndex, StateKey, Table, VarId, Variable, VariableKey,
};
pub use ndarray;
pub use rand;
pub use structure::{Comparison, MAX_ADJUSTMENT_SETS, Structure};
pub use warning::Warning;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
