//! Losses as values.

mod display;
mod estimate;

use std::ops::{Add, Mul, Neg, Sub};

use tch::Tensor;

use super::{Distribution, Values, memo};
use crate::{Error, Objective, Result, Rng};

/// A number for each row, written as in a paper. Formulas add, subtract and scale, and print as
/// text or [LaTeX](Self::latex).
///
/// Gradients flow through reparameterised draws. For any other draw, such as a discrete one, an
/// expectation adds the score-function estimator, whose baseline is the mean of the other samples
/// or, with one sample, of the other rows.
#[derive(Clone)]
#[must_use]
pub struct Formula(Vec<(f64, Part)>);

#[derive(Clone)]
enum Part {
    LnProb(Distribution),
    /// An average over the draws of `over`.
    Mean {
        over: Distribution,
        of: Integrand,
        samples: usize,
    },
}

#[derive(Clone)]
enum Integrand {
    Formula(Formula),
    Entropy,
    KlTo(Distribution),
    /// The importance weights for this joint, whose mean is taken inside the logarithm.
    Weights(Distribution),
}

impl Formula {
    /// log p.
    pub fn ln_prob(p: &Distribution) -> Self {
        Self(vec![(1.0, Part::LnProb(p.clone()))])
    }

    /// The mean of `formula` over draws of the variables of `q`. Any values that they already
    /// have are not used.
    pub fn expectation(q: &Distribution, formula: Self) -> Self {
        Self::mean(q, Integrand::Formula(formula))
    }

    /// The entropy of `q`: in closed form for one family that has it, and otherwise sampled.
    pub fn entropy(q: &Distribution) -> Self {
        Self::mean(q, Integrand::Entropy)
    }

    /// KL(q || p), for two distributions of the same variables: in closed form between two of one
    /// family that has it, and otherwise sampled. The relaxed families have none.
    pub fn kl(q: &Distribution, p: &Distribution) -> Self {
        Self::mean(q, Integrand::KlTo(p.clone()))
    }

    /// The evidence lower bound, E_q[log joint - log q]. Minimise its negative.
    pub fn elbo(joint: &Distribution, q: &Distribution) -> Self {
        Self::expectation(q, Self::ln_prob(joint) - Self::ln_prob(q))
    }

    /// The importance-weighted bound (Burda et al., 2016), which rises from the ELBO to the log
    /// evidence as `samples` grows.
    pub fn importance_bound(joint: &Distribution, q: &Distribution, samples: usize) -> Self {
        Self::mean(q, Integrand::Weights(joint.clone())).samples(samples)
    }

    /// Sets how many draws each of its outermost averages takes. The default is 1.
    pub fn samples(mut self, count: usize) -> Self {
        for (_, part) in &mut self.0 {
            if let Part::Mean { samples, .. } = part {
                *samples = count;
            }
        }
        self
    }

    /// Its value for each row, `[rows]`. Each network runs once for the same inputs.
    pub fn evaluate(&self, values: &Values, rng: &mut Rng) -> Result<Tensor> {
        values.fold(memo::within(|| self.estimate(&values.flat()?, rng))?)
    }

    /// Handles on the parameters of all its distributions, each once.
    pub fn parameters(&self) -> Vec<Tensor> {
        let mut all: Vec<Tensor> = Vec::new();
        for (_, part) in &self.0 {
            let (Part::LnProb(first) | Part::Mean { over: first, .. }) = part;
            all.extend(super::parameters(first));
            all.extend(match part {
                Part::Mean { of: Integrand::Formula(inner), .. } => inner.parameters(),
                Part::Mean { of: Integrand::KlTo(p) | Integrand::Weights(p), .. } => {
                    super::parameters(p)
                }
                _ => Vec::new(),
            });
        }
        let mut seen = std::collections::HashSet::new();
        all.retain(|parameter| seen.insert(parameter.data_ptr()));
        all
    }

    /// Its mean over a batch, for [`Trainer::minimize`](crate::Trainer::minimize). `variables`
    /// names the tensors of the [`Dataset`](crate::Dataset), in order.
    pub fn objective<'a>(&'a self, variables: &'a [&str]) -> Objective<'a> {
        Objective::new(self.parameters(), move |batch, pass| {
            let allowed = format!("one for each of {variables:?}");
            Error::check(
                batch.len() == variables.len(),
                "the data's tensor count",
                batch.len(),
                &allowed,
            )?;
            let pairs = variables.iter().zip(batch);
            let values = pairs
                .fold(Values::new(), |all, (name, value)| all.with(*name, value.shallow_clone()));
            Ok(self.evaluate(&values, &mut pass.rng)?.mean(None))
        })
    }

    fn mean(over: &Distribution, of: Integrand) -> Self {
        Self(vec![(1.0, Part::Mean { over: over.clone(), of, samples: 1 })])
    }
}

impl Add for Formula {
    type Output = Self;
    fn add(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl Sub for Formula {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Neg for Formula {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl Mul<f64> for Formula {
    type Output = Self;
    fn mul(mut self, factor: f64) -> Self {
        self.0.iter_mut().for_each(|(weight, _)| *weight *= factor);
        self
    }
}

impl Mul<Formula> for f64 {
    type Output = Formula;
    fn mul(self, formula: Formula) -> Formula {
        formula * self
    }
}
