//! From a table of series to a model.

use cnp::ndarray::{Array1, Array2, Axis, array};
use cnp::{Cnp, Columns, Forecaster, Kind, Notation, Points, Result, Rng, Series, Warning};
use rand::RngExt;

use crate::{check_error, largest_gap};

fn read_as(text: &str, columns: &Columns) -> Result<Series> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Series::read(&file, columns)
}

fn read(text: &str) -> Result<Series> {
    read_as(text, &Columns::new("id", ["x"], ["y"]))
}

/// Sixty noisy lines of 2 to 11 points. `write` gets each x and y.
fn lines(write: impl Fn(f64, f64) -> String) -> Series {
    let (mut rng, mut text) = (Rng::new(0), "id,x,y\n".to_owned());
    for id in 0..60 {
        let level = rng.random_range(1.0..5.0);
        for _ in 0..2 + id % 10 {
            let x = f64::from(rng.random_range(0..10));
            text += &format!("{id},{}\n", write(x, level + 0.1 * x + rng.random_range(0.0..0.2)));
        }
    }
    read(&text).unwrap()
}

fn train(series: &Series, kind: Kind, steps: usize) -> Result<Cnp> {
    let (series, held_out) = series.hold_out(0)?;
    let mut model = series.model_builder().kind(kind).width(32).layers(3).build()?;
    model.fit_series(&series, &held_out, Some(steps), Cnp::trainer())?;
    Ok(model)
}

#[test]
fn other_units_change_only_the_units() {
    let date = |x: f64| 1.7e9 + 86_400.0 * x;
    let plain = lines(|x, y| format!("{x},{y}"));
    let other = lines(|x, y| format!("{},{}", Notation::Date.format(date(x)), 1e6 + 1.8e-3 * y));
    for kind in Kind::ALL {
        let (x, y, at) = (array![[2.0], [7.0]], array![[3.0], [3.5]], array![[0.0], [4.5], [11.0]]);
        let first =
            train(&plain, kind, 100).unwrap().condition(&x, &y).unwrap().predict(&at).unwrap();
        let model = train(&other, kind, 100).unwrap();
        let context = model.condition(&x.mapv(date), &(1e6 + 1.8e-3 * y)).unwrap();
        let second = context.predict(&at.mapv(date)).unwrap();
        // Beside a million, these y keep eight digits.
        assert!(largest_gap(&first.mean, &((second.mean - 1e6) / 1.8e-3)) < 1e-3, "{kind}");
        assert!(largest_gap(&first.std_dev, &(second.std_dev / 1.8e-3)) < 1e-3, "{kind}");
    }
}

#[test]
fn it_beats_ignoring_the_context_and_says_so() {
    let all = lines(|x, y| format!("{x},{y}"));
    let (series, held_out) = all.hold_out(0).unwrap();
    let report = train(&all, Kind::Transformer, 800).unwrap().report(&series, &held_out).unwrap();
    let [model, gp, blind] = [report.model, report.gp, report.ignoring_context].map(|e| e.score);
    // The noise has a deviation of 0.058, and the levels one of 1.15.
    assert!(model.rmse() < 0.15 && gp.rmse() < 0.4 && blind.rmse() > 0.8, "{model:?} {gp:?}");
    assert!(model.ln_likelihood > 0.5 && model.values == gp.values);
}

#[test]
fn a_gap_is_filled_from_the_other_output_in_its_row() {
    let mut rng = Rng::new(0);
    let twins = (0..200).map(|id| {
        let noise = Array2::from_shape_simple_fn((4, 1), || rng.random_range(-1.0..1.0));
        (id.to_string(), array![[0.0], [1.0], [2.0], [3.0]], &noise * &array![[1.0, 1.0]])
    });
    let series = Series::new(Columns::new("id", ["x"], ["a", "b"]), twins).unwrap();
    let model = train(&series, Kind::Transformer, 1_000).unwrap();
    let context = model.condition(&array![[1.0], [2.0]], &array![[-0.7, -0.7], [0.8, f64::NAN]]);
    let found = context.unwrap().predict(&array![[2.0]]).unwrap();
    assert!((found.mean[[0, 1]] - 0.8).abs() < 0.2, "{found:?}");
}

#[test]
fn between_the_x_of_training_it_follows_a_straight_line() {
    let x = array![[0.0], [10.0], [20.0], [30.0]];
    let ramp =
        |id: u8| (id.to_string(), x.clone(), &x * f64::from(id % 10) / 50.0 + f64::from(id / 10));
    let series = Series::new(Columns::new("id", ["x"], ["y"]), (0..100).map(ramp)).unwrap();
    let model = train(&series, Kind::Transformer, 1_000).unwrap();
    let at = Array1::linspace(0.0, 30.0, 31).insert_axis(Axis(1));
    let found = model.condition(&x, &(&x * 0.1 + 4.0)).unwrap().predict(&at).unwrap();
    // That is a twentieth of the line's rise.
    assert!(largest_gap(&found.mean, &(at * 0.1 + 4.0)) < 0.15, "{}", found.mean);
}

