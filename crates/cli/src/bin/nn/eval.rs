//! `nn eval`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_cli::arguments::check_outputs;
use credence_cli::{TableFormat, print, table};
use credence_files::TableWriter;
use nn::{Detail, Evaluation, Model, Prediction};
use serde_json::json;

use super::training::{Common, learning_curve, print_figures};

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
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    check_outputs(
        &Vec::from_iter(args.residuals.iter().chain(&args.plot)),
        &[&args.model, &args.data],
    )?;
    args.plot.as_deref().map_or(Ok(()), credence_cli::Chart::check_name)?;
    let model = Model::load(&args.model, common.device)?;
    let evaluation = evaluate(&model, args)?;
    evaluation.notes.iter().for_each(credence_cli::note);
    if let Some(path) = &args.plot {
        learning_curve(model.history()).save(path)?;
    }
    let mut figures = json!({"rows": evaluation.rows, "loss": evaluation.loss});
    match &evaluation.detail {
        Detail::Residuals(residuals) => {
            figures["rmse"] = residuals.rmse.into();
            figures["r_squared"] = residuals.r_squared.into();
            figures["mean_absolute"] = residuals.mean_absolute.into();
            figures["mean_residual"] = residuals.mean.into();
            figures["least_residual"] = residuals.least.into();
            figures["greatest_residual"] = residuals.greatest.into();
            print_figures(&figures, common)
        }
        Detail::Confusion(counts) => {
            figures["accuracy"] = evaluation.accuracy().into();
            let rows = counts.rows().into_iter().map(|row| row.to_vec());
            if common.json {
                figures["classes"] = model.classes().into();
                figures["confusion"] = rows.collect();
                return print_figures(&figures, common);
            }
            print_figures(&figures, common)?;
            let header = [&["actual \\ predicted".into()], model.classes()].concat();
            let rows = model.classes().iter().zip(rows).map(|(class, counts)| {
                Vec::from_iter([class.clone()].into_iter().chain(counts.iter().map(u64::to_string)))
            });
            Ok(print(format_args!("\n{}", table(header, rows)))?)
        }
    }
}

fn evaluate(model: &Model, args: &Args) -> Result<Evaluation> {
    let data = args.format.source(&args.data);
    let Some(path) = &args.residuals else { return Ok(model.evaluate(data)?) };
    ensure!(model.classes().is_empty(), "a classifier has no residuals; use `nn predict --keep`");
    let mut writer = TableWriter::create(path, ["target", "prediction", "residual"])?;
    let evaluation = model.evaluate_each(data, |prediction, target| {
        if let (&Prediction::Number { mean, .. }, target) = (prediction, target.unwrap_or(f64::NAN))
        {
            [target, mean, target - mean].into_iter().for_each(|number| writer.number(number));
        }
        Ok(writer.end_row()?)
    })?;
    writer.commit()?;
    Ok(evaluation)
}
