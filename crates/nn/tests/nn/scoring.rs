//! Scores, cross-validation and permutation importance.

use nn::{CrossValidation, Error, Model, ModelBuilder, Result, Training};

use crate::check_error;
use crate::ensemble::{briefly, noise, prices};
use crate::tables::{Files, fit};

#[test]
fn a_classifier_is_scored_beside_the_baseline() {
    let files = Files::new();
    let train =
        files.table("x,y", 8, |n| format!("{n},{}", ["a", "a", "a", "b", "a", "b", "b", "b"][n]));
    let model = fit(Model::builder().hidden([]), &train, "y");
    // It chooses b above 3.5. Of the six pairs of an a and a b, it orders five rightly.
    let test = files.table("x,y", 5, |n| ["0,a", "1,a", "5,a", "4,b", "7,b"][n].into());
    let score = model.evaluate(test).unwrap();
    let b = score.class_scores()[1];
    assert_eq!((b.rows, b.precision, b.recall), (2, Some(2.0 / 3.0), Some(1.0)));
    assert!((score.auc().unwrap() - 5.0 / 6.0).abs() < 1e-12);
    assert_eq!((score.accuracy(), score.baseline.accuracy), (Some(0.8), Some(0.6)));
    assert!((score.baseline.loss + 0.6 * 0.6_f64.ln() + 0.4 * 0.4_f64.ln()).abs() < 1e-12);
}

fn cross_validate(
    builder: ModelBuilder,
    path: &std::path::Path,
    folds: usize,
) -> Result<CrossValidation> {
    let fit = |training: Training| {
        let trainer = training.trainer().epochs(8);
        training.fit(trainer)
    };
    Ok(builder.cross_validate(path, &["y"], folds, fit)?.remove(0))
}

#[test]
fn folds_are_stratified_and_score_every_row_once() {
    let files = Files::new();
    let path = files.table("x,y", 100, |n| format!("{},{}", noise(n, 0), n < 10));
    let found = cross_validate(Model::builder().hidden([]), &path, 5).unwrap();
    assert_eq!((found.pooled.rows, found.folds.len()), (100, 5));
    assert!(found.folds.iter().all(|fold| fold.rows == 20 && fold.class_scores()[1].rows == 2));
    check_error(cross_validate(Model::builder(), &path, 1), "the count of folds is 1");
}

#[test]
fn a_split_by_group_shows_what_was_only_learnt_by_heart() {
    // A patient's target is noise, and is the same at each visit, as is the height.
    let files = Files::new();
    let row = |n: usize| format!("p{},{},{}", n % 40, noise(n % 40, 0), noise(n % 40, 1));
    let path = files.table("patient,height,y", 800, row);
    let r_squared =
        |builder| cross_validate(builder, &path, 3).unwrap().pooled.residuals().unwrap().r_squared;
    assert!(r_squared(Model::builder()) > 0.9);
    assert!(r_squared(Model::builder().split_by_group("patient")) < 0.1);
    check_error(
        cross_validate(Model::builder().split_by_group("patient"), &path, 41),
        "a fold has no rows",
    );
}

#[test]
fn a_few_groups_are_enough_to_train_and_to_hold_out() {
    let files = Files::new();
    let path = files.table("site,x,y", 400, |n| format!("s{},{1},{1}", n % 2, noise(n, 0)));
    let found = cross_validate(Model::builder().split_by_group("site"), &path, 2).unwrap();
    assert!(found.pooled.residuals().unwrap().r_squared > 0.98);
    let plain = Model::builder().hidden([8]).split_by_group("site").read_table(path, "y").unwrap();
    assert!(plain.notes().iter().any(|note| note.ends_with("200 are held out")));
}

#[test]
fn a_split_by_time_predicts_each_block_from_earlier_ones() {
    let (files, builder) = (Files::new(), || Model::builder().hidden([]).split_by_time("when"));
    let path =
        files.table("when,x,y", 90, |n| format!("{},{},{}.5", 90 - n, n % 2, (90 - n) * (90 - n)));
    let found = cross_validate(builder().numeric(["when"]), &path, 2).unwrap();
    assert_eq!(found.pooled.rows, 60);
    assert!(
        found.pooled.residuals().unwrap().least > 0.0,
        "a line falls short of a later parabola"
    );
    let years = files.table("when,x,y", 90, |n| format!("{},{},{n}.5", 2020 + n % 3, n % 7));
    let training = Model::builder().split_by_time("when").read_table(years, "y").unwrap();
    assert!(training.notes().iter().any(|note| note.contains("; 30 are held out")));
    let gap = files
        .table("when,x,y", 9, |n| format!("{},{n},{n}.5", if n == 3 { "" } else { "2020-01-01" }));
    check_error(builder().read_table(gap, "y"), "line 5");
}

#[test]
fn importance_finds_the_column_that_matters() {
    let files = Files::new();
    let model = briefly(Model::builder(), &prices(&files, 0, 1000), &["y"]);
    let (found, _) =
        model.importance(prices(&files, 1000, 500), 0, |_, _| Ok::<_, Error>(())).unwrap();
    assert_eq!([&found[0].column, &found[1].column], ["size", "colour"]);
    assert!(found[0].increase > 25.0 && found[1].increase.abs() < 0.3, "{found:?}");
}
