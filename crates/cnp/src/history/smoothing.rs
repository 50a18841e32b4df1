//! Exponential smoothing at uneven times, averaged over a grid of models by how well each has
//! predicted the series one step ahead.

use super::profile::{Cycle, Profile};
use crate::transform::Transform;

/// The smoothing weights of the level, which run side by side.
const ALPHAS: Lanes = [0.02, 0.1, 0.2, 0.33, 0.48, 0.65, 0.82, 1.0];
type Lanes = [f32; 8];

/// How a level moves between points.
#[derive(Debug, Clone, Copy)]
struct Trend {
    /// The share of a level's change that goes into the slope, if there is a slope.
    beta: Option<f32>,
    /// What a step leaves of the slope.
    damping: f32,
    /// What a step leaves of the level's distance from the series' mean.
    memory: f32,
}

/// No trend, a drift, two damped trends and a return to the mean.
const TRENDS: [Trend; 5] = [
    Trend { beta: None, damping: 1.0, memory: 1.0 },
    Trend { beta: Some(0.0), damping: 1.0, memory: 1.0 },
    Trend { beta: Some(0.1), damping: 0.97, memory: 1.0 },
    Trend { beta: Some(0.4), damping: 0.85, memory: 1.0 },
    Trend { beta: None, damping: 1.0, memory: 0.8 },
];

/// The share of an error, beyond the level's, that goes into the season.
const GAMMAS: [f32; 3] = [0.03, 0.3, 0.7];

/// The averages on offer: of all models, of each trend's, of those with no season, and of those
/// whose season changes fastest.
pub(super) const AVERAGES: usize = 3 + TRENDS.len();

/// Every model is wrong, so the likelihood is raised to this power before it weighs them.
const TEMPERING: f32 = 0.75;

/// All the models, fitted to one series under one transform.
#[derive(Debug, Clone)]
pub(super) struct Smoothing {
    pub transform: Transform,
    /// The transformed values, less `mean` and over `unit`. All else is in these units too.
    pub values: Vec<f64>,
    pub mean: f64,
    pub unit: f64,
    pub profile: Profile,
    /// The log-likelihood of the one-step errors in the data's units, less a constant.
    pub evidence: f64,
    /// The standard deviation of a one-step error.
    pub noise: f64,
    cycle: Option<Cycle>,
    filters: Vec<Filter>,
    weights: [Vec<f32>; AVERAGES],
}

/// The models of one trend and one season, averaged over [`ALPHAS`].
#[derive(Debug, Clone)]
struct Filter {
    trend: usize,
    gamma: Option<f32>,
    evidence: f32,
    /// The mean absolute error.
    error: f32,
    alpha: f32,
    level: f32,
    slope: f32,
    /// How each bin has come to differ from the profile.
    season: Vec<f32>,
    /// The one-step predictions of the latest points.
    fitted: Vec<f32>,
}

/// A point, as the filters take it.
struct Step {
    gap: f32,
    value: f32,
    seasonal: f32,
    bin: usize,
    /// How much its error counts. Old ones count less.
    weight: f32,
}

