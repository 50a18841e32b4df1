//! Summing or integrating a variable out of a product.

use std::sync::Arc;

use super::term::{Body, Term};
use super::{Backend, Conditional, Named, Outcome, Values};
use crate::{Error, Result};

/// The distribution of a hidden variable's descendants.
pub(super) struct Marginal<B: Backend> {
    /// The hidden variable's own factor, which comes last in print order, and its descendants'.
    pub joint: Named<B>,
    /// A variable of this name outside is another one.
    pub hidden: String,
    samples: usize,
}

impl<B: Backend> Named<B> {
    /// The distribution of the other variables.
    ///
    /// If `variable` has at most [`MAX_SUMMED_STATES`](super::MAX_SUMMED_STATES) states, they are summed, and
    /// the density is exact. Otherwise it is the mean over `samples` draws, and needs
    /// [`estimate_ln_likelihood`](Self::estimate_ln_likelihood). That mean is unbiased, so its
    /// logarithm is too low on average.
    pub fn marginalize(&self, variable: &str, samples: usize) -> Result<Self> {
        let generates = |term: &&Arc<Term<B>>| term.variables.iter().any(|own| own == variable);
        let Some(source) = self.terms.iter().find(generates) else {
            return Err(Error::query(format!("{self} does not generate `{variable}`")));
        };
        if samples == 0 || self.variables().len() == 1 {
            let needs = "another variable and at least one sample";
            return Err(Error::query(format!("summing `{variable}` out of {self} needs {needs}")));
        }
        let others = self.terms.iter().filter(|term| !Arc::ptr_eq(term, source)).cloned();
        if let Body::Marginal(outer) = &source.body {
            // The sum that is there already stays the outer one.
            let Marginal { joint, hidden, samples: outer_samples } =
                outer.apart_from(&self.names());
            let opened = Self::from_terms(others.chain(joint.terms).collect())?;
            return opened.marginalize(variable, samples)?.marginalize(&hidden, outer_samples);
        }

        let mut reached = vec![variable];
        let reads =
            |term: &Term<B>, names: &[&str]| term.given.iter().any(|n| names.contains(&&**n));
        for term in self.terms().rev() {
            if reads(term, &reached) {
                reached.extend(term.variables.iter().map(String::as_str));
            }
        }
        let (inside, mut outside): (Vec<_>, Vec<_>) =
            others.partition(|term| reads(term, &reached));
        if !inside.is_empty() {
            let joint = Self::from_terms([inside, vec![source.clone()]].concat())?;
            let kept = joint.variables().into_iter().filter(|name| *name != variable);
            let variables = kept.map(String::from).collect();
            let given = joint.given().into_iter().map(String::from).collect();
            let body = Body::Marginal(Marginal { joint, hidden: variable.into(), samples });
            outside.insert(0, Arc::new(Term { symbol: source.symbol, variables, given, body }));
        }
        Self::from_terms(outside)
    }
}

impl<B: Backend> Marginal<B> {
    pub fn sample(
        &self,
        variables: &[String],
        values: &mut Values<B>,
        rng: &mut B::Rng,
    ) -> Outcome<B, ()> {
        let mut drawn = self.joint.sample(&self.visible(values)?, rng)?;
        for variable in variables {
            values.insert(variable, drawn.remove(variable).expect("the joint generates it"));
        }
        Ok(())
    }

    pub fn score(&self, values: &Values<B>, mut rng: Option<&mut B::Rng>) -> Outcome<B, B::Value> {
        let values = self.visible(values)?;
        let source = self.joint.terms().next_back().expect("a product has a factor");
        if source.determine(&values)?.is_some() {
            return self.joint.score(self.joint.terms(), &values, rng);
        }
        if let Some(states) = source.resolve(&values, |one, inputs| one.states(inputs))?.flatten() {
            let mut scores = Vec::new();
            for (index, state) in states.into_iter().enumerate() {
                let values = values.clone().with_state(&self.hidden, index, state);
                scores.push(self.joint.score(self.joint.terms(), &values, rng.as_deref_mut())?);
            }
            return B::ln_sum_exp(&B::stack(scores)?, 0.0);
        }
        let Some(rng) = rng else {
            let problem = format!("`{}` has too many values to sum", self.hidden);
            return Err(Error::query(format!("{problem}; use `estimate_ln_likelihood`")).into());
        };
        let (rows, mut draws) = (values.rows()?, values.samples(self.samples)?.flat()?);
        source.sample(&mut draws, rng)?;
        let descendants = self.joint.terms().take(self.joint.terms().len() - 1);
        let mut extra = None;
        if !source.is_reparameterised() {
            // The draws' own parameters then get their gradient through the weights.
            draws.insert(&self.hidden, B::detach(draws.get(&self.hidden)?));
            extra = Some(B::gradient_only(&source.score(&draws, Some(rng))?));
        }
        let scores = extra
            .into_iter()
            .try_fold(self.joint.score(descendants, &draws, Some(rng))?, B::add)?;
        B::ln_sum_exp(&B::reshape(&scores, &[self.samples, rows])?, -(self.samples as f64).ln())
    }

    pub fn renamed(&self, from: &str, to: &str) -> Self {
        let apart = self.apart_from(&[from, to]);
        Self { joint: apart.joint.renamed(from, to), ..apart }
    }

    /// The same, with a hidden name that is none of `names`.
    fn apart_from(&self, names: &[&str]) -> Self {
        let (mut hidden, own) = (self.hidden.clone(), self.joint.names());
        while names.contains(&&*hidden) || (hidden != self.hidden && own.contains(&&*hidden)) {
            hidden.push('\'');
        }
        Self { joint: self.joint.renamed(&self.hidden, &hidden), hidden, samples: self.samples }
    }

    fn visible(&self, values: &Values<B>) -> Result<Values<B>> {
        let names = self.joint.names();
        values.only(|name| name != self.hidden && names.contains(&name))
    }
}
