//! What a crate implements to have named distributions over its own values.

use crate::{Error, Result};

/// A kind of value, with its random source, its errors and its factors.
///
/// It is implemented on a marker type, so the value may come from a third crate.
pub trait Backend: Sized {
    /// The value of one variable in every row of a batch. Its first axis is the batch.
    type Value;
    /// The source of randomness.
    type Rng: ?Sized;
    /// What sampling and scoring fail with.
    type Error: From<Error>;
    /// What a product is made of: `dyn Conditional<Self>`, or a trait object that can do more.
    type Factor: Conditional<Self> + ?Sized;

    /// Another handle on the same value, or else a copy.
    fn share(value: &Self::Value) -> Self::Value;

    /// The length of each axis.
    fn shape(value: &Self::Value) -> Vec<usize>;

    /// The sum of two values of shape `[rows]`.
    fn add(left: Self::Value, right: Self::Value) -> std::result::Result<Self::Value, Self::Error>;
}

/// The distribution of one variable, given the values of some others.
///
/// It holds no names: those belong to the [`Named`](super::Named) that wraps it.
pub trait Conditional<B: Backend> {
    /// The family, such as `Normal`.
    fn family(&self) -> &str;

    /// The lines under the family in the long form, such as parameters or layers with their sizes.
    fn details(&self) -> Vec<String> {
        Vec::new()
    }

    /// One draw for each of `inputs.rows()` rows.
    fn sample(
        &self,
        inputs: &Inputs<B>,
        rng: &mut B::Rng,
    ) -> std::result::Result<B::Value, B::Error>;

    /// The natural logarithm of the density of each row of `value`, with shape `[rows]`.
    fn log_likelihood(
        &self,
        value: &B::Value,
        inputs: &Inputs<B>,
    ) -> std::result::Result<B::Value, B::Error>;
}

/// The conditioning values of one factor. All are present, and have [`rows`](Self::rows) rows.
pub struct Inputs<'a, B: Backend> {
    pub(super) variable: &'a str,
    pub(super) names: &'a [String],
    pub(super) given: Vec<&'a B::Value>,
    pub(super) rows: usize,
}

impl<'a, B: Backend> Inputs<'a, B> {
    /// The variable that the factor generates, for error messages.
    pub fn variable(&self) -> &'a str {
        self.variable
    }

    /// The names of the conditioning variables, in the order declared.
    pub fn names(&self) -> &'a [String] {
        self.names
    }

    /// Their values, in the same order.
    pub fn given(&self) -> &[&'a B::Value] {
        &self.given
    }

    /// The size of the batch.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Refuses a value of the factor's own variable unless it has exactly the `expected` shape.
    /// Broadcasting it instead would score pairs of rows that do not belong together.
    pub fn check_shape(&self, value: &B::Value, expected: &[usize]) -> Result<()> {
        Error::unless_shaped(self.variable, &B::shape(value), expected)
    }
}
