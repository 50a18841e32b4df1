//! Charts as SVG: lines, points, bars and bands on two axes.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};
use credence_files::escaped;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

/// A chart, built up one series at a time. Points that are not finite are left out.
///
/// ```
/// let chart = credence_cli::Chart::new("Tide <5 m", "hour", "height");
/// let svg = chart.line("measured", [(0.0, 1.0), (6.0, 4.0)]).to_svg()?;
/// assert!(svg.contains("Tide &lt;5 m"));
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Default)]
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    log_x: bool,
    x_ticks: Option<Rc<Ticks>>,
    y_range: Option<Range<f64>>,
    series: Vec<Series>,
}

/// The places and names of the ticks in a range.
type Ticks = dyn Fn(Range<f64>) -> Vec<(f64, String)>;

#[derive(Debug, Clone)]
struct Series {
    name: String,
    shape: Shape,
    points: Vec<(f64, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Shape {
    Line,
    FaintLine,
    Points,
    Bars,
    Band,
}

impl Chart {
    /// An empty chart.
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        let [title, x_label, y_label] = [title, x_label, y_label].map(|text| escaped(text).into());
        Self { title, x_label, y_label, ..Self::default() }
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(self) -> Self {
        Self { log_x: true, ..self }
    }

    /// Labels the x axis with the places and names, such as dates, that `ticks` gives for its range.
    pub fn x_ticks(self, ticks: impl Fn(Range<f64>) -> Vec<(f64, String)> + 'static) -> Self {
        Self { x_ticks: Some(Rc::new(ticks)), ..self }
    }

    /// Fixes the y axis, which otherwise fits the data.
    pub fn y_range(self, range: Range<f64>) -> Self {
        Self { y_range: Some(range), ..self }
    }

    /// Adds a line. A series with an empty name stays out of the legend.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Shape::Line, points)
    }

    /// Adds one of many thin lines, in the colour of the next series.
    pub fn faint_line(self, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add("", Shape::FaintLine, points)
    }

    /// Adds dots.
    pub fn points(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Shape::Points, points)
    }

