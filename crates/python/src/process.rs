//! `credence.cnp`.

use std::path::PathBuf;

use cnp::{
    Accuracy, CnpBuilder, Columns, Device, Evaluation, Forecaster, Forecasting, Notation,
    PointReader, Points, Report, Rng, Series, TableSource, Warning,
};
use ndarray::Axis;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyDict};

use crate::error::{Result, value_error};
use crate::frame::{self, Frame, Values};
use crate::table::{Names, parsed, source};
use crate::work::{Job, run};
use crate::{With, pickle, seed_or_random};

/// Forecasting, and neural processes, which learn from many series to predict a new one, with error bars.
#[pymodule(name = "cnp", module = "credence")]
pub mod module {
    #[pymodule_export]
    use super::{Cnp, fit, forecast};
}

/// Forecasts the `horizon` steps after each series' last known point, as `cnp forecast` does.
///
/// `series` is a column or a list, and without it the table holds one series. `season` is in steps,
/// and by default comes from the dates or the data. `covariates` are constant in a series, or rows
/// with no y give their future. With `fit=False` the built-in model is used as it is. The result has
/// the series, the x, Y_median, and Y_low and Y_high of the interval at `level`. With
/// `return_backtest` it is a pair, whose second part has the season and the rolling backtest's scores.
#[pyfunction]
#[pyo3(signature = (
    data, *, x, y, horizon, series=None, season=None, covariates=None, fit=true, steps=None,
    level=0.95, seed=0, return_backtest=false
))]
fn forecast<'py>(
    data: &Bound<'py, PyAny>,
    x: String,
    y: String,
    horizon: usize,
    series: Option<Names>,
    season: Option<f64>,
    covariates: Option<Names>,
    fit: bool,
    steps: Option<usize>,
    level: f64,
    seed: u64,
    return_backtest: bool,
) -> Result<Bound<'py, PyAny>> {
    let columns = columns(series, Names(vec![x]), covariates, Names(vec![y]));
    let settings = (Forecasting::new(horizon).level(level).fit(fit))
        .with(season, Forecasting::season)
        .with(steps, Forecasting::steps);
    let (py, table) = (data.py(), source(data, &keys(&columns))?);
    let found = run(py, "forecasting", move |job| {
        let found = settings.run(table, &columns, job.watch(Forecasting::trainer().seed(seed)));
        job.check()?;
        Ok(found.inspect(|found| job.warn(&found.warnings))?)
    })?;
    let (columns, all) = (&found.columns, &found.series);
    let names = all.iter().flat_map(|one| one.x.iter().map(|_| one.name.as_str()));
    let mut frame = if columns.series.is_empty() { Frame::new() } else { named(columns, names) };
    let joined = |part: usize| {
        all.iter()
            .flat_map(|one| [&one.x, &one.median, &one.low, &one.high][part])
            .copied()
            .collect()
    };
    frame.push((columns.x[0].clone(), written(joined(0), columns, 0)));
    let keys = frame.len();
    for (part, end) in (1..).zip(["median", "low", "high"]) {
        frame.push((format!("{}_{end}", columns.y[0]), Values::Numbers(joined(part))));
    }
    let frame = frame::build(frame, data, keys, false)?;
    if !return_backtest {
        return Ok(frame);
    }
    let figures = |it: Accuracy| {
        [("mase", it.mase), ("msis", it.msis), ("coverage", it.coverage)].into_py_dict(py)
    };
    let (about, backtest) = (PyDict::new(py), found.backtest.as_ref());
    about.set_item("season", found.season)?;
    about.set_item("is_tuned", found.is_tuned)?;
    about.set_item("windows", backtest.map_or(0, |it| it.windows))?;
    about.set_item("model", backtest.map(|it| figures(it.model)).transpose()?)?;
    about.set_item("seasonal_naive", backtest.map(|it| figures(it.seasonal_naive)).transpose()?)?;
    Ok((frame, about).into_pyobject(py)?.into_any())
}

