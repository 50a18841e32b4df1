//! Several distributions of one variable, combined: switches, mixtures and products of experts.

use super::term::{Body, Term};
use super::{Backend, Conditional, Named, Outcome, Values};
use crate::{Error, Result};

impl<B: Backend> Named<B> {
    /// `p(x|selector,...)`, which in each row is the one of `options` that `selector`, of shape
    /// `[rows]`, gives the index of.
    pub fn switch(selector: &str, options: impl IntoIterator<Item = Self>) -> Result<Self> {
        Self::combine(vec![selector.into()], options.into_iter().collect(), Body::Switch)
    }

    /// The [`switch`](Self::switch) on the one variable of `weights`, with that summed out.
    pub fn mixture(weights: &Self, components: impl IntoIterator<Item = Self>) -> Result<Self> {
        let selector = weights.variables()[0];
        (Self::switch(selector, components)? * weights)?.marginalize(selector, 1)
    }

    /// The normalised product of Normal densities of one variable (Hinton, 2002): a Normal whose
    /// precision is the sum of theirs. A prior is one more expert.
    pub fn experts(experts: impl IntoIterator<Item = Self>) -> Result<Self> {
        Self::combine(Vec::new(), experts.into_iter().collect(), Body::Experts)
    }

    fn combine(
        mut given: Vec<String>,
        parts: Vec<Self>,
        body: fn(Vec<Self>) -> Body<B>,
    ) -> Result<Self> {
        let first = parts.first().ok_or_else(|| Error::query("there is nothing to combine"))?;
        let (symbol, variable) = (first.symbol(), first.variables()[0].to_owned());
        for part in &parts {
            if part.variables() != [&variable] {
                return Err(Error::query(format!(
                    "{part} is no distribution of `{variable}` alone"
                )));
            }
            for name in part.given() {
                given.extend((!given.iter().any(|known| known == name)).then(|| name.into()));
            }
        }
        Self::of_term(Term { symbol, variables: vec![variable], given, body: body(parts) })
    }
}

pub(super) fn sample_switch<B: Backend>(
    term: &Term<B>,
    options: &[Named<B>],
    values: &Values<B>,
    rng: &mut B::Rng,
) -> Outcome<B, B::Value> {
    choose(term, options, values, |option| {
        Ok(option.sample(values, rng)?.remove(&term.variables[0]).expect("it was drawn"))
    })
}

pub(super) fn score_switch<B: Backend>(
    term: &Term<B>,
    options: &[Named<B>],
    values: &Values<B>,
    mut rng: Option<&mut B::Rng>,
) -> Outcome<B, B::Value> {
    choose(term, options, values, |option| option.score(option.terms(), values, rng.as_deref_mut()))
}

/// For each row, what `result` gives for the option that the selector names.
fn choose<B: Backend>(
    term: &Term<B>,
    options: &[Named<B>],
    values: &Values<B>,
    mut result: impl FnMut(&Named<B>) -> Outcome<B, B::Value>,
) -> Outcome<B, B::Value> {
    let (name, selector) = (&term.given[0], values.get_for(&term.given[0], term)?);
    Error::unless_shaped(name, &B::shape(selector), &[values.rows()?])?;
    // Inside a sum over the selector, all rows take the same option.
    let Some(index) = values.state(name) else {
        return B::choose(
            selector,
            &B::stack(options.iter().map(result).collect::<Outcome<B, _>>()?)?,
        );
    };
    let problem =
        || format!("`{name}` has more states than the {} options of {term}", options.len());
    result(options.get(index).ok_or_else(|| Error::query(problem()))?)
}

/// The Normal that a product of experts comes to.
pub(super) fn agreement<B: Backend>(
    experts: &[Named<B>],
    values: &Values<B>,
) -> Outcome<B, Box<B::Factor>> {
    let mut sums: Option<[B::Value; 2]> = None;
    for expert in experts {
        let term = expert.terms().next().expect("a product has a factor");
        let normal = term.resolve(values, |one, inputs| one.as_normal(inputs))?.flatten();
        let fault = || Error::query(format!("the expert {expert} is not Normal"));
        let [mean, std_dev] = normal.ok_or_else(fault)?;
        let precision = B::power(&std_dev, -2.0)?;
        let weighted = B::multiply(&mean, &precision)?;
        sums = Some(match sums {
            Some([all_weighted, total]) => {
                Error::unless_shaped(&term.variables[0], &B::shape(&mean), &B::shape(&total))?;
                [B::add(all_weighted, weighted)?, B::add(total, precision)?]
            }
            None => [weighted, precision],
        });
    }
    let [weighted, total] = sums.expect("there is an expert");
    Ok(B::normal(B::multiply(&weighted, &B::power(&total, -1.0)?)?, B::power(&total, -0.5)?))
}
