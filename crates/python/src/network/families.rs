//! A class for each family of distributions.

use std::sync::Arc;

use numpy::{AllowTypeChange, IntoPyArray, PyArrayLike2, PyArrayMethods};
use prob::dist;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use super::dist::{Multivariate, Univariate, flat};
use super::graph::Numbers;
use crate::error::{Result, value_error};
use crate::work::run;

type Rows<'py> = PyArrayLike2<'py, f64, AllowTypeChange>;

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
                Ok(PyClassInitializer::from($base::of(Arc::new($it), parameters)).add_subclass(Self))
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
    /// A bell with tails so heavy that it has no mean.
    Cauchy::new(location = 0.0, scale = 1.0)
}
family! {
    /// The sum of dof squared standard normals.
    ChiSquared::new(dof)
}
family! {
    /// The F distribution, with the degrees of freedom of its numerator and its denominator.
    FisherF::new(dof1, dof2)
}
family! {
    /// The limit of maxima.
    Gumbel::new(location = 0.0, scale = 1.0)
}
family! {
    /// The failures before the nth success.
    NegativeBinomial::new(n, p)
}
family! {
    /// A power law, whose least value is the scale.
    Pareto::new(shape, scale = 1.0)
}
family! {
    /// A three-point estimate.
    Triangular::new(low, mode, high)
}
family! {
    /// A lifetime, whose upper tail is exp(-(x / scale)^shape).
    Weibull::new(shape, scale = 1.0)
}
family! {
    /// The successes among draws without replacement.
    Hypergeometric: Univariate,
    new(population: f64, successes: f64, draws: f64) dist::Hypergeometric::new(
        whole("population", population)?, whole("successes", successes)?, whole("draws", draws)?
    ),
    fit(population: u64, draws: u64; data: Numbers) dist::Hypergeometric::fit(population, draws, flat(&data)),
    parameters(py, it) it.parameters()
}
family! {
    /// The successes in n trials.
    Binomial: Univariate,
    new(n: f64, p: f64) dist::Binomial::new(whole("n", n)?, p),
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

fn whole(name: &str, count: f64) -> Result<u64> {
    let is_whole = count >= 0.0 && count.fract() == 0.0;
    is_whole
        .then_some(count as u64)
        .ok_or_else(|| value_error(format!("{name} is {count}, but must be a count")))
}
