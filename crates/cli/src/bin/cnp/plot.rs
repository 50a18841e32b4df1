//! A chart for each output of the first few series, in one picture.

use std::path::Path;

use anyhow::Result;
use cnp::{Columns, Forecaster, Member, Notation, Points};
use credence_cli::Chart;

/// The most series that are drawn.
const SERIES: usize = 12;

pub struct Plot<'a> {
    columns: &'a Columns,
    /// The input that runs along the charts.
    pub axis: usize,
    /// The first series that were asked about, with the least and the greatest x.
    asked: Vec<Asked>,
    charts: Vec<Chart>,
    has_left_out: bool,
}

/// A series' name, the reach of its x, and the inputs of one of its rows.
pub type Asked = (String, [f64; 2], Vec<f64>);

impl<'a> Plot<'a> {
    pub fn new(columns: &'a Columns) -> Self {
        let axis = columns.varying().next().unwrap_or(0);
        Self { columns, axis, asked: Vec::new(), charts: Vec::new(), has_left_out: false }
    }

    /// Takes note of a row that was asked about.
    pub fn note(&mut self, points: &Points, row: usize) {
        let (name, inputs) = (&points.series[row], points.x.row(row));
        let x = inputs[self.axis];
        match self.asked.iter().position(|asked| asked.0 == *name) {
            _ if inputs.iter().any(|input| input.is_nan()) => {}
            Some(at) => self.asked[at].1 = widened(self.asked[at].1, x),
            None if self.asked.len() < SERIES => {
                self.asked.push((name.clone(), [x; 2], inputs.to_vec()))
            }
            None => self.has_left_out = true,
        }
    }

    /// The noted series, and how far their rows and their known points reach.
    pub fn extents(&self, forecaster: &Forecaster) -> Result<Vec<Asked>> {
        let extent = |(name, ends, inputs): &Asked| {
            let known = forecaster.member(name)?.x.column(self.axis);
            Ok((name.clone(), known.iter().copied().fold(*ends, widened), inputs.clone()))
        };
        self.asked.iter().map(extent).collect()
    }

    /// Adds a series' charts, with its `known` points. `draw` gets each with its output.
    pub fn add(&mut self, known: &Member, name: &str, draw: impl Fn(Chart, usize) -> Chart) {
        let x = known.x.column(self.axis);
        self.add_charts(name, |chart, output| {
            let seen = x.iter().copied().zip(known.y.column(output).into_iter().copied());
            draw(chart, output).points("known", seen)
        });
    }

    /// [`add`](Self::add), with nothing but what `draw` adds.
    pub fn add_charts(&mut self, name: &str, draw: impl Fn(Chart, usize) -> Chart) {
        if self.charts.len() >= SERIES * self.columns.y.len() {
            self.has_left_out = true;
            return;
        }
        let notation = self.columns.notations[self.axis];
        for (output, y) in self.columns.y.iter().enumerate() {
            let mut chart = Chart::new(name, &self.columns.x[self.axis], y);
            if notation != Notation::Number {
                chart = chart.x_ticks(move |range| ticks(range.start, range.end, notation));
            }
            self.charts.push(draw(chart, output));
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        if self.has_left_out {
            credence_cli::note(format_args!("the plot shows the first {SERIES} series"));
        }
        Chart::save_all(&self.charts, path)
    }
}

/// For a line with the interval that holds `level`.
pub fn legend(line: &str, level: f64) -> String {
    format!("{line}, with its {}% interval", (level * 1e6).round() / 1e4)
}

/// Round times, without the end that all of their names share, such as the day of first days.
fn ticks(first: f64, last: f64, notation: Notation) -> Vec<(f64, String)> {
    let is_short = notation != Notation::Time && last - first < 4.0 * 86_400.0;
    let times = cnp::round_times(first, last, if is_short { 3 } else { 5 }, notation);
    let mut names =
        Vec::from_iter(times.iter().map(|&time| notation.format(time).replace("T00:00:00Z", "")));
    for end in ["-01", "-01"] {
        if last - first > 62.0 * 86_400.0 && names.iter().all(|name| name.ends_with(end)) {
            names.iter_mut().for_each(|name| name.truncate(name.len() - end.len()));
        }
    }
    times.into_iter().zip(names).collect()
}

fn widened([least, greatest]: [f64; 2], x: f64) -> [f64; 2] {
    [least.min(x), greatest.max(x)]
}
