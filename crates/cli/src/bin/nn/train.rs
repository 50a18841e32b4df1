//! `nn train`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use credence_cli::arguments::usage;
use credence_cli::{TableFormat, print, table};
use nn::{Loss, Model};
use serde_json::{Map, Value, json};

use super::settings::Settings;
use super::training::{Common, Destination, note, print_figures, significant, warn};

#[derive(clap::Args)]
pub struct Args {
    /// A table, or a folder of IDX files
    data: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let Args { data, destination, settings, format } = args;
    destination.check(data)?;
    let builder = settings.builder(common);
    let mut training = match (settings.targets(), data.is_dir()) {
        (targets @ [_, ..], false) => builder.read_table_for(format.source(data), targets)?,
        ([], true) => builder.read_images(data)?,
        _ => {
            return Err(usage("DATA must be a table with --target COL, or a folder without it"));
        }
    };
    let trainer = destination.watch(settings.trainer(&training), common)?;
    training.notes().iter().for_each(note);
    training.warnings().iter().for_each(warn);
    let said = training.warnings().len();
    let (outcome, model) = (training.fit_in_place(trainer), training.model());
    let save = |path: &Path| Ok(model.save(path)?);
    outcome.or_else(|error| destination.rescue(error, save))?;
    training.warnings()[said..].iter().for_each(warn);
    destination.finish(model.history(), save)?;
    report(model, common)
}

fn report(model: &Model, common: &Common) -> Result<()> {
    let history = model.history();
    let kept = history.best().or(history.epochs.last()).context("no epoch was finished")?;
    let mut figures =
        json!({"epochs": history.epochs.len(), "loss": model.in_data_units(kept.loss)});
    if let Some(score) = kept.validation {
        let loss = model.in_data_units(score.loss);
        figures["best_epoch"] = kept.number.into();
        figures["held_out_loss"] = loss.into();
        if let Some(accuracy) = score.accuracy {
            figures["held_out_accuracy"] = accuracy.into();
        } else if model.loss() == Loss::SquaredError && model.targets().len() == 1 {
            figures["held_out_rmse"] = loss.sqrt().into();
        }
    }
    let Some(found) = model.coefficients()? else { return print_figures(&figures, common) };
    if common.json {
        let by_term = |values: ndarray::ArrayView1<f64>| -> Value {
            found.terms.iter().cloned().zip(values.to_vec()).collect()
        };
        let by_output =
            found.outputs.iter().cloned().zip(found.values.columns().into_iter().map(by_term));
        figures["coefficients"] = by_output.collect::<Map<_, _>>().into();
        return print_figures(&figures, common);
    }
    print_figures(&figures, common)?;
    let rows = found.terms.iter().zip(found.values.rows()).map(|(term, values)| {
        Vec::from_iter([term.clone()].into_iter().chain(values.map(|&value| significant(value))))
    });
    Ok(print(format_args!("\n{}", table([&["term".into()], &found.outputs[..]].concat(), rows)))?)
}
