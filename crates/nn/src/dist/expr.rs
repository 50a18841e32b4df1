//! The parameters of a distribution, as functions of other variables.

use std::fmt;
use std::rc::Rc;

use prob::named::Inputs;
use tch::{Kind, Tensor};

use super::Tensors;
use crate::{Activation, Error, Mlp, Result};

/// A constant, another variable, or a network's output.
///
/// A part that two parameters share, such as the hidden layer under a mean and a standard
/// deviation, is computed once.
#[derive(Debug, Clone)]
pub struct Expr(Rc<Node>);

#[derive(Debug)]
struct Node {
    operation: Operation,
    operands: Vec<Expr>,
}

#[derive(Debug)]
enum Operation {
    Number(f64),
    Constant(Tensor),
    Variable(String),
    Network(Mlp),
    Activation(Activation),
    Softplus,
    Join,
}

impl Expr {
    /// The value of the variable `name`.
    pub fn variable(name: impl Into<String>) -> Self {
        Self::new(Operation::Variable(name.into()), [])
    }

    /// The same tensor in every row. It has no batch dimension, and is learnt if it requires a
    /// gradient. A plain number converts into an `Expr` too, and stands for every element.
    pub fn constant(value: Tensor) -> Self {
        Self::new(Operation::Constant(value), [])
    }

    /// The output of `network` for this, without dropout. The weights are shared, not copied.
    #[must_use]
    pub fn through(&self, network: &Mlp) -> Self {
        Self::new(Operation::Network(network.share()), [self])
    }

    /// This, through an activation.
    #[must_use]
    pub fn apply(&self, activation: Activation) -> Self {
        Self::new(Operation::Activation(activation), [self])
    }

    /// max(0, this).
    #[must_use]
    pub fn relu(&self) -> Self {
        self.apply(Activation::Relu)
    }

    /// ln(1 + exp(this)), which is positive.
    #[must_use]
    pub fn softplus(&self) -> Self {
        Self::new(Operation::Softplus, [self])
    }

    /// This and `other` side by side, along their last dimension.
    #[must_use]
    pub fn join(&self, other: &Self) -> Self {
        Self::new(Operation::Join, [self, other])
    }

    /// The variables that it reads, with repeats.
    pub(super) fn variables(&self) -> Vec<String> {
        match &self.0.operation {
            Operation::Variable(name) => vec![name.clone()],
            _ => self.0.operands.iter().flat_map(Self::variables).collect(),
        }
    }

    /// The tensors that it can learn, with repeats.
    pub(super) fn parameters(&self) -> Vec<Tensor> {
        let own = match &self.0.operation {
            Operation::Constant(value) if value.requires_grad() => vec![value.shallow_clone()],
            Operation::Network(network) => network.parameters(),
            _ => Vec::new(),
        };
        self.0.operands.iter().flat_map(Self::parameters).chain(own).collect()
    }

    /// The value of each of `expressions`: `[rows, ...]`, or with no dimensions for a number.
    pub(super) fn evaluate<const N: usize>(
        expressions: [&Self; N],
        inputs: &Inputs<Tensors>,
    ) -> Result<[Tensor; N]> {
        let mut known = Vec::new();
        let values = expressions.iter().map(|expression| expression.value(inputs, &mut known));
        Ok(values.collect::<Result<Vec<_>>>()?.try_into().expect("there is a value for each"))
    }

    fn new<const N: usize>(operation: Operation, operands: [&Self; N]) -> Self {
        Self(Rc::new(Node { operation, operands: operands.map(Self::clone).into() }))
    }

    fn value(&self, inputs: &Inputs<Tensors>, known: &mut Vec<(Self, Tensor)>) -> Result<Tensor> {
        if let Some((_, value)) = known.iter().find(|(other, _)| Rc::ptr_eq(&self.0, &other.0)) {
            return Ok(value.shallow_clone());
        }
        let operands = self.0.operands.iter().map(|operand| operand.value(inputs, known));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let value = match &self.0.operation {
            Operation::Number(number) => Tensor::from(*number as f32),
            Operation::Constant(value) => {
                value.expand([vec![inputs.rows() as i64], value.size()].concat(), false)
            }
            Operation::Variable(name) => {
                let at = inputs.names().iter().position(|given| given == name);
                inputs.given()[at.expect("a factor is given what it reads")].to_kind(Kind::Float)
            }
            Operation::Network(network) => {
                // Otherwise a vector with one value a row could pass for a single row.
                if operands[0].dim() < 2
                    || operands[0].size().last() != Some(&(network.inputs() as _))
                {
                    let expected = format!("[{}, {}]", inputs.rows(), network.inputs());
                    return Err(Error::shape(
                        format!("`{}`", self.0.operands[0]),
                        &operands[0],
                        expected,
                    ));
                }
                network.forward(&operands[0])?
            }
            Operation::Activation(activation) => activation.apply(&operands[0]),
            Operation::Softplus => operands[0].softplus(),
            Operation::Join => Tensor::f_cat(&operands, -1)?,
        };
        known.push((self.clone(), value.shallow_clone()));
        Ok(value)
    }
}

impl From<f64> for Expr {
    fn from(number: f64) -> Self {
        Self::new(Operation::Number(number), [])
    }
}

/// The formula, as in `softplus(Linear(10, 20)(x))`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operands = self.0.operands.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match &self.0.operation {
            Operation::Number(number) => write!(f, "{number}"),
            Operation::Constant(value) => write!(f, "constant{:?}", value.size()),
            Operation::Variable(name) => write!(f, "{name}"),
            Operation::Network(network) if network.architecture().sizes.len() == 2 => {
                write!(f, "{network}({operands})")
            }
            Operation::Network(network) => write!(f, "[{network}]({operands})"),
            Operation::Activation(activation) => write!(f, "{activation}({operands})"),
            Operation::Softplus => write!(f, "softplus({operands})"),
            Operation::Join => write!(f, "join({operands})"),
        }
    }
}
