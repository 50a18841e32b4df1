//! `cnp sample`.

use anyhow::Result;
use cnp::ndarray::{Axis, s};
use cnp::{Cnp, Rng};

use super::plot::Plot;
use super::query::Query;
use super::results::{Results, trimmed};
use super::training::Common;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    query: Query,

    /// How many curves to draw for each series
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    count: usize,
}

/// The most curves in a chart.
const DRAWN: usize = 30;

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let (model, query) = (Cnp::load(&args.query.model, common.device)?, &args.query);
    let (columns, mut opened) = (model.table_columns()?, query.open(&model, &[])?);
    let names = ["sample".into()].into_iter().chain(columns.y.clone());
    let mut results =
        Results::create(&query.output, columns, opened.has_series, names, common.json)?;
    let (mut plot, mut rng) = (Plot::new(columns), Rng::new(common.seed));
    // The points of a curve depend on each other, so all are read at once.
    opened.for_each_block(usize::MAX, |forecaster, points| {
        for (name, mut rows) in points.by_series() {
            rows.retain(|&row| !points.x.row(row).iter().any(|value| value.is_nan()));
            let curves = forecaster.sample(name, points, &rows, args.count, &mut rng)?;
            let (x, spreads) = (points.x.select(Axis(0), &rows), curves.std_axis(Axis(0), 0.0));
            for (index, curve) in curves.outer_iter().enumerate() {
                for ((&row, y), spreads) in
                    rows.iter().zip(curve.outer_iter()).zip(spreads.outer_iter())
                {
                    let y = y.iter().zip(spreads).map(|(&y, &spread)| trimmed(y, spread));
                    results.write(
                        name,
                        points.x.row(row).iter().copied(),
                        [(index + 1).into()].into_iter().chain(y),
                    )?;
                }
            }
            let x = x.column(plot.axis);
            plot.add(forecaster.member(name)?, name, |chart, output| {
                (0..args.count.min(DRAWN)).fold(chart, |chart, index| {
                    let y = curves.slice(s![index, .., output]);
                    let mut line = Vec::from_iter(x.iter().copied().zip(y.to_vec()));
                    line.sort_by(|a, b| a.0.total_cmp(&b.0));
                    chart.faint_line(line)
                })
            });
        }
        Ok(())
    })?;
    results.commit()?;
    query.plot.as_ref().map_or(Ok(()), |path| plot.save(path))
}
