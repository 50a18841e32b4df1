//! Normalising flows: invertible maps with a cheap determinant.

use prob::named::{Conditional, Inputs, Term};
use tch::{Kind, Tensor};

use super::law::sum_rows;
use super::{Distribution, Factor, Tensors, Values};
use crate::{Device, Error, Mlp, Result, Rng};

/// A chain of invertible layers on rows of one width. They run forward to sample, and backward to
/// score.
#[derive(Debug)]
#[must_use]
pub struct Flow {
    width: i64,
    device: tch::Device,
    layers: Vec<Transform>,
}

#[derive(Debug)]
enum Transform {
    Coupling(Mlp),
    /// w, u and b.
    Planar([Tensor; 3]),
    /// The order, and the one that undoes it.
    Permutation([Tensor; 2]),
}

impl Flow {
    /// The identity on `[rows, width]`.
    pub fn new(width: usize, device: Device) -> Result<Self> {
        Error::check((1..=1 << 30).contains(&width), "a flow's width", width, "1 to 2^30")?;
        Ok(Self { width: width as i64, device: device.resolve()?, layers: Vec::new() })
    }

    /// Adds an affine coupling (Dinh et al., 2017). The first columns stay, and are the inputs of
    /// `network`. For each other column it gives a shift, and then for each a number whose tanh is
    /// the logarithm of the scale.
    pub fn coupling(self, network: &Mlp) -> Result<Self> {
        let moved = self.width - network.inputs() as i64;
        let allowed = format!("twice the columns, of {}, that are not its inputs", self.width);
        let outputs = network.outputs() as i64;
        Error::check(outputs == 2 * moved, "a coupling network's output count", outputs, &allowed)?;
        Ok(self.with(Transform::Coupling(network.share())))
    }

    /// Adds x + u tanh(w·x + b) (Rezende and Mohamed, 2015). Its inverse has no closed form, and is
    /// found by bisection, so it suits a distribution that mostly draws.
    pub fn planar(self, rng: &mut Rng) -> Result<Self> {
        let scale = (self.width as f64).sqrt().recip();
        let mut draw = |size: i64| -> Result<Tensor> {
            Ok((rng.normal(&[size], tch::Device::Cpu)? * scale)
                .f_to(self.device)?
                .set_requires_grad(true))
        };
        let layer = Transform::Planar([draw(self.width)?, draw(self.width)?, draw(1)?]);
        Ok(self.with(layer))
    }

    /// Adds a permutation: column `i` of its result is column `order[i]`.
    pub fn permutation(self, order: impl IntoIterator<Item = usize>) -> Result<Self> {
        let order: Vec<i64> = order.into_iter().map(|column| column as i64).collect();
        let mut sorted = order.clone();
        sorted.sort_unstable();
        let allowed = format!("each of 0 to {} once", self.width - 1);
        Error::check(
            sorted.into_iter().eq(0..self.width),
            "a permutation",
            format!("{order:?}"),
            &allowed,
        )?;
        let order = Tensor::from_slice(&order).f_to(self.device)?;
        let back = order.argsort(0, false);
        Ok(self.with(Transform::Permutation([order, back])))
    }

    /// The image of `z`, and for each row the logarithm of the size of the Jacobian's determinant.
    pub fn forward(&self, z: &Tensor) -> Result<(Tensor, Tensor)> {
        self.run(self.layers.iter(), z, false)
    }

    /// The same for the inverse map.
    pub fn inverse(&self, x: &Tensor) -> Result<(Tensor, Tensor)> {
        self.run(self.layers.iter().rev(), x, true)
    }

    /// The distribution of `variable`, the image of the one variable of `base`.
    pub fn transform(
        self,
        variable: impl Into<String>,
        base: &Distribution,
    ) -> Result<Distribution> {
        Error::check(base.variables().len() == 1, "a flow's base", base, "of one variable")?;
        let factor = Transformed { flow: self, base: base.clone() };
        Ok(Distribution::conditional(variable, base.given(), Box::new(factor))?)
    }

    fn with(mut self, layer: Transform) -> Self {
        self.layers.push(layer);
        self
    }

