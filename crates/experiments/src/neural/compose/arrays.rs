//! The tutorial's distributions in `prob::named`, with MLPs for their parameters.

use anyhow::Result;
use ndarray::{Array2, ArrayD, Axis, aview1, concatenate};
use nn::Mlp;
use prob::dist::{Normal, Univariate};
use prob::named::{Arrays, Backend, Conditional, Inputs, Named};

use crate::Setting;

type Distribution = Named<Arrays>;

pub fn standard_normal(variable: &str, _: &Setting) -> Result<Distribution> {
    Ok(Named::iid(variable, [50], Normal::standard()))
}

pub fn unit_normal(variable: &str, mean: &str) -> Result<Distribution> {
    Ok(Named::elementwise(variable, [mean], |mean| Normal::new(mean[0], 1.0))?)
}

/// A Normal whose mean and softplus standard deviation are the two `heads` on one hidden layer.
/// That joins each given variable's own layer, after a ReLU.
pub fn normal(variable: &str, given: Vec<(&str, Mlp)>, heads: [Mlp; 2]) -> Result<Distribution> {
    let (names, layers): (Vec<_>, _) = given.into_iter().unzip();
    Ok(Distribution::conditional(variable, names, Box::new(NeuralNormal { layers, heads }))?)
}

pub fn row(values: &[f32]) -> ArrayD<f64> {
    aview1(values).mapv(f64::from).insert_axis(Axis(0)).into_dyn()
}

pub fn numbers(values: &ArrayD<f64>) -> Result<ArrayD<f64>> {
    Ok(values.clone())
}

struct NeuralNormal {
    layers: Vec<Mlp>,
    heads: [Mlp; 2],
}

impl NeuralNormal {
    /// The distribution of each element.
    fn normals(&self, inputs: &Inputs<Arrays>) -> prob::Result<ArrayD<Normal>> {
        let through = |layer: &Mlp, x: &Array2<f32>| layer.predict(x).expect("the shapes fit");
        let mut parts = Vec::new();
        for (layer, value) in self.layers.iter().zip(inputs.given()) {
            inputs.check_shape(value, &[inputs.rows(), layer.inputs()])?;
            let value = value.mapv(|x| x as f32).into_dimensionality().expect("it is a matrix");
            parts.push(through(layer, &value).mapv(|x| x.max(0.0)));
        }
        let parts = Vec::from_iter(parts.iter().map(|part| part.view()));
        let hidden = concatenate(Axis(1), &parts).expect("the parts have the same rows");
        let [means, raw] = self.heads.each_ref().map(|head| through(head, &hidden));
        let normal = |(&mean, &raw): (&f32, &f32)| {
            Normal::new(mean.into(), nn::kernels::softplus(raw).into())
        };
        let all = means.iter().zip(&raw).map(normal).collect::<prob::Result<_>>()?;
        Ok(ArrayD::from_shape_vec(means.shape(), all).expect("there is one for each mean"))
    }
}

impl Conditional<Arrays> for NeuralNormal {
    fn family(&self) -> &str {
        "Normal"
    }

    fn details(&self) -> Vec<String> {
        self.layers.iter().chain(&self.heads).map(Mlp::to_string).collect()
    }

    fn sample(
        &self,
        inputs: &Inputs<Arrays>,
        rng: &mut <Arrays as Backend>::Rng,
    ) -> prob::Result<ArrayD<f64>> {
        Ok(self.normals(inputs)?.map(|normal| normal.sample(rng)))
    }

    fn ln_likelihood(
        &self,
        value: &ArrayD<f64>,
        inputs: &Inputs<Arrays>,
    ) -> prob::Result<ArrayD<f64>> {
        let normals = self.normals(inputs)?;
        inputs.check_shape(value, normals.shape())?;
        let each = ndarray::Zip::from(&normals).and(value).map_collect(|one, &x| one.ln_density(x));
        Ok(each.sum_axis(Axis(1)))
    }
}
