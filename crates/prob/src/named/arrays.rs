//! Named distributions whose values are ndarray arrays.

use ndarray::{Array1, ArrayD};
use ndarray_rand::rand::RngCore;

use super::discrete::Discrete;
use super::{Backend, Conditional, Inputs, Named};
use crate::dist::{Categorical, Family, Univariate};
use crate::{Error, Result, Table, Variable};

/// The [`Backend`] whose values are `ArrayD<f64>`, and whose random source is any of `rand`'s.
#[derive(Debug, Clone, Copy)]
pub struct Arrays;

pub(super) type AnyRng = dyn RngCore;

impl Backend for Arrays {
    type Value = ArrayD<f64>;
    type Rng = AnyRng;
    type Error = Error;
    type Factor = dyn Conditional<Self> + Send + Sync;

    fn share(value: &ArrayD<f64>) -> ArrayD<f64> {
        value.clone()
    }

    fn shape(value: &ArrayD<f64>) -> Vec<usize> {
        value.shape().into()
    }

    fn add(left: ArrayD<f64>, right: ArrayD<f64>) -> Result<ArrayD<f64>> {
        Ok(left + right)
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

struct Iid<D> {
    shape: Vec<usize>,
    distribution: D,
}

impl<D> Iid<D> {
    fn batch_shape(&self, rows: usize) -> Vec<usize> {
        [&[rows], &self.shape[..]].concat()
    }
}

impl<D: Family> Conditional<Arrays> for Iid<D> {
    fn family(&self) -> &str {
        D::NAME
    }

    fn details(&self) -> Vec<String> {
        vec![format!("{}, shape {:?}", self.distribution, self.shape)]
    }

    fn sample(&self, inputs: &Inputs<Arrays>, rng: &mut AnyRng) -> Result<ArrayD<f64>> {
        Ok(self.distribution.sample_array(self.batch_shape(inputs.rows()), rng))
    }

    fn log_likelihood(&self, value: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        inputs.check_shape(value, &self.batch_shape(inputs.rows()))?;
        Ok(sum_rows(&value.mapv(|x| self.distribution.ln_density(x))))
    }
}

struct Elementwise<F>(F);

impl<D: Univariate, F: Fn(&[f64]) -> Result<D>> Elementwise<F> {
    fn shape(inputs: &Inputs<Arrays>) -> Result<Vec<usize>> {
        let first = inputs.given().first();
        let shape = first.map_or(vec![inputs.rows()], |value| value.shape().into());
        for (name, value) in inputs.names().iter().zip(inputs.given()) {
            Error::unless_shaped(name, value.shape(), &shape)?;
        }
        Ok(shape)
    }

    /// Replaces each element of `array` by a function of it and of its distribution.
    fn update(
        &self,
        array: &mut ArrayD<f64>,
        inputs: &Inputs<Arrays>,
        mut function: impl FnMut(&D, f64) -> f64,
    ) -> Result<()> {
        let mut sources: Vec<_> = inputs.given().iter().map(|value| value.iter()).collect();
        let mut given = Vec::with_capacity(sources.len());
        for element in array {
            given.clear();
            given.extend(sources.iter_mut().filter_map(Iterator::next));
            *element = function(&(self.0)(&given)?, *element);
        }
        Ok(())
    }
}

impl<D: Family, F: Fn(&[f64]) -> Result<D>> Conditional<Arrays> for Elementwise<F> {
    fn family(&self) -> &str {
        D::NAME
    }

    fn sample(&self, inputs: &Inputs<Arrays>, rng: &mut AnyRng) -> Result<ArrayD<f64>> {
        let mut draws = ArrayD::zeros(Self::shape(inputs)?);
        self.update(&mut draws, inputs, |distribution, _| distribution.sample(rng))?;
        Ok(draws)
    }

    fn log_likelihood(&self, value: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        inputs.check_shape(value, &Self::shape(inputs)?)?;
        let mut scores = value.clone();
        self.update(&mut scores, inputs, D::ln_density)?;
        Ok(sum_rows(&scores))
    }
}

fn sum_rows(scores: &ArrayD<f64>) -> ArrayD<f64> {
    scores.outer_iter().map(|row| row.sum()).collect::<Array1<_>>().into_dyn()
}
