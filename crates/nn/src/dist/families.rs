//! The families, as users name them.
//!
//! Each gives `p(variable|...)`, conditioned on the variables that its parameters read, in
//! alphabetical order. Parameters have one shape, `[rows, ...]`, unless they are plain numbers.

use tch::{Kind, Tensor};

use super::factor::{Node, Parametric};
use super::law::DistributionKind;
use super::tensors::states;
use super::{Distribution, Expr};
use crate::{Device, Error, Result};

/// Declares a family's type, and constructors that take its parameters in the order of [`DistributionKind`].
macro_rules! family {
    ($(#[$doc:meta])* $name:ident: $($(#[$about:meta])* $new:ident($($parameter:ident),+) = $family:ident),+) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name;

        impl $name {$(
            $(#[$about])*
            pub fn $new(variable: impl Into<String>, $($parameter: impl Into<Expr>),+) -> Result<Distribution> {
                Parametric::named(variable.into(), DistributionKind::$family, vec![$($parameter.into()),+])
            }
        )+}
    };
}

family! {
    /// Independent Normal elements. Draws are reparameterised.
    Normal:
    /// With a standard deviation above 0.
    named(mean, std_dev) = Normal
}

family! {
    /// Independent Laplace elements. Draws are reparameterised.
    Laplace:
    /// With a scale above 0.
    named(location, scale) = Laplace
}

family! {
    /// Independent elements that are 0 or 1. It also scores grey values between those, by their
    /// cross-entropy; any other has the log-likelihood minus infinity.
    Bernoulli:
    /// From the log odds of a 1.
    from_logits(logits) = Bernoulli,
    /// From the probability of a 1.
    from_probabilities(probabilities) = BernoulliByProbability
}

family! {
    /// An index into the last dimension of its parameter, which a value therefore lacks.
    Categorical:
    /// From logarithms of weights.
    from_logits(logits) = Categorical,
    /// From probabilities, which sum to 1.
    from_probabilities(probabilities) = CategoricalByProbability
}

family! {
    /// The binary Concrete distribution on (0, 1) (Maddison et al., 2017). Draws are
    /// reparameterised, and near a Bernoulli's at a low temperature.
    RelaxedBernoulli:
    /// With a temperature above 0.
    from_logits(logits, temperature) = RelaxedBernoulli
}

family! {
    /// The Concrete or Gumbel-softmax distribution on the simplex of the last dimension. Draws are
    /// reparameterised, and near one-hot at a low temperature.
    RelaxedCategorical:
    /// With a temperature above 0, which is a plain number.
    from_logits(logits, temperature) = RelaxedCategorical
}

family! {
    /// Independent Beta elements. Draws are implicitly reparameterised (Figurnov et al., 2018).
    Beta:
    /// With both parameters above 0.
    named(alpha, beta) = Beta
}

family! {
    /// Independent Gamma elements. Draws are implicitly reparameterised.
    Gamma:
    /// With both parameters above 0. The mean is `shape / rate`.
    with_rate(shape, rate) = Gamma
}

family! {
    /// The Dirichlet on the simplex of the last dimension. Draws are implicitly reparameterised.
    Dirichlet:
    /// With each concentration above 0.
    named(alpha) = Dirichlet
}

/// A node with no density, whose value follows from other variables.
#[derive(Debug)]
pub struct Deterministic;

impl Deterministic {
    /// `variable = value`.
    pub fn named(variable: impl Into<String>, value: Expr) -> Result<Distribution> {
        Node::named(variable.into(), value)
    }
}

impl Normal {
    /// Mean 0 and standard deviation 1, with rows of this `shape`.
    pub fn standard(
        variable: impl Into<String>,
        shape: impl AsRef<[i64]>,
        device: Device,
    ) -> Result<Distribution> {
        let zeros = Tensor::f_zeros(shape.as_ref(), (Kind::Float, device.resolve()?))?;
        Self::named(variable, Expr::constant(zeros), 1.0)
    }
}

impl Categorical {
    /// A table of one variable given any others, such as a [`prob::FactorGraph`] holds. Its values
    /// and its conditioning values are indices of states, with shape `[rows]`.
    pub fn from_table(table: &prob::Table, device: Device) -> Result<Distribution> {
        let [variable] = &table.variables()[table.given().len()..] else {
            return Err(Error::Data(
                "a factor is a table of one variable, given any others".into(),
            ));
        };
        let shape: Vec<i64> = table.variables().iter().map(|v| v.states().len() as i64).collect();
        let cells = Tensor::from_slice(table.values()).to_kind(Kind::Float).f_view(&shape[..])?;
        let cells = cells.f_to(device.resolve()?)?;
        if table.given().is_empty() {
            return Self::from_probabilities(variable.name(), Expr::constant(cells));
        }
        let given = table.given().iter().map(|parent| Expr::variable(parent.name()));
        let row = Expr::function("table", given, [], move |given| {
            let index = |(value, &count): (&Tensor, &i64)| match value.dim() {
                1 => states(value, count, "a table's condition").map(Some),
                _ => Err(Error::shape("a table's condition", value, "[rows]")),
            };
            Ok(cells.f_index(&given.iter().zip(&shape).map(index).collect::<Result<Vec<_>>>()?)?)
        });
        Self::from_probabilities(variable.name(), row)
    }
}
