//! Distributions of named variables, which multiply into joint distributions.
//!
//! ```
//! use prob::dist::Normal;
//! use prob::named::{Named, Values};
//!
//! let prior = Named::iid("mu", [3], Normal::standard());
//! let noise = Named::elementwise("x", ["mu"], |mu| Normal::new(mu[0], 1.0))?;
//! let joint = (&prior * &noise)?;
//! assert_eq!(joint.to_string(), "p(x,mu) = p(x|mu)p(mu)");
//!
//! let draw = joint.sample(&Values::batch(16), &mut prob::rand::rng())?;
//! assert_eq!(draw.get("x")?.shape(), [16, 3]);
//! assert_eq!(joint.ln_likelihood(&draw)?.shape(), [16]);
//! # Ok::<(), prob::Error>(())
//! ```
//!
//! A variable can be [renamed](Named::rename) or [summed out](Named::marginalize), and
//! distributions combine as a [mixture](Named::mixture) or as [experts](Named::experts).
//!
//! The algebra knows nothing of the values that it passes around. [`Arrays`] supplies it for
//! ndarray, and another crate supplies it for its own values by implementing [`Backend`] on a
//! marker type and [`Conditional`] on each family.

mod arrays;
mod backend;
mod combination;
mod discrete;
mod display;
mod families;
mod marginal;
mod order;
mod product;
mod term;
mod values;

pub use arrays::Arrays;
pub use backend::{Backend, Conditional, Inputs, MAX_SUMMED_STATES, Outcome};
pub use product::Named;
pub use term::Term;
pub use values::Values;