impl Smoothing {
    /// Of at least one `y` at rising `times`, in steps. It keeps its predictions of the `latest`.
    pub fn fit(
        times: &[f64],
        y: &[f64],
        transform: Transform,
        cycle: Option<Cycle>,
        latest: usize,
    ) -> Self {
        let mut values = ndarray::Array1::from_iter(y.iter().map(|&y| transform.apply(y)));
        let (count, mean) = (y.len(), values.mean().unwrap_or(0.0));
        let size = if transform.logarithm.is_some() || mean == 0.0 { 1.0 } else { mean.abs() };
        let largest = values.fold(0.0, |largest, value| (value - mean).abs().max(largest));
        let is_constant = largest <= 1e-12 * size;
        let unit = if is_constant { size } else { largest * ((&values - mean) / largest).std(0.0) };
        values.mapv_inplace(|value| (value - mean) / unit);
        let values = values.to_vec();

        let bins = Vec::from_iter(times.iter().map(|&time| cycle.map_or(0, |it| it.bin(time))));
        let profile =
            cycle.map(|cycle| Profile::fit(times, &values, &bins, cycle)).unwrap_or_default();
        let fading = 1.0 - cycle.map_or(40.0, |cycle| (4.0 * cycle.0).max(40.0)).recip() as f32;
        let steps = Vec::from_iter((0..count).map(|at| Step {
            gap: (times[at] - times[at.saturating_sub(1)]) as f32,
            value: values[at] as f32,
            seasonal: profile.held_out.get(at).map_or(0.0, |&value| value as f32),
            bin: bins[at],
            weight: if at == 0 { 0.0 } else { fading.powi((count - 1 - at) as i32) },
        }));
        let gammas =
            [None].into_iter().chain(GAMMAS.map(Some).into_iter().filter(|_| cycle.is_some()));
        let models = gammas.flat_map(|gamma| (0..TRENDS.len()).map(move |trend| (trend, gamma)));
        let run = |(trend, gamma)| Filter::run(trend, gamma, &steps, profile.bins.len(), latest);
        let filters = Vec::from_iter(models.map(run));

        let fastest = cycle.and(GAMMAS.last().copied());
        let weights: [Vec<f32>; AVERAGES] = std::array::from_fn(|average| {
            let is_chosen = |filter: &Filter| match average {
                0 => true,
                6 => filter.gamma.is_none(),
                7 => filter.gamma == fastest,
                _ => filter.trend + 1 == average,
            };
            let evidence = |filter| if is_chosen(filter) { filter.evidence } else { f32::MIN };
            let mut weights = Vec::from_iter(filters.iter().map(evidence));
            softmax(&mut weights);
            weights
        });
        let error = f64::from(dot(&weights[0], filters.iter().map(|filter| filter.error)));
        let counted = steps.iter().zip(y).map(|(step, &y)| {
            f64::from(step.weight) * (transform.ln_slope(y) - (error * unit).ln())
        });
        // The first few errors say little, so a guess counts for a part of one.
        let guess = if is_constant { 0.3 } else { 1.0 } / (count as f64).powi(2);
        let (evidence, noise) = (counted.sum(), (1.25 * error).hypot(guess));
        Self { transform, values, mean, unit, profile, evidence, noise, cycle, filters, weights }
    }

    /// Each average's one-step prediction of one of the latest points.
    pub fn fitted(&self, point: usize) -> [f64; AVERAGES] {
        self.average(|filter| filter.fitted[point])
    }

    /// Each average's forecast, this many steps after the last point, whose time is 0.
    pub fn forecast(&self, ahead: f64) -> [f64; AVERAGES] {
        let bin = self.cycle.map_or(0, |cycle| cycle.bin(ahead));
        let moves = TRENDS.map(|trend| trend.over(ahead as f32));
        self.average(|filter| {
            let [memory, reach, _] = moves[filter.trend];
            let season =
                filter.season.get(bin).map_or(0.0, |own| own + self.profile.bins[bin] as f32);
            memory * filter.level + reach * filter.slope + season
        })
    }

    /// About the standard deviation of a forecast's error.
    pub fn spread(&self, ahead: f64) -> f64 {
        let (alpha, further) = (self.alpha(), (ahead - 1.0).max(-0.75));
        let beta = self.expect(|filter| TRENDS[filter.trend].beta.unwrap_or(0.0));
        let level = further * (alpha * (1.0 + beta * (ahead / 2.0).min(6.0))).powi(2);
        let drift = (further * alpha).powi(2) / (self.values.len() as f64 + 4.0);
        self.noise * (1.0 + level + drift).max(0.25).sqrt()
    }

    /// What the profile adds at this time.
    pub fn seasonal(&self, time: f64) -> f64 {
        self.cycle.map_or(0.0, |cycle| self.profile.bins[cycle.bin(time)])
    }

    /// The mean smoothing weight of the level.
    pub fn alpha(&self) -> f64 {
        self.expect(|filter| filter.alpha)
    }

    /// The weight of each trend, that of having a season, and the mean smoothing weights.
    pub fn summary(&self) -> impl Iterator<Item = f64> {
        let trends = (0..TRENDS.len()).map(|trend| self.expect(|it| f32::from(it.trend == trend)));
        let seasonal = self.expect(|filter| f32::from(filter.gamma.is_some()));
        trends.chain([seasonal, self.alpha(), self.expect(|filter| filter.gamma.unwrap_or(0.0))])
    }

    /// From these units into the data's.
    pub fn to_data(&self, value: f64) -> f64 {
        self.transform.undo(self.mean + self.unit * value)
    }

    /// From the data's units into these.
    pub fn of_data(&self, y: f64) -> f64 {
        (self.transform.apply(y) - self.mean) / self.unit
    }

    fn expect(&self, value: impl Fn(&Filter) -> f32) -> f64 {
        dot(&self.weights[0], self.filters.iter().map(value)).into()
    }

