//! Each family beside `prob`'s, and its closed forms and gradients beside sampled ones.

use nn::dist::*;
use nn::tch::{Kind, Tensor};
use nn::{Device, Rng};
use prob::dist::{self as exact, Multivariate, Univariate};

use super::{check_error, largest_gap};

/// A family of `x` from three numbers, of which it takes those that it needs.
type Build = fn(&Tensor) -> Distribution;

fn part(numbers: &Tensor, index: i64) -> Expr {
    Expr::constant(numbers.get(index))
}

fn all(numbers: &Tensor) -> Expr {
    Expr::constant(numbers.shallow_clone())
}

const NORMAL: Build = |n| Normal::named("x", part(n, 0), part(n, 1)).unwrap();
const LAPLACE: Build = |n| Laplace::named("x", part(n, 0), part(n, 1)).unwrap();
const GAMMA: Build = |n| Gamma::with_rate("x", part(n, 0), part(n, 1)).unwrap();
const BETA: Build = |n| Beta::named("x", part(n, 0), part(n, 1)).unwrap();
const BERNOULLI: Build = |n| Bernoulli::from_logits("x", part(n, 0)).unwrap();
const COIN: Build = |n| Bernoulli::from_probabilities("x", part(n, 0) / 2.0).unwrap();
const CATEGORICAL: Build = |n| Categorical::from_logits("x", all(n)).unwrap();
const DIRICHLET: Build = |n| Dirichlet::named("x", all(n)).unwrap();
const SOFT_COIN: Build = |n| RelaxedBernoulli::from_logits("x", part(n, 0), part(n, 1)).unwrap();
const SOFT_DIE: Build = |n| RelaxedCategorical::from_logits("x", all(n), 0.8).unwrap();

const FIRST: [f32; 3] = [0.75, 1.5, 2.5];
const SECOND: [f32; 3] = [1.25, 2.0, 1.0];
const DRAWS: usize = 50_000;

fn on(device: Device, numbers: &[f32]) -> Tensor {
    Tensor::from_slice(numbers).to(device.resolve().unwrap())
}

fn score(p: &Distribution, x: Tensor) -> Vec<f64> {
    p.ln_likelihood(&Values::new().with("x", x)).unwrap().try_into().unwrap()
}

fn draw(p: &Distribution) -> Values {
    p.sample(&Values::batch(DRAWS), &mut Rng::new(3)).unwrap()
}

/// Holds `expected` within four standard errors of the mean of `draws`.
#[track_caller]
fn check_mean(draws: &Tensor, expected: f64, name: &str) {
    let [mean, spread] = [draws.mean(None), draws.std(true)].map(|t| t.double_value(&[]));
    let error = 4.0 * spread / (DRAWS as f64).sqrt() + 1e-5;
    assert!((mean - expected).abs() < error, "{name}: {mean} ± {error}, not {expected}");
}

fn univariate() -> Vec<(Build, Box<dyn Univariate>)> {
    let [a, b, _] = FIRST.map(f64::from);
    vec![
        (NORMAL, Box::new(exact::Normal::new(a, b).unwrap())),
        (LAPLACE, Box::new(exact::Laplace::new(a, b).unwrap())),
        (GAMMA, Box::new(exact::Gamma::with_rate(a, b).unwrap())),
        (BETA, Box::new(exact::Beta::new(a, b).unwrap())),
        (BERNOULLI, Box::new(exact::Bernoulli::new(1.0 / (1.0 + (-a).exp())).unwrap())),
        (COIN, Box::new(exact::Bernoulli::new(a / 2.0).unwrap())),
        (
            CATEGORICAL,
            Box::new(exact::Categorical::from_weights(FIRST.map(|x| f64::from(x).exp())).unwrap()),
        ),
    ]
}

