//! `cnp train`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cnp::nn::History;
use cnp::{Cnp, CnpBuilder, Columns, Kind, Report, Series, Split};
use credence_cli::arguments::{check_inputs, usage};
use credence_cli::{TableFormat, print, table};
use credence_files::input_name;
use serde_json::json;

use super::eval::{figures, score_figures};
use super::training::{Common, Destination, note, print_figures, warn};

const DEFAULT_OUTPUT: &str = "cnp-model.safetensors";

#[derive(clap::Args)]
#[command(mut_arg("output", |output| output.required(false).default_value(DEFAULT_OUTPUT)))]
pub struct Args {
    /// A table with a row for each point; or a folder of IDX files, or of PNG and JPEG files,
    /// which are squashed to 32x32
    data: PathBuf,

    /// plain, attentive, convolutional or transformer [default: transformer]
    #[arg(long, value_name = "KIND")]
    model: Option<Kind>,

    /// The most steps to take, each on 16 tasks [default: about a minute's worth on two cores]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,

    /// The width of the layers, a multiple of 16 [default: by the model]
    #[arg(long, value_name = "N")]
    width: Option<usize>,

    /// How many layers there are [default: by the model]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    table: Table,

    #[command(flatten)]
    format: TableFormat,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For a table")]
struct Table {
    /// The columns that name each row's series
    #[arg(long, value_name = "COL", num_args = 1..)]
    series: Vec<String>,

    /// The inputs: numbers, dates or times of day and, after the first, text
    #[arg(long, value_name = "COL", num_args = 1..)]
    x: Vec<String>,

    /// Further inputs: text or numbers that are constant in a series, or known wherever it is predicted
    #[arg(long, value_name = "COL", num_args = 1..)]
    covariates: Vec<String>,

    /// The numbers to predict
    #[arg(long, value_name = "COL", num_args = 1..)]
    y: Vec<String>,

    /// Series that share a value of this column are held out together, as near-copies must be
    #[arg(long, value_name = "COL")]
    group: Option<String>,

    /// Validate on the series of this file, and hold none out
    #[arg(long, value_name = "FILE", conflicts_with = "group")]
    valid: Option<PathBuf>,

    /// Model the logarithm of a positive y [default: if that is likelier]
    #[arg(long)]
    log_y: bool,

