//! The parameters of a distribution, as functions of other variables.

use std::fmt;
use std::ops::{Add, Div, Mul, Sub};
use std::rc::Rc;

use prob::named::Inputs;
use tch::{Kind, TchError, Tensor};

use super::tensors::states;
use super::{Tensors, memo};
use crate::{Activation, Error, Mlp, Result};

/// A constant, another variable, or a function of those, such as a network's output.
///
/// `+ - * /` take two of one shape, or a plain number; nothing else is broadcast. A part that two
/// parameters share, such as the layer under a mean and a standard deviation, is computed once.
#[derive(Clone)]
#[must_use]
pub struct Expr(Rc<Node>);

enum Node {
    Number(f64),
    Constant(Tensor),
    Variable(String),
    Function { name: String, operands: Vec<Expr>, parameters: Vec<Tensor>, apply: Box<Apply> },
}

type Apply = dyn Fn(&[Tensor]) -> Result<Tensor>;

impl Expr {
    /// The value of the variable `name`, as f32.
    pub fn variable(name: impl Into<String>) -> Self {
        Self(Rc::new(Node::Variable(name.into())))
    }

    /// The same tensor in every row. It has no batch dimension, and is learnt if it requires a
    /// gradient. A plain number converts into an `Expr` too, and stands for every element.
    pub fn constant(value: Tensor) -> Self {
        Self(Rc::new(Node::Constant(value)))
    }

    /// Any function of the `operands`' values, such as a tch module, whose trained tensors are
    /// `parameters`. It prints as `name`, and must treat each row on its own.
    pub fn function(
        name: impl Into<String>,
        operands: impl IntoIterator<Item = Self>,
        parameters: impl IntoIterator<Item = Tensor>,
        apply: impl Fn(&[Tensor]) -> Result<Tensor> + 'static,
    ) -> Self {
        let (operands, parameters) = (Vec::from_iter(operands), Vec::from_iter(parameters));
        Self(Rc::new(Node::Function {
            name: name.into(),
            operands,
            parameters,
            apply: Box::new(apply),
        }))
    }

    /// The output of `network` for this, without dropout. The weights are shared, not copied.
    pub fn through(&self, network: &Mlp) -> Self {
        let (network, operand) = (network.share(), self.clone());
        let single = network.architecture().sizes.len() == 2;
        let name = if single { network.to_string() } else { format!("[{network}]") };
        Self::function(name, [self.clone()], network.parameters(), move |values| {
            let shape = values[0].size();
            // Otherwise a vector with one value a row could pass for a single row.
            if shape.len() < 2 || shape.last() != Some(&(network.inputs() as i64)) {
                let expected = format!("[rows, {}]", network.inputs());
                return Err(Error::shape(format!("`{operand}`"), &values[0], expected));
            }
            network.forward(&values[0])
        })
    }

    /// This, through an activation.
    pub fn apply(&self, activation: Activation) -> Self {
        self.map(activation.to_string(), move |x| Ok(activation.apply(x)))
    }

    /// max(0, this).
    pub fn relu(&self) -> Self {
        self.apply(Activation::Relu)
    }

    /// ln(1 + exp(this)), which is positive.
    pub fn softplus(&self) -> Self {
        self.map("softplus", |x| Ok(x.f_softplus()?))
    }

    /// e to the power of this.
    pub fn exp(&self) -> Self {
        self.map("exp", |x| Ok(x.f_exp()?))
    }

    /// For indices below `classes`, a new last dimension that is 1 at the index and 0 elsewhere.
    pub fn one_hot(&self, classes: usize) -> Self {
        self.map("one_hot", move |x| {
            let all = Tensor::f_arange(classes as i64, (Kind::Int64, x.device()))?;
            let indices = states(x, classes as i64, "an index for one_hot")?;
            Ok(indices.unsqueeze(-1).eq_tensor(&all).to_kind(Kind::Float))
        })
    }

    /// The first and the second half of its last dimension.
    pub fn halves(&self) -> [Self; 2] {
        [(0, "first_half"), (1, "second_half")].map(|(index, name)| {
            self.map(name, move |x| match x.size()[..] {
                [_, .., width] if width % 2 == 0 => Ok(x.narrow(-1, index * width / 2, width / 2)),
                _ => Err(Error::shape("the value to halve", x, "[rows, ..., an even number]")),
            })
        })
    }

    /// This and `other` side by side, along their last dimension.
    pub fn join(&self, other: &Self) -> Self {
        Self::function("join", [self.clone(), other.clone()], [], |values| {
            match values.iter().find(|value| value.dim() < 2) {
                Some(flat) => Err(Error::shape("a value to join", flat, "[rows, ...]")),
                None => Ok(Tensor::f_cat(values, -1)?),
            }
        })
    }

    pub(super) fn map(
        &self,
        name: impl Into<String>,
        apply: impl Fn(&Tensor) -> Result<Tensor> + 'static,
    ) -> Self {
        Self::function(name, [self.clone()], [], move |values| apply(&values[0]))
    }

