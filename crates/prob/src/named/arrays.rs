//! Named distributions whose values are ndarray arrays.

use ndarray::{ArrayD, Axis};
use rand::Rng;

use super::discrete::Discrete;
use super::families::{Elementwise, Function, Iid, Normals};
use super::{Backend, Conditional, Named};
use crate::dist::{Categorical, Family};
use crate::{Error, Result, Table, Variable};

/// The [`Backend`] whose values are `ArrayD<f64>`, and whose random source is any of `rand`'s.
#[derive(Debug, Clone, Copy)]
pub struct Arrays;

pub(super) type AnyRng = dyn Rng;

impl Backend for Arrays {
    type Value = ArrayD<f64>;
    type Rng = AnyRng;
    type Error = Error;
    type Factor = dyn Conditional<Self> + Send + Sync;

    fn share(value: &ArrayD<f64>) -> ArrayD<f64> {
        value.clone()
    }

    fn detach(value: &ArrayD<f64>) -> ArrayD<f64> {
        value.clone()
    }

    fn gradient_only(value: &ArrayD<f64>) -> ArrayD<f64> {
        ArrayD::zeros(value.shape())
    }

    fn shape(value: &ArrayD<f64>) -> Vec<usize> {
        value.shape().into()
    }

    fn add(left: ArrayD<f64>, right: ArrayD<f64>) -> Result<ArrayD<f64>> {
        Ok(left + right)
    }

    fn multiply(left: &ArrayD<f64>, right: &ArrayD<f64>) -> Result<ArrayD<f64>> {
        Ok(left * right)
    }

    fn power(value: &ArrayD<f64>, exponent: f64) -> Result<ArrayD<f64>> {
        Ok(value.powf(exponent))
    }

    fn reshape(value: &ArrayD<f64>, shape: &[usize]) -> Result<ArrayD<f64>> {
        Ok(value.to_shape(shape).map_err(|error| Error::data(error.to_string()))?.into_owned())
    }

    fn stack(values: Vec<ArrayD<f64>>) -> Result<ArrayD<f64>> {
        let views: Vec<_> = values.iter().map(|value| value.view()).collect();
        ndarray::stack(Axis(0), &views).map_err(|_| Error::data("the options differ in shape"))
    }

    fn choose(index: &ArrayD<f64>, options: &ArrayD<f64>) -> Result<ArrayD<f64>> {
        let mut chosen = options.index_axis(Axis(0), 0).to_owned();
        for (row, (mut place, &index)) in chosen.outer_iter_mut().zip(index).enumerate() {
            let option = options.outer_iter().nth(index as usize);
            let option = option.filter(|_| index >= 0.0 && index.fract() == 0.0);
            let fault = || Error::data(format!("{index} is the index of no option"));
            place.assign(&option.ok_or_else(fault)?.index_axis(Axis(0), row));
        }
        Ok(chosen)
    }

    fn ln_sum_exp(value: &ArrayD<f64>, offset: f64) -> Result<ArrayD<f64>> {
        Ok(value.map_axis(Axis(0), |terms| {
            let top = terms.fold(f64::MIN, |top, &term| top.max(term));
            offset + top + terms.fold(0.0, |sum, term| sum + (term - top).exp()).ln()
        }))
    }

    fn normal(mean: ArrayD<f64>, std_dev: ArrayD<f64>) -> Box<Self::Factor> {
        Box::new(Normals([mean, std_dev]))
    }
}

impl Named<Arrays> {
    /// `p(variable)`: each row is an array of the given `shape`, of independent draws.
    pub fn iid<D: Family>(
        variable: impl Into<String>,
        shape: impl Into<Vec<usize>>,
        distribution: D,
    ) -> Self {
        Self::unconditional(variable, Box::new(Iid { shape: shape.into(), distribution }))
    }

    /// `p(variable|given)`: each element has a distribution of its own, which `make` builds from
    /// the same element of each conditioning value. All of them have the variable's shape.
    pub fn elementwise<D: Family>(
        variable: impl Into<String>,
        given: impl IntoIterator<Item = impl Into<String>>,
        make: impl Fn(&[f64]) -> Result<D> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::conditional(variable, given, Box::new(Elementwise(make)))
    }

    /// A node whose value `function` computes from those of `given`. It has no density.
    pub fn deterministic(
        variable: impl Into<String>,
        given: impl IntoIterator<Item = impl Into<String>>,
        function: impl Fn(&[&ArrayD<f64>]) -> ArrayD<f64> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::conditional(variable, given, Box::new(Function(function)))
    }

    /// A discrete factor, from a table of one variable given any others, such as
    /// [`FactorGraph::table`](crate::FactorGraph::table) returns. Its values and its conditioning
    /// values are indices of states, with shape `[rows]`.
    pub fn table(table: &Table) -> Result<Self> {
        let [variable] = &table.variables()[table.given().len()..] else {
            return Err(Error::query("a factor is a table of one variable, given any others"));
        };
        let rows = table.values().chunks(variable.states().len()).map(Categorical::new);
        let factor = Discrete { given: table.given().into(), rows: rows.collect::<Result<_>>()? };
        Self::conditional(
            variable.name(),
            table.given().iter().map(Variable::name),
            Box::new(factor),
        )
    }
}