    /// Adds bars that rise from zero.
    pub fn bars(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Shape::Bars, points)
    }

    /// Shades from `low` to `high` at each `(x, low, high)`, in the colour of the next series.
    pub fn band(self, name: &str, spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let (lows, highs): (Vec<_>, Vec<_>) =
            spans.into_iter().map(|(x, low, high)| ((x, low), (x, high))).unzip();
        self.add(name, Shape::Band, lows.into_iter().chain(highs.into_iter().rev()))
    }

    /// Writes the chart to a file whose name ends in `.svg`, or to standard output for `-`.
    pub fn save(&self, path: &Path) -> Result<()> {
        Self::save_all(std::slice::from_ref(self), path)
    }

    /// [`save`](Self::save) for several charts in one picture, two to a row.
    pub fn save_all(charts: &[Self], path: &Path) -> Result<()> {
        Self::check_name(path)?;
        Ok(credence_files::write(path, Self::sheet(charts)?)?)
    }

    /// Refuses the name of another kind of picture, and one that cannot be written.
    pub fn check_name(path: &Path) -> Result<()> {
        let is_svg = path.extension().is_none_or(|end| end.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, "charts are SVG; end the name {} in .svg", path.display());
        Ok(credence_files::Output::check(path)?)
    }

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        Self::sheet(std::slice::from_ref(self))
    }

    fn sheet(charts: &[Self]) -> Result<String> {
        let (rows, columns) = (charts.len().div_ceil(2).max(1), charts.len().clamp(1, 2));
        let mut svg = String::new();
        {
            let size = (WIDTH * columns as u32, 360 * rows as u32);
            let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            whole.fill(&WHITE)?;
            for (chart, area) in charts.iter().zip(whole.split_evenly((rows, columns))) {
                chart.draw(&area)?;
            }
            whole.present()?;
        }
        Ok(svg)
    }

    fn add(
        mut self,
        name: &str,
        shape: Shape,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        self.series.push(Series {
            name: escaped(name).into(),
            shape,
            points: points.into_iter().collect(),
        });
        self
    }

    /// The points of a series on the axes' own scale.
    fn placed(&self, series: &Series) -> Vec<(f64, f64)> {
        let place = |&(x, y): &(f64, f64)| (if self.log_x { x.log10() } else { x }, y);
        series.points.iter().map(place).filter(|(x, y)| x.is_finite() && y.is_finite()).collect()
    }

    fn ranges(&self) -> (Range<f64>, Range<f64>) {
        let mut corners = Vec::new();
        for series in &self.series {
            let points = self.placed(series);
            if series.shape == Shape::Bars {
                let half = half_bar_width(&points);
                corners
                    .extend(points.iter().flat_map(|&(x, _)| [(x - half, 0.0), (x + half, 0.0)]));
            }
            corners.extend(points);
        }
        let x = padded(corners.iter().map(|corner| corner.0), 0.02);
        let y = padded(corners.iter().map(|corner| corner.1), 0.05);
        (x, self.y_range.clone().unwrap_or(y))
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, plotters::coord::Shift>) -> Result<()> {
        let (x_range, y_range) = self.ranges();
        // Few enough ticks that a logarithmic axis has them at whole powers of ten.
        let decades = (x_range.end - x_range.start) as usize;
        let most = if self.log_x && decades >= 2 { (decades + 1).min(10) } else { 10 };
        let name =
            |x: f64| if self.log_x { tick(10f64.powf(x), 2) } else { linear_tick(x, &x_range) };
        let ticks = match &self.x_ticks {
            Some(ticks) => ticks(x_range.clone()),
            None => RangedCoordf64::from(x_range.clone())
                .key_points(most)
                .into_iter()
                .map(|x| (x, name(x)))
                .collect(),
        };
        let (area, below) = area.split_vertically(area.dim_in_pixel().1 - self.draw_legend(None)?);
        self.draw_legend(Some(&below))?;
        let mut chart = ChartBuilder::on(&area)
            .caption(&self.title, (FONT, 20))
            .margin(12)
            .margin_right(30)
            .x_label_area_size(42)
            .y_label_area_size(62)
            .build_cartesian_2d(Axis(x_range.clone().into(), ticks), y_range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style((FONT, 15))
            .y_label_formatter(&|y| linear_tick(*y, &y_range))
            .x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .draw()?;

        for (series, colour, fill) in self.coloured() {
            let points = self.placed(series);
            match series.shape {
                Shape::Line => chart.draw_series(LineSeries::new(points, colour.stroke_width(2))),
                Shape::FaintLine => chart.draw_series(LineSeries::new(points, colour.mix(0.4))),
                Shape::Points => chart.draw_series(points.iter().map(|&p| Circle::new(p, 3, fill))),
                Shape::Band => chart.draw_series([Polygon::new(points, fill)]),
                Shape::Bars => {
                    let half = half_bar_width(&points);
                    let bar = |&(x, y)| Rectangle::new([(x - half, 0.0), (x + half, y)], fill);
                    chart.draw_series(points.iter().map(bar))
                }
            }?;
        }
        Ok(())
    }

    /// Each series with its colour and its fill.
    fn coloured(&self) -> impl Iterator<Item = (&Series, RGBColor, ShapeStyle)> {
        let mut colours = PALETTE.iter().cycle().peekable();
        self.series.iter().map(move |series| {
            let is_backdrop = matches!(series.shape, Shape::Band | Shape::FaintLine);
            let next = if is_backdrop { colours.peek().copied() } else { colours.next() };
            let colour = *next.expect("the palette repeats");
            (
                series,
                colour,
                colour.mix(if series.shape == Shape::Band { 0.22 } else { 1.0 }).filled(),
            )
        })
    }

    /// Gives the height of the legend, which lies under the axes so that it hides no data, and
    /// draws it if there is an `area`.
    fn draw_legend(
        &self,
        area: Option<&DrawingArea<SVGBackend, plotters::coord::Shift>>,
    ) -> Result<u32> {
        const LEFT: i32 = 74;
        let (mut x, mut height) = (WIDTH as i32, 0);
        for (series, _, fill) in self.coloured().filter(|one| !one.0.name.is_empty()) {
            let width = 36 + 13 * series.name.chars().count() as i32 / 2;
            if x + width > WIDTH as i32 {
                (x, height) = (LEFT, height + 20);
            }
            if let Some(area) = area {
                area.draw(&Rectangle::new([(x, height - 18), (x + 14, height - 10)], fill))?;
                area.draw(&Text::new(series.name.as_str(), (x + 20, height - 20), (FONT, 15)))?;
            }
            x += width;
        }
        Ok((height as u32).min(120))
    }
}

/// An axis with these ticks.
struct Axis(RangedCoordf64, Vec<(f64, String)>);

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        self.0.map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_bold = !hint.weight().allow_light_points();
        self.1.iter().filter(|_| is_bold).map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.0.range()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.1.iter().find(|tick| tick.0 == *value).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

const WIDTH: u32 = 560;
pub(crate) const FONT: &str = "sans-serif";

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(crate) const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(140, 140, 140),
];

fn half_bar_width(points: &[(f64, f64)]) -> f64 {
    let gaps = points.windows(2).map(|pair| (pair[1].0 - pair[0].0).abs());
    0.4 * gaps.reduce(f64::min).unwrap_or(1.0)
}

/// The span of `values`, widened by `share` at each end that is not zero.
pub(crate) fn padded(values: impl Iterator<Item = f64> + Clone, share: f64) -> Range<f64> {
    let low = values.clone().reduce(f64::min).unwrap_or(0.0);
    let high = values.reduce(f64::max).unwrap_or(1.0);
    let pad = if high > low { (high - low) * share } else { low.abs().max(1.0) * share };
    (if low == 0.0 { low } else { low - pad })..high + pad
}

/// Ticks are sums of steps, so the one at zero may miss it by a rounding error.
pub(crate) fn linear_tick(value: f64, range: &Range<f64>) -> String {
    tick(if value.abs() < 1e-9 * (range.end - range.start) { 0.0 } else { value }, 10)
}

/// A short label with at most `digits` significant digits.
fn tick(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
        (value + 0.0).to_string()
    } else {
        format!("{value:e}")
    }
}
