//! Related series on any level and scale, and with covariates.

use std::f64::consts::TAU;

use cnp::ndarray::{Array1, Array2, Axis, array};
use cnp::{Cnp, Columns, Device, Rng, Series, Task};
use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};

fn column(values: impl IntoIterator<Item = f64>) -> Array2<f64> {
    Array1::from_iter(values).insert_axis(Axis(1))
}

fn noise(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn series(count: usize, mut make: impl FnMut(usize) -> (Array2<f64>, Array2<f64>)) -> Series {
    let all = Vec::from_iter((0..count).map(|id| (id, make(id))));
    let inputs = (0..all[0].1.0.ncols()).map(|input| format!("x{input}"));
    Series::new(
        Columns::new("id", inputs, ["y"]),
        all.into_iter().map(|(id, (x, y))| (id.to_string(), x, y)),
    )
    .unwrap()
}

/// A small model, after saving and loading.
fn train(all: &Series, steps: usize) -> Cnp {
    let (series, held_out) = all.hold_out(0).unwrap();
    let mut model = series.model_builder().width(32).layers(2).build().unwrap();
    model.fit_series(&series, &held_out, Some(steps), Cnp::trainer()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(&file).unwrap();
    Cnp::load(&file, Device::Cpu).unwrap()
}

/// Checks that each of `y` lies in its interval, and that none of those is wider than `widest`.
#[track_caller]
fn check_inside(model: &Cnp, seen: [&Array2<f64>; 2], [x, y]: [&Array2<f64>; 2], widest: f64) {
    let (low, high) =
        model.condition(seen[0], seen[1]).unwrap().predict(x).unwrap().interval(0.95).unwrap();
    let holds = |at| {
        (low[[at, 0]]..high[[at, 0]]).contains(&y[[at, 0]]) && high[[at, 0]] - low[[at, 0]] < widest
    };
    assert!((0..x.nrows()).all(holds), "{y} is not within {low} and {high}");
}

#[test]
fn a_series_on_a_new_level_or_scale_is_predicted_through_its_points() {
    let mut rng = Rng::new(0);
    let sines = series(60, |_| {
        let (size, phase) = (rng.random_range(1.0..4.0), rng.random_range(0.0..TAU));
        let x = column((0..15).map(|_| rng.random_range(0.0..5.0)));
        (x.clone(), x.mapv(|x| size * (2.0 * x + phase).sin() + 0.05 * noise(&mut rng)))
    });
    let (model, x, at) = (
        train(&sines, 200),
        column((0..8).map(|at| 0.1 + 0.6 * f64::from(at))),
        array![[0.7], [0.9], [3.3]],
    );
    for (level, size) in [(5.0, 1.0), (-1e4, 1.0), (0.0, 300.0)] {
        let curve = |x: &Array2<f64>| x.mapv(|x| level + size * 3.0 * (2.0 * x).sin());
        check_inside(&model, [&x, &curve(&x)], [&at, &curve(&at)], 1.5 * size);
    }
}

#[test]
fn a_small_series_among_large_ones_gets_small_intervals() {
    let (mut rng, x) = (Rng::new(0), column((0..24).map(f64::from)));
    let shape = |x: f64| 1.0 + 0.2 * (TAU * x / 12.0).sin() + 0.01 * x;
    let all = series(60, |id| {
        (
            x.clone(),
            x.mapv(|x| 10f64.powi(id as i32 % 4 + 1) * shape(x) * (1.0 + 0.03 * noise(&mut rng))),
        )
    });
    let (seen, at) = x.view().split_at(Axis(0), 21);
    let [seen, at] = [seen, at].map(|x| [x.to_owned(), x.mapv(|x| 2.0 * shape(x))]);
    check_inside(&train(&all, 200), seen.each_ref(), at.each_ref(), 0.7);
}

#[test]
fn counts_get_no_negative_bound_or_sample() {
    let (mut rng, x) = (Rng::new(0), column((0..16).map(f64::from)));
    let all = series(60, |id| {
        (x.clone(), x.mapv(|_| rng.sample(Poisson::new(0.1 * 1.1f64.powi(id as i32)).unwrap())))
    });
    let (model, at) = (train(&all, 100), array![[10.0], [11.0]]);
    let context =
        model.condition(&column((0..10).map(f64::from)), &Array2::zeros((10, 1))).unwrap();
    let (low, high) = context.predict(&at).unwrap().interval(0.99).unwrap();
    assert!(
        low.iter().all(|&low| low == 0.0) && high.iter().all(|&high| high < 3.0),
        "{low} {high}"
    );
    assert!(context.sample(&at, 50, &mut rng).unwrap().iter().all(|&count| count >= 0.0));
    crate::check_error(model.condition(&at, &array![[-3.0], [-2.0]]), "are negative");
}

#[test]
fn covariates_help_and_do_not_give_the_series_away() {
    // The first covariate sets the growth, and the other three only tell the series apart.
    let growth = |seed: u64, inputs: usize| {
        let mut rng = Rng::new(seed);
        series(38, |_| {
            let (traits, level) = ([(); 4].map(|()| noise(&mut rng)), noise(&mut rng));
            let x = Array2::from_shape_fn((10, inputs), |(day, input)| {
                if input == 0 { day as f64 } else { traits[input - 1] }
            });
            let y = column((0..10).map(|day| {
                level + f64::from(day) * (2.0 + 0.5 * traits[0]) + 0.2 * noise(&mut rng)
            }));
            (x, y)
        })
    };
    let [none, useful, all] = [1, 2, 5].map(|inputs| {
        let model = train(&growth(0, inputs), 400);
        growth(1, inputs).evaluate(1, 10, 0, |task: &Task| model.predict(task)).unwrap().score
    });
    assert!(useful.ln_likelihood > none.ln_likelihood + 0.5, "{none:?} {useful:?}");
    assert!(
        all.ln_likelihood > useful.ln_likelihood - 0.3 && all.coverage_95 > 0.9,
        "{useful:?} {all:?}"
    );
}
