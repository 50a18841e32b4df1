//! What `predict` and `sample` share: the known points, and the places to ask about.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cnp::ndarray::{Array2, Axis};
use cnp::{Cnp, Columns, DateOrder, Forecaster, PointReader, Points, Warning};
use credence_cli::TableFormat;
use credence_cli::arguments::{check_inputs, check_outputs, usage};
use credence_files::input_name;

#[derive(clap::Args)]
pub struct Query {
    /// The model file
    pub model: PathBuf,

    /// A table of known points, with the model's x and y columns. With its series column too,
    /// it may hold many series. Without --at or --grid, its empty y cells are what is asked for
    context: PathBuf,

    /// A table of the x to ask about. Without the series column, they apply to every series
    #[arg(long, value_name = "FILE")]
    at: Option<PathBuf>,

    /// Ask about N even steps from A to B, written as the x column is; once for each input that varies
    /// within a series
    #[arg(long, value_name = "A:B:N", conflicts_with = "at", allow_hyphen_values = true)]
    grid: Vec<String>,

    /// Where to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,

    /// Draw the first few series
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,

    #[command(flatten)]
    format: TableFormat,
}

/// The known points, and a supply of the rows that are asked about.
pub struct Opened<'a> {
    model: &'a Cnp,
    pub forecaster: Forecaster<'a>,
    /// Whether the results need a column for the series.
    pub has_series: bool,
    places: Places,
    has_warned: bool,
}

enum Places {
    /// The context's own rows.
    Gaps(Points),
    Grid(Array2<f64>),
    File(Box<PointReader>),
}

/// The most places of a grid.
const LARGEST_GRID: usize = 10_000_000;

impl Query {
    /// Whether the context's own empty cells are asked for.
    pub fn fills_gaps(&self) -> bool {
        self.at.is_none() && self.grid.is_empty()
    }

    /// Reads the context. The cells of the `keep` columns come with the rows asked about.
    pub fn open<'a>(&self, model: &'a Cnp, keep: &[String]) -> Result<Opened<'a>> {
        let inputs = Vec::from_iter([&self.model, &self.context].into_iter().chain(&self.at));
        check_inputs(inputs.iter().copied())?;
        check_outputs(&Vec::from_iter([&self.output].into_iter().chain(&self.plot)), &inputs)?;
        let columns = model.table_columns()?;
        if let Some(path) = &self.plot {
            credence_cli::Chart::check_name(path)?;
            let is_curve = columns.varying().count() == 1;
            ensure!(is_curve, usage("only a model with one input that varies can be plotted"));
        }
        let own = if self.fills_gaps() { keep } else { &[] };
        let mut reader =
            PointReader::open(self.format.source(&self.context), columns)?.keep(own)?;
        let (known, mut has_series) = (reader.read(usize::MAX)?, reader.has_series());
        let forecaster = Forecaster::new(model, &known)?;
        let warnings = forecaster.warnings()?;
        warnings.iter().for_each(credence_cli::warn);
        let places = match &self.at {
            Some(path) => {
                let reader = PointReader::open_x(self.format.source(path), columns)?
                    .for_series(forecaster.members());
                let reader = reader.keep(keep)?;
                has_series |= reader.has_series();
                Places::File(Box::new(reader))
            }
            None if self.fills_gaps() => {
                ensure!(
                    known.y.iter().any(|value| value.is_nan()),
                    "{} has no empty y cell to fill; say where to predict with --at or --grid",
                    input_name(&self.context)
                );
                Places::Gaps(known)
            }
            None if keep.is_empty() => {
                Places::Grid(grid(&self.grid, columns, self.format.date_order)?)
            }
            None => return Err(usage("a grid has no columns to --keep")),
        };
        let has_warned = warnings.iter().any(|it| matches!(it, Warning::Extrapolation { .. }));
        Ok(Opened { model, forecaster, has_series, places, has_warned })
    }
}

