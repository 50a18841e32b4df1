//! The seasonal profile of a series, by classical decomposition. Gaps need no filling.

use std::ops::Range;

/// A season's length in steps, cut into one bin for each step.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cycle(pub f64);

impl Cycle {
    pub fn bins(self) -> usize {
        self.0.round() as usize
    }

    pub fn bin(self, time: f64) -> usize {
        let bins = self.bins();
        (((time / self.0).rem_euclid(1.0) * bins as f64 + 0.5) as usize) % bins
    }
}

/// What a season adds to a series.
#[derive(Debug, Clone, Default)]
pub(super) struct Profile {
    /// For each bin.
    pub bins: Vec<f64>,
    /// For each point, estimated from the other cycles alone, so that errors stay out of sample.
    pub held_out: Vec<f64>,
}

impl Profile {
    /// Of `values` at rising `times`, which fall into these `bins` of the `cycle`.
    pub fn fit(times: &[f64], values: &[f64], bins: &[usize], cycle: Cycle) -> Self {
        let windows = windows(times, cycle.0);
        let mut profile = Self { bins: vec![0.0; cycle.bins()], held_out: vec![0.0; times.len()] };
        // With gaps, a moving average holds some of the season, which a second pass takes out.
        for _ in 0..2 {
            let adjusted = values.iter().zip(bins).map(|(value, &bin)| value - profile.bins[bin]);
            let trend = trend(times, adjusted, &windows);
            let rest = Vec::from_iter(values.iter().zip(trend).map(|(value, trend)| value - trend));
            let radii = [0, 1, 2, 4, 8, 16].into_iter().filter(|radius| 12 * radius < cycle.bins());
            let fits = radii.map(|radius| Self::smoothed(times, &rest, bins, cycle, radius));
            profile = fits.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a radius of 0 fits").1;
        }
        profile
    }

    /// The means of the detrended values within `radius` bins, shrunk by as much as they fail to
    /// predict other cycles. With them comes the sum of squares that they explain.
    fn smoothed(
        times: &[f64],
        rest: &[f64],
        bins: &[usize],
        cycle: Cycle,
        radius: usize,
    ) -> (f64, Self) {
        let count = cycle.bins();
        let mut own = vec![(0.0, 0.0); count];
        for (&bin, value) in bins.iter().zip(rest) {
            own[bin] = (own[bin].0 + value, own[bin].1 + 1.0);
        }
        let near = Vec::from_iter((0..count).map(|bin| {
            let all = (bin + count - radius..=bin + count + radius).map(|bin| own[bin % count]);
            all.fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
        }));
        let (sums, reach) = (running_sums(rest.iter().copied()), radius as f64 + 0.5);
        let mut neighbours = 0..0;
        let mut held_out = Vec::from_iter(times.iter().zip(bins).map(|(&time, &bin)| {
            slide(&mut neighbours, times, [time - reach, time + reach]);
            let others = near[bin].1 - neighbours.len() as f64;
            let sum = near[bin].0 - (sums[neighbours.end] - sums[neighbours.start]);
            if others < 0.5 { 0.0 } else { sum / others }
        }));
        let dot = |other: &[f64]| held_out.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
        let (covariance, variance) = (dot(rest), dot(&held_out));
        let share = if variance > 1e-18 { (covariance / variance).clamp(0.0, 1.0) } else { 0.0 };
        held_out.iter_mut().for_each(|value| *value *= share);
        // One more cycle goes into the profile itself, so it needs less shrinking.
        let cycles = (times.len() as f64 / count as f64).max(2.0);
        let whole = cycles * share / (cycles - 1.0 + share);
        let bins = near.iter().map(|(sum, count)| whole * sum / count.max(1.0)).collect();
        (share * covariance, Self { bins, held_out })
    }
}

/// For each point, those of one season around it, or of the first or last season.
fn windows(times: &[f64], season: f64) -> Vec<Range<usize>> {
    let (first, last, mut window) = (times[0], times[times.len() - 1], 0..0);
    let around = |&time: &f64| {
        let start = (time - season / 2.0 + 0.25).min(last - season + 0.5).max(first - 0.5);
        slide(&mut window, times, [start, start + season]);
        window.clone()
    };
    times.iter().map(around).collect()
}

/// Moves `window` on to the `times` from `low` to `high`.
fn slide(window: &mut Range<usize>, times: &[f64], [low, high]: [f64; 2]) {
    window.start += times[window.start..].iter().take_while(|&&time| time < low).count();
    window.end += times[window.end..].iter().take_while(|&&time| time < high).count();
}

/// The mean of each point's window, moved along the local slope to the point's own time.
fn trend(times: &[f64], values: impl Iterator<Item = f64>, windows: &[Range<usize>]) -> Vec<f64> {
    let sums = [running_sums(times.iter().copied()), running_sums(values)];
    let means = Vec::from_iter(windows.iter().map(|window| {
        sums.each_ref()
            .map(|sums| (sums[window.end] - sums[window.start]) / window.len().max(1) as f64)
    }));
    let at = |(point, window): (usize, &Range<usize>)| {
        let [before, after] = [window.start.saturating_sub(1), window.end.min(times.len() - 1)];
        let [run, rise] = [0, 1].map(|part| means[after][part] - means[before][part]);
        means[point][1]
            + if run > 0.5 { rise / run * (times[point] - means[point][0]) } else { 0.0 }
    };
    windows.iter().enumerate().map(at).collect()
}

fn running_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let sums = values.scan(0.0, |sum, value| {
        *sum += value;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).collect()
}
