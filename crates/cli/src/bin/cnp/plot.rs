//! A chart for each output of the first few series, in one picture.

use std::path::Path;

use anyhow::Result;
use cnp::{Columns, Forecaster, Member, Notation, Points};
use credence_cli::Chart;

/// The most series that are drawn.
const SERIES: usize = 12;

pub struct Plot<'a> {
    columns: &'a Columns,
    /// The first series that were asked about, with the least and the greatest x.
    asked: Vec<(String, [f64; 2])>,
    charts: Vec<Chart>,
    has_left_out: bool,
}

impl<'a> Plot<'a> {
    pub fn new(columns: &'a Columns) -> Self {
        Self { columns, asked: Vec::new(), charts: Vec::new(), has_left_out: false }
    }

    /// Takes note of a row that was asked about.
    pub fn note(&mut self, points: &Points, row: usize) {
        let (name, x) = (&points.series[row], points.x[[row, 0]]);
        match self.asked.iter().position(|asked| asked.0 == *name) {
            _ if x.is_nan() => {}
            Some(at) => self.asked[at].1 = widened(self.asked[at].1, x),
            None if self.asked.len() < SERIES => self.asked.push((name.clone(), [x; 2])),
            None => self.has_left_out = true,
        }
    }

    /// The noted series, and how far their rows and their known points reach.
    pub fn extents(&self, forecaster: &Forecaster) -> Result<Vec<(String, [f64; 2])>> {
        let extent = |(name, ends): &(String, [f64; 2])| {
            Ok((name.clone(), forecaster.member(name)?.x.iter().copied().fold(*ends, widened)))
        };
        self.asked.iter().map(extent).collect()
    }

    /// Adds a series' charts. `draw` gets each with its output, and where an x lies on its axis.
    pub fn add(
        &mut self,
        known: &Member,
        name: &str,
        [first, last]: [f64; 2],
        draw: impl Fn(Chart, usize, &dyn Fn(f64) -> f64) -> Chart,
    ) {
        if self.charts.len() >= SERIES * self.columns.y.len() {
            self.has_left_out = true;
            return;
        }
        // Ticks fall on round numbers, so those should count days, hours, minutes or seconds.
        let notation = self.columns.notations[0];
        let units = [86_400.0, 3_600.0, 60.0].into_iter().filter(|_| notation != Notation::Number);
        let unit = units.into_iter().find(|unit| last - first >= 4.0 * unit).unwrap_or(1.0);
        for (output, y) in self.columns.y.iter().enumerate() {
            let mut chart = Chart::new(name, &self.columns.x[0], y);
            if notation != Notation::Number {
                chart = chart.x_names(move |x| notation.format(x * unit));
            }
            let seen = known.x.iter().zip(known.y.column(output)).map(|(&x, &y)| (x / unit, y));
            self.charts.push(draw(chart, output, &|x| x / unit).points("known", seen));
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        if self.has_left_out {
            credence_cli::note(format_args!("the plot shows the first {SERIES} series"));
        }
        Chart::save_all(&self.charts, path)
    }
}

fn widened([least, greatest]: [f64; 2], x: f64) -> [f64; 2] {
    [least.min(x), greatest.max(x)]
}