impl Opened<'_> {
    /// Calls `visit` with the rows asked about, about `most` at a time, each with its series.
    pub fn for_each_block(
        &mut self,
        most: usize,
        mut visit: impl FnMut(&Forecaster, &Points) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        loop {
            let mut block = match &mut self.places {
                Places::Gaps(all) => std::mem::take(all),
                Places::File(reader) => reader.read(most)?,
                Places::Grid(x) => {
                    let rows = done..done + most.min(x.nrows() - done);
                    Points::at(x.slice_axis(Axis(0), rows.into()).to_owned(), self.model.outputs())
                }
            };
            if block.x.nrows() == 0 {
                return Ok(());
            }
            done += block.x.nrows();
            if let Some(warning) = self.model.extrapolation(&block.x).filter(|_| !self.has_warned) {
                credence_cli::warn(warning);
                self.has_warned = true;
            }
            if !block.series.is_empty() {
                self.forecaster.complete(&mut block)?;
                visit(&self.forecaster, &block)?;
                continue;
            }
            let together = (most.min(1 << 16) / block.x.nrows()).max(1);
            for members in self.forecaster.members().chunks(together) {
                let mut block = block.for_each_of(members);
                self.forecaster.complete(&mut block)?;
                visit(&self.forecaster, &block)?;
            }
        }
    }
}

/// Every combination of the inputs' steps, with the last input fastest. Constant covariates may
/// all be left out, and are then NaN.
fn grid(texts: &[String], columns: &Columns, order: Option<DateOrder>) -> Result<Array2<f64>> {
    let is_given =
        |input: &usize| texts.len() == columns.x.len() || columns.varying().any(|it| it == *input);
    let inputs = Vec::from_iter((0..columns.x.len()).filter(is_given));
    if let Some(&input) = inputs.iter().find(|&&input| columns.is_text(input)) {
        return Err(usage(format!(
            "`{}` is text, which has no grid; give it in the context or with --at",
            columns.x[input]
        )));
    }
    if texts.len() != inputs.len() {
        let names = Vec::from_iter(inputs.iter().map(|&input| columns.x[input].as_str()));
        return Err(usage(format!("give one --grid for each of {}", names.join(", "))));
    }
    let steps = |text: &String, notation: cnp::Notation| {
        let notation = notation.in_order(order);
        let (ends, count) = text.rsplit_once(':')?;
        // A time has colons of its own, so the likeliest place to cut is the middle one.
        let mut cuts: Vec<usize> = ends.match_indices(':').map(|(at, _)| at).collect();
        let middle = cuts.len() / 2;
        cuts.rotate_left(middle);
        let parse = |at: usize| notation.parse(&ends[..at]).zip(notation.parse(&ends[at + 1..]));
        let count = count.trim().parse().ok().filter(|count| (1..=LARGEST_GRID).contains(count))?;
        cuts.into_iter()
            .find_map(parse)
            .map(|(first, last)| cnp::even_steps(first, last, count, notation))
    };
    let mut axes = vec![vec![f64::NAN]; columns.x.len()];
    for (text, input) in texts.iter().zip(inputs) {
        axes[input] = steps(text, columns.notations[input]).ok_or_else(|| {
            let (name, example) = (&columns.x[input], columns.notations[input].example());
            usage(format!(
                "--grid {text} is not A:B:N, where for `{name}` A and B are each {example}, and N \
                 is 1 to {LARGEST_GRID}"
            ))
        })?;
    }
    let count = axes.iter().try_fold(1usize, |count, axis| count.checked_mul(axis.len()));
    let count = count.filter(|&count| count <= LARGEST_GRID);
    let count = count.with_context(|| format!("the grid has over {LARGEST_GRID} places"))?;
    Ok(Array2::from_shape_fn((count, axes.len()), |(place, input)| {
        let faster: usize = axes[input + 1..].iter().map(Vec::len).product();
        axes[input][place / faster % axes[input].len()]
    }))
}
