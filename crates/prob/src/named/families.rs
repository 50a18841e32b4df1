//! The factors over arrays.

use ndarray::{Array1, ArrayD, Dimension, IxDyn};

use super::arrays::AnyRng;
use super::{Arrays, Conditional, Inputs, MAX_SUMMED_STATES};
use crate::dist::{Family, Normal, Univariate};
use crate::{Error, Result};

pub(super) struct Iid<D> {
    pub shape: Vec<usize>,
    pub distribution: D,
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

    fn ln_likelihood(&self, value: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        inputs.check_shape(value, &self.batch_shape(inputs.rows()))?;
        Ok(sum_rows(&value.mapv(|x| self.distribution.ln_density(x))))
    }

    fn states(&self, inputs: &Inputs<Arrays>) -> Result<Option<Vec<ArrayD<f64>>>> {
        Ok(all_states(state_count(&self.distribution), &self.batch_shape(inputs.rows())))
    }

    fn as_normal(&self, inputs: &Inputs<Arrays>) -> Result<Option<[ArrayD<f64>; 2]>> {
        let shape = self.batch_shape(inputs.rows());
        let filled =
            |std_dev| ArrayD::from_elem(&*shape, normal_parameter(&self.distribution, std_dev));
        Ok((D::NAME == Normal::NAME).then(|| [false, true].map(filled)))
    }
}

pub(super) struct Elementwise<F>(pub F);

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

    fn ln_likelihood(&self, value: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        inputs.check_shape(value, &Self::shape(inputs)?)?;
        let mut scores = value.clone();
        self.update(&mut scores, inputs, D::ln_density)?;
        Ok(sum_rows(&scores))
    }

    fn states(&self, inputs: &Inputs<Arrays>) -> Result<Option<Vec<ArrayD<f64>>>> {
        let mut counts = ArrayD::zeros(Self::shape(inputs)?);
        self.update(&mut counts, inputs, |distribution, _| state_count(distribution))?;
        Ok(all_states(counts.fold(1.0, |most, &count| count.max(most)), counts.shape()))
    }

    fn as_normal(&self, inputs: &Inputs<Arrays>) -> Result<Option<[ArrayD<f64>; 2]>> {
        let filled = |std_dev| {
            let mut all = ArrayD::zeros(Self::shape(inputs)?);
            self.update(&mut all, inputs, |each, _| normal_parameter(each, std_dev)).map(|()| all)
        };
        (D::NAME == Normal::NAME).then(|| Ok([filled(false)?, filled(true)?])).transpose()
    }
}

fn sum_rows(scores: &ArrayD<f64>) -> ArrayD<f64> {
    scores.outer_iter().map(|row| row.sum()).collect::<Array1<_>>().into_dyn()
}

/// Every array of `shape` whose rows are all alike, with whole elements below `count`.
pub(super) fn all_states(count: f64, shape: &[usize]) -> Option<Vec<ArrayD<f64>>> {
    let row = IxDyn(&shape[1..]);
    let total = count.powf(row.size() as f64);
    let state = |index: usize| {
        let digit = |place| (index / (count as usize).pow(place as u32) % count as usize) as f64;
        let row = ArrayD::from_shape_vec(row.clone(), (0..row.size()).map(digit).collect()).ok()?;
        Some(row.broadcast(shape)?.to_owned())
    };
    (total <= MAX_SUMMED_STATES as f64).then(|| (0..total as usize).map(state).collect())?
}

/// How many whole numbers from 0 cover a distribution, if it is discrete.
fn state_count(distribution: &impl Univariate) -> f64 {
    let support = distribution.support();
    if support.discrete { support.high + 1.0 } else { f64::INFINITY }
}

fn normal_parameter(distribution: &impl Univariate, std_dev: bool) -> f64 {
    let value = if std_dev { distribution.variance().map(f64::sqrt) } else { distribution.mean() };
    value.unwrap_or(f64::NAN)
}

/// A Normal with its own mean and standard deviation for each element of each row.
pub(super) struct Normals(pub [ArrayD<f64>; 2]);

impl Normals {
    fn with<T>(
        &self,
        inputs: &Inputs<Arrays>,
        call: impl FnOnce(&dyn Conditional<Arrays>, &Inputs<Arrays>) -> T,
    ) -> T {
        let each = Elementwise(|given: &[f64]| Normal::new(given[0], given[1]));
        call(&each, &Inputs { given: self.0.iter().collect(), names: &[], ..*inputs })
    }
}

impl Conditional<Arrays> for Normals {
    fn family(&self) -> &str {
        Normal::NAME
    }

    fn sample(&self, inputs: &Inputs<Arrays>, rng: &mut AnyRng) -> Result<ArrayD<f64>> {
        self.with(inputs, |each, inputs| each.sample(inputs, rng))
    }

    fn ln_likelihood(&self, value: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        self.with(inputs, |each, inputs| each.ln_likelihood(value, inputs))
    }

    fn as_normal(&self, _: &Inputs<Arrays>) -> Result<Option<[ArrayD<f64>; 2]>> {
        Ok(Some(self.0.clone()))
    }
}

/// A value that follows from the conditioning values.
pub(super) struct Function<F>(pub F);

impl<F: Fn(&[&ArrayD<f64>]) -> ArrayD<f64>> Conditional<Arrays> for Function<F> {
    fn family(&self) -> &str {
        "deterministic"
    }

    fn sample(&self, inputs: &Inputs<Arrays>, _: &mut AnyRng) -> Result<ArrayD<f64>> {
        Ok(self.0(inputs.given()))
    }

    fn ln_likelihood(&self, _: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        Ok(ArrayD::zeros(vec![inputs.rows()]))
    }

    fn determine(&self, inputs: &Inputs<Arrays>) -> Result<Option<ArrayD<f64>>> {
        Ok(Some(self.0(inputs.given())))
    }
}
