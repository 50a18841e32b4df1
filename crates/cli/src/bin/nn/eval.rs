//! `nn eval`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_cli::arguments::check_outputs;
use credence_cli::{Chart, TableFormat};
use credence_files::TableWriter;
use nn::{Evaluation, Model};

use super::scores::Scores;
use super::training::{Common, learning_curve};
use super::{diagnostics, scores};

#[derive(clap::Args)]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// A table with the target column, or a folder of IDX files, whose test split is taken
    data: PathBuf,
    /// For a regression, write each row's target, prediction and residual
    #[arg(long, value_name = "FILE.csv")]
    residuals: Option<PathBuf>,
    /// Draw the learning curve of the model's training
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Draw the ROC and calibration curves, or the targets and residuals against the predictions
    #[arg(long, value_name = "FILE.svg")]
    diagnostics: Option<PathBuf>,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let plots = || args.plot.iter().chain(&args.diagnostics);
    check_outputs(&Vec::from_iter(plots().chain(&args.residuals)), &[&args.model, &args.data])?;
    plots().try_for_each(|path| Chart::check_name(path))?;
    let model = Model::load(&args.model, common.device)?;
    let evaluations = evaluate(&model, args)?;
    let mut notes = Vec::new();
    for note in evaluations.iter().flat_map(|evaluation| &evaluation.notes) {
        if !notes.contains(&note) {
            credence_cli::note(note);
            notes.push(note);
        }
    }
    let all = model.targets().iter().zip(&evaluations).map(|(target, evaluation)| Scores {
        target: target.name(),
        classes: target.classes(),
        evaluation,
        folds: &[],
    });
    let all = Vec::from_iter(all);
    if let Some(path) = &args.plot {
        learning_curve(model.history()).save(path)?;
    }
    if let Some(path) = &args.diagnostics {
        diagnostics::save(&all, path)?;
    }
    scores::report(&all, common)
}

fn evaluate(model: &Model, args: &Args) -> Result<Vec<Evaluation>> {
    let data = args.format.source(&args.data);
    let Some(path) = &args.residuals else { return Ok(model.evaluate_all(data)?) };
    let target = &model.targets()[0];
    ensure!(
        model.targets().len() == 1 && target.classes().len() == target.ratings().len(),
        "only a model of one number or rating has residuals; use `nn predict --keep`"
    );
    let mut writer = TableWriter::create(path, ["target", "prediction", "residual"])?;
    let evaluation = model.evaluate_each(data, |prediction, actual| {
        let number = |actual: f64| target.ratings().get(actual as usize).copied().unwrap_or(actual);
        let [actual, mean] = [actual.map(number), target.expected_value(prediction)]
            .map(|it| it.unwrap_or(f64::NAN));
        [actual, mean, actual - mean].into_iter().for_each(|number| writer.number(number));
        Ok(writer.end_row()?)
    })?;
    writer.commit()?;
    Ok(vec![evaluation])
}
