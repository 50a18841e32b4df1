//! What a crate implements to have named distributions over its own values.

use crate::{Error, Result};

/// A result with the error of the backend `B`.
pub type Outcome<B, T> = std::result::Result<T, <B as Backend>::Error>;

/// The most states that a variable may have for a sum over them to be exact.
pub const MAX_SUMMED_STATES: usize = 1024;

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

    /// The same value, through which no gradient flows.
    fn detach(value: &Self::Value) -> Self::Value;

    /// Zeros that have the gradient of `value`, if values have gradients.
    fn gradient_only(value: &Self::Value) -> Self::Value;

    /// The length of each axis.
    fn shape(value: &Self::Value) -> Vec<usize>;

    /// The same elements in another shape.
    fn reshape(value: &Self::Value, shape: &[usize]) -> Outcome<Self, Self::Value>;

    /// Values of one shape, along a new first axis.
    fn stack(values: Vec<Self::Value>) -> Outcome<Self, Self::Value>;

    /// For each row, that row of the option which `index`, `[rows]`, names among `options`,
    /// `[options, rows, ...]`.
    fn choose(index: &Self::Value, options: &Self::Value) -> Outcome<Self, Self::Value>;

    /// The sum of two values of one shape.
    fn add(left: Self::Value, right: Self::Value) -> Outcome<Self, Self::Value>;

    /// The product of two values of one shape, element by element.
    fn multiply(left: &Self::Value, right: &Self::Value) -> Outcome<Self, Self::Value>;

    /// Each element to a power.
    fn power(value: &Self::Value, exponent: f64) -> Outcome<Self, Self::Value>;

    /// `offset` plus the logarithm of the sum of the exponentials along the first axis.
    fn ln_sum_exp(value: &Self::Value, offset: f64) -> Outcome<Self, Self::Value>;

    /// The Normal with these parameters for each element of each row.
    fn normal(mean: Self::Value, std_dev: Self::Value) -> Box<Self::Factor>;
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
    fn sample(&self, inputs: &Inputs<B>, rng: &mut B::Rng) -> Outcome<B, B::Value>;

    /// The natural logarithm of the density of each row of `value`, with shape `[rows]`.
    fn ln_likelihood(&self, value: &B::Value, inputs: &Inputs<B>) -> Outcome<B, B::Value>;

    /// Whether gradients flow through its draws. If not, means over them use the score function.
    fn is_reparameterised(&self) -> bool {
        false
    }

    /// The value of a deterministic node, which has no density of its own.
    fn determine(&self, _inputs: &Inputs<B>) -> Outcome<B, Option<B::Value>> {
        Ok(None)
    }

    /// Each value that a row can take, repeated in all rows, if there are at most [`MAX_SUMMED_STATES`].
    /// Where a row is one number, they are 0, 1, 2 and so on.
    fn states(&self, _inputs: &Inputs<B>) -> Outcome<B, Option<Vec<B::Value>>> {
        Ok(None)
    }

    /// For a Normal, the mean and the standard deviation of each element of each row.
    fn as_normal(&self, _inputs: &Inputs<B>) -> Outcome<B, Option<[B::Value; 2]>> {
        Ok(None)
    }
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
