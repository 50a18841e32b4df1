//! Approximate marginals, for models on which exact inference is too large.

mod gibbs;
mod propagation;
mod weighting;

use std::fmt::{self, Display, Formatter};
use std::num::NonZeroUsize;
use std::ops::Deref;

use super::domains::Domains;
use super::{Marginals, Query};
use crate::number::rounded;
use crate::{Error, Result, Warning};

/// The draws of likelihood weighting, or the sweeps of Gibbs sampling, that suit most models.
pub const DEFAULT_SAMPLES: NonZeroUsize = NonZeroUsize::new(100_000).unwrap();

/// The most sweeps that belief propagation is usually given.
pub const DEFAULT_ITERATIONS: NonZeroUsize = NonZeroUsize::new(1_000).unwrap();

/// Approximate marginals, and how far to trust them. It dereferences to its [`Marginals`].
#[derive(Debug, Clone)]
pub struct Approximation {
    marginals: Marginals,
    /// An estimate of [`Query::ln_evidence`]. Gibbs sampling gives none.
    pub ln_evidence: Option<f64>,
    /// What the method knows about its own error.
    pub diagnostics: Diagnostics,
}

/// How an approximation went. It prints as a sentence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Diagnostics {
    /// From [`Query::belief_propagation`].
    Propagation {
        /// The sweeps over all tables.
        iterations: usize,
        /// The largest change that the last sweep asked of a message.
        residual: f64,
    },
    /// From [`Query::likelihood_weighting`].
    Weighting {
        /// Kish's effective sample size: the squared sum of the weights over the sum of their squares.
        effective_samples: f64,
    },
    /// From [`Query::gibbs`]. Each figure is that of the worst state.
    Gibbs {
        /// How many independent draws would be as precise, judged from the means of batches.
        effective_samples: f64,
        /// Gelman and Rubin's ratio over half chains, which is near 1 if they agree. It is infinite
        /// if zeros kept a variable from ever moving.
        r_hat: f64,
    },
}

/// Messages that change by less have converged.
const TOLERANCE: f64 = 1e-9;

impl Approximation {
    /// A warning, unless it has [converged](Diagnostics::converged).
    pub fn warnings(&self) -> Vec<Warning> {
        let warning = Warning::Unreliable(self.diagnostics);
        Vec::from_iter((!self.diagnostics.converged()).then_some(warning))
    }
}

impl Diagnostics {
    /// Whether the messages settled to 1e-9, or else there are at least 100 effective samples and
    /// R-hat is below 1.05. Settled messages on a graph with loops may still be far from the truth.
    pub fn converged(&self) -> bool {
        match *self {
            Self::Propagation { residual, .. } => residual <= TOLERANCE,
            Self::Weighting { effective_samples } => effective_samples >= 100.0,
            Self::Gibbs { effective_samples, r_hat } => effective_samples >= 100.0 && r_hat < 1.05,
        }
    }
}

impl Display for Diagnostics {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Propagation { iterations, residual } => {
                write!(
                    f,
                    "loopy belief propagation: {iterations} sweeps, last change {}",
                    rounded(residual, 2)
                )
            }
            Self::Weighting { effective_samples } => {
                write!(f, "likelihood weighting: {effective_samples:.0} effective samples")
            }
            Self::Gibbs { r_hat: f64::INFINITY, .. } => {
                f.write_str("Gibbs sampling: zeros in the tables keep the chains from moving")
            }
            Self::Gibbs { effective_samples, r_hat } => {
                write!(
                    f,
                    "Gibbs sampling: {effective_samples:.0} effective samples, R-hat {r_hat:.3}"
                )
            }
        }
    }
}

impl Deref for Approximation {
    type Target = Marginals;

    fn deref(&self) -> &Marginals {
        &self.marginals
    }
}

impl Query<'_> {
    /// The tables that matter, and the possible states. Impossible evidence is an error here too,
    /// unless proving that is itself too large.
    fn prepare_approximation(&self) -> Result<(Vec<usize>, Domains<'_>)> {
        const PROOF_BYTES: u64 = 50_000_000;
        self.check_about(&self.wanted())?;
        let factors = self.relevant(&self.wanted());
        let domains = Domains::new(self, &factors)?;
        let modest = self.clone().memory(self.budget.min(PROOF_BYTES));
        match modest.answer(&[], |workspace| {
            modest.check_possible(workspace, &domains, &self.relevant(&[]))
        }) {
            Ok(()) | Err(Error::TooLarge { .. }) => Ok((factors, domains)),
            Err(error) => Err(error),
        }
    }

    /// The logarithms of a table's values.
    fn ln_values(&self, factor: usize) -> Vec<f64> {
        self.factor(factor).values().iter().map(|value| value.ln()).collect()
    }
}

/// Turns logarithms into probabilities, and returns the logarithm of their former sum.
fn softmax(values: &mut [f64]) -> f64 {
    let greatest = values.iter().copied().fold(f64::MIN, f64::max);
    values.iter_mut().for_each(|value| *value = (*value - greatest).exp());
    greatest + normalise(values).ln()
}

/// Divides by the sum, and returns it.
fn normalise(values: &mut [f64]) -> f64 {
    let sum: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= sum.max(f64::MIN_POSITIVE));
    sum
}
