//! Laws that every family obeys, and its fit.

use prob::dist::*;
use prob::ndarray::{Axis, array};

use crate::common::{assert_close, assert_fails, seeded};

/// A family as the `prob` program takes it, such as `binomial n=10 p=0.25`.
pub fn parse(text: &str) -> prob::Result<Box<dyn Univariate>> {
    let mut words = text.split(' ');
    let family = words.next().unwrap();
    let numbers = |list: &str| list.split(',').map(|x| x.parse().unwrap()).collect::<Vec<f64>>();
    let pairs: Vec<_> =
        words.filter_map(|w| w.split_once('=')).map(|(k, v)| (k, numbers(v))).collect();
    by_name(family, &pairs.iter().map(|(name, x)| (*name, &x[..])).collect::<Vec<_>>())
}

/// Between them, these take every branch of the samplers.
const EXAMPLES: [&str; 35] = [
    "bernoulli p=0.7",
    "beta alpha=0.4 beta=0.7",
    "beta alpha=30 beta=2",
    "binomial n=10 p=0.25",
    "binomial n=5000 p=0.9",
    "binomial n=1e12 p=0.3",
    "binomial n=1e14 p=3e-14",
    "categorical p=0,0.2,0,0.5,0.3,0",
    "cauchy location=1 scale=2",
    "chisquared dof=3",
    "exponential rate=3",
    "expon loc=-2 scale=3",
    "f dof1=5 dof2=2",
    "gumbel location=1 scale=2",
    "hypergeometric population=50 successes=45 draws=20",
    "hypergeometric population=1e7 successes=4e6 draws=200",
    "negativebinomial n=0.4 p=0.1",
    "nbinom n=50 p=0.7 loc=3",
    "pareto shape=1.5 scale=2",
    "triangular low=-1 mode=0 high=4",
    "triangular low=0 mode=0 high=4",
    "weibull shape=0.6 scale=2",
    "weibull shape=9 scale=2",
    "gamma shape=0.3 rate=2",
    "gamma shape=1 rate=2",
    "gamma shape=40 scale=2",
    "geometric p=0.2",
    "laplace location=1 scale=2",
    "lognormal ln_mean=1 ln_std_dev=0.5",
    "normal mean=-3 std_dev=2",
    "poisson rate=2.5",
    "poisson rate=1e6",
    "studentt dof=0.8",
    "studentt dof=7 location=1 scale=3",
    "uniform low=-1 high=4",
];

#[test]
fn draws_follow_the_cdf() {
    const DRAWS: usize = 20_000;
    for example in EXAMPLES {
        let (distribution, mut rng) = (parse(example).unwrap(), seeded(7));
        let draws: Vec<_> = (0..DRAWS).map(|_| distribution.sample(&mut rng)).collect();
        assert!(draws.iter().all(|&x| distribution.density(x) > 0.0), "{example}");
        for x in (1..20).map(|step| distribution.quantile(f64::from(step) / 20.0).unwrap()) {
            let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / DRAWS as f64;
            // Kolmogorov's statistic passes this once in a thousand times.
            assert!(
                (share - distribution.cdf(x)).abs() < 1.95 / (DRAWS as f64).sqrt(),
                "{example}"
            );
        }
    }
}

#[test]
fn the_ends_of_the_range_behave() {
    let degenerate = [
        "bernoulli p=0",
        "binomial n=5 p=1",
        "binomial n=0 p=0.5",
        "poisson rate=0",
        "geometric p=1",
        "negativebinomial n=2 p=1",
        "hypergeometric population=5 successes=5 draws=3",
    ];
    for example in EXAMPLES.into_iter().chain(degenerate) {
        let d = parse(example).unwrap();
        let Support { low, high, discrete } = d.support();
        assert_eq!((d.quantile(0.0).unwrap(), d.quantile(1.0).unwrap()), (low, high), "{example}");
        assert_eq!(
            [d.cdf(low - 1.0), d.survival(high), d.density(high + 1.0)],
            [0.0; 3],
            "{example}"
        );
        assert!(d.density(f64::NAN).is_nan() && d.cdf(f64::NAN).is_nan(), "{example}");
        for x in [low, high, f64::MAX, f64::MIN, 5e-324] {
            assert!(
                d.density(x) >= 0.0 && (d.cdf(x) + d.survival(x) - 1.0).abs() < 1e-12,
                "{example} {x}"
            );
        }
        assert!(!discrete || d.density(0.5) == 0.0, "{example}");
        assert_fails(d.quantile(f64::NAN), "probability");
        if low == high {
            assert_eq!((d.density(low), d.entropy(), d.sample(&mut seeded(0))), (1.0, 0.0, low));
            assert_eq!(
                (d.mean(), d.variance(), d.moments().skewness),
                (Some(low), Some(0.0), None)
            );
        }
    }
}