/// Trains on a table with a row for each point, as `cnp train` does.
///
/// `series` names each row's series. It, `x` and `y` are each a column or a list. `covariates` are
/// further inputs, of text or numbers.
/// A sixth of the series are held out, to choose the weights and calibrate the intervals, unless
/// `valid` is a table of others. Series that share a value of `group` are held out together.
/// `model` is transformer, attentive, convolutional or plain.
#[pyfunction]
#[pyo3(signature = (
    data, *, series, x, y, covariates=None, group=None, valid=None, log_y=false, allow_outliers=false, model=None,
    steps=None, width=None, layers=None, seed=0
))]
fn fit(
    data: &Bound<PyAny>,
    series: Names,
    x: Names,
    y: Names,
    covariates: Option<Names>,
    group: Option<String>,
    valid: Option<&Bound<PyAny>>,
    log_y: bool,
    allow_outliers: bool,
    model: Option<&str>,
    steps: Option<usize>,
    width: Option<usize>,
    layers: Option<usize>,
    seed: u64,
) -> Result<Cnp> {
    let columns = columns(Some(series), x, covariates, y);
    let columns = columns.positive(log_y).allow_outliers(allow_outliers);
    let wanted = [keys(&columns), Vec::from_iter(group.clone())].concat();
    let (table, kind) = (source(data, &wanted)?, parsed(model)?);
    let valid = valid.map(|valid| source(valid, &wanted)).transpose()?;
    run(data.py(), "reading", move |job| {
        let all = read(table, &columns.with(group, Columns::group), job)?;
        job.warn(all.warnings());
        let holds_out = valid.is_none();
        let (series, held_out) = match valid {
            Some(valid) => (all.clone(), read(valid, all.columns(), job)?),
            None => all.hold_out(seed)?,
        };
        let mut model = (series.model_builder().log_y(log_y).seed(seed))
            .with(kind, CnpBuilder::kind)
            .with(width, CnpBuilder::width)
            .with(layers, CnpBuilder::layers)
            .build()?;
        model.fit_series(&series, &held_out, steps, job.watch(cnp::Cnp::trainer().seed(seed)))?;
        job.check()?;
        job.begin("scoring");
        let report = model.report(&series, &held_out)?;
        job.warn(report.warnings());
        if holds_out {
            model.absorb(&all)?;
        }
        Ok(Cnp { model, report: Some(report) })
    })
}

/// A neural process that was trained on a table of series.
#[pyclass(frozen, module = "credence.cnp")]
pub struct Cnp {
    model: cnp::Cnp,
    report: Option<Report>,
}

