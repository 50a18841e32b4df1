//! Generative models written as their equations: named distributions over tensors, and losses.
//!
//! They multiply, print, sample and score by the algebra of [`prob::named`].
//!
//! ```
//! use nn::dist::{Bernoulli, Expr, Formula, Normal, Values};
//! use nn::{Device, Mlp, Rng};
//!
//! let network = |sizes: [usize; 3]| Mlp::builder(sizes).device(Device::Cpu).build();
//! let prior = Normal::standard("z", [2], Device::Cpu)?;
//! let decoder = Bernoulli::from_logits("x", Expr::variable("z").through(&network([2, 8, 5])?))?;
//! let [mean, raw] = Expr::variable("x").through(&network([5, 8, 4])?).halves();
//! let q = Normal::named("z", mean, raw.softplus())?.called('q');
//!
//! let loss = Formula::kl(&q, &prior) - Formula::expectation(&q, Formula::ln_prob(&decoder));
//! assert_eq!(loss.to_string(), "KL[q(z|x) || p(z)] - E_q(z|x)[log p(x|z)]");
//!
//! let draw = (decoder * prior)?.sample(&Values::batch(16), &mut Rng::new(7))?;
//! let per_row = loss.evaluate(&draw, &mut Rng::new(8))?;
//! assert!(per_row.size() == [16] && per_row.requires_grad());
//! # Ok::<(), nn::Error>(())
//! ```

mod expr;
mod factor;
mod families;
mod flow;
mod formula;
mod information;
mod law;
mod memo;
mod sampling;
mod tensors;

use std::path::Path;

use prob::named::{Conditional, Inputs, Term};
use tch::Tensor;

pub use expr::Expr;
pub use families::{
    Bernoulli, Beta, Categorical, Deterministic, Dirichlet, Gamma, Laplace, Normal,
    RelaxedBernoulli, RelaxedCategorical,
};
pub use flow::Flow;
pub use formula::Formula;
pub use law::Law;
pub use tensors::Tensors;

use crate::store::{self, Stored};
use crate::torch::{shape_of, to_array, to_tensor};
use crate::{Result, Rng};

/// One named factor over tensors, or a product of several.
pub type Distribution = prob::named::Named<Tensors>;

/// Tensors by name. The first dimension of each runs over the batch.
pub type Values = prob::named::Values<Tensors>;

/// A factor over tensors. Implement it, and [`Conditional`], for a family of your own.
pub trait Factor: Conditional<Tensors> {
    /// Handles on the tensors that it learns.
    fn parameters(&self) -> Vec<Tensor>;

    /// For one of this module's families, its parameters at `inputs`.
    fn law(&self, _inputs: &Inputs<Tensors>) -> Result<Option<Law>> {
        Ok(None)
    }
}

/// The parameters of every factor of `distribution`. One that is shared comes more than once.
pub fn parameters(distribution: &Distribution) -> Vec<Tensor> {
    distribution.terms().flat_map(Term::factors).flat_map(Factor::parameters).collect()
}

/// A draw and its log-likelihood, for which each network runs once.
pub fn sample_with_ln_likelihood(
    distribution: &Distribution,
    given: &Values,
    rng: &mut Rng,
) -> Result<(Values, Tensor)> {
    memo::within(|| {
        let draw = distribution.sample(given, rng)?;
        let score = distribution.estimate_ln_likelihood(&draw, rng)?;
        Ok((draw, score))
    })
}

const KIND: &str = "parameters";

/// Writes `parameters`, such as those of a [`Formula`], to a safetensors file.
pub fn save(parameters: &[Tensor], path: impl AsRef<Path>) -> Result<()> {
    let named = parameters.iter().enumerate().map(|(n, p)| Ok((n.to_string(), to_array(p)?)));
    store::save(path.as_ref(), KIND, &(), named.collect::<Result<Vec<_>>>()?)
}

/// Fills the `parameters` of a model that is built as the saved one was. A file that does not fit
/// them is an error, and changes none.
pub fn load(parameters: &[Tensor], path: impl AsRef<Path>) -> Result<()> {
    let mut stored = Stored::read(path.as_ref())?;
    stored.description::<()>(KIND)?;
    let take = |(n, p): (usize, &Tensor)| stored.take(&n.to_string(), &shape_of(p));
    let values = parameters.iter().enumerate().map(take).collect::<Result<Vec<_>>>()?;
    stored.finish()?;
    Ok(parameters
        .iter()
        .zip(&values)
        .try_for_each(|(p, value)| p.detach().f_copy_(&to_tensor(value)))?)
}