#[test]
fn parameters_out_of_range_are_named() {
    assert_fails(
        Bernoulli::new(1.2),
        "p of Bernoulli is 1.2, but must be a probability, in [0, 1]",
    );
    assert_fails(Binomial::new(3, f64::NAN), "NaN");
    assert_fails(Categorical::new([0.5, 0.6]), "the sum of p");
    assert_fails(Normal::new(0.0, 0.0), "std_dev");
    assert_fails(Uniform::new(1.0, 1.0), "above low");
    assert_fails(Dirichlet::new([1.0, -1.0]), "alpha");
    assert_fails(
        MultivariateNormal::new(vec![0.0; 2], array![[1., 2.], [2., 1.]]),
        "positive definite",
    );
    assert_fails(MultivariateNormal::new(vec![0.0; 2], array![[1., 0.5], [0., 1.]]), "diagonal");
    assert_fails(Normal::fit(&[2.0, 2.0]), "two different values");
    assert_fails(Poisson::fit(&[1.0, 2.5]), "index 1 is 2.5");
    assert_fails(Gamma::fit(&[]), "no data");
}

#[test]
fn a_fit_beats_the_truth_and_lies_near_it() {
    fn check<D: Family>(truth: prob::Result<D>, fit: impl Fn(&[f64]) -> prob::Result<D>) {
        let truth = truth.unwrap();
        let data = truth.sample_array(3000, &mut seeded(3)).to_vec();
        let fitted = fit(&data).unwrap();
        let gain: f64 = data.iter().map(|&x| fitted.ln_density(x) - truth.ln_density(x)).sum();
        // Twice the gain is chi-squared, with a degree of freedom for each parameter.
        assert!((0.0..9.0).contains(&gain), "{fitted} gains {gain} on {truth}");
    }
    check(Bernoulli::new(0.3), Bernoulli::fit);
    check(Beta::new(0.2, 5.0), Beta::fit);
    check(Beta::new(4e4, 9e5), Beta::fit);
    check(Binomial::new(12, 0.3), |data| Binomial::fit(12, data));
    check(Categorical::new([0.2, 0.0, 0.8]), |data| Categorical::fit(3, data));
    check(Exponential::with_rate(3.0), Exponential::fit);
    check(Gamma::with_rate(0.1, 3.0), Gamma::fit);
    check(Gamma::with_rate(1e9, 3.0), Gamma::fit);
    check(Geometric::new(0.1), Geometric::fit);
    check(Laplace::new(2.0, 3.0), Laplace::fit);
    check(LogNormal::new(2.0, 3.0), LogNormal::fit);
    check(Normal::new(1e9, 1e-3), Normal::fit);
    check(Poisson::new(4.0), Poisson::fit);
    check(StudentT::new(3.0, 10.0, 2.0), StudentT::fit);
    check(StudentT::new(0.7, 0.0, 1.0), StudentT::fit);
    check(StudentT::new(500.0, 0.0, 1.0), StudentT::fit);
    check(Uniform::new(-1.0, 2.0), Uniform::fit);
    check(Cauchy::new(5.0, 0.1), Cauchy::fit);
    check(ChiSquared::new(3.5), ChiSquared::fit);
    check(FisherF::new(4.0, 9.0), FisherF::fit);
    check(FisherF::new(300.0, 0.8), FisherF::fit);
    check(Gumbel::new(1e6, 3.0), Gumbel::fit);
    check(Hypergeometric::new(900, 300, 40), |data| Hypergeometric::fit(900, 40, data));
    check(NegativeBinomial::new(2.5, 0.1), NegativeBinomial::fit);
    check(Pareto::new(2.5, 7.0), Pareto::fit);
    check(Triangular::new(1.0, 2.0, 7.0), Triangular::fit);
    check(Weibull::new(0.4, 1e5), Weibull::fit);
}

#[test]
fn vectors_have_their_moments_entropy_and_fit() {
    fn check<D: Multivariate>(
        truth: D,
        fit: fn(prob::ndarray::ArrayView2<f64>) -> prob::Result<D>,
    ) {
        let draws = truth.sample_array(40_000, &mut seeded(5));
        let centred = &draws - &draws.mean_axis(Axis(0)).unwrap();
        let covariance = centred.t().dot(&centred) / 40_000.0;
        let spread = truth.covariance()[[0, 0]];
        assert_close(
            &draws.mean_axis(Axis(0)).unwrap().to_vec(),
            &truth.mean().to_vec(),
            0.03 * spread.sqrt(),
        );
        assert!(
            (covariance - truth.covariance()).iter().all(|gap| gap.abs() < 0.05 * spread),
            "{truth}"
        );
        let score =
            |d: &D| draws.outer_iter().map(|x| d.ln_density(&x.to_vec()).unwrap()).sum::<f64>();
        assert_close(&[-score(&truth) / 40_000.0], &[truth.entropy()], 0.03);
        assert!(
            (0.0..12.0).contains(&(score(&fit(draws.view()).unwrap()) - score(&truth))),
            "{truth}"
        );
        assert_fails(truth.ln_density(&[1.0]), "shape");
    }
    check(Multinomial::new(20, [0.5, 0.0, 0.3, 0.2]).unwrap(), Multinomial::fit);
    check(Dirichlet::new([3.0, 0.5, 2.0]).unwrap(), Dirichlet::fit);
    let covariance = array![[2.0, -0.8], [-0.8, 1.0]];
    check(MultivariateNormal::new(vec![1.0, -2.0], covariance).unwrap(), MultivariateNormal::fit);
}

