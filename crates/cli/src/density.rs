//! The picture of a distribution.

use anyhow::{Result, ensure};
use prob::dist::Univariate;

use crate::Chart;

/// More counts than this are drawn as a line.
const MOST_BARS: f64 = 120.0;
const POINTS: u32 = 400;

/// Bars for a distribution of counts, or else a curve, over the range that holds nearly all mass.
pub fn density_chart(distribution: &dyn Univariate) -> Result<Chart> {
    let support = distribution.support();
    let at = |x: f64| (x, distribution.density(x));
    let measure = if support.discrete { "probability" } else { "density" };
    let chart = Chart::new(&distribution.to_string(), "x", measure);

    // Heavy tails are cut off, so that the body stays visible.
    let [least, low, high, most] = [1e-4, 0.1, 0.9, 1.0 - 1e-4].map(|p| distribution.quantile(p));
    let (low, high) = (low?, high?);
    let reach = 2.0 * (high - low) + if support.discrete { 10.0 } else { 0.0 };
    let (mut start, mut end) = (least?.max(low - reach), most?.min(high + reach));
    let width = end - start + f64::from(support.discrete);
    ensure!(width > 0.0 && width.is_finite(), "{distribution} is too narrow or too wide to draw");
    if start - support.low <= 0.5 * width {
        start = support.low;
    }
    if support.high - end <= 0.5 * width {
        end = support.high;
    }

    if support.discrete && end - start <= MOST_BARS {
        return Ok(chart.bars("", (0..=(end - start) as u32).map(|k| at(start + f64::from(k)))));
    }
    let place = |step| start + (end - start) * (f64::from(step) / f64::from(POINTS));
    let xs = (0..=POINTS).map(place).map(|x| if support.discrete { x.round() } else { x });
    let points: Vec<_> = xs.map(at).filter(|point| point.1.is_finite()).collect();
    Ok(chart.band("", points.iter().map(|&(x, y)| (x, 0.0, y))).line("", points))
}
