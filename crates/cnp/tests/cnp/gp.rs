//! The exact GP, and the curves drawn from it.

use cnp::ndarray::{Array2, array};
use cnp::{Curves, Gp, Kernel, Rng, Score, Switch};

use crate::{check_error, largest_gap};

#[test]
fn one_point_gives_the_closed_form() {
    let gp = Gp { variance: 2.0, ..Gp::new(0.5, 0.1) };
    let prediction = gp.predict(&array![[0.0, 0.0]], &array![[3.0]], &array![[0.3, 0.4]]).unwrap();
    let (cross, total) = (2.0 * (-0.5f64).exp(), 2.01);
    assert!(largest_gap(&prediction.mean, &array![[3.0 * cross / total]]) < 1e-6);
    assert!(
        largest_gap(&prediction.std_dev, &array![[(total - cross * cross / total).sqrt()]]) < 1e-6
    );
}

#[test]
fn nothing_is_learnt_across_a_switch() {
    let gp = Gp { switch: Some(Switch { at: 0.0, length: 0.1 }), ..Gp::new(0.4, 0.02) };
    let (nothing, target) = (Array2::zeros((0, 1)), array![[0.01]]);
    let across = gp.predict(&array![[-0.01]], &array![[2.0]], &target).unwrap();
    assert_eq!(across, gp.predict(&nothing, &nothing, &target).unwrap());
    assert_eq!(across.mean, array![[0.0]]);
}

#[test]
fn materns_correlation_at_one_length_is_the_tabled_one() {
    let gp = Gp { kernel: Kernel::Matern52, ..Gp::new(2.0, 1e-6) };
    let prediction = gp.predict(&array![[0.0]], &array![[1.0]], &array![[2.0]]).unwrap();
    assert!((prediction.mean[[0, 0]] - 0.523_994).abs() < 1e-6);
}

#[test]
fn a_curves_own_gp_is_calibrated_on_it() {
    let rough = Curves::benchmark().kernel(Kernel::Matern52);
    for curves in [Curves::fixed(), Curves::switching(), Curves::benchmark(), rough] {
        let mut rng = Rng::new(2);
        let scores = (0..500).map(|_| {
            let (task, gp) = curves.draw_with_gp(&mut rng).unwrap();
            assert!((3..=50).contains(&task.context_x.nrows()) && task.target_x.nrows() >= 3);
            let prediction = gp.predict(&task.context_x, &task.context_y, &task.target_x).unwrap();
            prediction.score(&task.target_y).unwrap()
        });
        let coverage = Score::pooled(scores).coverage_95;
        assert!((coverage - 0.95).abs() < 0.015, "{coverage}");
    }
}

#[test]
fn bad_settings_are_named() {
    let twice = array![[1.0], [1.0]];
    check_error(Gp::new(0.0, 0.1).predict(&twice, &twice, &twice), "length is 0");
    check_error(Gp::new(1.0, 1e-30).predict(&twice, &twice, &twice), "singular");
    let many = Array2::zeros((cnp::MAX_GP_POINTS + 1, 1));
    check_error(Gp::new(1.0, 0.1).predict(&many, &many, &twice), "at most 20,000");
}
