//! A trained model as a named distribution.

use nn::Rng;
use nn::dist::{Distribution, Expr, Factor, Law, Normal, Tensors};
use prob::named::{Conditional, Inputs};
use tch::{Kind, Tensor};

use super::normals;
use super::ops::Torch;
use crate::transform::Transform;
use crate::units::Scale;
use crate::{Cnp, Result};

impl Cnp {
    /// `p(y|x,context)` under these three names, which multiplies with other distributions.
    ///
    /// In each row of a batch, x is `[inputs]` and y `[outputs]`, and the context is
    /// `[points, inputs + outputs]`: x and then y, where NaN stands for a missing y or for padding.
    /// All are f32 in the data's units. Gradients reach x and the context, but not the weights.
    /// A convolutional model's lattice stays that of its training.
    ///
    /// It is Normal, or log-normal if every output is a plain logarithm. Under other transforms it
    /// is the Normal with the prediction's mean and variance. For a model of series with attention,
    /// and the pretrained one, gradients are central differences.
    pub fn distribution(&self, y: &str, x: &str, context: &str) -> Result<Distribution> {
        let is_plain_log = |it: &Transform| it.logarithm.is_some_and(|log| log.shift == 0.0);
        let log_y = self.transforms().iter().all(is_plain_log);
        let (model, space) = (self.clone(), self.space(&[])?);
        let weights = Tensor::from_slice(self.weights.floats()).f_to(self.device())?;
        let frequencies = space.on(self.device())?;
        let column = |values: Vec<f64>| Tensor::from_slice(&values).f_to(self.device());
        let pair = |scales: &[Scale]| {
            let centres = column(scales.iter().map(|scale| scale.centre).collect())?;
            Result::Ok((centres, column(scales.iter().map(|scale| scale.spread).collect())?))
        };
        let (x_scale, y_scale) =
            (pair(&self.description.units.x)?, pair(&self.description.units.y)?);
        let calibration = column(self.description.calibration.clone())?;

        let both = move |values: &[Tensor]| {
            let [x, context] = [0, 1].map(|at| values[at].to(model.device()).to_kind(Kind::Double));
            let [inputs, outputs] = model.columns().map(|size| size as i64);
            check("x", &x, 2, inputs)?;
            check("the context", &context, 3, inputs + outputs)?;
            if model.description.guide.is_some() {
                return model
                    .normals_on_host(&x, &context, log_y)
                    .map_err(|error| nn::Error::Callback(error.into()));
            }
            let (seen_x, seen_y) =
                (context.narrow(2, 0, inputs), context.narrow(2, inputs, outputs));
            let missing = seen_y.isnan();
            let seen_y = seen_y.masked_fill(&missing, 1.0);
            let seen_y = if model.description.units.log_y { seen_y.log() } else { seen_y };
            let scaled = |values: &Tensor, (centres, spreads): &(Tensor, Tensor)| {
                (values - centres) / spreads
            };
            let parts = [
                scaled(&seen_x, &x_scale).masked_fill(&missing.all_dim(2, true), 0.0),
                scaled(&seen_y, &y_scale).masked_fill(&missing, 0.0),
                missing.logical_not().to_kind(Kind::Double),
            ];

            let mut ops = Torch::new(&model.network.layout, &weights, &frequencies);
            let seen = ops.points(&Tensor::cat(&parts, 2).to_kind(Kind::Float), model.outputs());
            let targets = ops.input(scaled(&x, &x_scale).to_kind(Kind::Float).unsqueeze(1));
            let encoded = model.network.encode(&mut ops, &space, &seen);
            let raw = model.network.decode(&mut ops, &space, &encoded, &targets).values;
            let (mean, std_dev) = normals(&raw.squeeze_dim(1), model.description.min_std_dev);
            let halves = [mean * &y_scale.1 + &y_scale.0, std_dev * &y_scale.1 * &calibration];
            Ok(Tensor::cat(&halves, 1).to_kind(Kind::Float))
        };
        // An expression takes its variables in alphabetical order.
        let (name, operands) = (format!("{} process", self.kind()), ["a", "b"].map(Expr::variable));
        let [mean, std_dev] = Expr::function(name, operands, [], both).halves();
        let factor =
            Process { normal: Normal::named("y", mean, std_dev)?, kind: self.kind(), log_y };
        let named = Distribution::conditional(y, [x, context], Box::new(factor));
        Ok(named.map_err(nn::Error::from)?)
    }
}

/// The distribution of y, from the Normal of y or of its logarithm.
struct Process {
    normal: Distribution,
    kind: crate::Kind,
    log_y: bool,
}

impl Process {
    fn normal(&self) -> &dyn Factor {
        self.normal.terms().next().expect("it has one term").factors()[0]
    }
}

impl Conditional<Tensors> for Process {
    fn family(&self) -> &str {
        if self.log_y { "LogNormal" } else { "Normal" }
    }

    fn details(&self) -> Vec<String> {
        vec![format!("from the {} neural process", self.kind)]
    }

    fn sample(&self, inputs: &Inputs<Tensors>, rng: &mut Rng) -> nn::Result<Tensor> {
        let draw = self.normal().sample(inputs, rng)?;
        Ok(if self.log_y { draw.exp() } else { draw })
    }

    fn ln_likelihood(&self, value: &Tensor, inputs: &Inputs<Tensors>) -> nn::Result<Tensor> {
        if !self.log_y {
            return self.normal().ln_likelihood(value, inputs);
        }
        let impossible = value.le(0.0);
        let ln_y = value.masked_fill(&impossible, 1.0).log();
        let density =
            self.normal().ln_likelihood(&ln_y, inputs)? - ln_y.sum_dim_intlist(1, false, None);
        Ok(density.masked_fill(&impossible.any_dim(1, false), f64::NEG_INFINITY))
    }

    fn is_reparameterised(&self) -> bool {
        true
    }

    fn as_normal(&self, inputs: &Inputs<Tensors>) -> nn::Result<Option<[Tensor; 2]>> {
        if self.log_y { Ok(None) } else { self.normal().as_normal(inputs) }
    }
}

impl Factor for Process {
    fn parameters(&self) -> Vec<Tensor> {
        Vec::new()
    }

    fn law(&self, inputs: &Inputs<Tensors>) -> nn::Result<Option<Law>> {
        if self.log_y { Ok(None) } else { self.normal().law(inputs) }
    }
}

fn check(name: &str, values: &Tensor, dimensions: usize, columns: i64) -> nn::Result<()> {
    if values.dim() == dimensions && values.size()[dimensions - 1] == columns {
        return Ok(());
    }
    let (found, points) = (values.size(), if dimensions == 3 { "points, " } else { "" });
    Err(nn::Error::Data(format!("{name} has shape {found:?}, not [rows, {points}{columns}]")))
}
