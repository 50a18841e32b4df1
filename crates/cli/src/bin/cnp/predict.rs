//! `cnp predict`.

use anyhow::{Result, ensure};
use cnp::ndarray::{Array1, Array2};
use cnp::{Cnp, Forecaster};
use credence_cli::arguments::usage;
use serde_json::Value;

use super::plot::{Plot, legend};
use super::query::Query;
use super::results::{Results, trimmed};
use super::training::Common;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    query: Query,

    /// The probability that an interval holds the true value
    #[arg(long, value_name = "P", default_value_t = 0.95)]
    level: f64,

    /// Copy this column of the rows asked about into the results; may be repeated
    #[arg(long, alias = "id", value_name = "COL")]
    keep: Vec<String>,
}

/// How many rows are held at a time.
const BLOCK: usize = 1 << 16;

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let is_probability = args.level > 0.0 && args.level < 1.0;
    ensure!(is_probability, usage("--level is a probability in (0, 1), such as 0.95"));
    let (model, query) = (Cnp::load(&args.query.model, common.device)?, &args.query);
    let (columns, mut opened) = (model.table_columns()?, query.open(&model, &args.keep)?);
    let ends = &["", "_mean", "_std_dev", "_low", "_high"][usize::from(!query.fills_gaps())..];
    let names = columns.y.iter().flat_map(|y| ends.iter().map(move |end| format!("{y}{end}")));
    let names = args.keep.iter().cloned().chain(names);
    let mut results =
        Results::create(&query.output, columns, opened.has_series, names, common.json)?;
    let mut plot = Plot::new(columns);
    opened.for_each_block(BLOCK, |forecaster, points| {
        let found = forecaster.predict(points, args.level)?;
        for row in 0..points.x.nrows() {
            let mut cells = Vec::from_iter(points.kept[row].iter().cloned().map(Value::from));
            for at in (0..model.outputs()).map(|output| [row, output]) {
                let all = [&found.mean, &found.std_dev, &found.low, &found.high];
                let all = all.map(|values| trimmed(values[at], found.std_dev[at]));
                if points.y[at].is_nan() {
                    let filled = trimmed(found.median[at], found.std_dev[at]);
                    cells.extend(query.fills_gaps().then_some(filled));
                    cells.extend(all);
                } else {
                    cells.extend([points.y[at].into()].into_iter().chain(all.map(|_| Value::Null)));
                }
            }
            results.write(&points.series[row], points.x.row(row).iter().copied(), cells)?;
            plot.note(points, row);
        }
        Ok(())
    })?;
    results.commit()?;
    match &query.plot {
        Some(path) => {
            draw(&mut plot, &opened.forecaster, args.level).and_then(|()| plot.save(path))
        }
        None => Ok(()),
    }
}

/// Draws each series smoothly, across all the x that were known or asked about.
fn draw(plot: &mut Plot, forecaster: &Forecaster, level: f64) -> Result<()> {
    for (name, [first, last], inputs) in plot.extents(forecaster)? {
        let x = Array1::linspace(first, last, 200);
        let mut rows = Array2::from_shape_fn((x.len(), inputs.len()), |(_, input)| inputs[input]);
        rows.column_mut(plot.axis).assign(&x);
        let found = forecaster.context(&name)?.predict(&rows)?;
        let (low, high) = found.interval(level)?;
        plot.add(forecaster.member(&name)?, &name, |chart, output| {
            let line = |values: &Array2<f64>| {
                Vec::from_iter(x.iter().copied().zip(values.column(output).to_vec()))
            };
            let spans = line(&low).into_iter().zip(high.column(output));
            chart
                .band("", spans.map(|((x, low), &high)| (x, low, high)))
                .line(&legend("mean", level), line(&found.mean))
        });
    }
    Ok(())
}