#[test]
fn log_densities_agree_with_probs() {
    for device in Device::available() {
        for (build, exact) in univariate() {
            let whole = [-1.0, 0.0, 1.0, 2.0, 5.0];
            let points =
                [&whole[..], if exact.support().discrete { &[] } else { &[0.1, 0.7] }].concat();
            for (found, x) in
                score(&build(&on(device, &FIRST)), on(device, &points)).into_iter().zip(points)
            {
                let right = exact.ln_density(x.into());
                assert!(found == right || (found - right).abs() < 1e-5, "{exact} at {x}: {found}");
            }
        }
        let points = on(device, &[0.2, 0.3, 0.5, 0.2, 0.3, 0.4]).view([2, 3]);
        let found = score(&DIRICHLET(&on(device, &FIRST)), points);
        let exact = exact::Dirichlet::new(FIRST.map(f64::from)).unwrap();
        assert!((found[0] - exact.ln_density(&[0.2, 0.3, 0.5]).unwrap()).abs() < 1e-5);
        assert_eq!(found[1], f64::NEG_INFINITY);
    }
}

#[test]
fn bernoulli_scores_grey_values_by_their_cross_entropy() {
    let p = Bernoulli::from_probabilities("x", 0.2).unwrap();
    assert!(
        (score(&p, on(Device::Cpu, &[0.25]))[0] - (0.25 * 0.2f64.ln() + 0.75 * 0.8f64.ln())).abs()
            < 1e-6
    );
    let sharp = Bernoulli::from_probabilities("x", Expr::from(40.0).apply(nn::Activation::Sigmoid));
    assert_eq!(score(&sharp.unwrap(), on(Device::Cpu, &[0.5])), [-20.0]);
    let certain = Bernoulli::from_probabilities("x", 0.0).unwrap();
    assert_eq!(score(&certain, on(Device::Cpu, &[0.0, 1.0])), [0.0, f64::NEG_INFINITY]);
}

#[test]
fn draws_fit_probs_cdf() {
    for device in Device::available() {
        for (build, exact) in univariate() {
            let draws = draw(&build(&on(device, &FIRST))).remove("x").unwrap();
            for level in [0.01, 0.2, 0.5, 0.8, 0.99] {
                let x = exact.quantile(level).unwrap();
                check_mean(&draws.le(x).to_kind(Kind::Float), exact.cdf(x), &exact.to_string());
            }
        }
    }
}

#[test]
fn relaxed_densities_integrate_to_one_and_their_draws_round_to_the_discrete_ones() {
    let numbers = on(Device::Cpu, &FIRST);
    // The mean of a flat density over theirs, under their draws, is 1 only for the right density.
    for (relaxed, ln_flat) in [(SOFT_COIN, 0.0), (SOFT_DIE, 2f64.ln())] {
        let flat = if ln_flat == 0.0 { BETA } else { DIRICHLET }(&numbers.ones_like());
        let density = relaxed(&numbers).ln_likelihood(&draw(&flat)).unwrap();
        check_mean(&(density - ln_flat).exp(), 1.0, "the integral");
    }
    let rounded = draw(&SOFT_COIN(&numbers)).remove("x").unwrap().round();
    check_mean(&rounded, numbers.sigmoid().double_value(&[0]), "the share of ones");
    let last = draw(&SOFT_DIE(&numbers)).remove("x").unwrap().argmax(1, false).eq(2);
    check_mean(
        &last.to_kind(Kind::Float),
        numbers.softmax(0, None).double_value(&[2]),
        "the share",
    );
}

#[test]
fn closed_forms_agree_with_sampled_estimates() {
    for device in Device::available() {
        for build in [NORMAL, LAPLACE, GAMMA, BETA, BERNOULLI, COIN, CATEGORICAL, DIRICHLET] {
            let [q, p] = [FIRST, SECOND].map(|numbers| build(&on(device, &numbers)));
            let exact = |formula: Formula| {
                let rows = formula.evaluate(&Values::batch(2), &mut Rng::new(0)).unwrap();
                assert_eq!(rows.get(0), rows.get(1), "{formula} was sampled");
                rows.double_value(&[0])
            };
            let draws = draw(&q);
            let [ln_q, ln_p] = [&q, &p].map(|each| each.ln_likelihood(&draws).unwrap());
            check_mean(&(&ln_q - ln_p), exact(Formula::kl(&q, &p)), q.family().unwrap());
            check_mean(&-ln_q, exact(Formula::entropy(&q)), q.family().unwrap());
        }
    }
}

