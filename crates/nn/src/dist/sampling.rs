//! Draws from each family. None waits for a GPU, so a CUDA graph can replay them.

use tch::{Kind, Tensor};

use super::law::{DistributionKind, Law};
use crate::{Result, Rng};

/// Draws stay this far inside an open support, where the density and its gradient are finite.
const TINY: f64 = 1e-30;
const BELOW_ONE: f64 = 1.0 - f32::EPSILON as f64;

impl Law {
    pub(super) fn sample(&self, rng: &mut Rng) -> Result<Tensor> {
        let (a, b) = (&self.parameters[0], self.parameters.last().expect("there is one"));
        let mut uniform = || rng.uniform(&self.shape, self.device);
        let gumbel = |u: Tensor| -(-u.log()).log();
        Ok(match self.family {
            DistributionKind::Normal if a.dim() > 0 && b.dim() > 0 => {
                a.f_addcmul(b, &rng.normal(&self.shape, self.device)?)?
            }
            DistributionKind::Normal => rng.normal(&self.shape, self.device)?.f_mul(b)?.f_add(a)?,
            DistributionKind::Laplace => (uniform()? / uniform()?).log() * b + a,
            DistributionKind::Bernoulli => uniform()?.lt_tensor(&a.sigmoid()).to_kind(Kind::Float),
            DistributionKind::BernoulliByProbability => {
                uniform()?.lt_tensor(a).to_kind(Kind::Float)
            }
            DistributionKind::Categorical | DistributionKind::CategoricalByProbability => {
                (gumbel(uniform()?) + a).argmax(-1, false)
            }
            DistributionKind::RelaxedBernoulli => {
                ((uniform()?.logit(None) + a) / b).sigmoid().clamp(TINY, BELOW_ONE)
            }
            DistributionKind::RelaxedCategorical => {
                ((gumbel(uniform()?) + a) / b).softmax(-1, None).clamp_min(TINY)
            }
            DistributionKind::Gamma => {
                (ln_gamma_draw(&self.expanded(0), rng)?.exp() / b).clamp_min(TINY)
            }
            DistributionKind::Dirichlet => ln_gamma_draw(a, rng)?.softmax(-1, None).clamp_min(TINY),
            DistributionKind::Beta => {
                let odds =
                    ln_gamma_draw(&self.expanded(0), rng)? - ln_gamma_draw(&self.expanded(1), rng)?;
                odds.sigmoid().clamp(TINY, BELOW_ONE)
            }
        })
    }
}

/// The logarithm of a Gamma draw of rate 1, since the draw itself underflows for a small shape.
/// It is Marsaglia and Tsang's (2000) for the shape plus 1, scaled by a uniform to the 1/shape.
fn ln_gamma_draw(shape: &Tensor, rng: &mut Rng) -> Result<Tensor> {
    // Each try succeeds 95% of the time, so all fail for fewer than one draw in 10^10.
    const TRIES: i64 = 8;
    let (boosted, device) = (shape.detach() + 1.0, shape.device());
    let tries = [vec![TRIES], shape.size()].concat();
    let (d, normal) = (&boosted - 1.0 / 3.0, rng.normal(&tries, device)?);
    let v = (&normal * (&d * 9.0).rsqrt() + 1.0).pow_tensor_scalar(3).clamp_min(TINY);
    let bound = normal.square() * 0.5 + &d * (v.log() - &v + 1.0);
    let accepted = rng.uniform(&tries, device)?.log().lt_tensor(&bound);
    let first = accepted.to_kind(Kind::Float).argmax(0, true);
    let draw = &d * v.gather(0, &first, false).squeeze_dim(0);
    // How the draw moves with the shape, at a fixed quantile.
    let slope = boosted.f_internal_standard_gamma_grad(&draw)?;
    let draw = draw + slope * (shape - shape.detach());
    Ok(draw.log() + rng.uniform(&shape.size(), device)?.log() / shape)
}
