//! `nn predict`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_cli::TableFormat;
use credence_cli::arguments::check_outputs;
use credence_files::{Output, TableWriter};
use nn::{Loss, Model, Prediction, Warning};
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
    /// Where to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    check_outputs(&[&args.output], &[&args.model, &args.data])?;
    let model = Model::load(&args.model, common.device)?;
    let notes = if common.json { as_json(&model, args)? } else { as_csv(&model, args)? };
    notes.iter().for_each(credence_cli::note);
    Ok(())
}

fn as_csv(model: &Model, args: &Args) -> Result<Vec<Warning>> {
    let mut header = vec!["prediction".to_owned()];
    header.extend(model.classes().iter().map(|class| format!("p({class})")));
    header.extend((model.loss() == Loss::GaussianLikelihood).then(|| "std_dev".into()));
    for name in args.keep.iter().rev() {
        ensure!(!header.contains(name), "the results would have two columns named `{name}`");
        header.insert(0, name.clone());
    }
    let mut writer = TableWriter::create(&args.output, header)?;
    let notes = model.predict_batches(args.format.source(&args.data), &args.keep, |rows| {
        for (kept, prediction) in rows {
            kept.iter().for_each(|cell| writer.text(cell));
            match prediction {
                Prediction::Class { name, probabilities, .. } => {
                    writer.text(name);
                    probabilities.into_iter().for_each(|probability| writer.number(probability));
                }
                Prediction::Number { mean, std_dev } => {
                    [mean].into_iter().chain(std_dev).for_each(|number| writer.number(number));
                }
            }
            writer.end_row()?;
        }
        anyhow::Ok(writer.flush()?)
    })?;
    writer.commit()?;
    Ok(notes)
}

fn as_json(model: &Model, args: &Args) -> Result<Vec<Warning>> {
    let mut output = Output::create(&args.output)?;
    let notes = model.predict_batches(args.format.source(&args.data), &args.keep, |rows| {
        for (kept, prediction) in rows {
            let mut line = match prediction {
                Prediction::Class { name, probabilities, .. } => {
                    let by_class: Value =
                        model.classes().iter().cloned().zip(probabilities).collect();
                    json!({"prediction": name, "probabilities": by_class})
                }
                Prediction::Number { mean, std_dev: None } => json!({"prediction": mean}),
                Prediction::Number { mean, std_dev } => {
                    json!({"prediction": mean, "std_dev": std_dev})
                }
            };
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
