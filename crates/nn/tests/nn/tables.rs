//! From a CSV file to predictions.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use nn::{Cell, Detail, Device, Loss, Model, ModelBuilder, Prediction, Table};
use tempfile::TempDir;

use crate::check_error;

pub struct Files(pub TempDir);

impl Files {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Writes a header and `count` rows.
    pub fn table(&self, header: &str, count: usize, row: impl Fn(usize) -> String) -> PathBuf {
        let path = self.0.path().join(format!("{}.csv", self.0.path().read_dir().unwrap().count()));
        let lines: Vec<String> = [header.into()].into_iter().chain((0..count).map(row)).collect();
        std::fs::write(&path, lines.join("\n")).unwrap();
        path
    }

    /// A rent of 100 + 12 area + 50 in the north - 20 in the south; 700 if the area is missing.
    fn rents(&self) -> PathBuf {
        self.table("id,area,side,rent", 120, |n| {
            let (side, extra) = [("east", 0), ("north", 50), ("south", -20)][n % 3];
            match 20 + n as i32 * 7 % 61 {
                ..25 => format!("{n},NA,{side},{}", 700 + extra),
                area => format!("{n},{area},{side},{}", 100 + 12 * area + extra),
            }
        })
    }
}

pub fn fit(builder: ModelBuilder, path: &PathBuf, target: &str) -> Model {
    let training = builder.read_table(path, target).unwrap();
    let trainer = training.trainer();
    training.fit(trainer).unwrap()
}

pub fn notes(builder: ModelBuilder, path: &PathBuf) -> String {
    let training = builder.read_table(path, "y").unwrap();
    [training.notes(), &texts(training.warnings())].concat().join("\n")
}

pub fn texts(warnings: &[nn::Warning]) -> Vec<String> {
    warnings.iter().map(ToString::to_string).collect()
}

pub fn mean(model: &Model, cells: &[(&str, Cell)]) -> f64 {
    let Prediction::Number { mean, .. } = model.predict_row(cells).unwrap() else { panic!() };
    mean
}

#[test]
fn linear_regression_gives_its_coefficients_in_the_datas_units() {
    let files = Files::new();
    for device in Device::available() {
        let model = fit(Model::builder().hidden([]).device(device), &files.rents(), "rent");
        assert_eq!(model.history().epochs.len(), 100, "L-BFGS does the rest");
        let found = model.coefficients().unwrap().unwrap();
        assert_eq!(
            found.terms,
            ["(intercept)", "area", "area is missing", "side=north", "side=south"]
        );
        for (found, right) in found.values.iter().zip([100.0, 12.0, 600.0, 50.0, -20.0]) {
            assert!((found - right).abs() < 0.01, "{found}, not {right}");
        }
    }
}

