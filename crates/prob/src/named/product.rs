//! A product of named factors: building it, sampling it and scoring values under it.

use std::collections::HashSet;
use std::ops::Mul;
use std::sync::Arc;

use super::order::print_order;
use super::{Backend, Conditional, Inputs, Values};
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
    terms: Vec<Arc<Term<B>>>,
    /// Indices into `terms`, children first.
    order: Vec<usize>,
}

/// One factor of a product, with the names of its variables.
pub struct Term<B: Backend> {
    variable: String,
    given: Vec<String>,
    factor: Box<B::Factor>,
}

impl<B: Backend> Named<B> {
    /// `p(variable)`, for a factor that depends on nothing.
    pub fn unconditional(variable: impl Into<String>, factor: Box<B::Factor>) -> Self {
        Self::single(Term { variable: variable.into(), given: Vec::new(), factor })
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
        let term = Term { variable: variable.into(), given, factor };
        let mut seen = HashSet::new();
        if let Some(name) = term.given.iter().find(|name| !seen.insert(*name)) {
            let among = format!("the conditions of {term}");
            return Err(Error::Duplicate { name: name.clone(), among });
        }
        Self::from_terms(vec![Arc::new(term)])
    }

    /// The factors in print order: each is the leftmost on which no remaining factor depends.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = &Term<B>> + ExactSizeIterator {
        self.order.iter().map(|&index| &*self.terms[index])
    }

    /// The variables that it generates, in print order.
    pub fn variables(&self) -> Vec<&str> {
        self.terms().map(Term::variable).collect()
    }

    /// The variables that it depends on and does not generate.
    pub fn given(&self) -> Vec<&str> {
        let mut seen: HashSet<_> = self.terms().map(Term::variable).collect();
        let conditions = self.terms().flat_map(Term::given).map(String::as_str);
        conditions.filter(|name| seen.insert(name)).collect()
    }

    /// The family of a single factor, such as `Normal`. A product has none.
    pub fn family(&self) -> Option<&str> {
        (self.terms.len() == 1).then(|| self.terms[0].factor.family())
    }

    /// Draws each variable that has no value yet, parents first, and returns old and new together.
    ///
    /// A value for one of the distribution's own variables is kept and used by its children. Its
    /// parents are drawn as usual, not from their posterior.
    ///
    /// Fails with [`Error::MissingValue`] if a conditioning value is absent, and with
    /// [`Error::Batch`] if the values differ in their number of rows.
    pub fn sample(
        &self,
        given: &Values<B>,
        rng: &mut B::Rng,
    ) -> std::result::Result<Values<B>, B::Error> {
        let rows = given.rows()?;
        let mut values = given.clone();
        for term in self.terms().rev().filter(|term| !given.contains(&term.variable)) {
            let draw = term.factor.sample(&term.inputs(&values, rows)?, rng)?;
            values.insert(&term.variable, draw);
        }
        Ok(values)
    }

    /// The natural logarithm of the density of each row, with shape `[rows]`.
    ///
    /// Fails with [`Error::MissingValue`] unless every variable, generated or given, has a value.
    pub fn log_likelihood(&self, values: &Values<B>) -> std::result::Result<B::Value, B::Error> {
        let rows = values.rows()?;
        let mut scores = self.terms().rev().map(|term| {
            let inputs = term.inputs(values, rows)?;
            term.factor.log_likelihood(values.get_for(&term.variable, term)?, &inputs)
        });
        let first = scores.next().expect("a product has a factor")?;
        scores.try_fold(first, |sum, score| B::add(sum, score?))
    }

    fn single(term: Term<B>) -> Self {
        Self { terms: vec![Arc::new(term)], order: vec![0] }
    }

    fn from_terms(terms: Vec<Arc<Term<B>>>) -> Result<Self> {
        Ok(Self { order: print_order(&terms)?, terms })
    }

    fn times(&self, other: &Self) -> Result<Self> {
        Self::from_terms(self.terms.iter().chain(&other.terms).cloned().collect())
    }
}

impl<B: Backend> Term<B> {
    /// The variable that it generates.
    pub fn variable(&self) -> &str {
        &self.variable
    }

    /// The variables that it is conditioned on.
    pub fn given(&self) -> &[String] {
        &self.given
    }

    /// The distribution itself.
    pub fn factor(&self) -> &B::Factor {
        &self.factor
    }

    /// Picks this factor's conditioning values out of `values`, whose batch has `rows` rows.
    pub fn inputs<'a>(&'a self, values: &'a Values<B>, rows: usize) -> Result<Inputs<'a, B>> {
        let given = self.given.iter().map(|name| values.get_for(name, self));
        let given = given.collect::<Result<_>>()?;
        Ok(Inputs { variable: &self.variable, names: &self.given, given, rows })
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
