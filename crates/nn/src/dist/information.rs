//! Entropies and KL divergences in closed form.

use std::f64::consts::{E, TAU};

use tch::Tensor;

use super::law::{DistributionKind, Law, ln, ln_beta, sum_rows};

impl Law {
    /// The entropy of each row, if it has a closed form.
    pub(super) fn entropy(&self) -> Option<Tensor> {
        let (a, b) = (&self.expanded(0), &self.expanded(self.parameters.len() - 1));
        Some(sum_rows(&match self.family {
            DistributionKind::Normal => b.log() + 0.5 * (TAU * E).ln(),
            DistributionKind::Laplace => (b * 2.0).log() + 1.0,
            DistributionKind::Gamma => a - b.log() + a.lgamma() + (1.0f64 - a) * a.digamma(),
            DistributionKind::Beta => {
                let total = (a + b).digamma();
                ln_beta(a, b)
                    - (a - 1.0) * (a.digamma() - &total)
                    - (b - 1.0) * (b.digamma() - total)
            }
            DistributionKind::Dirichlet => {
                ln_normaliser(a) - over_classes(&((a - 1.0) * mean_ln(a)))
            }
            _ => self.ln_probabilities().map(|ln_p| -mean_under(&ln_p, &ln_p))?,
        }))
    }

    /// KL(self || other) for each row, if it has a closed form. Their values have one shape.
    pub(super) fn kl(&self, other: &Self) -> Option<Tensor> {
        (self.family.name() == other.family.name()).then_some(())?;
        let (a, b) = (&self.expanded(0), &self.expanded(self.parameters.len() - 1));
        let (c, d) = (&other.parameters[0], other.parameters.last()?);
        Some(sum_rows(&match self.family {
            DistributionKind::Normal => {
                let ratio = b / d;
                (ratio.square() + ((a - c) / d).square() - 1.0) * 0.5 - ratio.log()
            }
            DistributionKind::Laplace => {
                let (ratio, gap) = (b / d, (a - c).abs());
                &ratio * (-&gap / b).exp() + gap / d - ratio.log() - 1.0
            }
            DistributionKind::Gamma => {
                (a - c) * a.digamma() - a.lgamma()
                    + c.lgamma()
                    + c * (b / d).log()
                    + a * (d / b - 1.0)
            }
            DistributionKind::Beta => {
                let total = (a + b).digamma();
                (a - c) * (a.digamma() - &total) + (b - d) * (b.digamma() - total) - ln_beta(a, b)
                    + ln_beta(c, d)
            }
            DistributionKind::Dirichlet => {
                over_classes(&((a - c) * mean_ln(a))) - ln_normaliser(a) + ln_normaliser(c)
            }
            _ => {
                let other = Self {
                    parameters: vec![c.shallow_clone()],
                    shape: self.shape.clone(),
                    device: self.device,
                    ..*other
                };
                let ln_q = self.ln_probabilities()?;
                mean_under(&ln_q, &(&ln_q - other.ln_probabilities()?))
            }
        }))
    }

    /// For a discrete family, those of each class along a last dimension.
    fn ln_probabilities(&self) -> Option<Tensor> {
        let a = self.expanded(0);
        match self.family {
            DistributionKind::Categorical => Some(a.log_softmax(-1, None)),
            DistributionKind::Bernoulli => Some(Tensor::stack(&[-&a, a], -1).log_sigmoid()),
            DistributionKind::BernoulliByProbability => {
                Some(ln(&Tensor::stack(&[1.0f64 - &a, a], -1)))
            }
            _ => None,
        }
    }
}

/// The terms of a mean of `values`, in which a class that cannot occur counts for nothing.
fn mean_under(ln_p: &Tensor, values: &Tensor) -> Tensor {
    ln_p.exp() * values.masked_fill(&ln_p.isneginf(), 0.0)
}

fn over_classes(each: &Tensor) -> Tensor {
    each.sum_dim_intlist(-1, true, None)
}

/// The logarithm of the multivariate Beta function.
fn ln_normaliser(alpha: &Tensor) -> Tensor {
    over_classes(&alpha.lgamma()) - over_classes(alpha).lgamma()
}

/// The mean logarithm of each element of a Dirichlet's draw.
fn mean_ln(alpha: &Tensor) -> Tensor {
    alpha.digamma() - over_classes(alpha).digamma()
}
