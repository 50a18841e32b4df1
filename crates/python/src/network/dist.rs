//! `credence.prob.dist`.

use std::sync::Arc;

use ndarray::{Array2, ArrayD, Ix2};
use numpy::{IntoPyArray, PyArrayMethods};
use prob::dist::{self, Function};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use rayon::prelude::*;

use super::graph::{Numbers, Object};
use crate::error::{Result, value_error};
use crate::generator;
use crate::table::Names;
use crate::work::run;

/// Families of distributions, right to nine digits far into their tails.
#[pymodule(name = "dist", module = "credence.prob")]
pub mod module {
    #[pymodule_export]
    use super::{Multivariate, Univariate, rank};

    #[pymodule_export]
    use crate::network::families::{
        Bernoulli, Beta, Binomial, Categorical, Cauchy, ChiSquared, Dirichlet, Exponential,
        FisherF, Gamma, Geometric, Gumbel, Hypergeometric, Laplace, LogNormal, Multinomial,
        MultivariateNormal, NegativeBinomial, Normal, Pareto, Poisson, StudentT, Triangular,
        Uniform, Weibull,
    };
}

/// Fits each family that suits `data`, or each of `families`, with the lowest AIC first. NaN is missing.
///
/// Each fit is a dict of family, distribution, ln_likelihood, aic, ks_statistic, and p_value, which is
/// that of Pearson's chi-squared test.
#[pyfunction]
#[pyo3(signature = (data, families=None))]
fn rank<'py>(data: Numbers<'py>, families: Option<Names>) -> Result<Vec<Bound<'py, PyDict>>> {
    let (py, data, families) = (
        data.py(),
        Vec::from_iter(data.as_array().iter().copied()),
        families.unwrap_or_default().0,
    );
    let fits = run(py, "fitting", move |_| {
        Ok(dist::rank(&data, &Vec::from_iter(families.iter().map(String::as_str)))?)
    })?;
    let describe = |fit: dist::Fitted| {
        let (family, parameters) =
            (Some(fit.family.into()), fit.parameters.into_py_dict(py)?.unbind());
        let all = [("family", fit.family)].into_py_dict(py)?;
        all.set_item(
            "distribution",
            Univariate { inner: fit.distribution.into(), family, parameters },
        )?;
        let figures = [
            ("ln_likelihood", fit.ln_likelihood),
            ("aic", fit.aic),
            ("ks_statistic", fit.ks_statistic),
        ];
        figures.into_iter().try_for_each(|(name, figure)| all.set_item(name, figure))?;
        all.set_item("p_value", fit.p_value)?;
        Ok(all)
    };
    fits.into_iter().map(describe).collect()
}

/// A distribution of one number. Its functions take a number, or an array of any shape. The
/// density of a count is its probability.
///
/// It is made by a subclass, or by its `family` and parameters as `prob dist` or SciPy names them, as in
/// Univariate("lognorm", s=0.5, scale=40).
#[pyclass(frozen, subclass, str = "{inner}", module = "credence.prob.dist")]
pub struct Univariate {
    inner: Arc<dyn dist::Univariate>,
    /// What it was made by, unless that is a subclass.
    family: Option<String>,
    /// Its parameters by name, in the order that its class takes them.
    #[pyo3(get)]
    parameters: Py<PyDict>,
}

#[pymethods]
impl Univariate {
    #[new]
    #[pyo3(signature = (family, **parameters))]
    fn new(py: Python, family: String, parameters: Option<Bound<PyDict>>) -> Result<Self> {
        let parameters = parameters.unwrap_or_else(|| PyDict::new(py));
        let numbers = |(name, value): (Object, Object)| {
            Ok((
                name.extract()?,
                Vec::from_iter(value.extract::<Numbers>()?.as_array().iter().copied()),
            ))
        };
        let given =
            parameters.iter().map(numbers).collect::<PyResult<Vec<(String, Vec<f64>)>>>()?;
        let inner =
            dist::by_name(&family, &Vec::from_iter(given.iter().map(|it| (&it.0[..], &it.1[..]))))?;
        Ok(Self { inner: inner.into(), family: Some(family), parameters: parameters.unbind() })
    }

    /// The natural logarithm of the density.
    fn ln_density<'py>(&self, x: Numbers<'py>) -> Result<Object<'py>> {
        self.evaluate(Function::LnDensity, x)
    }

    /// The density.
    fn density<'py>(&self, x: Numbers<'py>) -> Result<Object<'py>> {
        self.evaluate(Function::Density, x)
    }

    /// The probability of x or less.
    fn cdf<'py>(&self, x: Numbers<'py>) -> Result<Object<'py>> {
        self.evaluate(Function::Cdf, x)
    }

    /// The probability of more than x, which stays exact where the CDF rounds to 1.
    fn survival<'py>(&self, x: Numbers<'py>) -> Result<Object<'py>> {
        self.evaluate(Function::Survival, x)
    }

    /// The least x whose CDF reaches p.
    fn quantile<'py>(&self, p: Numbers<'py>) -> Result<Object<'py>> {
        self.evaluate(Function::Quantile, p)
    }

    /// One draw, or an array of the shape `size`.
    #[pyo3(signature = (size=None, *, seed=None))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        size: Option<Object<'py>>,
        seed: Option<u64>,
    ) -> Result<Object<'py>> {
        let mut rng = generator(seed);
        let Some(size) = size else {
            return Ok(self.inner.sample(&mut rng).into_bound_py_any(py)?);
        };
        // NumPy checks the shape, and raises if there is too little memory.
        let draws = py.import("numpy")?.call_method1("empty", (size,))?;
        let mut array = draws.cast::<numpy::PyArrayDyn<f64>>().map_err(PyErr::from)?.readwrite();
        for part in array.as_slice_mut().map_err(PyErr::from)?.chunks_mut(PART) {
            py.detach(|| part.fill_with(|| self.inner.sample(&mut rng)));
            py.check_signals()?;
        }
        Ok(draws)
    }

    /// The least and the greatest value.
    #[getter]
    fn support(&self) -> (f64, f64) {
        (self.inner.support().low, self.inner.support().high)
    }

    /// The mean, or None if there is none.
    #[getter]
    fn mean(&self) -> Option<f64> {
        self.inner.mean()
    }

    /// The variance, or None if there is none.
    #[getter]
    fn variance(&self) -> Option<f64> {
        self.inner.variance()
    }

    /// The skewness, or None if there is none.
    #[getter]
    fn skewness(&self) -> Option<f64> {
        self.inner.moments().skewness
    }

    /// The excess kurtosis, or None if there is none.
    #[getter]
    fn excess_kurtosis(&self) -> Option<f64> {
        self.inner.moments().excess_kurtosis
    }

    /// The entropy, in nats.
    #[getter]
    fn entropy(&self) -> f64 {
        self.inner.entropy()
    }

    fn __repr__(&self) -> String {
        self.inner.to_string()
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyTuple>, &Py<PyDict>)> {
        Ok((PyTuple::new(py, &self.family)?, &self.parameters))
    }
}

