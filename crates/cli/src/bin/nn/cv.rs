//! `nn cv`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_cli::arguments::{check_outputs, usage};
use credence_cli::{Chart, TableFormat, progress};
use nn::{Event, Training};

use super::scores::Scores;
use super::settings::Settings;
use super::training::{Common, note, warn};
use super::{diagnostics, scores};

#[derive(clap::Args)]
pub struct Args {
    /// A table
    data: PathBuf,
    /// How many folds to score
    #[arg(long, default_value_t = 5, value_name = "N")]
    folds: usize,
    /// Draw the ROC and calibration curves, or the targets and residuals against the predictions
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let Args { data, folds, plot, settings, format } = args;
    ensure!(!settings.targets().is_empty(), usage("name the column to predict with --target COL"));
    check_outputs(&Vec::from_iter(plot), &[data])?;
    plot.as_deref().map_or(Ok(()), Chart::check_name)?;
    let mut fold = 0;
    let fit = |training: Training| {
        fold += 1;
        if fold == 1 {
            training.notes().iter().for_each(note);
            training.warnings().iter().for_each(warn);
        }
        let bar = progress::steps(&format!("fold {fold} of {folds}"), 0);
        let trainer = settings.trainer(&training).on_event(move |event| {
            if let Event::Steps { done, total } = event {
                progress::set(&bar, done, total);
            }
        });
        training.fit(trainer)
    };
    let builder = settings.builder(common);
    let found = builder.cross_validate(format.source(data), settings.targets(), *folds, fit)?;
    let all = Vec::from_iter(found.iter().map(|it| Scores {
        target: &it.target,
        classes: &it.classes,
        evaluation: &it.pooled,
        folds: &it.folds,
    }));
    plot.as_ref().map_or(Ok(()), |path| diagnostics::save(&all, path))?;
    scores::report(&all, common)
}
