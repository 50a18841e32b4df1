//! Printing the scores of `nn eval` and `nn cv`.

use anyhow::Result;
use credence_cli::{print, table};
use nn::{ClassScores, Detail, Evaluation};
use serde_json::{Value, json};

use super::training::{Common, print_figures, significant};

/// One target's scores.
pub struct Scores<'a> {
    pub target: &'a str,
    pub classes: &'a [String],
    pub evaluation: &'a Evaluation,
    /// Each fold's part of that, in a cross-validation.
    pub folds: &'a [Evaluation],
}

/// The figures that are given for each fold.
const OF_FOLDS: [&str; 6] = ["rows", "loss", "accuracy", "auc", "rmse", "coverage"];

/// Prints them. Several targets' stand under their names.
pub fn report(all: &[Scores], common: &Common) -> Result<()> {
    if common.json {
        let by_target = || all.iter().map(|scores| (scores.target, scores.to_json())).collect();
        return Ok(print(if let [only] = all { only.to_json() } else { by_target() })?);
    }
    for (index, scores) in all.iter().enumerate() {
        if all.len() > 1 {
            print(format_args!("{}## {}\n", if index > 0 { "\n" } else { "" }, scores.target))?;
        }
        print_figures(&figures(scores.evaluation), common)?;
        scores.tables().iter().try_for_each(|table| print(format_args!("\n{table}")))?;
    }
    Ok(())
}

impl Scores<'_> {
    fn to_json(&self) -> Value {
        let mut all = figures(self.evaluation);
        if let Detail::Confusion(counts) = &self.evaluation.detail {
            let scores = self.evaluation.class_scores();
            let by_class = |figure: fn(&ClassScores) -> Option<f64>| -> Value {
                self.classes.iter().cloned().zip(scores.iter().map(figure)).collect()
            };
            all["classes"] = self.classes.into();
            all["confusion"] = counts.rows().into_iter().map(|row| row.to_vec()).collect();
            all["precision"] = by_class(|class| class.precision);
            all["recall"] = by_class(|class| class.recall);
        }
        if !self.folds.is_empty() {
            all["folds"] = self.folds.iter().map(figures).collect();
        }
        all
    }

    fn tables(&self) -> Vec<String> {
        let (mut tables, cell) = (Vec::new(), |it: Option<f64>| it.map_or("-".into(), significant));
        if let Detail::Confusion(counts) = &self.evaluation.detail {
            let rows =
                self.classes.iter().zip(self.evaluation.class_scores()).map(|(name, class)| {
                    let [precision, recall, auc] =
                        [class.precision, class.recall, class.auc].map(cell);
                    [name.clone(), class.rows.to_string(), precision, recall, auc]
                });
            tables.push(table(["class", "rows", "precision", "recall", "auc"], rows));
            let rows = self.classes.iter().zip(counts.rows()).map(|(class, counts)| {
                Vec::from_iter([class.clone()].into_iter().chain(counts.iter().map(u64::to_string)))
            });
            tables.push(table([&["actual \\ predicted".into()], self.classes].concat(), rows));
        }
        if !self.folds.is_empty() {
            let pooled = figures(self.evaluation);
            let names =
                Vec::from_iter(OF_FOLDS.into_iter().filter(|name| pooled.get(name).is_some()));
            let rows = self.folds.iter().map(figures).zip(1..).map(|(fold, number)| {
                let cells = names[1..].iter().map(|name| cell(fold[name].as_f64()));
                Vec::from_iter(
                    [format!("{number}"), fold["rows"].to_string()].into_iter().chain(cells),
                )
            });
            tables.push(table([&["fold"], &names[..]].concat(), rows));
        }
        tables
    }
}

fn figures(evaluation: &Evaluation) -> Value {
    let (residuals, Evaluation { baseline, coverage, .. }) = (evaluation.residuals(), evaluation);
    let all = [
        ("loss", Some(evaluation.loss)),
        ("baseline_loss", Some(baseline.loss)),
        ("accuracy", evaluation.accuracy()),
        ("baseline_accuracy", baseline.accuracy),
        ("auc", evaluation.auc()),
        ("rmse", residuals.map(|it| it.rmse)),
        ("baseline_rmse", baseline.rmse),
        ("r_squared", residuals.map(|it| it.r_squared)),
        ("mean_absolute", residuals.map(|it| it.mean_absolute)),
        ("mean_residual", residuals.map(|it| it.mean)),
        ("least_residual", residuals.map(|it| it.least)),
        ("greatest_residual", residuals.map(|it| it.greatest)),
        ("coverage", coverage.map(|it| it.share)),
        ("interval_width", coverage.map(|it| it.mean_width)),
    ];
    let known = all.into_iter().filter_map(|(name, figure)| Some((name, json!(figure?))));
    [("rows", json!(evaluation.rows))].into_iter().chain(known).collect()
}
