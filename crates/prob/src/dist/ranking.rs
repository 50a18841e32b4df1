//! Fitting every family to some numbers, and judging the fits.

use credence_files::{AsTable, Table, Typing, did_you_mean};
use rayon::prelude::*;

use super::*;
use crate::{Error, Result};

/// One family's fit, from [`rank`].
#[non_exhaustive]
pub struct Fitted {
    /// The family, as [`by_name`] takes it.
    pub family: &'static str,
    /// Its parameters of greatest likelihood.
    pub parameters: Vec<(&'static str, f64)>,
    /// The distribution that has them.
    pub distribution: Box<dyn Univariate>,
    /// The natural logarithm of the likelihood. Where all data are whole numbers, a continuous family
    /// is scored by the probability of rounding to them, so that it compares with those of counts.
    pub ln_likelihood: f64,
    /// Akaike's information criterion, `2 parameters - 2 ln_likelihood`, so lower is better.
    pub aic: f64,
    /// The Kolmogorov-Smirnov statistic: the greatest distance between its CDF and the data's.
    pub ks_statistic: f64,
    /// The p-value of Pearson's chi-squared test on bins of about equal probability, less a degree of
    /// freedom for each parameter. A small one rejects the family. `None` if the bins are too few.
    pub p_value: Option<f64>,
}

/// Fits each family that suits `data`, or else those of `families`, with the lowest AIC first.
///
/// NaN is missing. Fails if no family can be fitted. Those that need a search are fitted to at most
/// 20,000 evenly spaced order statistics, and then scored on all the data.
///
/// ```
/// use prob::dist::{Family, Weibull};
/// use prob::rand::{SeedableRng, rngs::StdRng};
///
/// let lives = Weibull::new(1.5, 900.0)?.sample_array(5000, &mut StdRng::seed_from_u64(1));
/// assert_eq!(prob::dist::rank(&lives.to_vec(), &[])?[0].family, "weibull");
/// # Ok::<(), prob::Error>(())
/// ```
pub fn rank(data: &[f64], families: &[&str]) -> Result<Vec<Fitted>> {
    const SEARCHED: usize = 20_000;
    let mut sorted = Vec::from_iter(data.iter().copied().filter(|x| !x.is_nan()));
    sorted.sort_unstable_by(f64::total_cmp);
    data::check_spread("a distribution", &sorted, Support::REAL)?;
    let kept = sorted.len().min(SEARCHED);
    let mut sketch =
        Vec::from_iter((0..kept).map(|at| sorted[(2 * at + 1) * sorted.len() / (2 * kept)]));
    (sketch[0], sketch[kept - 1]) = (sorted[0], sorted[sorted.len() - 1]);

    let find = |name: &&str| {
        let found = FITS.iter().find(|fit| catalog::own_name(name) == Some(fit.0));
        found.ok_or_else(|| Error::Unknown {
            what: format!("there is no family `{name}` that data alone can fit"),
            hint: did_you_mean(name, FITS.iter().map(|fit| fit.0)),
        })
    };
    let chosen = if families.is_empty() {
        FITS.iter().collect()
    } else {
        families.iter().map(find).collect::<Result<Vec<_>>>()?
    };
    let fit = |&(family, is_searched, fit): &(&'static str, bool, Fit)| {
        let (parameters, distribution) = fit(if is_searched { &sketch } else { &sorted })?;
        Ok(judged(family, parameters, distribution, &sorted))
    };
    let all = chosen.into_par_iter().map(fit).collect::<Vec<Result<_>>>();
    let mut fits = all
        .into_iter()
        .filter(|fit| !families.is_empty() || fit.as_ref().is_ok_and(|it| it.aic.is_finite()))
        .collect::<Result<Vec<_>>>()?;
    fits.sort_by(|a, b| a.aic.total_cmp(&b.aic));
    if fits.is_empty() {
        Err(data::unfit("a distribution", "no family suits these numbers"))
    } else {
        Ok(fits)
    }
}

/// The numbers in one column of a table, with NaN for a missing one. A table of one column needs no
/// name. `missing` lists the texts that count as missing, in place of `NA` and the like.
pub fn read_column(
    table: impl AsTable,
    column: Option<&str>,
    missing: &[String],
) -> Result<Vec<f64>> {
    let missing = if missing.is_empty() {
        Default::default()
    } else {
        credence_files::Missing::only(missing)
    };
    let table = Table::read(table, &Typing { missing, ..Typing::default() })?;
    let at = match (column, table.names()) {
        (Some(name), _) => table.find(name)?,
        (None, [_]) => 0,
        (None, names) => {
            return Err(table
                .error(format!("name one of its columns: {}", names.join(", ")))
                .into());
        }
    };
    Ok(table.numbers(at)?)
}

type Parameters = Vec<(&'static str, f64)>;
type Fit = fn(&[f64]) -> Result<(Parameters, Box<dyn Univariate>)>;

macro_rules! fit {
    ($family:ident) => {
        |data| $family::fit(data).map(|it| (it.parameters(), Box::new(it) as _))
    };
}

/// Each family, and whether its fit is a search that passes over the data hundreds of times.
const FITS: &[(&str, bool, Fit)] = &[
    ("bernoulli", false, fit!(Bernoulli)),
    ("beta", false, fit!(Beta)),
    ("cauchy", true, fit!(Cauchy)),
    ("chisquared", false, fit!(ChiSquared)),
    ("exponential", false, fit!(Exponential)),
    ("f", true, fit!(FisherF)),
    ("gamma", false, fit!(Gamma)),
    ("geometric", false, fit!(Geometric)),
    ("gumbel", false, fit!(Gumbel)),
    ("laplace", false, fit!(Laplace)),
    ("lognormal", false, fit!(LogNormal)),
    ("negativebinomial", false, fit!(NegativeBinomial)),
    ("normal", false, fit!(Normal)),
    ("pareto", false, fit!(Pareto)),
    ("poisson", false, fit!(Poisson)),
    ("studentt", true, fit!(StudentT)),
    ("triangular", true, fit!(Triangular)),
    ("uniform", false, fit!(Uniform)),
    ("weibull", false, fit!(Weibull)),
];

fn judged(
    family: &'static str,
    parameters: Parameters,
    distribution: Box<dyn Univariate>,
    sorted: &[f64],
) -> Fitted {
    let (count, is_whole) =
        (sorted.len() as f64, sorted.iter().all(|x| x.fract() == 0.0 && x.abs() < 1e9));
    // A whole number stands for all that round to it.
    let half = if is_whole { 0.5 } else { 0.0 };
    let runs = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64)));
    let cdf_at = |shift: f64| {
        let mut values = Vec::from_iter(runs.iter().map(|run| run.0 + shift));
        distribution.evaluate(Function::Cdf, &mut values).expect("only a quantile can fail");
        values
    };
    let up_to = cdf_at(half);
    let below = if is_whole { cdf_at(-half) } else { up_to.clone() };
    let (mut seen, mut ks_statistic, mut ln_likelihood) = (0.0, 0.0_f64, 0.0);
    for ((&(x, times), below), up_to) in runs.iter().zip(below).zip(up_to) {
        ks_statistic = ks_statistic
            .max((below - seen / count).abs())
            .max((up_to - (seen + times) / count).abs());
        seen += times;
        // Far out, the difference of the CDF has lost its digits, and the density is near enough.
        ln_likelihood += times
            * if up_to - below > 1e-9 { (up_to - below).ln() } else { distribution.ln_density(x) };
    }
    let (aic, p_value) = (
        2.0 * (parameters.len() as f64 - ln_likelihood),
        pearson(&*distribution, parameters.len(), sorted, is_whole),
    );
    Fitted { family, parameters, distribution, ln_likelihood, aic, ks_statistic, p_value }
}

/// It has `2 n^0.4` bins, as far as each expects five of the `n` values.
fn pearson(
    distribution: &dyn Univariate,
    parameters: usize,
    sorted: &[f64],
    is_whole: bool,
) -> Option<f64> {
    let count = sorted.len() as f64;
    let bins = (2.0 * count.powf(0.4)).min(count / 5.0) as u32;
    let (mut statistic, mut used, mut before) = (0.0, 0.0, (0.0, 0.0));
    let mut close = |observed: f64, expected: f64, before: (f64, f64)| {
        statistic +=
            ((observed - before.0) - (expected - before.1)).powi(2) / (expected - before.1);
        used += 1.0;
    };
    for bin in 1..bins {
        let edge = distribution.quantile(f64::from(bin) / f64::from(bins)).ok()?;
        let edge = if is_whole { edge.floor() + 0.5 } else { edge };
        let (observed, expected) =
            (sorted.partition_point(|&x| x <= edge) as f64, count * distribution.cdf(edge));
        if (expected - before.1).min(count - expected) > 4.999 {
            close(observed, expected, before);
            before = (observed, expected);
        }
    }
    close(count, count, before);
    Some(ChiSquared::new(used - 1.0 - parameters as f64).ok()?.survival(statistic))
}
