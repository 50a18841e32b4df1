//! Named Normals over tensors.

use nn::dist::{self, Expr, Normal, Values};
use nn::tch::{Kind, Tensor};
use nn::{Adam, Dataset, Device, Mlp, Objective, Rng, Schedule, Trainer};

use crate::check_error;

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
                crate::largest_gap(&levels.sort(0, false).0, &even) < 1.95 / (count as f64).sqrt()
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
            Ok(-model.log_likelihood(&values)?.mean(None))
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
    check_error(around("x", "mu").log_likelihood(&values), "[4, 1]");
    check_error(Normal::named("x", 0.0, -1.0).unwrap().log_likelihood(&values), "deviation is -1");
    let wide =
        Expr::variable("x").through(&Mlp::builder([4, 1]).device(Device::Cpu).build().unwrap());
    check_error(
        Normal::named("y", wide, 1.0).unwrap().sample(&values, &mut Rng::new(0)),
        "`x` has shape [4]",
    );
}
