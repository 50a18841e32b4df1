//! Families of distributions, right to nine digits far into their tails.
//!
//! ```
//! use prob::dist::{Beta, Binomial, Family, Normal, Univariate};
//!
//! let tosses = Binomial::new(10, 0.5)?;
//! assert!((tosses.density(5.0) - 252.0 / 1024.0).abs() < 1e-14);
//! assert_eq!(tosses.quantile(0.5)?, 5.0);
//!
//! let bias = Beta::new(1.0, 1.0)?.posterior(7, 3)?;
//! assert_eq!(bias.mean(), Some(8.0 / 12.0));
//!
//! let draws = Normal::new(3.0, 2.0)?.sample_array(10_000, &mut prob::rand::rng());
//! let fitted = Normal::fit(&draws.to_vec())?;
//! assert!((fitted.mean().unwrap() - 3.0).abs() < 0.2);
//! # Ok::<(), prob::Error>(())
//! ```
//!
//! Distributions of one number implement [`Univariate`], and those of a vector [`Multivariate`].
//! Each has a `fit`, which maximises the likelihood of data, and [`rank`] tries them all.

mod affine;
mod bernoulli;
mod beta;
mod binomial;
mod catalog;
mod categorical;
mod cauchy;
mod chi_squared;
mod data;
mod dirichlet;
mod exponential;
mod fisher_f;
mod gamma;
mod geometric;
mod gumbel;
mod hypergeometric;
mod incomplete;
mod interpolation;
mod laplace;
mod log_normal;
mod multinomial;
mod multivariate;
mod multivariate_normal;
mod negative_binomial;
mod normal;
mod pareto;
mod poisson;
mod ranking;
mod solve;
pub(crate) mod special;
mod student_t;
mod triangular;
mod uniform;
mod univariate;
mod weibull;

pub use bernoulli::Bernoulli;
pub use beta::Beta;
pub use binomial::Binomial;
pub use catalog::{by_name, families};
pub use categorical::Categorical;
pub use cauchy::Cauchy;
pub use chi_squared::ChiSquared;
pub use dirichlet::Dirichlet;
pub use exponential::Exponential;
pub use fisher_f::FisherF;
pub use gamma::Gamma;
pub use geometric::Geometric;
pub use gumbel::Gumbel;
pub use hypergeometric::Hypergeometric;
pub use laplace::Laplace;
pub use log_normal::LogNormal;
pub use multinomial::Multinomial;
pub use multivariate::Multivariate;
pub use multivariate_normal::MultivariateNormal;
pub use negative_binomial::NegativeBinomial;
pub use normal::Normal;
pub use pareto::Pareto;
pub use poisson::Poisson;
pub use ranking::{Fitted, rank, read_column};
pub use student_t::StudentT;
pub use triangular::Triangular;
pub use uniform::Uniform;
pub use univariate::{Family, Function, Moments, Support, Univariate};
pub use weibull::Weibull;
