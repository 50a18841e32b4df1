//! `credence.prob.dist`.

use std::sync::Arc;

use ndarray::{Array2, ArrayD, Ix2};
use numpy::{AllowTypeChange, IntoPyArray, PyArrayLike2, PyArrayLikeDyn, PyArrayMethods};
use prob::dist::{self, Function};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use rayon::prelude::*;

use crate::error::{Result, value_error};
use crate::generator;
use crate::work::run;

type Numbers<'py> = PyArrayLikeDyn<'py, f64, AllowTypeChange>;
type Rows<'py> = PyArrayLike2<'py, f64, AllowTypeChange>;
type Object<'py> = Bound<'py, PyAny>;

/// Families of distributions, right to nine digits far into their tails.
#[pymodule(name = "dist", module = "credence.prob")]
pub mod module {
    #[pymodule_export]
    use super::{
        Bernoulli, Beta, Binomial, Categorical, Dirichlet, Exponential, Gamma, Geometric, Laplace,
        LogNormal, Multinomial, Multivariate, MultivariateNormal, Normal, Poisson, StudentT,
        Uniform, Univariate,
    };
}

/// A distribution of one number. Its functions take a number, or an array of any shape. The
/// density of a count is its probability.
#[pyclass(frozen, subclass, str = "{inner}", module = "credence.prob.dist")]
pub struct Univariate {
    inner: Arc<dyn dist::Univariate>,
    /// Its parameters by name, in the order that its class takes them.
    #[pyo3(get)]
    parameters: Py<PyDict>,
}

#[pymethods]
impl Univariate {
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

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyTuple>, &Py<PyDict>) {
        (PyTuple::empty(py), &self.parameters)
    }
}

/// So many values are one thread's task. The number is fixed, so that the thread count changes no bit.
const PART: usize = 1 << 18;

impl Univariate {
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

/// Declares a family's class. `new` and `fit` have its arguments, and `parameters` makes the
/// dict of an instance.
macro_rules! family {
    (
        $(#[$doc:meta])* $class:ident: $base:ident,
        new($($name:ident: $type:ty $(= $default:tt)?),*) $new:expr,
        fit($($given:ident: $given_type:ty),*; $data:ident: $data_type:ty) $fit:expr,
        parameters($py:ident, $it:ident) $parameters:expr
    ) => {
        $(#[$doc])*
        #[pyclass(frozen, extends = $base, module = "credence.prob.dist")]
        pub struct $class;

        #[pymethods]
        impl $class {
            #[new]
            #[pyo3(signature = ($($name $(= $default)?),*))]
            fn new(py: Python, $($name: $type),*) -> Result<PyClassInitializer<Self>> {
                Self::of(py, $new?)
            }

            /// The member of the family under which `data` is likeliest.
            #[staticmethod]
            fn fit(py: Python, $($given: $given_type,)* $data: $data_type) -> Result<Py<Self>> {
                let $data = $data.as_array().as_standard_layout().into_owned();
                Ok(Py::new(py, Self::of(py, run(py, "fitting", move |_| Ok($fit?))?)?)?)
            }
        }

        impl $class {
            fn of($py: Python, $it: dist::$class) -> Result<PyClassInitializer<Self>> {
                let parameters = $parameters.into_py_dict($py)?.unbind();
                Ok(PyClassInitializer::from($base { inner: Arc::new($it), parameters }).add_subclass(Self))
            }
        }
    };
    ($(#[$doc:meta])* $class:ident::$new:ident($($name:ident $(= $default:tt)?),*)) => {
        family! {
            $(#[$doc])* $class: Univariate,
            new($($name: f64 $(= $default)?),*) dist::$class::$new($($name),*),
            fit(; data: Numbers) dist::$class::fit(flat(&data)),
            parameters(py, it) it.parameters()
        }
    };
}

fn flat(data: &ArrayD<f64>) -> &[f64] {
    data.as_slice().expect("it has the standard layout")
}

family! {
    /// One trial: 1 with probability p, and otherwise 0.
    Bernoulli::new(p)
}
family! {
    /// A probability, with a density in proportion to x^(alpha - 1) (1 - x)^(beta - 1).
    Beta::new(alpha, beta)
}
family! {
    /// A waiting time, whose mean is 1 / rate.
    Exponential::with_rate(rate = 1.0)
}
family! {
    /// The gamma distribution, whose mean is shape / rate.
    Gamma::with_rate(shape, rate = 1.0)
}
family! {
    /// The trials up to and including the first success.
    Geometric::new(p)
}
family! {
    /// The double exponential distribution.
    Laplace::new(location = 0.0, scale = 1.0)
}
family! {
    /// A positive number whose natural logarithm is normal.
    LogNormal::new(ln_mean = 0.0, ln_std_dev = 1.0)
}
family! {
    /// The Gaussian.
    Normal::new(mean = 0.0, std_dev = 1.0)
}
family! {
    /// A count of rare events, whose mean is the rate.
    Poisson::new(rate)
}
family! {
    /// Student's t distribution, with dof degrees of freedom.
    StudentT::new(dof, location = 0.0, scale = 1.0)
}
family! {
    /// Every number from low to high is equally likely.
    Uniform::new(low = 0.0, high = 1.0)
}
family! {
    /// The successes in n trials.
    Binomial: Univariate,
    new(n: f64, p: f64) whole(n).and_then(|n| Ok(dist::Binomial::new(n, p)?)),
    fit(n: u64; data: Numbers) dist::Binomial::fit(n, flat(&data)),
    parameters(py, it) it.parameters()
}
family! {
    /// One of the categories 0, 1 and so on.
    Categorical: Univariate,
    new(probabilities: Vec<f64>) dist::Categorical::new(probabilities),
    fit(categories: usize; data: Numbers) dist::Categorical::fit(categories, flat(&data)),
    parameters(py, it) [("probabilities", it.probabilities())]
}
family! {
    /// Probabilities that sum to 1, with these concentrations.
    Dirichlet: Multivariate,
    new(alpha: Vec<f64>) dist::Dirichlet::new(alpha),
    fit(; data: Rows) dist::Dirichlet::fit(data.view()),
    parameters(py, it) [("alpha", it.alpha())]
}
family! {
    /// How often each category comes up in n trials.
    Multinomial: Multivariate,
    new(n: u64, probabilities: Vec<f64>) dist::Multinomial::new(n, probabilities),
    fit(; data: Rows) dist::Multinomial::fit(data.view()),
    parameters(py, it) [
        ("n", it.trials().into_bound_py_any(py)?),
        ("probabilities", it.probabilities().into_bound_py_any(py)?),
    ]
}
family! {
    /// The Gaussian of a vector.
    MultivariateNormal: Multivariate,
    new(mean: Vec<f64>, covariance: Rows) dist::MultivariateNormal::new(mean, covariance.to_owned_array()),
    fit(; data: Rows) dist::MultivariateNormal::fit(data.view()),
    parameters(py, it) [
        ("mean", dist::Multivariate::mean(&it).into_pyarray(py).into_any()),
        ("covariance", dist::Multivariate::covariance(&it).into_pyarray(py).into_any()),
    ]
}

fn whole(count: f64) -> Result<u64> {
    let is_whole = count >= 0.0 && count.fract() == 0.0;
    is_whole
        .then_some(count as u64)
        .ok_or_else(|| value_error(format!("n is {count}, but must be a count")))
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
