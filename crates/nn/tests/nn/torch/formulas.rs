//! Losses as values: what they come to, how they print, and training on them.

use nn::dist::*;
use nn::tch::{Kind, Tensor};
use nn::{Adam, Dataset, Device, Rng, Schedule, Sgd, Trainer};
use prob::dist::Univariate;

use super::{check_error, largest_gap};

/// z ~ Normal(0, 1) and x ~ Normal(2z, 1). Then x ~ Normal(0, √5), and z|x ~ Normal(0.4x, √0.2).
fn linear_gaussian() -> (Distribution, Distribution) {
    let likelihood = Normal::named("x", Expr::variable("z") * 2.0, 1.0).unwrap();
    let posterior = Normal::named("z", Expr::variable("x") * 0.4, 0.2f64.sqrt()).unwrap();
    ((likelihood * Normal::named("z", 0.0, 1.0).unwrap()).unwrap(), posterior.called('q'))
}

#[test]
fn the_bounds_meet_the_evidence_of_a_linear_gaussian_model() {
    let ((joint, posterior), x) = (linear_gaussian(), [-3f32, 0.5, 2.0]);
    let exact = prob::dist::Normal::new(0.0, 5f64.sqrt()).unwrap();
    let evidence = Tensor::from_slice(&x.map(|x| exact.ln_density(x.into()) as f32));
    let values = Values::new().with("x", Tensor::from_slice(&x));
    let gap = |formula: Formula| formula.evaluate(&values, &mut Rng::new(0)).unwrap() - &evidence;
    let zero = evidence.zeros_like();
    assert!(largest_gap(&gap(Formula::elbo(&joint, &posterior)), &zero) < 1e-5);
    assert!(largest_gap(&gap(Formula::importance_bound(&joint, &posterior, 7)), &zero) < 1e-5);

    // With another q the ELBO falls short by the KL, and importance weights close the gap.
    let q = Normal::named("z", 0.0, 1.5).unwrap();
    let short = Formula::elbo(&joint, &q).samples(200_000) + Formula::kl(&q, &posterior);
    assert!(largest_gap(&gap(short), &zero) < 0.1);
    assert!(largest_gap(&gap(Formula::importance_bound(&joint, &q, 20_000)), &zero) < 0.05);
    assert!(
        largest_gap(&gap(Formula::ln_prob(&joint.marginalize("z", 20_000).unwrap())), &zero) < 0.05
    );
}

#[test]
fn formulas_print_as_text_and_latex() {
    let (joint, q) = linear_gaussian();
    let formula = -Formula::elbo(&joint, &q) + 0.5 * Formula::entropy(&q);
    assert_eq!(formula.to_string(), "-E_q(z|x)[log p(x,z) - log q(z|x)] + 0.5 H[q(z|x)]");
    let latex = r"-\mathbb{E}_{q(z \mid x)}\left[\log p(x, z) - \log q(z \mid x)\right]";
    assert_eq!(formula.latex(), format!(r"{latex} + 0.5 \mathrm{{H}}\left[q(z \mid x)\right]"));
    let odd = Normal::named("mu2", Expr::variable("cost_$"), 1.0).unwrap();
    assert_eq!(Formula::ln_prob(&odd).latex(), r"\log p(\mu_{2} \mid \text{cost\_\$})");
    check_error(Formula::kl(&q, &odd).evaluate(&Values::new(), &mut Rng::new(0)), "same variables");
}

#[test]
fn the_score_function_gives_the_importance_bounds_gradient() {
    // With two draws of one coin, the bound is a sum over four pairs.
    let logit = Tensor::from(0.3f32).set_requires_grad(true);
    let q = Bernoulli::from_logits("z", Expr::constant(logit.shallow_clone())).unwrap();
    let joint = Bernoulli::from_probabilities("z", 0.1).unwrap();
    let chances = Tensor::stack(&[-&logit, logit.copy()], 0).sigmoid();
    let weights = Tensor::from_slice(&[0.9f32, 0.1]) / &chances;
    let exact =
        (chances.outer(&chances) * ((weights.unsqueeze(1) + &weights) / 2.0).log()).sum(None);
    let bound = Formula::importance_bound(&joint, &q, 2);
    let sampled = bound.evaluate(&Values::batch(200_000), &mut Rng::new(0)).unwrap().mean(None);
    let [found, right] =
        [sampled, exact].map(|y| Tensor::run_backward(&[y], &[&logit], true, false).remove(0));
    assert!(largest_gap(&found, &right) < 0.01, "{found}, not {right}");
}