/// The gradient of `value` at [`FIRST`] by autograd, and by central differences.
fn gradients(step: f32, value: impl Fn(&Tensor) -> Tensor) -> [Tensor; 2] {
    let numbers = Tensor::from_slice(&FIRST).set_requires_grad(true);
    let found = Tensor::run_backward(&[value(&numbers)], &[&numbers], false, false).remove(0);
    let slope = |nudge: Tensor| {
        (value(&(&numbers + &nudge)) - value(&(&numbers - nudge))) / f64::from(2.0 * step)
    };
    let nudges = (Tensor::eye(3, nn::tch::kind::FLOAT_CPU) * f64::from(step)).unbind(0);
    [found, Tensor::stack(&nudges.into_iter().map(slope).collect::<Vec<_>>(), 0)]
}

#[test]
fn gradients_agree_with_finite_differences() {
    let second = Tensor::from_slice(&SECOND);
    let families = [
        NORMAL,
        LAPLACE,
        GAMMA,
        BETA,
        BERNOULLI,
        COIN,
        CATEGORICAL,
        DIRICHLET,
        SOFT_COIN,
        SOFT_DIE,
    ];
    for (index, build) in families.into_iter().enumerate() {
        let (p, name) = (build(&second), format!("family {index}"));
        let points = p.sample(&Values::batch(5), &mut Rng::new(0)).unwrap();
        let [found, right] =
            gradients(0.01, |n| build(n).ln_likelihood(&points).unwrap().mean(None));
        assert!(largest_gap(&found, &right) < 2e-3, "{name}'s density: {found}, not {right}");

        // Through the draws, or by the score function. The differences are those of the closed
        // form or, for a relaxed family, of the same draws.
        let mean = |formula: Formula| {
            formula.evaluate(&Values::batch(DRAWS), &mut Rng::new(1)).unwrap().mean(None)
        };
        let [found, _] = gradients(0.01, |n| mean(-Formula::elbo(&p, &build(n))));
        let [_, right] = gradients(0.01, |n| mean(Formula::kl(&build(n), &p)));
        assert!(largest_gap(&found, &right) < 0.04, "{name}'s draws: {found}, not {right}");
    }
}

#[test]
fn tiny_concentrations_still_give_finite_draws_and_scores() {
    for build in [GAMMA, BETA, DIRICHLET] {
        let p = build(&Tensor::from_slice(&[1e-3f32; 3]));
        assert_eq!(p.ln_likelihood(&draw(&p)).unwrap().isfinite().all().int64_value(&[]), 1);
    }
}

#[test]
fn parameters_out_of_range_are_named() {
    let sample = |p: nn::Result<Distribution>| p.unwrap().sample(&Values::new(), &mut Rng::new(0));
    let vector = |numbers: &[f32]| all(&Tensor::from_slice(numbers));
    check_error(sample(Bernoulli::from_probabilities("x", 1.5)), "has 1.5, but must be in [0, 1]");
    check_error(sample(Gamma::with_rate("x", 1.0, 0.0)), "the rate of `x` has 0");
    check_error(sample(Categorical::from_probabilities("x", vector(&[0.5, 0.4]))), "sum to 1");
    check_error(sample(Dirichlet::named("x", 1.0)), "[rows, ..., classes]");
    check_error(
        sample(Beta::named("x", vector(&[1.0]), vector(&[1.0, 1.0]))),
        "[1, 2], but [1, 1]",
    );
    check_error(sample(Normal::named("x", vector(&[1.0]) + vector(&[1.0, 1.0]), 1.0)), "[1, 2]");
}