    fn average(&self, value: impl Fn(&Filter) -> f32) -> [f64; AVERAGES] {
        let mut values = [0.0; TRENDS.len() * (1 + GAMMAS.len())];
        values.iter_mut().zip(&self.filters).for_each(|(place, filter)| *place = value(filter));
        self.weights.each_ref().map(|weights| dot(weights, values).into())
    }
}

impl Trend {
    /// Over `gap` steps: what is left of the level, how many slopes it gains, and what is left of
    /// the slope.
    fn over(self, gap: f32) -> [f32; 3] {
        if gap == 1.0 {
            return [self.memory, self.damping, self.damping];
        }
        let left = self.damping.powf(gap);
        let reach = if self.damping < 1.0 {
            self.damping * (1.0 - left) / (1.0 - self.damping)
        } else {
            gap
        };
        [self.memory.powf(gap), reach, left]
    }
}

impl Filter {
    fn run(trend: usize, gamma: Option<f32>, steps: &[Step], bins: usize, latest: usize) -> Self {
        let (model, seasonal) = (TRENDS[trend], f32::from(gamma.is_some()));
        let (beta, sloped) = (model.beta.unwrap_or(0.0), f32::from(model.beta.is_some()));
        let mut level = [steps[0].value - seasonal * steps[0].seasonal; 8];
        let (mut slope, mut errors) = (Lanes::default(), Lanes::default());
        let mut season = vec![Lanes::default(); bins.max(1)];
        let mut fitted = Vec::with_capacity(latest);
        let (mut gap, mut gains, mut shrink, mut moves) = (f32::NAN, ALPHAS, ALPHAS, [0.0; 3]);
        for (at, step) in steps.iter().enumerate() {
            if step.gap != gap {
                // After a gap the level is less certain, as a Kalman filter would find.
                let variance =
                    ALPHAS.map(|alpha| (1.0 + alpha * alpha * (step.gap - 1.0)).max(0.1));
                gains = std::array::from_fn(|i| (1.0 - (1.0 - ALPHAS[i]) / variance[i]).max(0.0));
                (gap, shrink, moves) =
                    (step.gap, variance.map(|it| it.sqrt().recip()), model.over(step.gap));
            }
            // At first the gains are those of least squares on the points so far.
            let seen = at as f32 + 1.0;
            let least = (1.0 + sloped * 3.0 * (seen - 1.0) / (seen + 3.0)) / seen;
            let least_slope = sloped * 6.0 / ((seen + 2.0) * (seen + 3.0));
            let (to_slope, per_step) =
                (sloped * beta.max((seen + 1.0).recip()), gap.max(1.0).recip());
            let (own, to_season) = (&mut season[step.bin], gamma.unwrap_or(0.0));
            let mut predicted = Lanes::default();
            for i in 0..ALPHAS.len() {
                let moved = moves[0] * level[i] + moves[1] * slope[i];
                predicted[i] = moved + own[i] + seasonal * step.seasonal;
                let (error, gain) = (step.value - predicted[i], larger(gains[i], least));
                level[i] = moved + gain * error;
                slope[i] =
                    moves[2] * slope[i] + larger(gain * to_slope, least_slope) * per_step * error;
                own[i] += to_season * (1.0 - gain) * error;
                errors[i] += step.weight * shrink[i] * error.abs();
            }
            if at + latest >= steps.len() {
                fitted.push(predicted);
            }
        }
        let total: f32 = steps.iter().map(|step| step.weight).sum();
        let errors = errors.map(|sum| sum / total.max(1e-3) + 1e-4);
        let mut weights = errors.map(|error| -TEMPERING * total * error.ln());
        let evidence = softmax(&mut weights) - seasonal * (GAMMAS.len() as f32).ln();
        let mix = |lanes: &Lanes| dot(&weights, *lanes);
        Self {
            trend,
            gamma,
            evidence,
            error: mix(&errors),
            alpha: mix(&ALPHAS),
            level: mix(&level),
            slope: mix(&slope),
            season: season.iter().filter(|_| gamma.is_some()).map(mix).collect(),
            fitted: fitted.iter().map(mix).collect(),
        }
    }
}

/// Unlike `max`, which must care for NaN, this is one vector instruction.
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

fn dot(weights: &[f32], values: impl IntoIterator<Item = f32>) -> f32 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// Turns log-weights into probabilities, and gives the logarithm of their sum.
fn softmax(weights: &mut [f32]) -> f32 {
    let top = weights.iter().copied().fold(f32::MIN, f32::max);
    // The cut keeps out subnormal numbers, which are slow.
    weights.iter_mut().for_each(|it| *it = if *it - top > -30.0 { (*it - top).exp() } else { 0.0 });
    let sum: f32 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= sum);
    top + sum.ln()
}