    fn run<'a>(
        &self,
        layers: impl Iterator<Item = &'a Transform>,
        start: &Tensor,
        back: bool,
    ) -> Result<(Tensor, Tensor)> {
        if start.size().get(1..) != Some(&[self.width]) {
            return Err(Error::shape("a flow's input", start, format!("[rows, {}]", self.width)));
        }
        let mut x = start.f_to_kind(Kind::Float)?.f_to(self.device)?;
        let mut total = x.select(1, 0).zeros_like();
        for layer in layers {
            let (next, ln_determinant) = match layer {
                Transform::Coupling(network) => couple(network, &x, back)?,
                Transform::Planar(parameters) => bend(parameters, &x, back),
                Transform::Permutation(orders) => {
                    x = x.index_select(1, &orders[usize::from(back)]);
                    continue;
                }
            };
            (x, total) = (next, if back { total - ln_determinant } else { total + ln_determinant });
        }
        Ok((x, total))
    }
}

/// This and [`bend`] give the forward map's log-determinant, in either direction.
fn couple(network: &Mlp, x: &Tensor, back: bool) -> Result<(Tensor, Tensor)> {
    let (stay, moving) = (network.inputs() as i64, network.outputs() as i64 / 2);
    let (kept, moved) = (x.narrow(1, 0, stay), x.narrow(1, stay, moving));
    let halves = network.forward(&kept)?.chunk(2, 1);
    let (shift, ln_scale) = (&halves[0], halves[1].tanh());
    let moved =
        if back { (moved - shift) / ln_scale.exp() } else { moved * ln_scale.exp() + shift };
    Ok((Tensor::cat(&[kept, moved], 1), sum_rows(&ln_scale)))
}

fn bend([w, u, b]: &[Tensor; 3], x: &Tensor, back: bool) -> (Tensor, Tensor) {
    // The map inverts if w·u is above -1, so u is moved along w until it is.
    let gain = w.dot(u).softplus() - 1.0;
    let u = u + (&gain - w.dot(u)) * w / w.dot(w);
    let slope = |a: &Tensor| (1.0f64 - a.tanh().square()) * &gain + 1.0;
    let mut a = x.mv(w) + b;
    if back {
        // Solves a + gain tanh(a) = target. A last step of Newton's gives the root its gradient.
        let target = a;
        let miss = |a: &Tensor| a + a.tanh() * &gain - &target;
        let halve = |a: Tensor, round| &a - miss(&a).sign() * gain.abs() * 0.5f64.powi(round);
        let root = tch::no_grad(|| (1..=24).fold(target.detach(), halve));
        a = &root - miss(&root) / slope(&root).detach();
    }
    let step = a.tanh().unsqueeze(1) * u;
    (if back { x - step } else { x + step }, slope(&a).log())
}

struct Transformed {
    flow: Flow,
    base: Distribution,
}

impl Transformed {
    fn given(&self, inputs: &Inputs<Tensors>) -> Values {
        let pairs = self.base.given().into_iter().zip(inputs.given());
        pairs.fold(Values::batch(inputs.rows()), |all, (name, value)| {
            all.with(name, value.shallow_clone())
        })
    }
}

impl Conditional<Tensors> for Transformed {
    fn family(&self) -> &str {
        "flow"
    }

    fn details(&self) -> Vec<String> {
        let layers = self.flow.layers.iter().map(|layer| match layer {
            Transform::Coupling(network) => format!("coupling by {network}"),
            Transform::Planar(_) => "planar".into(),
            Transform::Permutation(_) => "permutation".into(),
        });
        [format!("{:#}", self.base)].into_iter().chain(layers).collect()
    }

    fn sample(&self, inputs: &Inputs<Tensors>, rng: &mut Rng) -> Result<Tensor> {
        let draw = self.base.sample(&self.given(inputs), rng)?;
        Ok(self.flow.forward(draw.get(self.base.variables()[0])?)?.0)
    }

    fn is_reparameterised(&self) -> bool {
        self.base.terms().all(Term::is_reparameterised)
    }

    fn ln_likelihood(&self, value: &Tensor, inputs: &Inputs<Tensors>) -> Result<Tensor> {
        inputs.check_shape(value, &[inputs.rows(), self.flow.width as usize])?;
        let (z, ln_determinant) = self.flow.inverse(value)?;
        let values = self.given(inputs).with(self.base.variables()[0], z);
        Ok(self.base.ln_likelihood(&values)? + ln_determinant)
    }
}

impl Factor for Transformed {
    fn parameters(&self) -> Vec<Tensor> {
        let own = self.flow.layers.iter().flat_map(|layer| match layer {
            Transform::Coupling(network) => network.parameters(),
            Transform::Planar(all) => all.iter().map(Tensor::shallow_clone).collect(),
            Transform::Permutation(_) => Vec::new(),
        });
        super::parameters(&self.base).into_iter().chain(own).collect()
    }
}