#[test]
fn every_kind_of_draw_trains_and_a_gpu_replays_it() {
    for device in Device::available() {
        let place = device.resolve().unwrap();
        let free = |size: i64| {
            Expr::constant(Tensor::zeros(size, (Kind::Float, place)).set_requires_grad(true))
        };
        let fixed = |values: &[f32]| Expr::constant(Tensor::from_slice(values).to(place));
        let target = || fixed(&[2.0, 0.5, 1.0]);
        let parts =
            [-1.0, 1.0].map(|side| Normal::named("z", free(3) + side, free(3).exp()).unwrap());
        let mixture =
            Distribution::mixture(&Categorical::from_logits("k", free(2)).unwrap(), parts);
        let base = Normal::named("u", free(3), free(3).exp()).unwrap();
        let flow =
            Flow::new(3, device).unwrap().planar(&mut Rng::new(0)).unwrap().transform("z", &base);
        for (q, p) in [
            (Bernoulli::from_logits("z", free(3)), Bernoulli::from_logits("z", target())),
            (Categorical::from_logits("z", free(3)), Categorical::from_logits("z", target())),
            (Dirichlet::named("z", free(3).exp()), Dirichlet::named("z", target())),
            (Gamma::with_rate("z", free(3).exp(), 1.0), Gamma::with_rate("z", target(), 1.0)),
            (mixture.map_err(Into::into), Normal::named("z", target(), 1.0)),
            (flow, Normal::named("z", target(), 1.0)),
        ] {
            let q = q.unwrap();
            let loss = -Formula::elbo(&p.unwrap(), &q);
            let rows = Dataset::new([Tensor::zeros(2560, (Kind::Float, place))]).unwrap();
            let trainer = Trainer::new(Adam::new(0.1)).batch_size(128).schedule(Schedule::Cosine);
            let history = trainer.minimize(&loss.objective(&["x"]), &rows).unwrap();
            assert!(
                history.last_loss().abs() < 0.05 && history.notices.is_empty(),
                "{q:#}: {history:?}"
            );
        }
    }
}

#[test]
fn a_parameter_that_two_distributions_share_is_updated_once() {
    let mean = Tensor::from(0f32).set_requires_grad(true);
    let about = |name| Normal::named(name, Expr::constant(mean.shallow_clone()), 1.0).unwrap();
    let loss = -Formula::ln_prob(&about("a")) - Formula::ln_prob(&about("b"));
    let data = Dataset::new([1f32, 2.0].map(|value| Tensor::from_slice(&[value]))).unwrap();
    Trainer::new(Sgd::new(0.125)).epochs(1).minimize(&loss.objective(&["a", "b"]), &data).unwrap();
    assert_eq!(mean.double_value(&[]), 0.375);
}

#[test]
fn a_discrete_variable_that_is_sampled_out_still_learns() {
    // Eleven coins have too many states to sum. Only the first has an effect.
    let logits = Tensor::zeros(11, nn::tch::kind::FLOAT_CPU).set_requires_grad(true);
    let coins = Bernoulli::from_logits("z", Expr::constant(logits.shallow_clone())).unwrap();
    let first = Expr::function("first", [Expr::variable("z")], [], |z| Ok(z[0].select(1, 0)));
    let x = Bernoulli::from_probabilities("x", first * 0.6 + 0.2).unwrap();
    let p = (x * coins).unwrap().marginalize("z", 20_000).unwrap();
    let values = Values::new().with("x", Tensor::from_slice(&[1f32]));
    let score = Formula::ln_prob(&p).evaluate(&values, &mut Rng::new(0)).unwrap().sum(None);
    let gradient = Tensor::run_backward(&[score], &[&logits], false, false).remove(0);
    assert!((gradient.double_value(&[0]) - 0.6 * 0.25 / 0.5).abs() < 0.02, "{gradient}");
}
