//! One factor of a product: a family, or a combination of other distributions.

use std::sync::Arc;

use super::marginal::Marginal;
use super::{Backend, Conditional, Inputs, Named, Outcome, Values, combination};
use crate::Result;

/// One factor of a product, with the names of its variables.
pub struct Term<B: Backend> {
    /// The letter that it prints with.
    pub(super) symbol: char,
    /// Only a marginal can have more than one.
    pub(super) variables: Vec<String>,
    pub(super) given: Vec<String>,
    pub(super) body: Body<B>,
}

pub(super) enum Body<B: Backend> {
    Factor(Arc<B::Factor>),
    Marginal(Marginal<B>),
    /// The first condition is the index of one of these.
    Switch(Vec<Named<B>>),
    Experts(Vec<Named<B>>),
}

impl<B: Backend> Term<B> {
    /// The variables that it generates.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The variables that it is conditioned on.
    pub fn given(&self) -> &[String] {
        &self.given
    }

    /// Its family, such as `Normal`, or the way in which it combines others.
    pub fn family(&self) -> &str {
        match &self.body {
            Body::Factor(factor) => factor.family(),
            Body::Marginal(_) => "marginal",
            Body::Switch(_) => "switch",
            Body::Experts(_) => "product of experts",
        }
    }

    /// The factors that it is made of, at any depth.
    pub fn factors(&self) -> Vec<&B::Factor> {
        match &self.body {
            Body::Factor(factor) => vec![factor],
            _ => self.parts().iter().flat_map(Named::terms).flat_map(Self::factors).collect(),
        }
    }

    /// Whether gradients flow through its draws.
    pub fn is_reparameterised(&self) -> bool {
        self.factors().into_iter().all(Conditional::is_reparameterised)
    }

    /// If it comes to a single family at these `values`, what `inspect` makes of that.
    pub fn resolve<T>(
        &self,
        values: &Values<B>,
        inspect: impl FnOnce(&B::Factor, &Inputs<B>) -> Outcome<B, T>,
    ) -> Outcome<B, Option<T>> {
        match &self.body {
            Body::Factor(factor) => inspect(factor, &self.inputs(values)?).map(Some),
            Body::Experts(experts) => {
                inspect(&*combination::agreement(experts, values)?, &self.inputs(values)?).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Adds draws of those of its variables that have no value.
    pub(super) fn sample(&self, values: &mut Values<B>, rng: &mut B::Rng) -> Outcome<B, ()> {
        if self.variables.iter().all(|variable| values.contains(variable)) {
            return Ok(());
        }
        let draw = match &self.body {
            Body::Marginal(marginal) => return marginal.sample(&self.variables, values, rng),
            Body::Switch(options) => combination::sample_switch(self, options, values, rng)?,
            _ => self.resolve(values, |one, inputs| one.sample(inputs, rng))?.expect("it is one"),
        };
        values.insert(&self.variables[0], draw);
        Ok(())
    }

    pub(super) fn score(
        &self,
        values: &Values<B>,
        rng: Option<&mut B::Rng>,
    ) -> Outcome<B, B::Value> {
        match &self.body {
            Body::Marginal(marginal) => marginal.score(values, rng),
            Body::Switch(options) => combination::score_switch(self, options, values, rng),
            _ => {
                let score = |one: &B::Factor, inputs: &Inputs<B>| {
                    one.ln_likelihood(values.get_for(&self.variables[0], self)?, inputs)
                };
                Ok(self.resolve(values, score)?.expect("it is one family"))
            }
        }
    }

    /// Its value, if it is a deterministic node.
    pub(super) fn determine(&self, values: &Values<B>) -> Outcome<B, Option<B::Value>> {
        match &self.body {
            Body::Factor(factor) => factor.determine(&self.inputs(values)?),
            _ => Ok(None),
        }
    }

    pub(super) fn renamed(&self, from: &str, to: &str) -> Self {
        let swap = |name: &String| if name == from { to.into() } else { name.clone() };
        let each = |parts: &[Named<B>]| parts.iter().map(|part| part.renamed(from, to)).collect();
        let body = match &self.body {
            Body::Factor(factor) => Body::Factor(factor.clone()),
            Body::Marginal(marginal) => Body::Marginal(marginal.renamed(from, to)),
            Body::Switch(options) => Body::Switch(each(options)),
            Body::Experts(experts) => Body::Experts(each(experts)),
        };
        let [variables, given] =
            [&self.variables, &self.given].map(|all| all.iter().map(swap).collect());
        Self { symbol: self.symbol, variables, given, body }
    }

    /// The distributions that it combines.
    pub(super) fn parts(&self) -> &[Named<B>] {
        match &self.body {
            Body::Factor(_) => &[],
            Body::Marginal(marginal) => std::slice::from_ref(&marginal.joint),
            Body::Switch(parts) | Body::Experts(parts) => parts,
        }
    }

    fn inputs<'a>(&'a self, values: &'a Values<B>) -> Result<Inputs<'a, B>> {
        let given = self.given.iter().map(|name| values.get_for(name, self));
        let (given, rows) = (given.collect::<Result<_>>()?, values.rows()?);
        Ok(Inputs { variable: &self.variables[0], names: &self.given, given, rows })
    }
}
