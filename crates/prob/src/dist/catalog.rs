//! The univariate families by name, for programs and settings files.

use std::collections::BTreeSet;

use credence_files::did_you_mean;

use super::affine::affine;
use super::*;
use crate::check::Check;
use crate::{Error, Result};

/// Builds a family from its name and named parameters, such as `binomial` with `n` and `p`.
///
/// Letter case, `-` and `_` in names do not matter. Only the `p` of `categorical` has several
/// numbers. [`families`] lists the names. SciPy's work too, as in `lognorm` with `s` and `scale`.
pub fn by_name(family: &str, parameters: &[(&str, &[f64])]) -> Result<Box<dyn Univariate>> {
    let forms: Vec<_> = FORMS.iter().filter(|form| own_name(family) == Some(form.family)).collect();
    let Some(first) = forms.first() else {
        let hint = did_you_mean(family, BTreeSet::from_iter(FORMS.iter().map(|form| form.family)));
        return Err(Error::Unknown { what: format!("there is no family `{family}`"), hint });
    };
    let knows =
        |form: &Form, name: &str| form.parameters.iter().any(|known| form.is_named(known.0, name));
    let names: Vec<_> = parameters.iter().map(|given| given.0).collect();
    let takes = |form: &&&Form| names.iter().all(|name| knows(form, name));
    let misuse = |problem: String| {
        let usage: Vec<_> = forms.iter().map(|form| form.usage()).collect();
        Error::Unknown { what: problem, hint: format!("; write `{}`", usage.join("` or `")) }
    };
    let form = forms.iter().find(takes).ok_or_else(|| {
        let unknown = names.iter().find(|name| !forms.iter().any(|form| knows(form, name)));
        misuse(match unknown {
            Some(name) => format!("{} does not take `{name}`", first.family),
            None => format!("{} does not take `{}` together", first.family, names.join("`, `")),
        })
    })?;
    let mut numbers = Vec::new();
    for &(name, default) in form.parameters {
        let given: Vec<_> =
            parameters.iter().filter(|given| form.is_named(name, given.0)).collect();
        match (&given[..], default) {
            ([], Some(default)) => numbers.push(default),
            ([(_, values)], _) if values.len() == 1 || form.family == "categorical" => {
                numbers.extend(*values);
            }
            _ => return Err(misuse(format!("{} needs one value for `{name}`", form.family))),
        }
    }
    (form.build)(&numbers)
}

/// How each family is written for [`by_name`], such as `normal [mean=0] [std_dev=1]`. It leaves out
/// SciPy's forms.
pub fn families() -> impl Iterator<Item = String> {
    FORMS.iter().filter(|form| !form.parameters.contains(&LOC)).map(Form::usage)
}

/// Our name for a family.
pub(super) fn own_name(family: &str) -> Option<&'static str> {
    let others = OTHER_NAMES.iter().find(|names| same(names.0, family)).map(|names| names.1);
    others.or_else(|| FORMS.iter().map(|form| form.family).find(|name| same(name, family)))
}

/// Most are SciPy's.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("binom", "binomial"),
    ("chi2", "chisquared"),
    ("expon", "exponential"),
    ("fisherf", "f"),
    ("geom", "geometric"),
    ("gumbel_r", "gumbel"),
    ("hypergeom", "hypergeometric"),
    ("lognorm", "lognormal"),
    ("nbinom", "negativebinomial"),
    ("norm", "normal"),
    ("t", "studentt"),
    ("triang", "triangular"),
    ("weibull_min", "weibull"),
];

struct Form {
    family: &'static str,
    /// The names, with their defaults.
    parameters: &'static [(&'static str, Option<f64>)],
    build: Build,
}

type Build = fn(&[f64]) -> Result<Box<dyn Univariate>>;

impl Form {
    /// SciPy's hypergeometric has both `n` and `N`.
    fn is_named(&self, parameter: &str, name: &str) -> bool {
        let has_cases = self.parameters.iter().any(|known| known.0 == "N");
        if has_cases { parameter == name.trim() } else { same(parameter, name) }
    }

    fn usage(&self) -> String {
        let parameter = |&(name, default): &(&str, Option<f64>)| match default {
            Some(default) => format!(" [{name}={default}]"),
            None => format!(" {name}=..."),
        };
        self.family.to_owned() + &self.parameters.iter().map(parameter).collect::<String>()
    }
}

const fn form(
    family: &'static str,
    parameters: &'static [(&'static str, Option<f64>)],
    build: Build,
) -> Form {
    Form { family, parameters, build }
}

const ZERO: Option<f64> = Some(0.0);
const ONE: Option<f64> = Some(1.0);
const LOC: (&str, Option<f64>) = ("loc", ZERO);
const SCALE: (&str, Option<f64>) = ("scale", ONE);