    fn arithmetic(
        self,
        sign: &str,
        other: Self,
        apply: fn(&Tensor, &Tensor) -> std::result::Result<Tensor, TchError>,
    ) -> Self {
        let right = other.clone();
        Self::function(sign, [self, other], [], move |pair| {
            if pair.iter().all(|value| value.dim() > 0) && pair[0].size() != pair[1].size() {
                return Err(Error::shape(
                    format!("`{right}`"),
                    &pair[1],
                    format!("{:?}", pair[0].size()),
                ));
            }
            Ok(apply(&pair[0], &pair[1])?)
        })
    }

    pub(super) fn inside_sigmoid(&self) -> Option<Self> {
        let Node::Function { name, operands, parameters, .. } = &*self.0 else { return None };
        let is_sigmoid = *name == Activation::Sigmoid.to_string() && parameters.is_empty();
        operands.first().filter(|_| is_sigmoid && operands.len() == 1).cloned()
    }

    /// Adds its nodes that are not in `nodes` yet, operands first.
    fn list(&self, nodes: &mut Vec<Self>) {
        if self.position(nodes).is_none() {
            if let Node::Function { operands, .. } = &*self.0 {
                operands.iter().for_each(|operand| operand.list(nodes));
            }
            nodes.push(self.clone());
        }
    }

    fn position(&self, nodes: &[Self]) -> Option<usize> {
        nodes.iter().position(|node| Rc::ptr_eq(&node.0, &self.0))
    }
}

/// Some expressions, in the order in which their nodes are computed.
pub(super) struct Program {
    pub results: Vec<Expr>,
    /// The variables read, in alphabetical order. Their values come in that order, even after
    /// they are renamed.
    pub variables: Vec<String>,
    nodes: Vec<Expr>,
}

impl Program {
    pub fn new(results: Vec<Expr>) -> Self {
        let mut nodes = Vec::new();
        results.iter().for_each(|result| result.list(&mut nodes));
        let name = |node: &Expr| {
            if let Node::Variable(name) = &*node.0 { Some(name.clone()) } else { None }
        };
        let mut variables: Vec<String> = nodes.iter().filter_map(name).collect();
        variables.sort();
        variables.dedup();
        Self { results, variables, nodes }
    }

    pub fn parameters(&self) -> Vec<Tensor> {
        let own = self.nodes.iter().flat_map(|node| match &*node.0 {
            Node::Constant(value) if value.requires_grad() => std::slice::from_ref(value),
            Node::Function { parameters, .. } => parameters,
            _ => &[],
        });
        own.map(Tensor::shallow_clone).collect()
    }

    /// The value of each result: `[rows, ...]`, or with no dimensions for a number.
    pub fn run(&self, inputs: &Inputs<Tensors>) -> Result<Vec<Tensor>> {
        memo::recall(self, inputs.rows(), inputs.given(), || {
            let mut values: Vec<Tensor> = Vec::new();
            let pick = |exprs: &[Expr], values: &[Tensor]| -> Vec<Tensor> {
                let known =
                    |expr: &Expr| &values[expr.position(&self.nodes).expect("it is listed")];
                exprs.iter().map(|expr| known(expr).shallow_clone()).collect()
            };
            for node in &self.nodes {
                values.push(match &*node.0 {
                    Node::Number(number) => Tensor::from(*number as f32),
                    Node::Constant(value) => {
                        let shape = [vec![inputs.rows() as i64], value.size()].concat();
                        value.f_to_kind(Kind::Float)?.f_expand(shape, false)?
                    }
                    Node::Variable(name) => {
                        let at = self.variables.binary_search(name).expect("it is listed");
                        inputs.given()[at].f_to_kind(Kind::Float)?
                    }
                    Node::Function { operands, apply, .. } => apply(&pick(operands, &values))?,
                });
            }
            Ok(pick(&self.results, &values))
        })
    }
}

impl From<f64> for Expr {
    fn from(number: f64) -> Self {
        Self(Rc::new(Node::Number(number)))
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $sign:literal $apply:ident),*) => {$(
        impl<T: Into<Expr>> $trait<T> for Expr {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.arithmetic($sign, other.into(), Tensor::$apply)
            }
        }
    )*};
}

operators!(Add add "+" f_add, Sub sub "-" f_sub, Mul mul "*" f_mul, Div div "/" f_div);

/// The formula, as in `softplus(Linear(10, 20)(x))`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            Node::Number(number) => write!(f, "{number}"),
            Node::Constant(value) => write!(f, "constant{:?}", value.size()),
            Node::Variable(name) => write!(f, "{name}"),
            Node::Function { name, operands, .. } => {
                let operands: Vec<_> = operands.iter().map(Self::to_string).collect();
                match ["+", "-", "*", "/"].contains(&name.as_str()) {
                    true => write!(f, "({})", operands.join(&format!(" {name} "))),
                    false => write!(f, "{name}({})", operands.join(", ")),
                }
            }
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
