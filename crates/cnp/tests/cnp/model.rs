//! What a trained model offers beside its predictions.

use std::sync::LazyLock;

use cnp::ndarray::{Array1, Array2, Axis, array, s};
use cnp::{Cnp, Curves, Kind, Rng};

use crate::{check_error, largest_gap};

static SMOOTH: LazyLock<Cnp> = LazyLock::new(|| {
    let mut model = Cnp::builder(1, 1).width(32).layers(2).build().unwrap();
    model.fit(&Curves::fixed().context(0..=12).targets(12), 1_500, Cnp::trainer()).unwrap();
    model
});

#[test]
fn a_curve_is_coherent_and_has_the_predicted_spread() {
    let context = SMOOTH.condition(&array![[-1.5]], &array![[1.0]]).unwrap();
    let x = array![[-1.5], [1.0], [1.1], [0.0]];
    let curves = context.sample(&x, 400, &mut Rng::new(0)).unwrap().remove_axis(Axis(2));
    let predicted = context.predict(&x).unwrap();
    let spreads = curves.std_axis(Axis(0), 0.0).insert_axis(Axis(1));
    assert!(largest_gap(&spreads, &predicted.std_dev) < 0.15 && spreads[[1, 0]] > 0.8);
    // The GP's gap between the two neighbours has a deviation of 0.25; independent draws, 1.41.
    let apart = (&curves.column(1) - &curves.column(2)).std(0.0);
    assert!(apart < 0.45, "{apart}");
    let again = context.sample(&x, 2, &mut Rng::new(0)).unwrap().remove_axis(Axis(2));
    assert_eq!(again, curves.slice(s![..2, ..]));
}

#[test]
fn the_most_informative_point_is_amid_the_unknown() {
    let seen = Array1::linspace(-2.0, 0.0, 6).insert_axis(Axis(1));
    let context = SMOOTH.condition(&seen, &seen.sin()).unwrap();
    // The lone point at 2 is the least certain, but tells nothing of the others.
    let candidates = array![[-1.0], [-0.5], [0.6], [0.7], [0.8], [2.0]];
    assert!((2..=4).contains(&context.most_informative(&candidates).unwrap()));
    check_error(context.most_informative(&Array2::zeros((0, 1))), "no candidate");
}

#[cfg(feature = "torch")]
#[test]
fn it_multiplies_with_other_distributions() {
    use cnp::nn::dist::{Normal, Values};
    use cnp::nn::{to_array, to_tensor};

    for log_y in [false, true] {
        let model = Cnp::builder(1, 1).log_y(log_y).device(cnp::Device::Cpu).build().unwrap();
        let process = model.distribution("y", "x", "context").unwrap();
        assert_eq!(process.to_string(), "p(y|x,context)");
        let joint = (process * Normal::standard("x", [1], cnp::Device::Cpu).unwrap()).unwrap();
        assert_eq!(joint.to_string(), "p(y,x|context) = p(y|x,context)p(x)");

        let seen = to_tensor(&array![[[0.5f32, 2.0], [-1.0, 3.0]]]).set_requires_grad(true);
        let given = Values::batch(1).with("context", seen.shallow_clone());
        let draw = joint.sample(&given, &mut Rng::new(3)).unwrap();
        let [x, y]: [Array2<f64>; 2] =
            ["x", "y"].map(|v| to_array(&draw.get(v).unwrap().detach()).unwrap());
        let context = model.condition(&array![[0.5], [-1.0]], &array![[2.0], [3.0]]).unwrap();
        let of_y = context.predict(&x).unwrap().score(&y).unwrap().ln_likelihood;
        let of_x = -0.5 * (x[[0, 0]].powi(2) + std::f64::consts::TAU.ln());
        let found = joint.ln_likelihood(&draw).unwrap();
        assert!((found.double_value(&[0]) - of_y - of_x).abs() < 1e-4);
        found.backward();
        assert!(seen.grad().abs().min().double_value(&[]) > 0.0);
    }
}

#[test]
fn a_log_normal_has_the_mean_and_the_interval_of_its_draws() {
    let model = Cnp::builder(1, 1).kind(Kind::Plain).width(16).log_y(true).build().unwrap();
    let context = model.condition(&array![[0.0]], &array![[1.5]]).unwrap();
    let predicted = context.predict(&array![[1.0]]).unwrap();
    let draws = context.sample(&array![[1.0]], 20_000, &mut Rng::new(0)).unwrap();
    assert!((draws.mean().unwrap() / predicted.mean[[0, 0]] - 1.0).abs() < 0.03);
    let (low, high) = predicted.interval(0.8).unwrap();
    let share = |limit: f64| draws.iter().filter(|&&y| y < limit).count() as f64 / 20_000.0;
    assert!((share(low[[0, 0]]) - 0.1).abs() < 0.01 && (share(high[[0, 0]]) - 0.9).abs() < 0.01);
    check_error(model.condition(&array![[0.0]], &array![[-2.0]]), "a y is -2");
}

#[test]
fn the_convolutional_model_follows_a_context_out_of_its_training_range() {
    let mut model =
        Cnp::builder(1, 1).kind(Kind::Convolutional).width(16).layers(4).build().unwrap();
    model.fit(&Curves::fixed().context(10..=20).targets(10), 300, Cnp::trainer()).unwrap();
    let x = Array1::linspace(10.0, 13.0, 16).insert_axis(Axis(1));
    let found = model.condition(&x, &x.sin()).unwrap().predict(&(&x + 0.05)).unwrap();
    assert!(largest_gap(&found.mean, &(&x + 0.05).sin()) < 0.35);
    check_error(model.condition(&array![[1e6]], &array![[0.0]]), "takes at most 16384");
}

#[test]
fn bad_points_and_settings_are_named() {
    let model = Cnp::builder(1, 2).build().unwrap();
    let y = array![[1.0, 1.0]];
    check_error(model.condition(&array![[0.0]], &array![[1.0]]), "[1, 1], not [points, 2]");
    check_error(model.condition(&array![[0.0], [1.0]], &y), "x has 2 points, but y has 1");
    check_error(model.condition(&array![[f64::NAN]], &y), "x of point 1 is NaN");
    check_error(model.condition(&array![[1e300]], &y), "1e300 lies too far");
    let [x, y] = [1, 2].map(|columns| Array2::zeros((cnp::MAX_ATTENDED_POINTS + 1, columns)));
    check_error(model.condition(&x, &y), "at most 16,384");
    check_error(Cnp::builder(1, 1).layers(1).build(), "layers is 1");
    check_error(Cnp::builder(1, 1).width(50).build(), "a multiple of 16");
    check_error(Cnp::builder(3, 1).kind(Kind::Convolutional).build(), "1 or 2");
}
