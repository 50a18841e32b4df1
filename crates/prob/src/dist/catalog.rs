//! The univariate families by name, for programs and settings files.

use credence_files::did_you_mean;

use super::{
    Bernoulli, Beta, Binomial, Categorical, Exponential, Gamma, Geometric, Laplace, LogNormal,
    Normal, Poisson, StudentT, Uniform, Univariate,
};
use crate::check::Check;
use crate::{Error, Result};

/// Builds a family from its name and named parameters, such as `binomial` with `n` and `p`.
///
/// Letter case, `-` and `_` in names do not matter. Only the `p` of `categorical` has several
/// numbers. [`families`] lists the names.
pub fn by_name(family: &str, parameters: &[(&str, &[f64])]) -> Result<Box<dyn Univariate>> {
    let forms: Vec<_> = FORMS.iter().filter(|form| same(form.family, family)).collect();
    let Some(first) = forms.first() else {
        let hint = did_you_mean(family, FORMS.iter().map(|form| form.family));
        return Err(Error::Unknown { what: format!("there is no family `{family}`"), hint });
    };
    let knows = |form: &Form, name: &str| form.parameters.iter().any(|known| same(known.0, name));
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
        let given: Vec<_> = parameters.iter().filter(|given| same(given.0, name)).collect();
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

/// How each family is written for [`by_name`], such as `normal [mean=0] [std_dev=1]`.
pub fn families() -> impl Iterator<Item = String> {
    FORMS.iter().map(Form::usage)
}

struct Form {
    family: &'static str,
    /// The names, with their defaults.
    parameters: &'static [(&'static str, Option<f64>)],
    build: Build,
}

type Build = fn(&[f64]) -> Result<Box<dyn Univariate>>;

impl Form {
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

const FORMS: &[Form] = &[
    form("bernoulli", &[("p", None)], |x| boxed(Bernoulli::new(x[0]))),
    form("beta", &[("alpha", None), ("beta", None)], |x| boxed(Beta::new(x[0], x[1]))),
    form("binomial", &[("n", None), ("p", None)], |x| {
        boxed(Binomial::new(Check("Binomial").count("n", x[0])? as u64, x[1]))
    }),
    form("categorical", &[("p", None)], |x| boxed(Categorical::new(x))),
    form("exponential", &[("rate", ONE)], |x| boxed(Exponential::with_rate(x[0]))),
    form("gamma", &[("shape", None), ("rate", ONE)], |x| boxed(Gamma::with_rate(x[0], x[1]))),
    form("gamma", &[("shape", None), ("scale", None)], |x| boxed(Gamma::with_scale(x[0], x[1]))),
    form("geometric", &[("p", None)], |x| boxed(Geometric::new(x[0]))),
    form("laplace", &[("location", ZERO), ("scale", ONE)], |x| boxed(Laplace::new(x[0], x[1]))),
    form("lognormal", &[("ln_mean", ZERO), ("ln_std_dev", ONE)], |x| {
        boxed(LogNormal::new(x[0], x[1]))
    }),
    form("normal", &[("mean", ZERO), ("std_dev", ONE)], |x| boxed(Normal::new(x[0], x[1]))),
    form("poisson", &[("rate", None)], |x| boxed(Poisson::new(x[0]))),
    form("studentt", &[("dof", None), ("location", ZERO), ("scale", ONE)], |x| {
        boxed(StudentT::new(x[0], x[1], x[2]))
    }),
    form("uniform", &[("low", ZERO), ("high", ONE)], |x| boxed(Uniform::new(x[0], x[1]))),
];

fn boxed(distribution: Result<impl Univariate + 'static>) -> Result<Box<dyn Univariate>> {
    Ok(Box::new(distribution?))
}

fn same(left: &str, right: &str) -> bool {
    let bare = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    bare(left) == bare(right)
}