#[test]
fn a_constant_y_is_predicted_as_it_is() {
    for constant in [0.0, 0.1, -7e12] {
        let model =
            train(&lines(|x, _| format!("{x},{constant}")), Kind::Transformer, 300).unwrap();
        let context = model.condition(&array![[1.0]], &array![[constant]]).unwrap();
        let found = context.predict(&array![[5.0]]).unwrap();
        let size = if constant == 0.0 { 1.0 } else { constant.abs() };
        assert!(
            (found.mean[[0, 0]] - constant).abs() < 0.01 * size
                && found.std_dev[[0, 0]] < 0.02 * size
        );
    }
}

#[test]
fn the_order_of_the_rows_does_not_matter_and_empty_ones_are_counted() {
    let series = read("id,x,y\nb,2,5\nNA,1,?\na,3,1\nb,2,4\na,,9\nNA,0,2\n").unwrap();
    let sorted = read("id,x,y\nNA,0,2\na,3,1\nb,2,4\nb,2,5\n").unwrap();
    assert_eq!((series.members(), series.skipped_rows()), (sorted.members(), 2));
    assert_eq!(series.members()[2].y, array![[4.0], [5.0]]);
}

#[test]
fn a_group_is_held_out_whole() {
    let rows = (0..240).map(|row| format!("{},{},{row},1\n", row / 2, row / 2 % 30));
    let text = format!("id,day,x,y\n{}", String::from_iter(rows));
    let columns = Columns::new("id", ["x"], ["y"]).group("day");
    let (series, held_out) = read_as(&text, &columns).unwrap().hold_out(7).unwrap();
    let days = |part: &Series| {
        Vec::from_iter(part.members().iter().map(|one| one.name.parse::<u8>().unwrap() % 30))
    };
    assert_eq!(held_out.members().len(), 20);
    assert!(days(&held_out).iter().all(|day| !days(&series).contains(day)));
    check_error(read_as("id,day,x,y\na,1,0,0\na,2,1,1\n", &columns), "`a` has both `1` and `2`");
}

#[test]
fn held_out_series_may_be_numbered_like_the_training_ones() {
    let (series, others) =
        (lines(|x, y| format!("{x},{y}")), lines(|x, y| format!("{x},{}", 6.0 - y)));
    let mut model = series.model_builder().kind(Kind::Plain).width(16).build().unwrap();
    let mut fit = |held_out| model.fit_series(&series, held_out, Some(1), Cnp::trainer());
    fit(&others).unwrap();
    check_error(fit(&series), "`0` is both trained on and held out");
}

#[test]
fn a_log_y_fills_a_cell_with_its_median() {
    let all = lines(|x, y| format!("{x},{}", y.exp()));
    let (series, held_out) = all.hold_out(0).unwrap();
    let mut model = series.model_builder().log_y(true).width(16).layers(2).build().unwrap();
    model.fit_series(&series, &held_out, Some(200), Cnp::trainer()).unwrap();
    let (known, asked) = (Points::at(Array2::zeros((0, 1)), 1), Points::at(array![[5.0]], 1));
    let found = Forecaster::new(&model, &known).unwrap().predict(&asked, 0.9).unwrap();
    let [mean, median, low, high] =
        [found.mean, found.median, found.low, found.high].map(|y| y[[0, 0]]);
    // With no context, ln y is even on 1.6 to 5.6.
    assert!((median.ln() - 3.6).abs() < 0.5 && mean > 1.3 * median, "{mean} {median}");
    assert!((low * high / (median * median) - 1.0).abs() < 1e-9);
}

#[test]
fn dates_and_times_are_read_as_people_write_them() {
    let day = 1_580_428_800.0;
    let cases = [
        ("2020-01-31", day),
        ("2020/1/31", day),
        ("20200131", day),
        ("Jan 31 2020", day),
        ("31 Jan 20", day),
        ("31.01.2020", day),
        ("31/01/2020", day),
        ("1/31/20", day),
        ("31-Jan-20", day),
        ("\"January 31, 2020\"", day),
        ("2020-02", day + 86_400.0),
        ("2020Q1", day - 30.0 * 86_400.0),
        ("Q2 2020", day + 61.0 * 86_400.0),
        ("2020-01-31 14:30", day + 52_200.0),
        ("2020-01-31T14:30:00.25", day + 52_200.25),
        ("1/31/2020 2:30 PM", day + 52_200.0),
        ("2020-01-31T14:30:00Z", day + 52_200.0),
        ("2020-01-31 15:30:00+01:00", day + 52_200.0),
        ("2020-01-31T09:30-0500", day + 52_200.0),
        ("9:05", 32_700.0),
        ("12:00:01 AM", 1.0),
    ];
    for (text, expected) in cases {
        let series = read(&format!("id,x,y\na,{text},1\n")).unwrap();
        assert_eq!(series.members()[0].x, array![[expected]], "{text}");
        let notation = series.columns().notations[0];
        assert_eq!(notation.parse(&notation.format(expected)), Some(expected), "{text}");
    }
}