/// So many values are one thread's task. The number is fixed, so that the thread count changes no bit.
const PART: usize = 1 << 18;

impl Univariate {
    pub fn of(inner: Arc<dyn dist::Univariate>, parameters: Py<PyDict>) -> Self {
        Self { inner, family: None, parameters }
    }

    fn evaluate<'py>(&self, function: Function, values: Numbers<'py>) -> Result<Object<'py>> {
        /// Even the slowest function takes under a second on so many.
        const FEW: usize = 256;
        let (py, view) = (values.py(), values.as_array());
        let (shape, inner) = (view.shape().to_vec(), self.inner.clone());
        let mut all = view.as_slice().map_or_else(|| view.iter().copied().collect(), <[_]>::to_vec);
        if all.len() <= FEW {
            inner.evaluate(function, &mut all)?;
        } else {
            all = run(py, "computing", move |job| {
                let evaluate =
                    |part| job.check().and_then(|()| Ok(inner.evaluate(function, part)?));
                all.par_chunks_mut(PART).try_for_each(evaluate).map(|()| all)
            })?;
        }
        shaped(py, &shape, all)
    }
}

/// A float, if the shape has no axes.
fn shaped<'py>(py: Python<'py>, shape: &[usize], values: Vec<f64>) -> Result<Object<'py>> {
    if shape.is_empty() {
        return Ok(values[0].into_bound_py_any(py)?);
    }
    let array = ArrayD::from_shape_vec(shape, values).expect("each argument has one value");
    Ok(array.into_pyarray(py).into_any())
}

pub fn flat(data: &ArrayD<f64>) -> &[f64] {
    data.as_slice().expect("it has the standard layout")
}

/// A distribution of a vector.
#[pyclass(frozen, subclass, str = "{inner}", module = "credence.prob.dist")]
pub struct Multivariate {
    inner: Arc<dyn dist::Multivariate>,
    /// Its parameters by name, in the order that its class takes them.
    #[pyo3(get)]
    parameters: Py<PyDict>,
}

#[pymethods]
impl Multivariate {
    /// The natural logarithm of the density of a vector, or of each along an array's last axis.
    fn ln_density<'py>(&self, x: Numbers<'py>) -> Result<Object<'py>> {
        let (py, x, inner) =
            (x.py(), x.as_array().as_standard_layout().into_owned(), self.inner.clone());
        let Some((&width @ 1.., shape)) = x.shape().split_last() else {
            return Err(value_error(format!("x is a vector of {} numbers", inner.dimensions())));
        };
        let shape = shape.to_vec();
        let all = run(py, "computing", move |_| {
            Ok(flat(&x)
                .par_chunks(width)
                .map(|row| inner.ln_density(row))
                .collect::<prob::Result<_>>()?)
        })?;
        shaped(py, &shape, all)
    }

    /// One draw, or `size` of them as rows.
    #[pyo3(signature = (size=None, *, seed=None))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        size: Option<usize>,
        seed: Option<u64>,
    ) -> Result<Object<'py>> {
        let mut rng = generator(seed);
        let Some(rows) = size else {
            return Ok(self.inner.sample(&mut rng).into_pyarray(py).into_any());
        };
        let draws =
            py.import("numpy")?.call_method1("empty", ((rows, self.inner.dimensions()),))?;
        let mut array = draws.cast::<numpy::PyArray<f64, Ix2>>().map_err(PyErr::from)?.readwrite();
        for mut part in array.as_array_mut().axis_chunks_iter_mut(ndarray::Axis(0), 1 << 12) {
            let drawn: Array2<f64> = py.detach(|| self.inner.sample_array(part.nrows(), &mut rng));
            part.assign(&drawn);
            py.check_signals()?;
        }
        Ok(draws)
    }

    /// The mean vector.
    #[getter]
    fn mean<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.inner.mean().into_pyarray(py).into_any()
    }

    /// The covariance matrix.
    #[getter]
    fn covariance<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.inner.covariance().into_pyarray(py).into_any()
    }

    /// The entropy, in nats.
    #[getter]
    fn entropy(&self) -> f64 {
        self.inner.entropy()
    }

    fn __repr__(&self) -> String {
        self.inner.to_string()
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyTuple>, &Py<PyDict>) {
        (PyTuple::empty(py), &self.parameters)
    }
}

impl Multivariate {
    pub fn of(inner: Arc<dyn dist::Multivariate>, parameters: Py<PyDict>) -> Self {
        Self { inner, parameters }
    }
}