const FORMS: &[Form] = &[
    form("bernoulli", &[("p", None)], |x| boxed(Bernoulli::new(x[0]))),
    form("beta", &[("alpha", None), ("beta", None)], |x| boxed(Beta::new(x[0], x[1]))),
    form("binomial", &[("n", None), ("p", None)], |x| boxed(binomial(x))),
    form("categorical", &[("p", None)], |x| boxed(Categorical::new(x))),
    form("cauchy", &[("location", ZERO), ("scale", ONE)], |x| boxed(Cauchy::new(x[0], x[1]))),
    form("chisquared", &[("dof", None)], |x| boxed(ChiSquared::new(x[0]))),
    form("exponential", &[("rate", ONE)], |x| boxed(Exponential::with_rate(x[0]))),
    form("f", &[("dof1", None), ("dof2", None)], |x| boxed(FisherF::new(x[0], x[1]))),
    form("gamma", &[("shape", None), ("rate", ONE)], |x| boxed(Gamma::with_rate(x[0], x[1]))),
    form("gamma", &[("shape", None), ("scale", None)], |x| boxed(Gamma::with_scale(x[0], x[1]))),
    form("geometric", &[("p", None)], |x| boxed(Geometric::new(x[0]))),
    form("gumbel", &[("location", ZERO), ("scale", ONE)], |x| boxed(Gumbel::new(x[0], x[1]))),
    form("hypergeometric", &[("population", None), ("successes", None), ("draws", None)], |x| {
        boxed(hypergeometric(x))
    }),
    form("laplace", &[("location", ZERO), ("scale", ONE)], |x| boxed(Laplace::new(x[0], x[1]))),
    form("lognormal", &[("ln_mean", ZERO), ("ln_std_dev", ONE)], |x| {
        boxed(LogNormal::new(x[0], x[1]))
    }),
    form("negativebinomial", &[("n", None), ("p", None)], |x| {
        boxed(NegativeBinomial::new(x[0], x[1]))
    }),
    form("normal", &[("mean", ZERO), ("std_dev", ONE)], |x| boxed(Normal::new(x[0], x[1]))),
    form("pareto", &[("shape", None), ("scale", ONE)], |x| boxed(Pareto::new(x[0], x[1]))),
    form("poisson", &[("rate", None)], |x| boxed(Poisson::new(x[0]))),
    form("studentt", &[("dof", None), ("location", ZERO), ("scale", ONE)], |x| {
        boxed(StudentT::new(x[0], x[1], x[2]))
    }),
    form("triangular", &[("low", ZERO), ("mode", None), ("high", ONE)], |x| {
        boxed(Triangular::new(x[0], x[1], x[2]))
    }),
    form("uniform", &[("low", ZERO), ("high", ONE)], |x| boxed(Uniform::new(x[0], x[1]))),
    form("weibull", &[("shape", None), ("scale", ONE)], |x| boxed(Weibull::new(x[0], x[1]))),
    // SciPy's forms.
    form("bernoulli", &[("p", None), LOC], |x| affine(Bernoulli::new(x[0]), x[1], 1.0)),
    form("beta", &[("a", None), ("b", None), LOC, SCALE], |x| {
        affine(Beta::new(x[0], x[1]), x[2], x[3])
    }),
    form("binomial", &[("n", None), ("p", None), LOC], |x| affine(binomial(x), x[2], 1.0)),
    form("cauchy", &[LOC, SCALE], |x| boxed(Cauchy::new(x[0], x[1]))),
    form("chisquared", &[("df", None), LOC, SCALE], |x| affine(ChiSquared::new(x[0]), x[1], x[2])),
    form("exponential", &[LOC, SCALE], |x| affine(Exponential::with_rate(1.0), x[0], x[1])),
    form("f", &[("dfn", None), ("dfd", None), LOC, SCALE], |x| {
        affine(FisherF::new(x[0], x[1]), x[2], x[3])
    }),
    form("gamma", &[("a", None), LOC, SCALE], |x| affine(Gamma::with_scale(x[0], x[2]), x[1], 1.0)),
    form("geometric", &[("p", None), LOC], |x| affine(Geometric::new(x[0]), x[1], 1.0)),
    form("gumbel", &[LOC, SCALE], |x| boxed(Gumbel::new(x[0], x[1]))),
    form("hypergeometric", &[("M", None), ("n", None), ("N", None), LOC], |x| {
        affine(hypergeometric(x), x[3], 1.0)
    }),
    form("laplace", &[LOC, SCALE], |x| boxed(Laplace::new(x[0], x[1]))),
    form("lognormal", &[("s", None), LOC, SCALE], |x| {
        affine(LogNormal::new(Check("LogNormal").positive("scale", x[2])?.ln(), x[0]), x[1], 1.0)
    }),
    form("negativebinomial", &[("n", None), ("p", None), LOC], |x| {
        affine(NegativeBinomial::new(x[0], x[1]), x[2], 1.0)
    }),
    form("normal", &[LOC, SCALE], |x| boxed(Normal::new(x[0], x[1]))),
    form("pareto", &[("b", None), LOC, SCALE], |x| affine(Pareto::new(x[0], x[2]), x[1], 1.0)),
    form("poisson", &[("mu", None), LOC], |x| affine(Poisson::new(x[0]), x[1], 1.0)),
    form("studentt", &[("df", None), LOC, SCALE], |x| boxed(StudentT::new(x[0], x[1], x[2]))),
    form("triangular", &[("c", None), LOC, SCALE], |x| {
        boxed(Triangular::new(x[1], x[1] + x[0] * x[2], x[1] + x[2]))
    }),
    form("uniform", &[LOC, SCALE], |x| boxed(Uniform::new(x[0], x[0] + x[1]))),
    form("weibull", &[("c", None), LOC, SCALE], |x| affine(Weibull::new(x[0], x[2]), x[1], 1.0)),
];

fn binomial(x: &[f64]) -> Result<Binomial> {
    Binomial::new(Check("Binomial").count("n", x[0])? as u64, x[1])
}

fn hypergeometric(x: &[f64]) -> Result<Hypergeometric> {
    let count =
        |name, at: usize| Check("Hypergeometric").count(name, x[at]).map(|count| count as u64);
    Hypergeometric::new(count("population", 0)?, count("successes", 1)?, count("draws", 2)?)
}

fn boxed(distribution: Result<impl Univariate + 'static>) -> Result<Box<dyn Univariate>> {
    Ok(Box::new(distribution?))
}

fn same(left: &str, right: &str) -> bool {
    let bare = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    bare(left) == bare(right)
}
