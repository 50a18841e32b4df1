//! A family at known parameters: their shapes and ranges, and the density.

use prob::named::{Inputs, MAX_SUMMED_STATES};
use tch::{Kind, Reduction, Tensor};

use super::Tensors;
use crate::torch::{normal_ln_density, to_vec};
use crate::{Error, Result};

/// One of this module's families, with the parameters of each row. It is what gives a
/// [`Formula`](super::Formula) its closed forms.
#[derive(Debug)]
pub struct Law {
    pub(super) family: DistributionKind,
    /// Each has `shape`, or no dimensions.
    pub(super) parameters: Vec<Tensor>,
    pub(super) shape: Vec<i64>,
    pub(super) device: tch::Device,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum DistributionKind {
    Normal,
    Laplace,
    Bernoulli,
    BernoulliByProbability,
    Categorical,
    /// A [`Law`] turns this into the one above.
    CategoricalByProbability,
    RelaxedBernoulli,
    RelaxedCategorical,
    Beta,
    Gamma,
    Dirichlet,
}

/// What a parameter may be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Range {
    Any,
    Positive,
    Probability,
}

/// How far from 1 a simplex of f32 may sum.
const SIMPLEX_TOLERANCE: f64 = 1e-4;

impl DistributionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "Normal",
            Self::Laplace => "Laplace",
            Self::Bernoulli | Self::BernoulliByProbability => "Bernoulli",
            Self::Categorical | Self::CategoricalByProbability => "Categorical",
            Self::RelaxedBernoulli => "RelaxedBernoulli",
            Self::RelaxedCategorical => "RelaxedCategorical",
            Self::Beta => "Beta",
            Self::Gamma => "Gamma",
            Self::Dirichlet => "Dirichlet",
        }
    }

    pub fn parameters(self) -> &'static [(&'static str, Range)] {
        use Range::{Any, Positive, Probability};
        match self {
            Self::Normal => &[("mean", Any), ("std_dev", Positive)],
            Self::Laplace => &[("location", Any), ("scale", Positive)],
            Self::Bernoulli | Self::Categorical => &[("logits", Any)],
            Self::BernoulliByProbability | Self::CategoricalByProbability => {
                &[("probabilities", Probability)]
            }
            Self::RelaxedBernoulli | Self::RelaxedCategorical => {
                &[("logits", Any), ("temperature", Positive)]
            }
            Self::Beta => &[("alpha", Positive), ("beta", Positive)],
            Self::Gamma => &[("shape", Positive), ("rate", Positive)],
            Self::Dirichlet => &[("alpha", Positive)],
        }
    }

    pub fn is_discrete(self) -> bool {
        ["Bernoulli", "Categorical"].contains(&self.name())
    }

    /// Whether the last dimension of its parameter runs over classes.
    fn has_classes(self) -> bool {
        ["Categorical", "RelaxedCategorical", "Dirichlet"].contains(&self.name())
    }
}

impl Law {
    pub(super) fn new(
        family: DistributionKind,
        parameters: Vec<Tensor>,
        inputs: &Inputs<Tensors>,
    ) -> Result<Self> {
        let what = |index: usize| {
            format!("the {} of `{}`", family.parameters()[index].0, inputs.variable())
        };
        let model = parameters.iter().find(|parameter| parameter.dim() > 0);
        let shape = model.map_or(vec![inputs.rows() as i64], Tensor::size);
        let device =
            model.or(inputs.given().first().copied()).map_or(tch::Device::Cpu, Tensor::device);
        if family.has_classes() && (parameters[0].dim() < 2 || shape.last() == Some(&0)) {
            return Err(Error::shape(what(0), &parameters[0], "[rows, ..., classes]"));
        }
        for (index, (parameter, (_, range))) in
            parameters.iter().zip(family.parameters()).enumerate()
        {
            let expected = match (family, index) {
                (DistributionKind::RelaxedCategorical, 1) => Vec::new(),
                _ => [&[inputs.rows() as i64], &shape[1..]].concat(),
            };
            if parameter.dim() > 0 && parameter.size() != expected {
                return Err(Error::shape(what(index), parameter, format!("{expected:?}")));
            }
            if let Some((value, allowed)) = range.breach(parameter, family.has_classes()) {
                return Err(Error::Data(format!(
                    "{} has {value}, but must be {allowed}",
                    what(index)
                )));
            }
        }
        Ok(match family {
            DistributionKind::CategoricalByProbability => {
                let logits = ln(&parameters[0]);
                Self {
                    family: DistributionKind::Categorical,
                    parameters: vec![logits],
                    shape,
                    device,
                }
            }
            _ => Self { family, parameters, shape, device },
        })
    }

