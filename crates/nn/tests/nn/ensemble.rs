//! The default model of a table.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use nn::{Cell, Device, Event, Loss, Model, ModelBuilder, Prediction, Rng, Table};
use rand::RngExt;

use crate::check_error;
use crate::tables::{Files, fit, mean, notes, real};

/// A number in [0, 1) that is fixed by the row and the column.
pub fn noise(row: usize, column: u64) -> f64 {
    Rng::new(row as u64 * 100 + column).random()
}

/// A price of about 100 times the size squared, which is noisier for large sizes.
pub fn prices(files: &Files, first: usize, count: usize) -> PathBuf {
    files.table("size,colour,y", count, |n| {
        let [size, colour, error] = [0, 1, 2].map(|column| noise(first + n, column));
        format!(
            "{size},c{:.0},{}",
            4.0 * colour,
            70.0 * size * size + (6.0 + 60.0 * size * size) * error
        )
    })
}

pub fn briefly(builder: ModelBuilder, path: &PathBuf, targets: &[&str]) -> Model {
    let training = builder.read_table_for(path, targets).unwrap();
    let trainer = training.trainer().epochs(12);
    training.fit(trainer).unwrap()
}

#[test]
fn a_time_gives_its_hour_weekday_and_season() {
    let files = Files::new();
    let shop = |first: usize, count| {
        files.table("time,y", count, |n| {
            let [day, hour] =
                [(0, 1400.0), (1, 24.0)].map(|(at, most)| (noise(first + n, at) * most).floor());
            // 1970 began on a Thursday.
            let is_busy = [2.0, 3.0].contains(&(day % 7.0)) || hour == 12.0 || day % 365.25 < 60.0;
            let time = credence_files::Notation::Date.format((day * 24.0 + hour) * 3600.0);
            format!("{time},{is_busy}")
        })
    };
    let (train, test) = (shop(0, 2000), shop(2000, 500));
    assert!(notes(Model::builder(), &train).contains("its hour and its weekday and its season"));
    let accuracy = briefly(Model::builder(), &train, &["y"]).evaluate(test).unwrap().accuracy();
    assert!(accuracy > Some(0.98), "{accuracy:?}");
}

#[test]
fn wild_cells_ruin_neither_training_nor_a_prediction() {
    let files = Files::new();
    let slips = files.table("size,depth,y", 800, |n| {
        // The wild depths are too near to count as stray.
        let depth = noise(n, 1) * if n % 200 == 0 { 15.0 } else { 1.0 };
        format!(
            "{},{depth},{}",
            noise(n, 0),
            if n == 7 {
                1e9
            } else if n == 9 {
                900.0
            } else {
                100.0 * noise(n, 0)
            }
        )
    });
    for builder in [Model::builder(), Model::builder().hidden([32])] {
        let model = fit(builder, &slips, "y");
        let predict =
            |size: f64, depth: f64| mean(&model, &[("size", size.into()), ("depth", depth.into())]);
        assert!((predict(0.5, 0.5) - 50.0).abs() < 5.0, "{}", predict(0.5, 0.5));
        for (size, depth) in [(1e6, 0.5), (-1e6, 0.5), (0.5, 1e6), (0.5, -1e6)] {
            assert!((0.0..=200.0).contains(&predict(size, depth)), "{}", predict(size, depth));
        }
    }
}

#[test]
fn a_far_target_that_is_common_is_no_slip() {
    let files = Files::new();
    let fee = |n: usize| if n.is_multiple_of(10) { 0.0 } else { 1000.0 + noise(n, 0) };
    let path = files.table("x,y", 500, |n| format!("{},{}", n % 10, fee(n)));
    assert!(mean(&briefly(Model::builder(), &path, &["y"]), &[("x", 0.0.into())]) < 100.0);
}