    /// Train on a y that lies far from all others, which is otherwise taken for a slip or a code
    #[arg(long)]
    allow_outliers: bool,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let inputs = || [&args.data].into_iter().chain(&args.table.valid);
    check_inputs(inputs())?;
    inputs().try_for_each(|input| args.destination.check(input))?;
    if args.destination.output == Path::new(DEFAULT_OUTPUT) {
        if args.destination.output.exists() {
            return Err(usage(format!("{DEFAULT_OUTPUT} exists; move it, or name a file with -o")));
        }
        note(format!("note: the model goes to {DEFAULT_OUTPUT}; -o names another file"));
    }
    match args.data.is_dir() {
        true if args.table == Table::default() => on_images(args, common),
        true => Err(usage("a folder holds images, which have no columns; name a CSV file")),
        false => on_series(args, common),
    }
}

fn on_images(args: &Args, common: &Common) -> Result<()> {
    let (images, held_out) = super::read_images(&args.data, Split::Train)?.hold_out()?;
    let mut model = args.build(images.model_builder(), common)?;
    let trainer = args.destination.watch(Cnp::trainer(), common)?;
    let steps = args.steps.unwrap_or_else(|| model.default_steps(&images));
    let outcome = model.fit_with_validation(&images, &held_out, steps, trainer);
    args.finish(&model, outcome)?;
    let [height, width, _] = images.shape();
    let context = (height * width / 2).min(100);
    let score = held_out.evaluate(&model, context, 100, common.seed)?;
    let mut all =
        json!({"images": images.count(), "held_out": held_out.count(), "context": context});
    all.as_object_mut().expect("it is an object").append(&mut score_figures(&score));
    print_figures(&all, common)
}

fn on_series(args: &Args, common: &Common) -> Result<()> {
    let Table { series: keys, x, covariates, y, group, valid, log_y, allow_outliers } = &args.table;
    if keys.is_empty() {
        args.data.metadata().map_err(|cause| credence_files::Error::read(&args.data, cause))?;
        return Err(usage(
            "say which column names the series, with --series COL; `cnp forecast` takes a single one",
        ));
    }
    if x.is_empty() || y.is_empty() {
        return Err(usage("say which columns to predict from and to predict, with --x and --y"));
    }
    let columns = Columns::new("", x.iter().chain(covariates), y).by(keys);
    let columns = columns.positive(*log_y).allow_outliers(*allow_outliers);
    let all =
        super::read_series(&args.data, args.format, &group.iter().fold(columns, Columns::group))?;
    all.warnings().iter().for_each(warn);
    let (series, held_out) = match valid {
        Some(path) => (all.clone(), super::read_series(path, args.format, all.columns())?),
        None => all.hold_out(common.seed)?,
    };
    if let (Some(path), [only]) = (valid, held_out.members()) {
        let (path, name) = (input_name(path), &all.columns().series);
        ensure!(!only.name.is_empty(), "{path} has no column `{name}` to tell its series apart");
    }
    let mut model = args.build(series.model_builder().log_y(*log_y), common)?;
    let trainer = args.destination.watch(Cnp::trainer(), common)?;
    let outcome = model.fit_series(&series, &held_out, args.steps, trainer);
    // The held-out series join the population, and so must be scored by the model as it was.
    let scored = model.clone();
    if valid.is_none() {
        model.absorb(&all)?;
    }
    args.finish(&model, outcome)?;
    print_report(&scored.report(&series, &held_out)?, &model, &series, common)
}

impl Args {
    fn build(&self, builder: CnpBuilder, common: &Common) -> Result<Cnp> {
        let builder = self.model.into_iter().fold(builder, CnpBuilder::kind);
        let builder = self.width.into_iter().fold(builder, CnpBuilder::width);
        let builder = self.layers.into_iter().fold(builder, CnpBuilder::layers);
        Ok(builder.device(common.device).seed(common.seed).build()?)
    }

    fn finish(&self, model: &Cnp, outcome: cnp::Result<History>) -> Result<()> {
        let save = |path: &Path| Ok(model.save(path)?);
        match outcome {
            Err(cnp::Error::Nn(error)) => self.destination.rescue(error, save),
            other => self.destination.finish(&other?, save),
        }
    }
}

fn print_report(report: &Report, model: &Cnp, series: &Series, common: &Common) -> Result<()> {
    let (count, names) = (series.members().len(), &series.columns().y);
    report.warnings().iter().for_each(warn);
    if common.json {
        let mut all = figures(&report.model, names);
        all["series"] = count.into();
        all["held_out"] = report.model.series.into();
        all["context"] = report.context.into();
        all["gp"] = figures(&report.gp, names);
        all["ignoring_context"] = figures(&report.ignoring_context, names);
        return Ok(print(all)?);
    }
    print(format_args!(
        "Trained on {count} series. On {} others, given {} of their points at random:\n",
        report.model.series, report.context
    ))?;
    let sides = [
        (model.kind().to_string(), &report.model),
        ("fitted GP".into(), &report.gp),
        ("ignoring the context".into(), &report.ignoring_context),
    ];
    let rows = names.iter().enumerate().flat_map(|(output, name)| {
        sides.iter().map(move |(side, evaluation)| {
            let score = evaluation.outputs[output];
            let (rmse, coverage) = (super::training::significant(score.rmse()), score.coverage_95);
            let ln_likelihood = format!("{:.3}", score.ln_likelihood);
            [name.clone(), side.clone(), ln_likelihood, rmse, format!("{coverage:.3}")]
        })
    });
    Ok(print(table(["y", "predicted by", "ln_likelihood", "rmse", "coverage_95"], rows))?)
}
