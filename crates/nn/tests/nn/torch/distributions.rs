//! Named distributions over tensors. Pixyz 0.3.3 gets several of these wrong.

use nn::dist::{
    self, Bernoulli, Categorical, Deterministic, Distribution, Expr, Formula, Normal, Values,
};
use nn::tch::{Kind, Tensor};
use nn::{Adam, Dataset, Device, Mlp, Objective, Rng, Schedule, Trainer};

use super::check_error;

#[test]
fn draws_follow_their_distributions() {
    for device in Device::available() {
        let (device, mut rng, count) = (device.resolve().unwrap(), Rng::new(5), 100_000);
        let uniform = rng.uniform(&[count], device).unwrap();
        let normal = rng.normal(&[count], device).unwrap().special_ndtr();
        let even = Tensor::linspace(0, 1, count, (Kind::Float, device));
        for levels in [uniform, normal] {
            // Kolmogorov and Smirnov's bound at a significance of 0.001.
            assert!(
                super::largest_gap(&levels.sort(0, false).0, &even) < 1.95 / (count as f64).sqrt()
            );
        }
    }
}

#[test]
fn a_network_normal_learns_its_mean_and_spread() {
    for device in Device::available() {
        let x = Expr::variable("x");
        let truth = (Normal::named("y", x.clone(), 0.25).unwrap()
            * Normal::standard("x", [1], device).unwrap())
        .unwrap();
        let draw = truth.sample(&Values::batch(2000), &mut Rng::new(0)).unwrap();
        let data = Dataset::new(["x", "y"].map(|name| draw.get(name).unwrap().copy())).unwrap();

        let linear = || Mlp::builder([1, 1]).device(device).build().unwrap();
        let model =
            Normal::named("y", x.through(&linear()), x.through(&linear()).softplus()).unwrap();
        let objective = Objective::new(dist::parameters(&model), |batch, _| {
            let values = Values::new().with("x", batch[0].copy()).with("y", batch[1].copy());
            Ok(-model.ln_likelihood(&values)?.mean(None))
        });
        let trainer = Trainer::new(Adam::new(0.05)).batch_size(100).schedule(Schedule::Cosine);
        let history = trainer.epochs(15).minimize(&objective, &data).unwrap();
        let entropy = 0.5 + 0.5 * (std::f64::consts::TAU * 0.25 * 0.25).ln();
        // Three standard errors of a mean over 2,000 rows.
        assert!(
            (history.last_loss() - entropy).abs() < 0.05 && history.notices.is_empty(),
            "{history:?}"
        );
    }
}

#[test]
fn values_that_do_not_fit_are_named() {
    let zeros = |shape: &[i64]| Tensor::zeros(shape, nn::tch::kind::FLOAT_CPU);
    let around = |of: &str, mean: &str| Normal::named(of, Expr::variable(mean), 1.0).unwrap();
    check_error(around("x", "mu").sample(&Values::new(), &mut Rng::new(0)), "`mu`");
    check_error((around("a", "b") * around("b", "a")).map(drop).map_err(Into::into), "cycl");

    let values = Values::new().with("mu", zeros(&[4, 1])).with("x", zeros(&[4]));
    check_error(around("x", "mu").ln_likelihood(&values), "[4, 1]");
    check_error(
        Normal::named("x", 0.0, -1.0).unwrap().ln_likelihood(&values),
        "std_dev of `x` has -1",
    );
    let wide =
        Expr::variable("x").through(&Mlp::builder([4, 1]).device(Device::Cpu).build().unwrap());
    check_error(
        Normal::named("y", wide, 1.0).unwrap().sample(&values, &mut Rng::new(0)),
        "`x` has shape [4]",
    );
}

const CPU: Device = Device::Cpu;

#[test]
fn a_changed_weight_changes_the_output_for_the_same_input() {
    let mlp = Mlp::builder([1, 1]).device(CPU).build().unwrap();
    let loss =
        Formula::ln_prob(&Normal::named("y", Expr::variable("x").through(&mlp), 1.0).unwrap());
    let one = Tensor::from_slice2(&[[1f32]]);
    let values = Values::new().with("x", one.copy()).with("y", one);
    let before = loss.evaluate(&values, &mut Rng::new(0)).unwrap();
    let _ = mlp.parameters()[0].detach().fill_(9.0);
    assert_ne!(loss.evaluate(&values, &mut Rng::new(0)).unwrap(), before);
}

