//! The value of a formula, with an unbiased gradient.

use std::collections::BTreeSet;

use tch::Tensor;

use super::{Formula, Integrand, Part};
use crate::dist::{Distribution, Law, Values};
use crate::{Error, Result, Rng};

impl Formula {
    pub(super) fn estimate(&self, values: &Values, rng: &mut Rng) -> Result<Tensor> {
        let mut sum: Option<Tensor> = None;
        for (weight, part) in &self.0 {
            let value = match part {
                Part::LnProb(p) => p.estimate_ln_likelihood(values, rng)?,
                Part::Mean { over, of, samples } => match closed_form(over, of, values)? {
                    Some(exact) => exact,
                    None => sampled(over, of, *samples, values, rng)?,
                },
            };
            let value = if *weight == 1.0 { value } else { value * *weight };
            sum = Some(match sum {
                Some(sum) => sum.f_add(&value)?,
                None => value,
            });
        }
        Ok(sum.expect("a formula has a part"))
    }
}

fn closed_form(q: &Distribution, of: &Integrand, values: &Values) -> Result<Option<Tensor>> {
    match of {
        Integrand::Entropy => Ok(law(q, values)?.and_then(|law| law.entropy())),
        Integrand::KlTo(p) => {
            if BTreeSet::from_iter(q.variables()) != BTreeSet::from_iter(p.variables()) {
                let [q, p] = [q, p].map(Distribution::signature);
                return Err(Error::Data(format!("a KL needs the same variables, not {q} and {p}")));
            }
            let (Some(first), Some(second)) = (law(q, values)?, law(p, values)?) else {
                return Ok(None);
            };
            // Plain numbers stand for every element.
            if first.shape != second.shape && second.parameters.iter().any(|p| p.dim() > 0) {
                let what = format!("the parameter of {}", q.signature());
                let expected = format!("{:?}, as in {},", second.shape, p.signature());
                return Err(Error::Shape { what, found: first.shape, expected });
            }
            Ok(first.kl(&second))
        }
        _ => Ok(None),
    }
}

fn law(distribution: &Distribution, values: &Values) -> Result<Option<Law>> {
    let only = distribution.terms().next().filter(|_| distribution.terms().len() == 1);
    let law = only.map(|term| term.resolve(values, |factor, inputs| factor.law(inputs)));
    Ok(law.transpose()?.flatten().flatten())
}

fn sampled(
    q: &Distribution,
    of: &Integrand,
    samples: usize,
    values: &Values,
    rng: &mut Rng,
) -> Result<Tensor> {
    let (draws, score) = draw(q, values.samples(samples)?.flat()?, rng)?;
    let mut ln = |p: &Distribution| p.estimate_ln_likelihood(&draws, rng);
    let shape = [samples as i64, values.rows()? as i64];
    let mut each = match of {
        Integrand::Entropy => -ln(q)?,
        Integrand::KlTo(p) => ln(q)?.f_sub(&ln(p)?)?,
        Integrand::Weights(joint) => ln(joint)?.f_sub(&ln(q)?)?,
        Integrand::Formula(formula) => formula.estimate(&draws, rng)?,
    }
    .view(shape);
    let mut score = score.filter(Tensor::requires_grad).map(|score| score.view(shape));
    if matches!(of, Integrand::Weights(_)) {
        // All of a row's samples together are then one draw.
        each = each.logsumexp(0, true) - (samples as f64).ln();
        score = score.map(|score| score.sum_dim_intlist(0, true, None));
    }
    if let Some(score) = score {
        // This adds nothing to the value, and the score-function term to the gradient.
        each = &each + advantage(&each.detach()) * (&score - score.detach());
    }
    Ok(each.mean_dim(0, false, None))
}

/// Draws the variables of `q` afresh. It also gives the log-likelihood of the draws through which
/// no gradient flows.
fn draw(q: &Distribution, mut values: Values, rng: &mut Rng) -> Result<(Values, Option<Tensor>)> {
    q.variables().into_iter().for_each(|variable| drop(values.remove(variable)));
    let mut scores = Vec::new();
    for term in q.terms().rev() {
        let alone = q.part(|other| std::ptr::eq(term, other)).expect("it is a part");
        values = alone.sample(&values, rng)?;
        if !term.is_reparameterised() {
            for variable in term.variables() {
                values.insert(variable, values.get(variable)?.detach());
            }
            scores.push(alone.ln_likelihood(&values)?);
        }
    }
    Ok((values, scores.into_iter().reduce(|sum, score| sum + score)))
}

/// Each of `[samples, rows]` less the mean of others, which do not depend on its draw.
fn advantage(each: &Tensor) -> Tensor {
    let Some((axis, count)) = (0..).zip(each.size()).find(|&(_, count)| count > 1) else {
        return each.shallow_clone();
    };
    (each - each.mean_dim(axis, true, None)) * (count as f64 / (count - 1) as f64)
}