#[test]
fn intervals_cover_their_share_follow_the_noise_and_stay_above_zero() {
    let files = Files::new();
    let (train, test) = (prices(&files, 0, 3000), prices(&files, 3000, 3000));
    let gaussian = Model::builder().loss(Loss::GaussianLikelihood);
    for builder in
        [Model::builder(), gaussian, Model::builder().hidden([32]), Model::builder().hidden([])]
    {
        let model = briefly(builder, &train, &["y"]);
        let share = model.evaluate(&test).unwrap().coverage.unwrap().share;
        assert!((0.925..0.975).contains(&share), "{share}");
        let interval = |size: f64, level| {
            let prediction = model.predict_row(&[("size", size.into()), ("colour", "c1".into())]);
            model.targets()[0].interval(&prediction.unwrap(), level)
        };
        assert!(interval(0.5, 0.9999).is_none() && interval(0.5, f64::NAN).is_none());
        if model.coefficients().unwrap().is_none() {
            let [small, large] = [0.0, 0.9].map(|size| interval(size, 0.95).unwrap());
            assert!(small[0] >= 0.0 && 3.0 * (small[1] - small[0]) < large[1] - large[0]);
        }
    }
}

#[test]
fn ratings_have_an_expected_value() {
    let files = Files::new();
    let path = files.table("x,y", 600, |n| format!("{},{}", n % 2, [1, 4, 2, 5, 2, 5][n % 6]));
    let model = briefly(Model::builder(), &path, &["y"]);
    let (target, prediction) =
        (&model.targets()[0], model.predict_row(&[("x", 1.0.into())]).unwrap());
    assert!(matches!(prediction, Prediction::Class { name: "5", .. }));
    assert!((target.expected_value(&prediction).unwrap() - 14.0 / 3.0).abs() < 0.1);
    assert_eq!(target.interval(&prediction, 0.95).unwrap()[1], 5.0);
    let rmse = model.evaluate(&path).unwrap().residuals().unwrap().rmse;
    assert!((rmse - (2.0_f64 / 9.0).sqrt()).abs() < 0.02, "{rmse}");
    let new = model.evaluate(files.table("x,y", 1, |_| "1,6".into())).unwrap();
    assert!(new.accuracy() == Some(1.0) && new.notes[0].to_string().contains("never saw"));
    let coded = files.table("x,y", 90, |n| format!("{n},{}", if n < 2 { 99 } else { n % 5 }));
    let said = notes(Model::builder(), &coded);
    assert!(said.contains("one of 6 classes") && said.contains("`y` reaches 99"), "{said}");
    let codes = Model::builder().categorical(["y"]).read_table(&path, "y").unwrap();
    assert!(codes.model().targets()[0].ratings().is_empty());
}

#[test]
fn several_targets_may_differ_in_kind_and_have_gaps() {
    let files = Files::new();
    let path = files.table("x,half,twice", 600, |n| {
        let x = noise(n, 0);
        let twice = if n % 3 == 0 { String::new() } else { (2.0 * x).to_string() };
        format!(
            "{x},{},{twice}",
            if n % 4 == 0 {
                ""
            } else if x < 0.5 {
                "low"
            } else {
                "high"
            }
        )
    });
    let (stored, model) =
        (path.with_extension("model"), briefly(Model::builder(), &path, &["half", "twice"]));
    model.save(&stored).unwrap();
    let scores = Model::load(&stored, Device::Cpu).unwrap().evaluate_all(&path).unwrap();
    assert_eq!(scores, model.evaluate_all(&path).unwrap());
    assert!(scores[0].rows == 450 && scores[0].accuracy() > Some(0.97));
    assert!(scores[1].rows == 400 && scores[1].residuals().unwrap().r_squared > 0.97);
    check_error(model.evaluate(&path), "several targets");
    check_error(Model::builder().hidden([8]).read_table_for(&path, &["half", "twice"]), "--hidden");
    check_error(Model::builder().read_table_for(&path, &["half", "HALF"]), "is named twice");
}

