//! Families and deterministic nodes as factors of a product.

use prob::named::{Conditional, Inputs};
use tch::Tensor;

use super::expr::Program;
use super::law::{DistributionKind, Law};
use super::{Distribution, Expr, Factor, Tensors};
use crate::{Error, Result, Rng};

/// A family whose parameters `S` supplies.
pub(super) struct Parametric<S = Program> {
    family: DistributionKind,
    source: S,
}

/// A family whose parameters are known for each row.
pub(super) type Fixed = Parametric<[Tensor; 2]>;

pub(super) trait Source {
    fn values(&self, inputs: &Inputs<Tensors>) -> Result<Vec<Tensor>>;

    fn program(&self) -> Option<&Program>;
}

impl Source for Program {
    fn values(&self, inputs: &Inputs<Tensors>) -> Result<Vec<Tensor>> {
        self.run(inputs)
    }

    fn program(&self) -> Option<&Program> {
        Some(self)
    }
}

impl Source for [Tensor; 2] {
    fn values(&self, _: &Inputs<Tensors>) -> Result<Vec<Tensor>> {
        Ok(self.iter().map(Tensor::shallow_clone).collect())
    }

    fn program(&self) -> Option<&Program> {
        None
    }
}

impl Parametric {
    pub fn named(
        variable: String,
        family: DistributionKind,
        parameters: Vec<Expr>,
    ) -> Result<Distribution> {
        // In f32 a sigmoid rounds to 1, under which a grey value would be impossible.
        if let (DistributionKind::BernoulliByProbability, Some(logits)) =
            (family, parameters[0].inside_sigmoid())
        {
            return Self::named(variable, DistributionKind::Bernoulli, vec![logits]);
        }
        let source = Program::new(parameters);
        let given = source.variables.clone();
        Ok(Distribution::conditional(variable, given, Box::new(Self { family, source }))?)
    }
}

impl Fixed {
    pub fn normal(mean: Tensor, std_dev: Tensor) -> Self {
        Self { family: DistributionKind::Normal, source: [mean, std_dev] }
    }
}

impl<S: Source> Parametric<S> {
    fn at(&self, inputs: &Inputs<Tensors>) -> Result<Law> {
        Law::new(self.family, self.source.values(inputs)?, inputs)
    }
}

impl<S: Source> Conditional<Tensors> for Parametric<S> {
    fn family(&self) -> &str {
        self.family.name()
    }

    fn details(&self) -> Vec<String> {
        let exprs = self.source.program().into_iter().flat_map(|program| &program.results);
        let line = |((name, _), expr): (&(&str, _), &Expr)| format!("{name} = {expr}");
        self.family.parameters().iter().zip(exprs).map(line).collect()
    }

    fn sample(&self, inputs: &Inputs<Tensors>, rng: &mut Rng) -> Result<Tensor> {
        self.at(inputs)?.sample(rng)
    }

    fn ln_likelihood(&self, value: &Tensor, inputs: &Inputs<Tensors>) -> Result<Tensor> {
        let law = self.at(inputs)?;
        let shape: Vec<usize> = law.value_shape().iter().map(|&size| size as usize).collect();
        inputs.check_shape(value, &shape)?;
        law.ln_density(value)
    }

    fn is_reparameterised(&self) -> bool {
        !self.family.is_discrete()
    }

    fn states(&self, inputs: &Inputs<Tensors>) -> Result<Option<Vec<Tensor>>> {
        Ok(self.at(inputs)?.states())
    }

    fn as_normal(&self, inputs: &Inputs<Tensors>) -> Result<Option<[Tensor; 2]>> {
        let both = || self.at(inputs).map(|law| [0, 1].map(|index| law.expanded(index)));
        (self.family == DistributionKind::Normal).then(both).transpose()
    }
}

impl<S: Source> Factor for Parametric<S> {
    fn parameters(&self) -> Vec<Tensor> {
        self.source.program().map(Program::parameters).unwrap_or_default()
    }

    fn law(&self, inputs: &Inputs<Tensors>) -> Result<Option<Law>> {
        self.at(inputs).map(Some)
    }
}

/// A deterministic node.
pub(super) struct Node(Program);

impl Node {
    pub fn named(variable: String, value: Expr) -> Result<Distribution> {
        let program = Program::new(vec![value]);
        Ok(Distribution::conditional(variable, program.variables.clone(), Box::new(Self(program)))?)
    }
}

impl Conditional<Tensors> for Node {
    fn family(&self) -> &str {
        "deterministic"
    }

    fn details(&self) -> Vec<String> {
        vec![format!("value = {}", self.0.results[0])]
    }

    fn sample(&self, inputs: &Inputs<Tensors>, _: &mut Rng) -> Result<Tensor> {
        Ok(self.0.run(inputs)?.remove(0))
    }

    fn ln_likelihood(&self, _: &Tensor, inputs: &Inputs<Tensors>) -> Result<Tensor> {
        Err(Error::Data(format!("`{}` is deterministic, and has no density", inputs.variable())))
    }

    fn is_reparameterised(&self) -> bool {
        true
    }

    fn determine(&self, inputs: &Inputs<Tensors>) -> Result<Option<Tensor>> {
        Ok(self.0.run(inputs)?.pop())
    }
}

impl Factor for Node {
    fn parameters(&self) -> Vec<Tensor> {
        self.0.parameters()
    }
}