#[test]
fn one_evaluation_runs_a_network_once() {
    let calls = std::rc::Rc::new(std::cell::Cell::new(0));
    let counter = calls.clone();
    let mean = Expr::function("counted", [Expr::variable("x")], [], move |x| {
        counter.set(counter.get() + 1);
        Ok(x[0].copy())
    });
    let (q, prior) =
        (Normal::named("z", mean, 1.0).unwrap(), Normal::standard("z", [2], CPU).unwrap());
    let loss = Formula::kl(&q, &prior) - Formula::elbo(&prior, &q);
    let values = Values::new().with("x", Tensor::from_slice2(&[[1f32, 2.0], [3.0, 4.0]]));
    let _ = loss.evaluate(&values, &mut Rng::new(0)).unwrap();
    assert_eq!(calls.get(), 1);
    let (draw, score) = dist::sample_with_ln_likelihood(&q, &values, &mut Rng::new(0)).unwrap();
    assert_eq!((calls.get(), score), (2, q.ln_likelihood(&draw).unwrap()));
}

#[test]
fn samples_keep_the_batch_and_a_given_value_is_kept() {
    let joint = Normal::named("x", Expr::variable("z"), 1e-3).unwrap()
        * Normal::standard("z", [3], CPU).unwrap();
    let (joint, z) =
        (joint.unwrap(), Rng::new(0).normal(&[4, 3], nn::tch::Device::Cpu).unwrap() * 50);
    let draw = joint
        .sample(&Values::new().with("z", z.copy()).samples(5).unwrap(), &mut Rng::new(1))
        .unwrap();
    assert_eq!(
        (draw.get("x").unwrap().size(), draw.get("z").unwrap().get(4)),
        (vec![5, 4, 3], z.copy())
    );
    assert!(super::largest_gap(draw.get("x").unwrap(), &z) < 0.01);
    assert_eq!(joint.ln_likelihood(&draw).unwrap().size(), [5, 4]);
}

#[test]
fn a_variable_that_is_generated_twice_fails_at_once() {
    let x = || Normal::named("x", 0.0, 1.0).unwrap();
    check_error((x() * x()).map_err(Into::into), "`x` is generated twice");
    check_error(Normal::named("x", Expr::variable("x"), 1.0), "cycl");
}

#[test]
fn a_table_is_a_factor_beside_a_network_and_sums_out_exactly() {
    let mut graph = prob::FactorGraph::new();
    let rain = graph.add_variable("rain", ["no", "yes"]).unwrap();
    let wet = graph.add_variable("wet", ["dry", "damp", "soaked"]).unwrap();
    graph.add_conditional(rain, [], [0.75, 0.25]).unwrap();
    graph.add_conditional(wet, [rain], [0.8, 0.2, 0.0, 0.0, 0.2, 0.8]).unwrap();
    for device in Device::available() {
        let table =
            |variable| Categorical::from_table(&graph.table(variable).unwrap(), device).unwrap();
        let mlp = Mlp::builder([3, 1]).device(device).build().unwrap();
        let logit =
            Deterministic::named("h", Expr::variable("wet").one_hot(3).through(&mlp)).unwrap();
        let slip = Bernoulli::from_logits("slip", Expr::variable("h")).unwrap();
        let joint = (slip * logit * table(wet) * table(rain)).unwrap();
        let slip =
            ["rain", "wet", "h"].iter().fold(joint, |p, name| p.marginalize(name, 1).unwrap());

        let each = nn::to_tensor(&mlp.predict(&nn::ndarray::Array2::eye(3)).unwrap()).sigmoid();
        let expected = each.view(3).dot(&Tensor::from_slice(&[0.6f32, 0.2, 0.2])).double_value(&[]);
        let yes = Values::new().with("slip", Tensor::ones([1, 1], (Kind::Float, mlp.device())));
        let score = slip.ln_likelihood(&yes).unwrap();
        assert!((score.double_value(&[0]).exp() - expected).abs() < 1e-6);
        let gradients = Tensor::run_backward(&[score.sum(None)], &mlp.parameters(), false, false);
        assert!(super::flatten(&gradients).isfinite().all().int64_value(&[]) == 1);
        let draws = slip.sample(&Values::batch(20_000), &mut Rng::new(0)).unwrap();
        assert!((draws.get("slip").unwrap().mean(None).double_value(&[]) - expected).abs() < 0.015);
    }
}

#[test]
fn a_product_of_experts_is_a_normal_with_a_closed_kl() {
    let normal = |mean: f64, std_dev: f64| Normal::named("z", mean, std_dev).unwrap();
    let experts = Distribution::experts([normal(0.0, 1.0), normal(3.0, 0.5)]).unwrap();
    let kl = Formula::kl(&experts, &normal(2.4, 0.2f64.sqrt()));
    assert!(kl.evaluate(&Values::new(), &mut Rng::new(0)).unwrap().double_value(&[0]).abs() < 1e-6);
}

#[test]
fn saved_parameters_fill_a_model_of_the_same_build() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let build = |seed, width| Mlp::builder([2, width]).seed(seed).build().unwrap().parameters();
    let (saved, other) = (build(1, 3), build(2, 3));
    dist::save(&saved, &path).unwrap();
    dist::load(&other, &path).unwrap();
    assert_eq!(saved, other);
    check_error(dist::load(&build(2, 4), &path), "has shape [3, 2], not [4, 2]");
}