#[test]
fn rows_count_as_their_weights_say() {
    let files = Files::new();
    let row =
        |n: usize| format!("{},{}", n % 2, ["0.5,3", "0.5,3", "8.5,1", "8.5,1", "99,0"][n % 5]);
    let path = files.table("x,y,w", 1000, row);
    for builder in [Model::builder(), Model::builder().hidden([8]), Model::builder().hidden([])] {
        let model = briefly(builder.weights("w"), &path, &["y"]);
        assert_eq!(model.columns(), ["x"]);
        assert!((mean(&model, &[("x", 1.0.into())]) - 2.5).abs() < 0.5);
    }
    let negative = files.table("x,y,w", 9, |n| format!("{n},{n}.5,{}", 3 - n as i32));
    check_error(
        Model::builder().weights("w").read_table(negative, "y"),
        "line 6: `-1` in column `w`",
    );
}

#[test]
fn any_count_of_categories_is_embedded_and_a_new_one_is_their_mean() {
    let files = Files::new();
    let path = files.table("code,y", 4000, |n| format!("K{},{}.5", n % 400, n % 400 % 2 * 10));
    let model = briefly(Model::builder().loss(Loss::SquaredError), &path, &["y"]);
    assert!(model.evaluate(&path).unwrap().loss < 0.1);
    assert!(mean(&model, &[("code", "k399".into())]) > 9.5);
    for cell in ["new".into(), Cell::Missing] {
        assert!((mean(&model, &[("code", cell)]) - 5.5).abs() < 2.5);
    }
}

#[test]
fn the_weights_do_not_depend_on_threads_or_on_a_stop() {
    let files = Files::new();
    let path = prices(&files, 0, 300);
    let train = |threads, checkpoint: &str, stop_at: usize| {
        let stop = AtomicBool::new(false);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let training = Model::builder().read_table_for(&path, &["y", "colour"]).unwrap();
            let trainer = training.trainer().epochs(6);
            let trainer = trainer.checkpoint(files.0.path().join(checkpoint)).stop_flag(&stop);
            let trainer = trainer.on_event(|event| {
                if let Event::Steps { done, .. } = event {
                    stop.store(done >= stop_at, Ordering::Relaxed);
                }
            });
            let model = training.fit(trainer).unwrap();
            (model.history().interrupted, model.evaluate_all(&path).unwrap())
        })
    };
    assert!(train(2, "broken", 13).0);
    assert_eq!(train(3, "broken", usize::MAX), train(1, "whole", usize::MAX));
}

#[test]
fn tiny_and_wide_tables_train() {
    let pair = Table::new().with_column("x", [1, 2]).unwrap().with_column("y", ["a", "b"]).unwrap();
    let column =
        |table: Table, at| table.with_column(format!("x{at}"), (0..30).map(|n| noise(n, at)));
    let wide = (0..700).try_fold(Table::new(), column).unwrap();
    for (table, target) in [(pair, "y"), (wide, "x0")] {
        let training = Model::builder().hold_out(0.0).read_table(&table, target).unwrap();
        let trainer = training.trainer().epochs(60);
        let score = training.fit(trainer).unwrap().evaluate(&table).unwrap();
        assert!(score.loss < 0.2 * score.baseline.loss, "{score:?}");
    }
}

#[test]
#[ignore = "needs --data"]
fn the_shop_is_busy_at_weekends() {
    let model = fit(Model::builder(), &real("faults/weekday/train.csv"), "shop");
    assert_eq!(model.evaluate(real("faults/weekday/test.csv")).unwrap().accuracy(), Some(1.0));
}

/// The references are CatBoost 1.2.10's, with its defaults.
#[test]
#[ignore = "needs --data"]
fn real_tables_are_predicted_about_as_well_as_by_catboost() {
    for (name, target, catboost) in
        [("diamonds", "price", 523.54), ("wine", "quality", 0.62315), ("hpc", "class", 0.47944)]
    {
        let [train, test] =
            ["train", "test"].map(|part| real(&format!("tables/benchmark/{name}.{part}.csv.gz")));
        let score = fit(Model::builder(), &train, target).evaluate(test).unwrap();
        let found = score.residuals().map_or(score.loss, |residuals| residuals.rmse);
        assert!(found < 1.05 * catboost, "{name}: {found}");
        assert!(
            score.coverage.is_none_or(|it| (0.93..0.97).contains(&it.share)),
            "{:?}",
            score.coverage
        );
    }
}