    pub(super) fn value_shape(&self) -> &[i64] {
        &self.shape[..self.shape.len() - usize::from(self.family == DistributionKind::Categorical)]
    }

    /// A parameter in its full shape, even if it is a number.
    pub(super) fn expanded(&self, index: usize) -> Tensor {
        match &self.parameters[index] {
            number if number.dim() == 0 => {
                Tensor::zeros(&self.shape[..], (Kind::Float, self.device)) + number
            }
            parameter => parameter.shallow_clone(),
        }
    }

    /// The log density of each row of `value`, which has [`value_shape`](Self::value_shape).
    pub(super) fn ln_density(&self, value: &Tensor) -> Result<Tensor> {
        let (a, b) = (&self.parameters[0], self.parameters.last().expect("there is one"));
        let numbers_only = self.parameters.iter().all(|parameter| parameter.dim() == 0);
        let device = if numbers_only { value.device() } else { self.device };
        let x = value.f_to_kind(Kind::Float)?.f_to(device)?;
        let classes = *self.shape.last().expect("there are rows");
        let off_simplex = || (x.sum_dim_intlist(-1, true, None) - 1.0).abs().gt(SIMPLEX_TOLERANCE);
        let outside = match self.family {
            DistributionKind::Normal => {
                return Ok(sum_rows(&normal_ln_density(
                    &x,
                    &self.parameters[0],
                    &self.parameters[1],
                )));
            }
            DistributionKind::Laplace => {
                return Ok(-sum_rows(&((&x - a).abs() / b + (b * 2.0).log())));
            }
            DistributionKind::Categorical => x.round().clamp(0, classes - 1).ne_tensor(&x),
            DistributionKind::Gamma => x.lt(0.0),
            DistributionKind::Dirichlet => x.lt(0.0).logical_or(&off_simplex()),
            DistributionKind::RelaxedCategorical => x.le(0.0).logical_or(&off_simplex()),
            DistributionKind::RelaxedBernoulli => x.le(0.0).logical_or(&x.ge(1.0)),
            _ => x.clamp(0.0, 1.0).ne_tensor(&x),
        };
        // A harmless value in their place keeps the gradients of the other rows finite.
        let x = x.masked_fill(&outside, 0.5);
        let last = |each: Tensor| each.sum_dim_intlist(-1, false, None);
        let each = match self.family {
            DistributionKind::Bernoulli => {
                let logits = if numbers_only { x.zeros_like() + a } else { a.shallow_clone() };
                -logits.binary_cross_entropy_with_logits::<Tensor>(&x, None, None, Reduction::None)
            }
            DistributionKind::BernoulliByProbability => {
                x_ln_y(&x, a) + x_ln_y(&(1.0f64 - &x), &(1.0f64 - a))
            }
            DistributionKind::Categorical => {
                a.log_softmax(-1, None).gather(-1, &x.to_kind(Kind::Int64).unsqueeze(-1), false)
            }
            DistributionKind::RelaxedBernoulli => {
                let gap = a - b * x.logit(None);
                b.log() + &gap - gap.softplus() * 2.0 - x.log() - (-&x).log1p()
            }
            DistributionKind::RelaxedCategorical => {
                let (scores, count) = (a - b * x.log(), classes as f64);
                last(scores.log_softmax(-1, None) - x.log())
                    + (Tensor::from(count as f32).lgamma() + b.log() * (count - 1.0))
            }
            DistributionKind::Beta => {
                x_ln_y(&(a - 1.0), &x) + x_ln_y(&(b - 1.0), &(1.0f64 - &x)) - ln_beta(a, b)
            }
            DistributionKind::Gamma => x_ln_y(&(a - 1.0), &x) - b * &x + (a * b.log() - a.lgamma()),
            _ => last(x_ln_y(&(a - 1.0), &x) - a.lgamma()) + last(a.shallow_clone()).lgamma(),
        };
        let impossible = outside.unsqueeze(-1).flatten(1, -1).any_dim(1, false);
        Ok(sum_rows(&each).masked_fill(&impossible, f64::NEG_INFINITY))
    }