#[test]
fn conjugate_updates_add_the_counts() {
    assert_eq!(Beta::new(1.0, 2.0).unwrap().posterior(3, 4).unwrap(), Beta::new(4.0, 6.0).unwrap());
    assert_eq!(
        Dirichlet::new([0.5; 3]).unwrap().posterior(&[2, 0, 1]).unwrap().alpha(),
        [2.5, 0.5, 1.5]
    );
}

#[test]
fn only_the_wrong_parameter_is_blamed() {
    let message = |family, names: [&str; 2]| {
        by_name(family, &names.map(|name| (name, &[1.0][..]))).err().unwrap().to_string()
    };
    assert!(message("normal", ["mean", "sd"]).starts_with("normal does not take `sd`;"));
    assert!(message("gamma", ["rate", "scale"]).contains("`rate`, `scale` together"));
}

#[test]
fn many_values_at_once_are_those_of_one_at_a_time() {
    let hard = ["beta alpha=0.01 beta=900", "gamma shape=1e12", "studentt dof=2 location=1e9"];
    for text in EXAMPLES.into_iter().chain(hard) {
        let (distribution, mut rng) = (parse(text).unwrap(), seeded(4));
        let draws = Vec::from_iter((0..6000).map(|_| distribution.sample(&mut rng)));
        let tails = (0..300).flat_map(|power| [0.1f64.powi(power), 1.0 - 0.5f64.powi(power)]);
        let levels = Vec::from_iter((0..6000).map(|at| f64::from(at) / 6000.0).chain(tails));
        let check = |function, values: &[f64], one: &dyn Fn(f64) -> f64| {
            let mut all = [values, &[f64::NAN]].concat();
            distribution.evaluate(function, &mut all).unwrap();
            assert!(all.pop().unwrap().is_nan());
            for (&x, found) in values.iter().zip(all).step_by(7) {
                let is_close = found == one(x) || (found / one(x) - 1.0).abs() < 1e-11;
                assert!(is_close, "{text}: {function:?} of {x} is {found}, not {}", one(x));
            }
        };
        check(Function::Cdf, &draws, &|x| distribution.cdf(x));
        check(Function::Survival, &draws, &|x| distribution.survival(x));
        check(Function::Quantile, &levels, &|p| distribution.quantile(p).unwrap());
    }
    assert_fails(Normal::standard().evaluate(Function::Quantile, &mut [0.5, -0.1]), "-0.1");
}

#[test]
fn scipys_names_give_the_same_distributions() {
    for (theirs, ours) in [
        ("norm loc=1 scale=2", "normal mean=1 std_dev=2"),
        ("expon scale=4", "exponential rate=0.25"),
        ("uniform loc=1 scale=2", "uniform low=1 high=3"),
        ("gamma a=2 scale=4", "gamma shape=2 rate=0.25"),
        ("chi2 df=3 scale=2", "gamma shape=1.5 scale=4"),
        ("triang c=0.25 loc=1 scale=4", "triangular low=1 mode=2 high=5"),
        ("hypergeom M=20 n=7 N=12", "hypergeometric population=20 successes=7 draws=12"),
        ("poisson mu=0 loc=2", "binomial n=2 p=1"),
    ] {
        let figures = |d: Box<dyn Univariate>| {
            [
                d.cdf(2.0),
                d.density(2.0),
                d.quantile(0.3).unwrap(),
                d.variance().unwrap(),
                d.entropy(),
            ]
        };
        assert_close(&figures(parse(theirs).unwrap()), &figures(parse(ours).unwrap()), 1e-12);
    }
    assert_fails(parse("poisson mu=1 loc=0.5"), "a whole number");
}

#[test]
fn the_ranking_finds_the_family_and_rejects_others() {
    for text in [
        "weibull shape=3 scale=2",
        "lognormal",
        "negativebinomial n=2 p=0.2",
        "gumbel scale=3",
        "beta alpha=2 beta=5",
    ] {
        let (truth, mut rng) = (parse(text).unwrap(), seeded(2));
        let data = Vec::from_iter((0..2000).map(|_| truth.sample(&mut rng)).chain([f64::NAN]));
        let fits = rank(&data, &[]).unwrap();
        assert!(
            text.starts_with(fits[0].family)
                && fits[0].p_value.unwrap() > 0.01
                && fits[0].ks_statistic < 0.03,
            "{text}"
        );
        assert!(fits.last().unwrap().p_value.unwrap() < 1e-6, "{text}");
    }
    // A density on whole numbers must not outdo their probabilities.
    assert_eq!(rank(&[0.0, 0.0, 0.0, 1.0].repeat(50), &[]).unwrap()[0].family, "bernoulli");
    assert_fails(rank(&[-1.0, 2.5], &["gamma"]), "cannot fit Gamma");
    assert_fails(rank(&[1.0, 2.5], &["wiebull"]), "did you mean `weibull`?");
}
