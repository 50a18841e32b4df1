//! `nn predict`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_cli::TableFormat;
use credence_cli::arguments::{check_outputs, usage};
use credence_files::{Output, TableWriter};
use nn::{DEFAULT_LEVEL, Loss, Model, Prediction, Target, Warning};
use serde_json::{Value, json};

use super::training::Common;

#[derive(clap::Args)]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// A table with the model's columns in any order, or a folder of IDX files
    data: PathBuf,
    /// Copy this column into the results; may be repeated
    #[arg(long, alias = "id", value_name = "COL")]
    keep: Vec<String>,
    #[command(flatten)]
    level: Level,
    /// Where to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    format: TableFormat,
}

#[derive(clap::Args)]
pub struct Level {
    /// The share of the targets that the prediction intervals hold [default: 0.95]
    #[arg(long, value_name = "SHARE")]
    level: Option<f64>,
}

impl Level {
    /// Refuses a level that was asked for, if no target has intervals of it.
    pub fn of(&self, model: &Model) -> Result<f64> {
        let Some(level) = self.level else { return Ok(DEFAULT_LEVEL) };
        ensure!(
            level > 0.0 && level <= 0.999,
            usage("--level is a share in (0, 0.999], such as 0.9")
        );
        ensure!(
            model.targets().iter().any(|target| target.has_intervals(level)),
            "the model has no intervals of the level {level}, which need a target that is a number or \
             a rating, and at least {:.0} held-out rows",
            (level / (1.0 - level)).max(1.0)
        );
        Ok(level)
    }
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    check_outputs(&[&args.output], &[&args.model, &args.data])?;
    let model = Model::load(&args.model, common.device)?;
    let write = if common.json { as_json } else { as_csv };
    write(&model, args, args.level.of(&model)?)?.iter().for_each(credence_cli::note);
    Ok(())
}

/// The names of the numbers that follow a target's prediction and its probabilities.
fn extras(target: &Target, level: f64) -> Vec<&'static str> {
    let has_intervals = target.has_intervals(level);
    let all = [
        ("std_dev", target.loss() == Loss::GaussianLikelihood),
        ("expected", !target.ratings().is_empty()),
        ("low", has_intervals),
        ("high", has_intervals),
    ];
    all.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect()
}

/// Those numbers.
fn extra_values(target: &Target, prediction: &Prediction, level: f64) -> impl Iterator<Item = f64> {
    let first = match prediction {
        Prediction::Number { std_dev, .. } => *std_dev,
        Prediction::Class { .. } => target.expected_value(prediction),
    };
    first.into_iter().chain(target.interval(prediction, level).into_iter().flatten())
}

fn as_csv(model: &Model, args: &Args, level: f64) -> Result<Vec<Warning>> {
    let mut header = Vec::new();
    for target in model.targets() {
        let name = |what: &str| model.result_name(target, what);
        header.push(name("prediction"));
        header.extend(target.classes().iter().map(|class| name(&format!("p({class})"))));
        header.extend(extras(target, level).into_iter().map(name));
    }
    // A kept column keeps its name, so a result with the same one gives way.
    for name in args.keep.iter().rev() {
        let is_clear =
            !header.contains(name) || ["low", "high", "expected"].contains(&name.as_str());
        ensure!(is_clear, "the results would have two columns named `{name}`");
        header.iter_mut().filter(|it| *it == name).for_each(|it| it.insert_str(0, "prediction_"));
        header.insert(0, name.clone());
    }
    let mut writer = TableWriter::create(&args.output, header)?;
    let notes = model.predict_batches(args.format.source(&args.data), &args.keep, |rows| {
        for (kept, predictions) in rows {
            kept.iter().for_each(|cell| writer.text(cell));
            for (target, prediction) in model.targets().iter().zip(&predictions) {
                match prediction {
                    Prediction::Class { name, probabilities, .. } => {
                        writer.text(name);
                        probabilities.iter().for_each(|&probability| writer.number(probability));
                    }
                    Prediction::Number { mean, .. } => writer.number(*mean),
                }
                extra_values(target, prediction, level).for_each(|number| writer.number(number));
            }
            writer.end_row()?;
        }
        anyhow::Ok(writer.flush()?)
    })?;
    writer.commit()?;
    Ok(notes)
}

fn as_json(model: &Model, args: &Args, level: f64) -> Result<Vec<Warning>> {
    let mut output = Output::create(&args.output)?;
    let notes = model.predict_batches(args.format.source(&args.data), &args.keep, |rows| {
        for (kept, predictions) in rows {
            let mut line = json!({});
            for (target, prediction) in model.targets().iter().zip(&predictions) {
                let mut set = |what, value: Value| line[model.result_name(target, what)] = value;
                match prediction {
                    Prediction::Class { name, probabilities, .. } => {
                        set("prediction", (*name).into());
                        let by_class = target.classes().iter().cloned().zip(probabilities.clone());
                        set("probabilities", by_class.collect());
                    }
                    Prediction::Number { mean, .. } => set("prediction", (*mean).into()),
                }
                let values = extra_values(target, prediction, level);
                extras(target, level).into_iter().zip(values).for_each(|(it, x)| set(it, x.into()));
            }
            if !kept.is_empty() {
                line["kept"] = args.keep.iter().cloned().zip(kept.iter().cloned()).collect();
            }
            writeln!(output, "{line}")?;
        }
        anyhow::Ok(output.flush()?)
    })?;
    output.commit()?;
    Ok(notes)
}
