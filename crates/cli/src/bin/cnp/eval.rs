//! `cnp eval`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cnp::{Cnp, Evaluation, Score, Split};
use credence_cli::TableFormat;
use serde_json::{Map, Value};

use super::training::{Common, print_figures};

#[derive(clap::Args)]
pub struct Args {
    /// The model file
    model: PathBuf,

    /// A table with the model's columns, or a folder of images, whose test split is taken
    data: PathBuf,

    /// How many points the model sees
    #[arg(long, value_name = "N")]
    context: usize,

    /// How many contexts are drawn for each series; of images, how many at least in all
    #[arg(long, value_name = "N", default_value_t = 100)]
    draws: usize,

    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let model = Cnp::load(&args.model, common.device)?;
    if args.data.is_dir() {
        ensure!(model.image_size().is_some(), "the model was not trained on images");
        let images = super::read_images(&args.data, Split::Test)?.with_channels(model.outputs())?;
        let score = images.evaluate(&model, args.context, args.draws, common.seed)?;
        return print_figures(&score_figures(&score).into(), common);
    }
    let series = super::read_series(&args.data, args.format, model.table_columns()?)?;
    model.warnings(series.members())?.iter().for_each(credence_cli::warn);
    let found =
        series.evaluate(args.context, args.draws, common.seed, |task| model.predict(task))?;
    if let count @ 1.. = series.members().len() - found.series {
        credence_cli::note(format_args!(
            "series left out for having no point beside the context: {count}"
        ));
    }
    let mut all = figures(&found, &series.columns().y);
    all["series"] = found.series.into();
    if common.json {
        return print_figures(&all, common);
    }
    let outputs = all.as_object_mut().and_then(|all| all.shift_remove("outputs"));
    print_figures(&all, common)?;
    for (name, figures) in outputs.iter().filter_map(Value::as_object).flatten() {
        credence_cli::print(format_args!("\n{name}"))?;
        print_figures(figures, common)?;
    }
    Ok(())
}

/// The score over all outputs and, if there are several, that of each under its name.
pub fn figures(evaluation: &Evaluation, names: &[String]) -> Value {
    let mut all = score_figures(&evaluation.score);
    if names.len() > 1 {
        let each = names.iter().zip(&evaluation.outputs).filter(|(_, score)| score.values > 0);
        all.insert("outputs".into(), each.map(|(name, s)| (name, score_figures(s))).collect());
    }
    all.into()
}

pub fn score_figures(score: &Score) -> Map<String, Value> {
    let all = [
        ("ln_likelihood", score.ln_likelihood),
        ("rmse", score.rmse()),
        ("coverage_95", score.coverage_95),
    ];
    all.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
