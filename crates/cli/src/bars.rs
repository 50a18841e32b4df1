//! Horizontal bars with a name for each, as SVG: rankings and tornado plots.

use std::path::Path;

use anyhow::Result;
use credence_files::escaped;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use prob::{FactorGraph, Parameter};

use crate::Chart;
use crate::chart::{FONT, PALETTE, linear_tick, padded};

/// Named rows from the top down, in each of which every series has a bar from the baseline.
///
/// ```
/// let chart = credence_cli::BarChart::new("Importance", "loss", ["age <40", "income"]);
/// assert!(chart.series("", [0.3, 0.1]).to_svg()?.contains("age &lt;40"));
/// # anyhow::Ok(())
/// ```
#[derive(Debug, Clone)]
pub struct BarChart {
    title: String,
    x_label: String,
    rows: Vec<String>,
    baseline: f64,
    series: Vec<(String, Vec<f64>)>,
}

/// Longer names are cut short.
const LONGEST_NAME: usize = 90;

impl BarChart {
    /// A chart with these rows, and no bars yet.
    pub fn new(title: &str, x_label: &str, rows: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let name = |name: &str| match name.char_indices().nth(LONGEST_NAME) {
            Some((end, _)) => format!("{}…", escaped(&name[..end])),
            None => escaped(name).into(),
        };
        let rows = rows.into_iter().map(|row| name(row.as_ref())).collect();
        Self { title: name(title), x_label: name(x_label), rows, baseline: 0.0, series: Vec::new() }
    }

    /// Lets the bars start here, and not at zero.
    pub fn baseline(self, baseline: f64) -> Self {
        Self { baseline, ..self }
    }

    /// Adds a bar to each row, which ends at its value. A series with an empty name stays out of the
    /// legend, and a value that is not finite has no bar.
    pub fn series(mut self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        self.series.push((escaped(name).into(), values.into_iter().collect()));
        self
    }

    /// Writes the chart as [`Chart::save`] does.
    pub fn save(&self, path: &Path) -> Result<()> {
        Chart::check_name(path)?;
        Ok(credence_files::write(path, self.to_svg()?)?)
    }

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        let values = self.series.iter().flat_map(|series| series.1.iter().copied());
        let xs = padded(values.filter(|x| x.is_finite()).chain([self.baseline]), 0.04);
        let longest = self.rows.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let (margin, count) = (20 + 8 * longest as u32, self.rows.len().max(1));
        let mut svg = String::new();
        {
            let size = (margin + 480, 150 + 26 * count as u32);
            let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            whole.fill(&WHITE)?;
            // The legend has a row of its own below the bars.
            let has_legend = self.series.iter().any(|series| !series.0.is_empty());
            let bottom = -(count as f64) - if has_legend { self.series.len() as f64 } else { 0.0 };
            let mut chart = ChartBuilder::on(&whole)
                .caption(&self.title, (FONT, 20))
                .margin(12)
                .margin_left(margin)
                .margin_right(30)
                .x_label_area_size(42)
                .build_cartesian_2d(xs.clone(), bottom..0.0)?;
            chart
                .configure_mesh()
                .disable_y_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.08))
                .x_labels(6)
                .label_style((FONT, 15))
                .x_label_formatter(&|x| linear_tick(*x, &xs))
                .x_desc(&self.x_label)
                .draw()?;
            let middle = |row: usize| -0.5 - row as f64;
            let style = TextStyle::from((FONT, 15)).pos(Pos::new(HPos::Right, VPos::Center));
            for (row, name) in self.rows.iter().enumerate() {
                let (x, y) = chart.backend_coord(&(xs.start, middle(row)));
                whole.draw_text(name, &style, (x - 8, y))?;
            }
            for ((name, values), colour) in self.series.iter().zip(PALETTE.iter().cycle()) {
                let bar = |(row, &x): (usize, &f64)| {
                    let corners = [(self.baseline, middle(row) - 0.36), (x, middle(row) + 0.36)];
                    x.is_finite().then(|| Rectangle::new(corners, colour.filled()))
                };
                let drawn = chart.draw_series(values.iter().enumerate().filter_map(bar))?;
                if !name.is_empty() {
                    drawn.label(name).legend(|(x, y)| {
                        Rectangle::new([(x, y - 4), (x + 14, y + 4)], colour.filled())
                    });
                }
            }
            chart.draw_series(LineSeries::new(
                [(self.baseline, bottom), (self.baseline, 0.0)],
                BLACK,
            ))?;
            if has_legend {
                chart
                    .configure_series_labels()
                    .position(SeriesLabelPosition::LowerRight)
                    .label_font((FONT, 15))
                    .draw()?;
            }
            whole.present()?;
        }
        Ok(svg)
    }
}

/// How far the posterior `name`, which is `probability`, moves as each parameter varies by `spread`.
pub fn tornado_chart(
    graph: &FactorGraph,
    name: &str,
    probability: f64,
    parameters: &[Parameter],
    spread: f64,
) -> BarChart {
    let ends = |end: usize| parameters.iter().map(move |it| it.posteriors(spread)[end]);
    BarChart::new(
        &format!("Sensitivity of {name}"),
        "posterior",
        parameters.iter().map(|it| it.name(graph)),
    )
    .baseline(probability)
    .series("parameter lower", ends(0))
    .series("parameter higher", ends(1))
}