#[test]
fn logistic_regression_gives_log_odds_against_the_first_class() {
    // At x = 0 the classes come 2:1:1, and at x = 10 they come 1:2:1.
    let files = Files::new();
    let row = |n: usize| ["0,a", "0,a", "0,b", "0,c", "10,a", "10,b", "10,b", "10,c"][n].into();
    let ln_2 = 2f64.ln();
    let all = fit(Model::builder().hidden([]), &files.table("x,y", 8, row), "y");
    let two = files.table("x,y", 8, |n| row(n).replace('c', ""));
    let two = fit(Model::builder().hidden([]), &two, "y");
    for (model, right) in
        [(all, &[-ln_2, -ln_2, ln_2 / 5.0, ln_2 / 10.0][..]), (two, &[-ln_2, ln_2 / 5.0])]
    {
        let found = model.coefficients().unwrap().unwrap();
        assert_eq!((found.outputs[0].as_str(), found.values.len()), ("y=b", right.len()));
        assert!(found.values.iter().zip(right).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
    }
}

#[test]
fn collinear_columns_and_outliers_do_not_keep_a_linear_model_from_its_optimum() {
    let files = Files::new();
    let coefficient = |path, term| {
        fit(Model::builder().hidden([]), &path, "y").coefficients().unwrap().unwrap().values
            [[term, 0]]
    };
    let year = |n: usize| {
        format!("{},{},{}", 1990 + n, (1990 + n).pow(2), 0.05 * (n as f64 - 9.0).powi(2))
    };
    assert!((coefficient(files.table("year,square,y", 30, year), 2) - 0.05).abs() < 1e-4);
    // The odds are 1:2 at 0 and 2:1 at 1. The far row is fitted by any rising slope.
    let rows = ["0,0", "0,0", "0,1", "1,0", "1,1", "1,1", "99999,1"];
    let slope = coefficient(files.table("x,y", 7, |n| rows[n].into()), 1);
    assert!((slope - 4f64.ln()).abs() < 0.01, "{slope}");
}

#[test]
fn a_category_that_is_a_number_matches_however_that_is_written() {
    let files = Files::new();
    let path =
        files.table("k,y", 12, |n| format!("{}{},{}.5", n % 3, [".0", ""][n % 2], n % 3 % 2));
    let model =
        fit(Model::builder().hidden([]).categorical(["k"]).loss(Loss::SquaredError), &path, "y");
    for cell in ["1".into(), "1.0".into(), "1,00".into(), Cell::Number(1.0)] {
        assert!((mean(&model, &[("k", cell)]) - 1.5).abs() < 1e-4);
    }
}

#[test]
fn a_saved_model_matches_columns_by_name_and_copes_with_a_new_category() {
    let files = Files::new();
    let path = files.0.path().join("model");
    fit(Model::builder().hidden([]), &files.rents(), "rent").save(&path).unwrap();
    let model = Model::load(&path, Device::Cpu).unwrap();
    let rows = ["North;a;30,5", "west;b;30", "south;c;", ";d;30"];
    let new = files.table(" SIDE;who;area", 4, |n| rows[n].into());
    let mut found = Vec::new();
    let notes = model.predict::<nn::Error>(&new, &["who".into()], |kept, prediction| {
        let Prediction::Number { mean, .. } = prediction else { panic!() };
        found.push(format!("{} {mean:.0}", kept[0]));
        Ok(())
    });
    // An unknown side adds the mean of 0, 50 and -20.
    assert_eq!(found, ["a 516", "b 470", "c 680", "d 470"]);
    assert!(texts(&notes.unwrap())[0].starts_with("side: 1 of its cells, such as `west`"));
    assert!((mean(&model, &[("side", "east".into()), ("area", 10.0.into())]) - 220.0).abs() < 0.01);
    let (gap, mut rows) = (files.table("side,area", 2, |n| [",", "east,1"][n].into()), 0);
    model
        .predict::<nn::Error>(gap, &[], |_, _| {
            rows += 1;
            Ok(())
        })
        .unwrap();
    assert_eq!(rows, 2);
    check_error(model.predict_row(&[("area", Cell::Missing)]), "`side` is absent");
    check_error(
        model.evaluate(files.table("aera,side,rent", 0, |_| panic!())),
        "did you mean `aera`",
    );
}

#[test]
fn scores_are_in_the_datas_units() {
    let files = Files::new();
    // Around each of the two means, half the rows lie 30 above and half 30 below.
    let row = |n: usize| format!("{},{}", n % 2, 1e6 + [0.0, 80.0, 60.0, 140.0][n % 4]);
    let path = files.table("x,y", 40, row);
    let gaussian = 30f64.ln() + 0.5 * std::f64::consts::TAU.ln() + 0.5;
    for (loss, right) in [(Loss::SquaredError, 900.0), (Loss::GaussianLikelihood, gaussian)] {
        let model = fit(Model::builder().hidden([]).loss(loss), &path, "y");
        let score = model.evaluate(&path).unwrap();
        let Detail::Residuals(residuals) = score.detail else { panic!() };
        let found = [score.loss, residuals.rmse, residuals.least, residuals.r_squared];
        for (found, right) in found.into_iter().zip([right, 30.0, -30.0, 0.64]) {
            assert!((found / right - 1.0).abs() < 1e-3, "{loss}: {found}, not {right}");
        }
    }
}

#[test]
fn a_confusion_matrix_counts_actual_classes_down() {
    let files = Files::new();
    let model = fit(Model::builder(), &files.table("x,y", 80, |n| format!("{n},{}", n / 40)), "y");
    let test = files.table("x,y", 4, |n| ["1,0", "2,1.0", "79,1", "5,"][n].into());
    let score = model.evaluate(test).unwrap();
    assert_eq!(score.detail, Detail::Confusion(nn::ndarray::array![[1, 0], [1, 1]]));
    assert_eq!(score.notes, [nn::Warning::NoTarget(1)]);
    check_error(
        model.evaluate(files.table("x,y", 1, |_| "1,2".into())),
        "line 2: `2` in column `y`",
    );
}

#[test]
fn it_says_what_it_decided() {
    let files = Files::new();
    let path = files.table("RowId,name,fixed,region,tick,zip,y", 60, |n| {
        let (region, tick) = (["NA", "EU"][n % 2], ["1", "", ""][n % 3]);
        format!("{n},n{n},7,{region},{tick},{},{}", 100 + n % 4, n % 3)
    });
    let said = notes(Model::builder().categorical(["ZIP"]).dropout(0.0), &path);
    for line in [
        "predicting y as one of 3 ordered classes",
        "RowId: left out, since it names rows",
        "name: left out, since it names rows",
        "fixed: left out, since it does not vary",
        "region: 2 categories, one-hot\n",
        "tick: a number, standardised; one more input marks a missing cell",
        "zip: 4 categories",
        "51 rows train Linear(8, 64)",
    ] {
        assert!(said.contains(line), "{line:?} is not in {said}");
    }
    let said = notes(Model::builder(), &path);
    for line in
        ["region: 2 categories, embedded\n", "zip: a number, embedded on 4 knots", "an ensemble"]
    {
        assert!(said.contains(line), "{line:?} is not in {said}");
    }
    assert!(notes(Model::builder().loss(Loss::SquaredError), &path).contains("y as a number"));
    assert!(!notes(Model::builder().ignore(["zip"]), &path).contains("zip"));
}

#[test]
fn held_out_rows_teach_it_nothing() {
    // Each category has two rows, so holding out half the rows hides some of them.
    let files = Files::new();
    let path = files.table("x,y", 16, |n| format!("c{},{n}.5", n / 2));
    assert!(notes(Model::builder().hidden([8]).hold_out(0.0), &path).contains("8 categories"));
    assert!(!notes(Model::builder().hidden([8]).hold_out(0.7), &path).contains("8 categories"));
}

#[test]
fn balancing_changes_the_choice_and_not_the_probabilities() {
    // The rare class has 10% of the rows at x = 0, and 30% at x = 1.
    let files = Files::new();
    let path = files.table("x,y", 40, |n| format!("{},{}", n % 2, n < 4 + 8 * (n % 2)));
    for (balance, x, share, choice) in
        [(false, 1.0, 0.3, "false"), (true, 1.0, 0.3, "true"), (true, 0.0, 0.1, "false")]
    {
        let model = fit(Model::builder().hidden([]).balance_classes(balance), &path, "y");
        let prediction = model.predict_row(&[("x", x.into())]).unwrap();
        let Prediction::Class { name, probabilities, .. } = prediction else { panic!() };
        assert!(name == choice && (probabilities[1] - share).abs() < 1e-3, "{probabilities:?}");
    }
}

#[test]
fn a_table_that_cannot_be_learnt_from_is_named() {
    let files = Files::new();
    let read = |count, row: fn(usize) -> String| {
        Model::builder().read_table(files.table("x,y", count, row), "y")
    };
    check_error(read(0, |_| panic!()), "no rows");
    check_error(read(9, |n| format!("{n},")), "the target `y` has no values");
    let joined = |n| if n == 4 { "x,y".into() } else { format!("c{},c{}", n % 2, n % 3) };
    check_error(read(9, joined), "line 6: the header stands here again");
    check_error(read(60, |n| format!("€ {n},{n}")), "`€ 0` in column `x` is not a number");
    check_error(
        read(60, |n| format!("{}/{}/2020,{n}", 1 + n % 12, 1 + n / 12)),
        "(--date-order dmy) or",
    );
    check_error(read(9, |n| format!("{n},a")), "`y` does not vary");
    check_error(read(9, |n| format!("1,{n}")), "no column can be an input");
    check_error(read(1500, |n| format!("{n},c{n}")), "has 1500 classes");
    check_error(read(30, |n| format!("{n},c{n}")), "most have one row");
    check_error(read(9, |n| format!("{n},{}", ["no", "No", "yes"][n % 3])), "both `No` and `no`");
    check_error(
        read(60, |n| format!("{n},{}", if n < 20 { "n.d.".into() } else { n.to_string() })),
        "`n.d.`",
    );
    let typo = |n| if n == 7 { "1..5,1".into() } else { format!("{n},{n}") };
    check_error(read(30, typo), "line 9: `1..5` in column `x` is not a number");
    check_error(read(30, |n| format!("{n} kg,{n}")), "`0 kg` in column `x` is not a number");
    let path = files.table("x,y", 9, |n| format!("{n},c{}", n % 3));
    check_error(Model::builder().loss(Loss::SquaredError).read_table(&path, "y"), "does not suit");
    check_error(Model::builder().hold_out(1.0).read_table(&path, "y"), "held-out share is 1");
}

pub fn real(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CREDENCE_DATA").expect("--data names the folder")).join(name)
}

#[test]
#[ignore = "needs --data"]
fn logistic_regression_of_the_1996_vote_reaches_the_optimum() {
    let path = real("tables/anes96.csv.gz");
    let loss = fit(Model::builder().hidden([]), &path, "vote").evaluate(&path).unwrap().loss;
    assert!((loss - 0.22503).abs() < 5e-6, "{loss}");
}

#[test]
#[ignore = "needs --data"]
fn the_defaults_classify_rows_that_they_never_saw() {
    for (name, target, least) in [("penguins", "species", 0.97), ("mushroom", "class", 0.99)] {
        let text = credence_files::read(real(&format!("tables/{name}.csv.gz"))).unwrap();
        let lines: Vec<&str> = str::from_utf8(&text).unwrap().lines().collect();
        let (files, quarter) = (Files::new(), (lines.len() - 1) / 4);
        let train = files.table(lines[0], 3 * quarter, |n| lines[1 + n + n / 3].into());
        let test = files.table(lines[0], quarter, |n| lines[4 + 4 * n].into());
        let accuracy = fit(Model::builder(), &train, target).evaluate(test).unwrap().accuracy();
        assert!(accuracy >= Some(least), "{name}: {accuracy:?}");
    }
}

#[test]
#[ignore = "needs --data"]
fn the_defaults_read_98_percent_of_mnist() {
    let training = Model::builder().read_images(real("mnist")).unwrap();
    let trainer = training.trainer();
    let accuracy = training.fit(trainer).unwrap().evaluate(real("mnist")).unwrap().accuracy();
    assert!(accuracy >= Some(0.98), "{accuracy:?}");
}

#[test]
fn likely_slips_are_pointed_out() {
    let row = |n: usize| match n {
        7 => "Male.,b\0".into(),
        _ => format!("{},{}", ["male", "female"][n % 2], ["a", "b", "a"][n % 3]),
    };
    let files = Files::new();
    let said = notes(Model::builder(), &files.table("sex,y", 30, row));
    assert!(said.contains("`Male.` and `male` in column `sex`"), "{said}");
    assert!(said.contains(r"only one row has the class `b\0`"), "{said}");
}

#[test]
fn dates_are_numbers_and_stay_so_in_a_file() {
    let files = Files::new();
    let path = files.table("day,y", 62, |n| format!("{}/{}/2021,{n}.5", 1 + n % 31, 7 + n / 31));
    let stored = path.with_extension("model");
    fit(Model::builder().hidden([]), &path, "y").save(&stored).unwrap();
    let model = Model::load(&stored, Device::Cpu).unwrap();
    assert!(model.evaluate(&path).unwrap().loss < 1e-6);
    for day in ["1/9/2021", "2021-09-01"] {
        assert!((mean(&model, &[("day", day.into())]) - 62.5).abs() < 1e-3);
    }
    check_error(model.predict_row(&[("day", "soon".into())]), "is not a date or time");
}

#[test]
fn one_wild_input_does_not_flatten_the_others() {
    let files = Files::new();
    let row = |n| format!("{},{}", if n == 599 { 99_999_999 } else { n % 100 }, n % 100 > 50);
    let path = files.table("x,y", 600, row);
    for builder in [Model::builder(), Model::builder().hidden([64, 64]).hold_out(0.0)] {
        assert!(fit(builder, &path, "y").evaluate(&path).unwrap().accuracy() > Some(0.97));
    }
    assert!(notes(Model::builder().hidden([]), &path).contains("`x` reaches 99999999"));
}

#[test]
fn codes_that_are_named_categorical_stay_as_written() {
    let files = Files::new();
    let path = files.table("x,y", 30, |n| format!("{n},{}", ["250.1", "250.10", "042"][n % 3]));
    let training = Model::builder().categorical(["y"]).read_table(&path, "y").unwrap();
    assert_eq!(training.model().classes(), ["042", "250.1", "250.10"]);

    let path = files.table("x,y", 30, |n| format!("{}.0,{}.5", n % 3, n % 3 * 7));
    let model =
        fit(Model::builder().hidden([]).loss(Loss::SquaredError).categorical(["x"]), &path, "y");
    assert!((mean(&model, &[("x", 2.0.into())]) - 14.5).abs() < 1e-3);
}

#[test]
fn columns_that_follow_from_others_share_their_effect_whatever_the_seed() {
    let files = Files::new();
    let path = files.table("a,b,kind,y", 40, |n| format!("{n},{},k{},{}.5", 2 * n, n % 3, 4 * n));
    for (seed, ignored, slope) in [(0, None, 2.0), (1, None, 2.0), (2, Some("b"), 4.0)] {
        let builder = Model::builder().hidden([]).seed(seed).numeric(["a"]).ignore(ignored);
        let mut training = builder.read_table(&path, "y").unwrap();
        training.fit_in_place(training.trainer()).unwrap();
        let found = training.model().coefficients().unwrap().unwrap();
        assert!((found.values[[1, 0]] - slope).abs() < 1e-3, "{found:?}");
        assert_eq!(training.warnings().contains(&nn::Warning::Collinear), ignored.is_none());
    }
}

#[test]
fn predicting_points_out_cells_unlike_those_of_training() {
    let files = Files::new();
    let model =
        fit(Model::builder().hidden([]), &files.table("a,y", 20, |n| format!("{n},{n}.5")), "y");
    let odd = files.table("a,y", 3, |n| format!("{},1", ["", "5000", "3"][n]));
    let said = texts(&model.evaluate(odd).unwrap().notes);
    assert!(said[0].starts_with("a: 1 of its cells are missing"), "{said:?}");
    assert!(said[1].starts_with("a: 1 of its cells, such as `5000`, lie over ten"), "{said:?}");
}

#[test]
fn numbers_that_are_cut_off_bring_a_warning() {
    let files = Files::new();
    let row = |n| format!("{},{}.5", if n == 7 { 9999 } else { n % 10 }, n % 10);
    let odd = files.table("kg,y", 3, |n| format!("{},1", [2500, 25, 3][n]));
    for builder in [Model::builder(), Model::builder().hidden([8]).hold_out(0.0)] {
        let training = builder.read_table(files.table("kg,y", 200, row), "y");
        let said = texts(&training.unwrap().model().evaluate(&odd).unwrap().notes);
        assert!(
            said[0].starts_with("kg: 1 of its cells, such as `2500`, lie over ten"),
            "{said:?}"
        );
        assert!(said[1].ends_with("are cut off; check their units"), "{said:?}");
    }
}

#[test]
fn a_count_of_the_rows_is_left_out_unless_it_is_asked_for() {
    let files = Files::new();
    let path = files.table("X,noise,y", 60, |n| format!("{},{}.5,{}", n + 1, n % 7, n < 30));
    assert!(notes(Model::builder(), &path).contains("X: left out, since it names rows"));
    assert!(notes(Model::builder().numeric(["x"]), &path).contains("X: a number"));
}

/// Twenty rows of 3,000 columns, in memory.
fn wide_table() -> Table {
    let cell = |column: usize, row: usize| (((1 + column) * (1 + row)) as f64).sin();
    let add =
        |table: Table, at| table.with_column(format!("x{at}"), (0..20).map(|row| cell(at, row)));
    (0..3000).try_fold(Table::new(), add).unwrap()
}

#[test]
fn a_linear_model_fits_more_columns_than_rows_exactly() {
    let table = wide_table();
    let training = Model::builder().hidden([]).read_table(&table, "x0").unwrap();
    let trainer = training.trainer();
    assert!(training.fit(trainer).unwrap().evaluate(&table).unwrap().loss < 1e-9);
}

#[test]
fn the_search_for_the_optimum_stops_when_asked() {
    let (files, stop) = (Files::new(), AtomicBool::new(false));
    let training = Model::builder().hidden([]).read_table(files.rents(), "rent").unwrap();
    let trainer = training.trainer().epochs(1).stop_flag(&stop);
    let model = training.fit(trainer.on_epoch(|_| stop.store(true, Ordering::Relaxed))).unwrap();
    assert!(model.history().interrupted && model.history().last_loss() > 1e-3);
}
