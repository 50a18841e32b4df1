//! `nn importance`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::check_outputs;
use credence_cli::{BarChart, Chart, TableFormat, print, progress, table};
use nn::{Importance, Model};
use serde_json::{Value, json};

use super::training::{Common, significant};

#[derive(clap::Args)]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// A table with the target column, of rows that the model was not trained on
    data: PathBuf,
    /// Draw the most important columns
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    check_outputs(&Vec::from_iter(&args.plot), &[&args.model, &args.data])?;
    args.plot.as_deref().map_or(Ok(()), Chart::check_name)?;
    let (model, bar) = (Model::load(&args.model, common.device)?, progress::steps("shuffling", 0));
    let (all, notes) =
        model.importance(args.format.source(&args.data), common.seed, |done, total| {
            progress::set(&bar, done, total);
            anyhow::Ok(())
        })?;
    drop(bar);
    notes.iter().for_each(credence_cli::note);
    if let Some(path) = &args.plot {
        chart(&model, &all).save(path)?;
    }
    if common.json {
        let entry = |Importance { target, column, increase, std_dev, .. }: &Importance| json!({"target": target, "column": column, "increase": increase, "std_dev": std_dev});
        return Ok(print(json!({"importance": all.iter().map(entry).collect::<Value>()}))?);
    }
    let rows = all
        .into_iter()
        .map(|it| [it.target, it.column, significant(it.increase), significant(it.std_dev)]);
    Ok(print(table(["target", "column", "increase", "std_dev"], rows))?)
}

fn chart(model: &Model, all: &[Importance]) -> BarChart {
    const MOST_BARS: usize = 24;
    let targets = model.targets().len();
    let of_targets =
        all.chunks(all.len() / targets).flat_map(|it| it.iter().take(MOST_BARS.div_ceil(targets)));
    let name = |it: &Importance| match targets {
        1 => it.column.clone(),
        _ => format!("{}: {}", it.target, it.column),
    };
    BarChart::new(
        "Permutation importance",
        "rise of the error when shuffled",
        of_targets.clone().map(name),
    )
    .series("", of_targets.map(|it| it.increase))
}
