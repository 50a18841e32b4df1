//! `cnp forecast`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cnp::nn::Event;
use cnp::{Accuracy, Columns, Forecasting, Forecasts, MAX_HORIZON};
use credence_cli::arguments::{check_inputs, check_outputs, usage};
use credence_cli::{Chart, TableFormat, progress, report, table};
use credence_files::Output;

use super::plot::Plot;
use super::results::{Results, trimmed};
use super::training::Common;

#[derive(clap::Args)]
pub struct Args {
    /// A table with a row for each point, in any order. Gaps and uneven times need no filling
    data: PathBuf,

    /// The columns that name each row's series [default: the table holds one series]
    #[arg(long, value_name = "COL", num_args = 1..)]
    series: Vec<String>,

    /// The time: dates, months, quarters or numbers
    #[arg(long, value_name = "COL")]
    x: String,

    /// The number to forecast
    #[arg(long, value_name = "COL")]
    y: String,

    /// How many steps to forecast, after each series' last known point
    #[arg(long, value_name = "H", value_parser = clap::value_parser!(u32).range(1..=MAX_HORIZON as i64))]
    horizon: u32,

    /// The length of the season in steps, or 1 for none [default: from the dates or the data]
    #[arg(long, value_name = "N")]
    season: Option<f64>,

    /// Text or numbers that are constant in a series, or that rows with an empty y give for the future
    #[arg(long, value_name = "COL", num_args = 1..)]
    covariates: Vec<String>,

    /// Use the built-in model as it is, with no training
    #[arg(long)]
    no_fit: bool,

    /// The most steps of training [default: 100 to 1,200, by the number of points]
    #[arg(long, value_name = "N", conflicts_with = "no_fit")]
    steps: Option<usize>,

    /// The probability that an interval holds the true value
    #[arg(long, value_name = "P", default_value_t = 0.95)]
    level: f64,

    /// Where to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Draw the first few series
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let is_probability = args.level > 0.0 && args.level < 1.0;
    ensure!(is_probability, usage("--level is a probability in (0, 1), such as 0.95"));
    check_inputs([&args.data])?;
    check_outputs(&Vec::from_iter([&args.output].into_iter().chain(&args.plot)), &[&args.data])?;
    Output::check(&args.output)?;
    args.plot.as_deref().map_or(Ok(()), Chart::check_name)?;

    let columns =
        Columns::new("", [&args.x].into_iter().chain(&args.covariates), [&args.y]).by(&args.series);
    let settings = Forecasting::new(args.horizon as usize).level(args.level).fit(!args.no_fit);
    let settings =
        args.season.into_iter().fold(settings.device(common.device), Forecasting::season);
    let settings = args.steps.into_iter().fold(settings, Forecasting::steps);
    let mut bar = None;
    let trainer = Forecasting::trainer().seed(common.seed).on_event(move |event| {
        if let Event::Steps { done, total } = event {
            progress::set(bar.get_or_insert_with(|| progress::steps("training", 0)), done, total);
        }
    });
    let found = settings.run(args.format.source(&args.data), &columns, trainer)?;

    let names = ["median", "low", "high"].map(|end| format!("{}_{end}", found.columns.y[0]));
    let columns = found.columns.without_covariates();
    let mut results =
        Results::create(&args.output, &columns, !args.series.is_empty(), names, common.json)?;
    for one in &found.series {
        for (at, &x) in one.x.iter().enumerate() {
            let cells = [&one.median, &one.low, &one.high]
                .map(|all| trimmed(all[at], one.high[at] - one.low[at]));
            results.write(&one.name, [x], cells)?;
        }
    }
    results.commit()?;
    describe(&found, args.level);
    args.plot.as_ref().map_or(Ok(()), |path| draw(&found, &columns, args.level).save(path))
}

/// Says on standard error how the forecasts were made, and how good they may be.
fn describe(found: &Forecasts, level: f64) {
    let model = if found.is_tuned { "fine-tuned" } else { "pretrained" };
    let season = found.season.map_or("no season".into(), |it| {
        format!("a season of {} steps", (it * 100.0).round() / 100.0)
    });
    report(format_args!(
        "Forecast {} series with the {model} model and {season}.",
        found.series.len()
    ));
    if let Some(backtest) = &found.backtest {
        let row = |(name, it): (&str, Accuracy)| {
            [
                name.into(),
                format!("{:.3}", it.mase),
                format!("{:.2}", it.msis),
                format!("{:.3}", it.coverage),
            ]
        };
        let naive = if found.season.is_some() { "seasonal naive" } else { "naive" };
        let rows = [("cnp", backtest.model), (naive, backtest.seasonal_naive)].map(row);
        let header = ["forecast by", "MASE", "MSIS", &format!("coverage of {level}")];
        report(format_args!("A backtest from {} rolling origins:", backtest.windows));
        table(header, rows).to_string().lines().for_each(report);
    }
    found.warnings.iter().for_each(credence_cli::warn);
}

fn draw<'a>(found: &Forecasts, columns: &'a Columns, level: f64) -> Plot<'a> {
    let mut plot = Plot::new(columns);
    for one in &found.series {
        // A long past would squeeze the forecast into the margin.
        let shown = (8 * one.x.len()).max(4 * found.season.unwrap_or(15.0) as usize);
        let past = &one.known[one.known.len().saturating_sub(shown)..];
        let ahead = |values: &[f64]| {
            Vec::from_iter(
                past.last()
                    .copied()
                    .into_iter()
                    .chain(one.x.iter().copied().zip(values.iter().copied())),
            )
        };
        plot.add_charts(&one.name, |chart, _| {
            let spans = ahead(&one.low)
                .into_iter()
                .zip(ahead(&one.high))
                .map(|((x, low), (_, high))| (x, low, high));
            let chart = chart
                .band("", spans)
                .line(&super::plot::legend("median", level), ahead(&one.median));
            chart.line("known", past.iter().copied())
        });
    }
    plot
}
