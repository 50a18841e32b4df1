//! Forecasts from a table, and the pretrained model.

use std::f64::consts::TAU;

use cnp::ndarray::{Array1, Array2, Axis, array};
use cnp::{
    Cnp, Columns, Device, Forecasting, Forecasts, Notation, Result, Rng, TableSource, Warning,
};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{check_error, largest_gap};

fn run(settings: Forecasting, text: &str, columns: &Columns) -> Result<Forecasts> {
    settings.run(TableSource::bytes(text), columns, Forecasting::trainer())
}

/// Of the one series with these rows of `t,y`, with no training.
fn forecast(rows: impl IntoIterator<Item = String>, horizon: usize) -> Result<Forecasts> {
    let text = format!("t,y\n{}\n", Vec::from_iter(rows).join("\n"));
    run(Forecasting::new(horizon).fit(false), &text, &Columns::new("", ["t"], ["y"]))
}

fn noise(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A trend with a season of 12 steps.
fn wave(time: f64) -> f64 {
    100.0 + 0.5 * time + 20.0 * (TAU * time / 12.0).sin()
}

#[track_caller]
fn check_near(found: &[f64], expected: impl IntoIterator<Item = f64>, tolerance: f64) {
    let gap = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(gap < tolerance, "{found:?} is off by {gap}");
}

#[test]
fn the_next_times_follow_the_calendar() {
    let cases = [
        ("2023-10 2023-11 2023-12", "2024-01-01 2024-02-01", Some(12.0)),
        ("2023-10-31 2023-11-30 2023-12-31", "2024-01-31 2024-02-29", Some(12.0)),
        ("2022-12-30 2023-01-30 2023-02-28", "2023-03-30 2023-04-30", Some(12.0)),
        (
            "2023-06-09 2023-07-01 2023-08-01 2023-09-01 2023-10-01 2023-11-01 2023-12-01",
            "2024-01-01 2024-02-01",
            Some(12.0),
        ),
        ("2023Q1 2023-Q2 2023q4", "2024-01-01 2024-04-01", Some(4.0)),
        ("2019-01-01 2020-01-01 2021-01-01", "2022-01-01 2023-01-01", None),
        ("2024-02-26 2024-02-27 2024-02-28", "2024-02-29 2024-03-01", Some(7.0)),
        (
            "2024-01-05 2024-01-08 2024-01-09 2024-01-10 2024-01-11 2024-01-12 2024-01-15 2024-01-18",
            "2024-01-19 2024-01-22",
            Some(5.0),
        ),
        (
            "2024-01-01T21:00Z 2024-01-01T22:00Z",
            "2024-01-01T23:00:00Z 2024-01-02T00:00:00Z",
            Some(24.0),
        ),
        ("202310 202311 202312", "202401 202402", Some(12.0)),
        ("0.1 0.2 0.4", "0.5 0.6", None),
    ];
    for (past, next, season) in cases {
        let found = forecast(past.split(' ').zip(1..).map(|(t, y)| format!("{t},{y}")), 2).unwrap();
        let written = Vec::from_iter(found.series[0].x.iter().map(|&x| found.columns.format(0, x)));
        assert_eq!((written.join(" "), found.season), (next.into(), season), "{past}");
    }
}

#[test]
fn a_grid_and_ticks_land_on_first_days() {
    let date = |text| Notation::Date.parse(text).unwrap();
    let written =
        |all: Vec<f64>| Vec::from_iter(all.into_iter().map(|x| Notation::Date.format(x))).join(" ");
    let grid =
        |last, count| written(cnp::even_steps(date("2023-01"), date(last), count, Notation::Date));
    assert_eq!(grid("2023-10", 4), "2023-01-01 2023-04-01 2023-07-01 2023-10-01");
    assert_eq!(grid("2023-01-05", 3), "2023-01-01 2023-01-03 2023-01-05");
    let ticks = |last| written(cnp::round_times(date("2021-02-17"), date(last), 5, Notation::Date));
    assert_eq!(ticks("2024-08"), "2022-01-01 2023-01-01 2024-01-01");
    assert_eq!(ticks("2021-12"), "2021-03-01 2021-05-01 2021-07-01 2021-09-01 2021-11-01");
}

#[test]
fn it_finds_the_season_and_needs_no_gaps_filled() {
    for missing in [0.0, 0.35] {
        let mut rng = Rng::new(0);
        let times =
            Vec::from_iter((0..120).filter(|&time| time == 119 || !rng.random_bool(missing)));
        let rows =
            times.into_iter().map(|time| format!("{time},{}", wave(time.into()) + noise(&mut rng)));
        let found = forecast(rows, 12).unwrap();
        assert_eq!(found.season, Some(12.0));
        // The season's amplitude is 20, and the noise 1.
        check_near(&found.series[0].median, (120..).map(|time| wave(time.into())), 4.0);
        let backtest = found.backtest.unwrap();
        assert!(backtest.model.mase < 0.5 * backtest.seasonal_naive.mase, "{backtest:?}");
    }
}

#[test]
fn short_random_walks_have_no_season() {
    let (mut rng, mut text) = (Rng::new(0), "id,t,y\n".to_owned());
    for id in 0..200 {
        let mut level = 50.0;
        for time in 0..14 + id % 30 {
            level += 1.0 + noise(&mut rng);
            text += &format!("{id},{time},{level}\n");
        }
    }
    let found = run(Forecasting::new(1).fit(false), &text, &Columns::new("id", ["t"], ["y"]));
    assert_eq!(found.unwrap().season, None);
}

#[test]
fn the_pretrained_intervals_hold_on_random_walks_of_any_size() {
    let (model, mut rng, mut inside) = (Cnp::pretrained(), Rng::new(1), 0);
    let x = Array2::from_shape_fn((30, 1), |(at, _)| at as f64);
    for walk in 0..300 {
        let (mut level, size) = (0.0, 10f64.powi(walk % 20 - 10));
        let y = Array1::from_shape_simple_fn(34, || {
            level += size * noise(&mut rng);
            level
        });
        let seen = y.view().split_at(Axis(0), 30).0.insert_axis(Axis(1));
        let found = model.condition(&x, &seen).unwrap().predict(&array![[33.0]]).unwrap();
        let (low, high) = found.interval(0.9).unwrap();
        inside += i32::from((low[[0, 0]]..high[[0, 0]]).contains(&y[33]));
    }
    // 270 are expected, with a standard deviation of 5. Its intervals allow for heavier tails.
    assert!((255..=292).contains(&inside), "{inside}");
}

#[test]
fn the_pretrained_model_fills_gaps_in_any_units_and_survives_saving() {
    let x =
        Array1::from_iter((0..400).filter(|at| at % 50 != 7).map(f64::from)).insert_axis(Axis(1));
    let (mut rng, at) = (Rng::new(0), array![[57.0], [357.0], [403.0]]);
    let (y, model) = (x.mapv(|x| wave(x) + 0.5 * noise(&mut rng)), Cnp::pretrained());
    let found = model.condition(&x, &y).unwrap().predict(&at).unwrap();
    assert!(largest_gap(&found.mean, &at.mapv(wave)) < 2.0, "{found:?}");

    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(&file).unwrap();
    assert!(file.as_file().metadata().unwrap().len() <= 2_000_000);
    let (model, moved) =
        (Cnp::load(&file, Device::Cpu).unwrap(), |x: &Array2<f64>| x * 3_600.0 + 1e9);
    let other = model.condition(&moved(&x), &(y * 1e-6)).unwrap().predict(&moved(&at)).unwrap();
    assert!(largest_gap(&found.mean, &(other.mean * 1e6)) < 1e-2);
    let nothing = Array2::zeros((0, 1));
    check_error(model.condition(&nothing, &nothing).unwrap().predict(&at), "needs a known point");
}

#[test]
fn pretraining_lowers_its_loss() {
    let mut model = Cnp::builder(1, 1).width(16).layers(2).device(Device::Cpu).build().unwrap();
    let history = model.pretrain(400, Cnp::pretrainer().batch_size(8).warm_up(100)).unwrap();
    assert!(history.epochs[3].loss < history.epochs[0].loss - 0.05, "{:?}", history.epochs);
}

#[test]
fn constant_short_and_sparse_series_get_sound_forecasts() {
    let cases: [(&[f64], f64); 4] = [
        (&[7.0; 30], 7.0),
        (&[0.0; 30], 0.0),
        (&[-3.0, -3.0], -3.0),
        (&[0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0], 0.0),
    ];
    for (y, usual) in cases {
        let found = forecast(y.iter().enumerate().map(|(t, y)| format!("{t},{y}")), 3).unwrap();
        let one = &found.series[0];
        check_near(&one.median, [usual; 3], 0.5);
        assert!(
            one.low
                .iter()
                .zip(&one.high)
                .all(|(&low, &high)| low <= high && (low >= 0.0 || usual < 0.0)),
            "{one:?}"
        );
    }
}

#[test]
fn inputs_that_are_known_ahead_move_the_forecast() {
    let (mut rng, mut text) = (Rng::new(0), "shop,item,t,offer,region,y\n".to_owned());
    for (series, size) in [("b,x/y", 1.0), ("a,1%", 30.0)] {
        for time in 0..64 {
            let is_on_offer = if time < 60 { rng.random_bool(0.2) } else { time == 62 };
            let y =
                size * (wave(time.into()) + noise(&mut rng)) * if is_on_offer { 1.5 } else { 1.0 };
            let y = if time < 60 { y.to_string() } else { String::new() };
            text +=
                &format!("{series},{time},{},north,{y}\n", if is_on_offer { "yes" } else { "no" });
        }
    }
    let columns = Columns::new("", ["t", "offer", "region"], ["y"]).by(["shop", "item"]);
    let found = run(Forecasting::new(4).fit(false), &text, &columns).unwrap();
    assert_eq!(columns.cells(&found.series[0].name), ["b", "x/y"]);
    assert_eq!(columns.cells(&found.series[1].name), ["a", "1%"]);
    check_near(
        &found.series[0].median,
        [wave(60.0), wave(61.0), 1.5 * wave(62.0), wave(63.0)],
        7.0,
    );
    let blank_when_off = text.replace(",no,", ",,");
    let same = run(Forecasting::new(4).fit(false), &blank_when_off, &columns).unwrap();
    check_near(&same.series[0].median, found.series[0].median.clone(), 1.0);
    check_error(run(Forecasting::new(5), &text, &columns), "lacks `offer` at 64");
}

#[test]
fn fine_tuning_learns_what_the_series_share() {
    // A jump is followed by a fall three steps later, as in no synthetic series.
    let (mut rng, mut text) = (Rng::new(0), "id,t,y\n".to_owned());
    for id in 0..150 {
        let shocks = Vec::from_iter((0..33).map(|_| noise(&mut rng)));
        (3..33).for_each(|t| {
            text += &format!("{id},{t},{}\n", shocks[t] - shocks[t - 3] + 0.5 * shocks[t - 1])
        });
    }
    let (columns, settings) = (Columns::new("id", ["t"], ["y"]), Forecasting::new(2).season(1.0));
    let [plain, tuned] = [settings.clone().fit(false), settings.steps(100)]
        .map(|it| run(it, &text, &columns).unwrap());
    assert!(tuned.is_tuned && !plain.is_tuned);
    let [plain, tuned] = [plain, tuned].map(|found| found.backtest.unwrap().model);
    assert!(
        tuned.mase < plain.mase && (0.93..0.99).contains(&tuned.coverage),
        "{plain:?} {tuned:?}"
    );
}

#[test]
fn a_table_that_cannot_be_forecast_is_named() {
    let rows = |text: &str| Vec::from_iter(text.split(' ').map(String::from));
    check_error(forecast(rows("1,5 1,6 2,7 2,8"), 1), "several rows at `t` 1");
    check_error(forecast(rows("1,5 2,"), 1), "the step between them is unknown");
    check_error(forecast(rows("1,5 2,1e200"), 1), "too large");
    check_error(forecast(rows("1,5 2,6"), 0), "the horizon");
    check_error(forecast(rows("9998-01,1 9999-01,2"), 1), "cannot go");
    let columns = Columns::new("id", ["t"], ["y"]);
    check_error(run(Forecasting::new(1), "t,y\n1,2\n", &columns), "no column `id`");
    let found = run(Forecasting::new(1), "id,t,y\na,1,2\na,2,3\nb,1,\n", &columns).unwrap();
    assert_eq!(found.warnings, [Warning::NoHistory { count: 1, example: "b".into() }]);
}
