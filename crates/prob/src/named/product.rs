//! A product of named factors: building it, sampling it and scoring values under it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Mul;
use std::sync::Arc;

use super::order::print_order;
use super::term::{Body, Term};
use super::{Backend, Outcome, Values};
use crate::{Error, Result};

/// A distribution of named variables: one factor such as `p(x|mu)`, or a product of several.
///
/// `*` works on values and on references, and shares the factors. It gives a `Result` that can be
/// multiplied further, as in `(&a * &b * &c)?`. A product fails with [`Error::Cycle`] or
/// [`Error::GeneratedTwice`].
///
/// `{}` prints the short form, `p(a,x) = p(a|x)p(x)`. `{:#}` adds each factor's family and
/// details, parents first.
pub struct Named<B: Backend> {
    /// As written. This decides ties in the order, however the product was bracketed.
    pub(super) terms: Vec<Arc<Term<B>>>,
    /// Indices into `terms`, children first.
    order: Vec<usize>,
}

impl<B: Backend> Named<B> {
    /// `p(variable)`, for a factor that depends on nothing.
    pub fn unconditional(variable: impl Into<String>, factor: Box<B::Factor>) -> Self {
        let (variables, body) = (vec![variable.into()], Body::Factor(factor.into()));
        let term = Term { symbol: 'p', variables, given: Vec::new(), body };
        Self { terms: vec![Arc::new(term)], order: vec![0] }
    }

    /// `p(variable|given)`. The factor receives the conditioning values in this order.
    ///
    /// Fails if the variable is given itself, or another is given twice.
    pub fn conditional(
        variable: impl Into<String>,
        given: impl IntoIterator<Item = impl Into<String>>,
        factor: Box<B::Factor>,
    ) -> Result<Self> {
        let given = given.into_iter().map(Into::into).collect();
        let (variables, body) = (vec![variable.into()], Body::Factor(factor.into()));
        let term = Term { symbol: 'p', variables, given, body };
        let mut seen = HashSet::new();
        if let Some(name) = term.given.iter().find(|name| !seen.insert(*name)) {
            let among = format!("the conditions of {term}");
            return Err(Error::Duplicate { name: name.clone(), among });
        }
        Self::of_term(term)
    }