#[pymethods]
impl Cnp {
    /// Opens a file that `save` or `cnp train` wrote.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        run(py, "opening the model", move |_| Self::open(&path))
    }

    /// The built-in model, which predicts one `y` at any `x` with no training, for tables with these
    /// columns. If the x are dates or times, `like` is such a table.
    #[staticmethod]
    #[pyo3(signature = (like=None, *, series="series", x="x", y="y"))]
    fn pretrained(
        py: Python,
        like: Option<&Bound<PyAny>>,
        series: &str,
        x: &str,
        y: &str,
    ) -> Result<Self> {
        let mut columns = Columns::new(series, [x], [y]);
        let like = like.map(|like| source(like, &keys(&columns))).transpose()?;
        run(py, "opening the model", move |_| {
            if let Some(like) = like {
                let mut reader = PointReader::open(like, &columns)?;
                columns = reader.read(usize::MAX).map(|_| reader.columns())?;
            }
            Ok(Self { model: cnp::Cnp::pretrained().with_columns(&columns)?, report: None })
        })
    }

    /// Writes a safetensors file.
    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        let model = self.model.clone();
        run(py, "saving", move |_| Ok(model.save(path)?))
    }

    /// The scores on the held-out series, of the model, a fitted GP, and ignoring the context. Only
    /// the result of `fit` has them.
    #[getter]
    fn report<'py>(&self, py: Python<'py>) -> Result<Option<Bound<'py, PyDict>>> {
        let Some(report) = &self.report else { return Ok(None) };
        let all = PyDict::new(py);
        all.set_item("model", self.figures(py, &report.model)?)?;
        all.set_item("gp", self.figures(py, &report.gp)?)?;
        all.set_item("ignoring_context", self.figures(py, &report.ignoring_context)?)?;
        Ok(Some(all))
    }

    /// Predicts from the known points in `context`, which may hold many series.
    ///
    /// `at` is a table of the x to predict at or, for one input, a list of them. Without the series
    /// column they apply to every series. Without `at`, the context's own rows are predicted, and
    /// its missing y are filled with the medians. The result has the series, the x, and for each
    /// y Y_median, Y_mean, Y_std_dev, and Y_low and Y_high of the interval at `level`.
    #[pyo3(signature = (context, at=None, *, level=0.95))]
    fn predict<'py>(
        &self,
        context: &Bound<'py, PyAny>,
        at: Option<&Bound<'py, PyAny>>,
        level: f64,
    ) -> Result<Bound<'py, PyAny>> {
        let fills_gaps = at.is_none();
        self.ask(context, at, fills_gaps, move |forecaster, points, names, _| {
            let (found, mut frame) = (forecaster.predict(points, level)?, Frame::new());
            for (output, name) in names.iter().enumerate() {
                let (known, medians) = (points.y.column(output), found.median.column(output));
                let filled =
                    known.iter().zip(medians).map(|(&y, &m)| if y.is_nan() { m } else { y });
                frame.extend(fills_gaps.then(|| (name.clone(), Values::Numbers(filled.collect()))));
                for (end, all) in [
                    ("median", &found.median),
                    ("mean", &found.mean),
                    ("std_dev", &found.std_dev),
                    ("low", &found.low),
                    ("high", &found.high),
                ] {
                    // What the model says of a point that it has seen is no prediction.
                    let values = known.iter().zip(all.column(output));
                    let values =
                        values.map(|(y, &value)| if y.is_nan() { value } else { f64::NAN });
                    frame.push((format!("{name}_{end}"), Values::Numbers(values.collect())));
                }
            }
            Ok((Vec::from_iter(0..points.x.nrows()), frame))
        })
    }

    /// Draws `count` whole curves for each series, at the places that `predict` would take. The
    /// result has the series, the x, the curve's number as `sample`, and the y.
    #[pyo3(signature = (context, at=None, count=10, *, seed=None))]
    fn sample<'py>(
        &self,
        context: &Bound<'py, PyAny>,
        at: Option<&Bound<'py, PyAny>>,
        count: usize,
        seed: Option<u64>,
    ) -> Result<Bound<'py, PyAny>> {
        self.ask(context, at, false, move |forecaster, points, names, job| {
            let (mut rng, mut numbers) = (Rng::new(seed_or_random(seed)), Vec::new());
            let (mut all_rows, mut outputs) = (Vec::new(), vec![Vec::new(); names.len()]);
            for (name, mut rows) in points.by_series() {
                job.check()?;
                rows.retain(|&row| !points.x.row(row).iter().any(|x| x.is_nan()));
                let curves = forecaster.sample(name, points, &rows, count, &mut rng)?;
                for (number, curve) in (1..).zip(curves.outer_iter()) {
                    all_rows.extend(&rows);
                    numbers.resize(all_rows.len(), number);
                    outputs.iter_mut().zip(curve.columns()).for_each(|(all, y)| all.extend(y));
                }
            }
            let outputs = names.iter().cloned().zip(outputs.into_iter().map(Values::Numbers));
            let frame = [("sample".into(), Values::Counts(numbers))].into_iter().chain(outputs);
            Ok((all_rows, frame.collect()))
        })
    }

    /// Shows the model `context` random points of each series, and scores it on the rest, `draws`
    /// times over. It gives ln_likelihood, rmse and coverage_95, and under `outputs` those of each y.
    #[pyo3(signature = (data, context, *, draws=100, seed=0))]
    fn evaluate<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        context: usize,
        draws: usize,
        seed: u64,
    ) -> Result<Bound<'py, PyDict>> {
        let (model, table) =
            (self.model.clone(), source(data, &keys(self.model.table_columns()?))?);
        let found = run(data.py(), "scoring", move |job| {
            let series = read(table, model.table_columns()?, job)?;
            job.warn(model.warnings(series.members())?);
            Ok(series.evaluate(context, draws, seed, |task| {
                job.check().map_err(|_| nn::Error::from(prob::Error::Cancelled))?;
                model.predict(task)
            })?)
        })?;
        self.figures(data.py(), &found)
    }

    fn __repr__(&self) -> String {
        let names = |columns: &Columns| {
            format!(" of {} from {}", columns.y.join(", "), columns.x.join(", "))
        };
        let names = self.model.table_columns().map(names).unwrap_or_default();
        format!("<credence.cnp.Cnp: a {} model{names}>", self.model.kind())
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<pickle::Reduced<'py>> {
        let model = this.get().model.clone();
        pickle::reduce(this, move |path| Ok(model.save(path)?))
    }

    #[staticmethod]
    fn _from_bytes(py: Python, bytes: PyBackedBytes) -> Result<Self> {
        pickle::restore(py, bytes, Self::open)
    }
}

impl Cnp {
    fn open(path: &std::path::Path) -> Result<Self> {
        Ok(Self { model: cnp::Cnp::load(path, Device::Cpu)?, report: None })
    }

