//! The picture of a distribution, and of data beside the distributions that were fitted to them.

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

/// A histogram of `data`, which are NaN where missing, and the density of each named distribution.
/// Values beyond Tukey's far-out fences and the outer hundredths are left out of the picture.
pub fn histogram_chart(name: &str, data: &[f64], fits: &[(&str, &dyn Univariate)]) -> Chart {
    let mut sorted = Vec::from_iter(data.iter().copied().filter(|x| x.is_finite()));
    sorted.sort_unstable_by(f64::total_cmp);
    let chart = Chart::new(&format!("Fits to {name}"), name, "density");
    let Some(last) = sorted.len().checked_sub(1) else { return chart };
    let at = |share: f64| sorted[(share * last as f64).round() as usize];
    let reach = 3.0 * (at(0.75) - at(0.25));
    let (low, high) =
        (at(0.0).max(at(0.01).min(at(0.25) - reach)), at(1.0).min(at(0.99).max(at(0.75) + reach)));
    let (low, high) = if low < high { (low, high) } else { (at(0.0), at(1.0)) };
    let is_whole = sorted.iter().all(|x| x.fract() == 0.0);
    let width = (high - low) / (2.0 * (sorted.len() as f64).cbrt()).clamp(5.0, 60.0).round();
    let (start, width) = if is_whole {
        (low - 0.5, width.ceil().max(1.0))
    } else {
        (low.next_down(), width * (1.0 + 1e-9))
    };

    let bins = 0..((high - start) / width).ceil().min(MOST_BARS) as u32;
    let edge = |bin: u32| start + width * f64::from(bin);
    let mean_density =
        |cdf: &dyn Fn(f64) -> f64| {
            Vec::from_iter(bins.clone().map(|bin| {
                (edge(bin) + 0.5 * width, (cdf(edge(bin + 1)) - cdf(edge(bin))) / width)
            }))
        };
    let observed =
        mean_density(&|x| sorted.partition_point(|&it| it <= x) as f64 / sorted.len() as f64);
    fits.iter().fold(chart.bars("data", observed), |chart, (name, fit)| {
        chart.line(name, mean_density(&|x| fit.cdf(x)))
    })
}