    /// The factors in print order: each is the leftmost on which no remaining factor depends.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = &Term<B>> + ExactSizeIterator {
        self.order.iter().map(|&index| &*self.terms[index])
    }

    /// The variables that it generates, in print order.
    pub fn variables(&self) -> Vec<&str> {
        self.terms().flat_map(Term::variables).map(String::as_str).collect()
    }

    /// The variables that it depends on and does not generate.
    pub fn given(&self) -> Vec<&str> {
        let mut seen: HashSet<_> = self.variables().into_iter().collect();
        let conditions = self.terms().flat_map(Term::given).map(String::as_str);
        conditions.filter(|name| seen.insert(name)).collect()
    }

    /// The family of a single factor, such as `Normal`. A product has none.
    pub fn family(&self) -> Option<&str> {
        (self.terms.len() == 1).then(|| self.terms[0].family())
    }

    /// The same, printed with another letter than `p`.
    #[must_use]
    pub fn called(&self, symbol: char) -> Self {
        // Renaming nothing makes a copy that shares the factors.
        let call = |term: &Arc<Term<B>>| Arc::new(Term { symbol, ..term.renamed("", "") });
        Self { terms: self.terms.iter().map(call).collect(), order: self.order.clone() }
    }

    /// The letter that it prints with: that of its first factor.
    pub fn symbol(&self) -> char {
        self.terms[self.order[0]].symbol
    }

    /// The same with another name for a variable, generated or given. The factors are shared.
    pub fn rename(&self, from: &str, to: &str) -> Result<Self> {
        let names = self.names();
        if !names.contains(&from) {
            return Err(Error::query(format!("{self} has no variable `{from}` to rename")));
        } else if from != to && names.contains(&to) {
            return Err(Error::Duplicate {
                name: to.into(),
                among: format!("the variables of {self}"),
            });
        }
        Ok(self.renamed(from, to))
    }

    /// The product of the factors that `keep` picks, if it picks any.
    pub fn part(&self, keep: impl Fn(&Term<B>) -> bool) -> Option<Self> {
        let terms: Vec<_> = self.terms.iter().filter(|term| keep(term)).cloned().collect();
        (!terms.is_empty()).then(|| Self::from_terms(terms).expect("a part of a product is one"))
    }

    /// Draws each variable that has no value yet, parents first, and returns old and new together.
    ///
    /// A value for one of the distribution's own variables is kept and used by its children. Its
    /// parents are drawn as usual, not from their posterior.
    ///
    /// Fails with [`Error::MissingValue`] if a conditioning value is absent, and with
    /// [`Error::Batch`] if the values differ in their number of rows.
    pub fn sample(&self, given: &Values<B>, rng: &mut B::Rng) -> Outcome<B, Values<B>> {
        let mut values = given.flat()?;
        self.terms().rev().try_for_each(|term| term.sample(&mut values, rng))?;
        values.shaped_like(given)
    }

    /// The natural logarithm of the density of each row, with shape `[rows]`, or `[samples, rows]`
    /// for values with [`samples`](Values::samples). Deterministic nodes are computed afresh.
    ///
    /// Fails with [`Error::MissingValue`] unless every other variable has a value.
    pub fn ln_likelihood(&self, values: &Values<B>) -> Outcome<B, B::Value> {
        values.fold(self.score(self.terms(), &values.flat()?, None)?)
    }

    /// The same, where a variable was [summed out](Self::marginalize) that must be sampled.
    pub fn estimate_ln_likelihood(
        &self,
        values: &Values<B>,
        rng: &mut B::Rng,
    ) -> Outcome<B, B::Value> {
        values.fold(self.score(self.terms(), &values.flat()?, Some(rng))?)
    }

    /// The sum of the scores of `terms`, which are in print order.
    pub(super) fn score<'a>(
        &'a self,
        terms: impl DoubleEndedIterator<Item = &'a Term<B>>,
        values: &Values<B>,
        mut rng: Option<&mut B::Rng>,
    ) -> Outcome<B, B::Value> {
        let (mut values, mut sum) = (Cow::Borrowed(values), None);
        for term in terms.rev() {
            if let Some(value) = term.determine(&values)? {
                values.to_mut().insert(&term.variables[0], value);
                continue;
            }
            let score = term.score(&values, rng.as_deref_mut())?;
            sum = Some(match sum {
                Some(sum) => B::add(sum, score)?,
                None => score,
            });
        }
        sum.ok_or_else(|| {
            Error::query(format!("{self} has no density: it is deterministic")).into()
        })
    }

    /// The variables, generated and given.
    pub(super) fn names(&self) -> Vec<&str> {
        [self.variables(), self.given()].concat()
    }

    pub(super) fn renamed(&self, from: &str, to: &str) -> Self {
        let terms = self.terms.iter().map(|term| Arc::new(term.renamed(from, to))).collect();
        Self { terms, order: self.order.clone() }
    }

    pub(super) fn of_term(term: Term<B>) -> Result<Self> {
        Self::from_terms(vec![Arc::new(term)])
    }

    pub(super) fn from_terms(terms: Vec<Arc<Term<B>>>) -> Result<Self> {
        Ok(Self { order: print_order(&terms)?, terms })
    }

    fn times(&self, other: &Self) -> Result<Self> {
        Self::from_terms(self.terms.iter().chain(&other.terms).cloned().collect())
    }
}

impl<B: Backend> Clone for Named<B> {
    fn clone(&self) -> Self {
        Self { terms: self.terms.clone(), order: self.order.clone() }
    }
}

macro_rules! multiply_by {
    ($($right:ty),*) => {$(
        impl<B: Backend> Mul<$right> for &Named<B> {
            type Output = Result<Named<B>>;
            fn mul(self, right: $right) -> Self::Output {
                self.times(&right)
            }
        }

        impl<B: Backend> Mul<$right> for Named<B> {
            type Output = Result<Named<B>>;
            fn mul(self, right: $right) -> Self::Output {
                &self * right
            }
        }

        impl<B: Backend> Mul<$right> for Result<Named<B>> {
            type Output = Result<Named<B>>;
            fn mul(self, right: $right) -> Self::Output {
                self? * right
            }
        }

        impl<B: Backend> Mul<Result<Named<B>>> for $right {
            type Output = Result<Named<B>>;
            fn mul(self, right: Result<Named<B>>) -> Self::Output {
                self * right?
            }
        }
    )*};
}

multiply_by!(Named<B>, &Named<B>);