    /// Gives `answer` the known points, the rows that are asked about, and the names of the y. It
    /// says which of those rows each of its own is about, and these get their series and x.
    fn ask<'py>(
        &self,
        context: &Bound<'py, PyAny>,
        at: Option<&Bound<'py, PyAny>>,
        same_rows: bool,
        answer: impl FnOnce(&Forecaster, &Points, &[String], &Job) -> Result<(Vec<usize>, Frame)>
        + Send
        + 'static,
    ) -> Result<Bound<'py, PyAny>> {
        let (model, columns) = (self.model.clone(), self.model.table_columns()?.clone());
        let varying = Vec::from_iter(columns.varying().map(|input| &columns.x[input]));
        let places = |at: &Bound<PyAny>| {
            let frames = at.py().import("credence._frames")?;
            source(&frames.call_method1("as_table", (at, &varying))?, &keys(&columns))
        };
        let (known, at) = (source(context, &keys(&columns))?, at.map(places).transpose()?);
        let (frame, keys) = run(context.py(), "predicting", move |job| {
            let mut reader = PointReader::open(known, &columns)?;
            let (mut points, mut has_series) = (reader.read(usize::MAX)?, reader.has_series());
            let forecaster = Forecaster::new(&model, &points)?;
            job.warn(forecaster.warnings()?);
            if let Some(at) = at {
                let mut reader =
                    PointReader::open_x(at, &columns)?.for_series(forecaster.members());
                points = reader.read(usize::MAX)?;
                has_series |= reader.has_series();
                job.warn(model.extrapolation(&points.x));
            } else if !points.y.iter().any(|y| y.is_nan()) {
                return Err(value_error("the context lacks no y; say where to predict with at="));
            }
            if points.series.is_empty() {
                points = points.for_each_of(forecaster.members());
            }
            forecaster.complete(&mut points)?;
            let (rows, answers) = answer(&forecaster, &points, &columns.y, job)?;
            let names = rows.iter().map(|&row| points.series[row].as_str());
            let mut frame = if has_series { named(&columns, names) } else { Frame::new() };
            let x = points.x.select(Axis(0), &rows);
            for (input, name) in columns.x.iter().enumerate() {
                frame.push((name.clone(), written(x.column(input).to_vec(), &columns, input)));
            }
            let keys = frame.len();
            frame.extend(answers);
            Ok((frame, keys))
        })?;
        Ok(frame::build(frame, context, keys, same_rows)?)
    }

    fn figures<'py>(&self, py: Python<'py>, found: &Evaluation) -> Result<Bound<'py, PyDict>> {
        let of = |score: &cnp::Score| {
            let figures = PyDict::new(py);
            figures.set_item("ln_likelihood", score.ln_likelihood)?;
            figures.set_item("rmse", score.rmse())?;
            figures.set_item("coverage_95", score.coverage_95).map(|()| figures)
        };
        let (all, outputs) = (of(&found.score)?, PyDict::new(py));
        for (name, score) in self.model.table_columns()?.y.iter().zip(&found.outputs) {
            outputs.set_item(name, of(score)?)?;
        }
        all.set_item("series", found.series)?;
        all.set_item("outputs", outputs)?;
        Ok(all)
    }
}

/// The columns that say which point a row is.
fn keys(columns: &Columns) -> Vec<String> {
    columns.keys().chain(&columns.x).cloned().collect()
}

fn columns(series: Option<Names>, x: Names, covariates: Option<Names>, y: Names) -> Columns {
    let [series, covariates] = [series, covariates].map(|names| names.map_or(vec![], |it| it.0));
    Columns::new("", [x.0, covariates].concat(), y.0).by(series)
}

/// The columns that name series, for rows of these series.
fn named<'a>(columns: &Columns, names: impl Iterator<Item = &'a str>) -> Frame {
    let mut all = vec![Vec::new(); columns.keys().count()];
    for name in names {
        all.iter_mut().zip(columns.cells(name)).for_each(|(all, cell)| all.push(Some(cell)));
    }
    columns.keys().cloned().zip(all.into_iter().map(Values::Texts)).collect()
}

fn read(table: TableSource, columns: &Columns, job: &Job) -> Result<Series> {
    let series = Series::read(table, columns)?;
    job.warn(Some(series.skipped_rows()).filter(|&rows| rows > 0).map(Warning::SkippedRows));
    Ok(series)
}

fn written(x: Vec<f64>, columns: &Columns, input: usize) -> Values {
    match columns.notations[input] {
        notation if notation == Notation::Time || columns.is_text(input) => {
            let texts = x.into_iter().map(|x| columns.format(input, x));
            Values::Texts(texts.map(|text| Some(text).filter(|text| !text.is_empty())).collect())
        }
        Notation::Number => Values::Numbers(x),
        _ => Values::Times(x),
    }
}