#[test]
fn one_date_settles_the_order_of_the_others_and_of_later_files() {
    check_error(read("id,x,y\na,01/02/2020,1\n"), "2020-02-01 (--date-order dmy) or 2020-01-02");
    let february = Notation::Date.parse("2020-02-01").unwrap();
    let series = read("id,x,y\na,01/02/2020,1\na,13/02/2020,1\n").unwrap();
    assert_eq!(series.members()[0].x[[0, 0]], february);
    let later = |text: &str| read_as(text, series.columns()).map(|one| one.members()[0].x[[0, 0]]);
    assert_eq!(later("x,y\n01/02/2020,1\n").unwrap(), february);
    assert_eq!(later("x,y\n02/01/2020,1\n02/13/2020,1\n").unwrap(), february);
    check_error(later("x,y\n2020,1\n"), "`2020` in column `x` is not a date");
    check_error(later("x,y\n2020-01-31T10:00Z,1\n"), "with no time zone");
}

#[test]
fn a_table_that_cannot_be_learnt_from_is_named() {
    check_error(read("id,x,y\na,1,high\n"), "line 2: `high` in column `y` is not a number");
    check_error(read("id,x,y\na,May,1\n"), "`May` in column `x` is not a number, a date");
    check_error(
        read("id,x,y\na,1,1\na,12:00,1\n"),
        "line 3: `12:00` in column `x` is not a number",
    );
    check_error(read("id,x,y\na,2020-02-30,1\n"), "`2020-02-30` in column `x`");
    check_error(read("id,x,y\na,1,1\n,2,1\n"), "line 3: the empty cell in column `id`");
    check_error(read("ids,x,y\na,1,1\n"), "did you mean `ids`?");
    check_error(read_as("id,x\na,1\n", &Columns::new("id", ["x"], ["X"])), "`x` is named twice");
    let positive = Columns::new("id", ["x"], ["y"]).positive(true);
    check_error(read_as("id,x,y\na,1,0\n", &positive), "`0` in column `y` has no logarithm");
    check_error(read("id,x,y\na,1,1\na,2,2\n").unwrap().hold_out(0), "by column `id` there is 1");
    let bursts = read("id,x,y\na,0,1\na,1,1\nb,1e9,1\nb,1000000001,2\nc,2e9,1\nc,2000000001,2\n");
    check_error(train(&bursts.unwrap(), Kind::Plain, 1), "measure x from the start of each");
    let slip =
        |n: u8| format!("{},{},{}\n", n / 4, n % 4, if n == 9 { 9999 } else { u16::from(n % 7) });
    let slips = read(&format!("id,x,y\n{}", String::from_iter((0..80).map(slip)))).unwrap();
    check_error(train(&slips, Kind::Plain, 1), "series `2` has 9999 in column `y`");
    let code = |n: u8| {
        format!("{},{},{}\n", n / 4, n % 4, if n % 9 == 4 { -999 } else { i16::from(n % 7) })
    };
    let codes = format!("id,x,y\n{}", String::from_iter((0..80).map(code)));
    check_error(
        train(&read(&codes).unwrap(), Kind::Plain, 1),
        "-999 in column `y`, where the other values lie from 0 to 6",
    );
    let allowing = Columns::new("id", ["x"], ["y"]).allow_outliers(true);
    train(&read_as(&codes, &allowing).unwrap(), Kind::Plain, 1).unwrap();
    let two = Columns::new("id", ["x"], ["y", "z"]);
    let series = read_as("id,x,y,z\na,1,1,\na,2,2,\nb,1,1,\nb,2,3,\n", &two).unwrap();
    check_error(train(&series, Kind::Plain, 1), "column `z` has no value");
}

#[test]
fn likely_slips_bring_warnings() {
    for other in ["new york", "New  York", "NewYork"] {
        let warnings = read(&format!("id,x,y\nNew York,1,1\n{other},2,1\n")).unwrap().warnings();
        assert!(matches!(warnings[..], [Warning::Lookalikes { .. }]), "{other}");
    }
    let series = lines(|x, y| format!("{x},{y}"));
    let model = train(&series, Kind::Plain, 1).unwrap();
    assert_eq!(model.warnings(series.members()).unwrap(), []);
    let grams = model.warnings(read("id,x,y\na,1,3000\n").unwrap().members()).unwrap();
    assert_eq!(grams, [Warning::Units { column: "y".into(), value: 3000.0 }]);
}
