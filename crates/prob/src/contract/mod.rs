//! Summing a product of tables, without ever forming it. This module knows nothing of models.
//!
//! An elimination order ([`order`]) gives a tree of steps ([`tree`]), each of which multiplies two
//! tensors and sums out what no other tensor needs. A clique is therefore never stored.
//!
//! Marginals come from the same steps run backwards ([`outputs`]): the derivative of the total by
//! a tensor, times that tensor, is the joint weight of its variables (A. Darwiche, "A differential
//! approach to inference in Bayesian networks", 2003). That needs no division, so zeros are safe.
//!
//! A [`Plan`] fixes each tensor's place in one block of memory ([`arena`]) before anything runs, so
//! its size is known in advance. [`Memory`] runs it, with one routine ([`kernel`]) for every step.

mod arena;
mod elimination;
mod kernel;
mod order;
mod outputs;
mod plan;
mod run;
mod semiring;
mod tree;

pub(crate) use plan::{Axes, Goal, Network, Plan, Refusal};
pub(crate) use run::{Leaves, Memory};
pub(crate) use semiring::Bounds;