    /// Every value of a row, if they are few.
    pub(super) fn states(&self) -> Option<Vec<Tensor>> {
        let shape = self.value_shape();
        let classes =
            if self.family == DistributionKind::Categorical { self.shape[shape.len()] } else { 2 };
        let elements: i64 = shape[1..].iter().product();
        let count = classes.checked_pow(elements.try_into().ok()?)?;
        (self.family.is_discrete() && count <= MAX_SUMMED_STATES as i64).then_some(())?;
        // They are made on the device, since a CUDA graph cannot hold a copy from the host.
        let numbers = |count| Tensor::arange(count, (Kind::Int64, self.device));
        let places = Tensor::pow_scalar(classes, &numbers(elements));
        let digits = numbers(count).unsqueeze(1).floor_divide(&places).remainder(classes);
        let kind =
            if self.family == DistributionKind::Categorical { Kind::Int64 } else { Kind::Float };
        let spread = |row: &Tensor| row.view(&shape[1..]).expand(shape, false);
        Some(digits.to_kind(kind).unbind(0).iter().map(spread).collect())
    }
}

impl Range {
    /// A value that is out of range, and the range. Looking at values on a GPU would wait for it;
    /// there, such a value gives a loss of NaN.
    fn breach(self, parameter: &Tensor, has_classes: bool) -> Option<(String, &'static str)> {
        if self == Self::Any || parameter.device().is_cuda() || parameter.numel() == 0 {
            return None;
        }
        let _no_gradients = tch::no_grad_guard();
        let numbers: Vec<f32> = to_vec(parameter).ok()?;
        let numbers = numbers.iter().copied();
        let least = f64::from(numbers.clone().fold(f32::INFINITY, f32::min));
        if self == Self::Positive {
            return (least <= 0.0).then(|| (least.to_string(), "above 0"));
        }
        let extreme = if least < 0.0 { least } else { numbers.fold(0.0, f32::max).into() };
        if extreme < 0.0 || extreme > 1.0 + SIMPLEX_TOLERANCE * f64::from(has_classes) {
            return Some((extreme.to_string(), "in [0, 1]"));
        }
        let gap =
            has_classes.then(|| (parameter.sum_dim_intlist(-1, false, None) - 1.0).abs().max())?;
        let gap = gap.double_value(&[]);
        (gap > SIMPLEX_TOLERANCE)
            .then(|| (format!("a sum that is {gap:.4} off"), "rows that sum to 1"))
    }
}

/// The sum over all dimensions but the first.
pub(super) fn sum_rows(each: &Tensor) -> Tensor {
    match each.dim() as i64 {
        ..=1 => each.shallow_clone(),
        rank => each.sum_dim_intlist((1..rank).collect::<Vec<_>>(), false, None),
    }
}

/// The logarithm, with a gradient of 0 and not NaN at 0.
pub(super) fn ln(x: &Tensor) -> Tensor {
    let zero = x.eq(0.0);
    x.masked_fill(&zero, 1.0).log().masked_fill(&zero, f64::NEG_INFINITY)
}

/// x ln y, where 0 ln 0 is 0 and has a finite gradient.
pub(super) fn x_ln_y(x: &Tensor, y: &Tensor) -> Tensor {
    x * (y + (x.abs() + y).eq(0.0)).log()
}

pub(super) fn ln_beta(a: &Tensor, b: &Tensor) -> Tensor {
    a.lgamma() + b.lgamma() - (a + b).lgamma()
}
