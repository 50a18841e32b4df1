//! The made-up series that the built-in model learns from. No real series goes into it.

use std::f64::consts::TAU;

use nn::Rng;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::{Gamma, Poisson, StandardNormal, StudentT};

/// A series with one value for each of some times.
pub(super) struct Synthetic<'r> {
    pub rng: &'r mut Rng,
    /// The season that the model is told of, in steps. The series need not show it.
    pub season: Option<f64>,
    pub times: Vec<f64>,
}

/// A series' level, and what it varies by around that.
type Parts = [Vec<f64>; 2];

impl Synthetic<'_> {
    /// A season with about the frequency that it has among users' series.
    pub fn draw_season(rng: &mut Rng) -> Option<f64> {
        let other = f64::from(rng.random_range(2..60));
        let all = [
            (0.0, 36),
            (4.0, 20),
            (12.0, 25),
            (7.0, 7),
            (5.0, 1),
            (24.0, 4),
            (52.18, 3),
            (168.0, 1),
            (other, 3),
        ];
        Some(all.choose_weighted(rng, |one| one.1).expect("it has weights").0)
            .filter(|&it| it > 0.0)
    }

    /// Draws the values. Some kinds of series move the times off the whole steps.
    pub fn draw(&mut self) -> Vec<f64> {
        let values = match self.rng.random_range(0..100) {
            0..72 => self.structural(),
            72..79 => self.exponential_smoothing(),
            79..86 => self.autoregression(),
            86..94 => self.gaussian_process(),
            _ => return self.curve(),
        };
        self.observe(values)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    /// Uniform on a logarithmic scale.
    pub fn size(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.rng.random())
    }

    /// A [`size`](Self::size) with this `probability`, and otherwise 0.
    fn maybe(&mut self, probability: f64, low: f64, high: f64) -> f64 {
        f64::from(self.chance(probability)) * self.size(low, high)
    }

    fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    /// An AR(1) process of variance 1 that forgets over about `memory` steps.
    fn wander(&mut self, memory: f64) -> Vec<f64> {
        let (kept, mut value) = ((-memory.recip()).exp(), self.normal());
        let next = |_| {
            value = kept * value
                + (1.0 - kept * kept).sqrt() * self.rng.sample::<f64, _>(StandardNormal);
            value
        };
        (0..self.times.len()).map(next).collect()
    }

    /// How large the shocks are at each time.
    fn volatility(&mut self) -> Vec<f64> {
        let (swing, memory) = (self.maybe(0.75, 0.15, 0.9), self.size(3.0, 80.0));
        self.wander(memory).iter().map(|value| (swing * value).exp()).collect()
    }

    /// Shocks of about the size of `volatility`, with heavy tails and sometimes outliers.
    fn shocks(&mut self, volatility: &[f64]) -> Vec<f64> {
        let tails = StudentT::new(self.size(3.0, 30.0)).expect("it is positive");
        let (rate, size) = (self.maybe(0.25, 0.004, 0.05), self.size(2.5, 8.0));
        let shock = |scale: &f64| {
            let outlier = if self.chance(rate) { size * self.normal() } else { 0.0 };
            scale * (self.rng.sample(tails).clamp(-15.0, 15.0) + outlier)
        };
        volatility.iter().map(shock).collect()
    }

    /// A seasonal pattern beside shocks of size 1, whose shape and strength change slowly.
    fn seasonal(&mut self) -> Vec<f64> {
        let count = self.times.len();
        let Some(season) = self.season.filter(|_| self.rng.random_bool(0.85)) else {
            return vec![0.0; count];
        };
        let (bins, amplitude) = (season.round() as usize, self.size(0.4, 14.0));
        let (mut shape, decay) = (vec![0.0; bins], self.rng.random_range(0.0..2.2));
        // A week of hours repeats its days.
        let repeats = if bins == 168 { 7 } else { 1 };
        for harmonic in 1..=(bins / 2).min(12) {
            for (cycles, share) in
                [(harmonic * repeats, 1.0), (harmonic, 0.3)].into_iter().take(repeats)
            {
                let (size, phase) = (
                    share * self.normal() * (harmonic as f64).powf(-decay),
                    TAU * self.rng.random::<f64>(),
                );
                for (bin, value) in shape.iter_mut().enumerate() {
                    *value += size * (TAU * (cycles * bin) as f64 / bins as f64 + phase).cos();
                }
            }
        }
        if self.chance(0.25) {
            shape[self.rng.random_range(0..bins)] += 3.0 * self.normal();
        }
        let norm = (shape.iter().map(|value| value * value).sum::<f64>() / bins as f64).sqrt();
        let (change, kept) = (
            self.maybe(0.75, 0.06, 0.8) * (amplitude / 3.0).powf(0.3),
            1.0 - self.maybe(0.5, 0.02, 0.5),
        );
        let (swing, memory) = (self.maybe(0.5, 0.05, 0.5), season * self.size(2.0, 40.0));
        let (strength, mut own) = (self.wander(memory), vec![0.0; bins]);
        let at = |time: usize| {
            let bin = (time as f64 / season * bins as f64).round() as usize % bins;
            own[bin] = kept * own[bin] + change * self.normal();
            amplitude * shape[bin] / norm * (swing * strength[time]).exp() + own[bin]
        };
        (0..count).map(at).collect()
    }

    /// A lasting slope beside shocks of size 1. Growth is commoner than decline.
    fn drift(&mut self) -> f64 {
        let sign = if self.chance(0.87) { 1.0 } else { -0.5 };
        sign * self.maybe(if self.season.is_none() { 0.92 } else { 0.78 }, 0.15, 2.5)
    }

    /// A structural time series (Harvey, 1989): a level, a slope that wanders, fades and breaks, a
    /// stochastic cycle, a season and noise.
    fn structural(&mut self) -> Parts {
        let (count, year) = (self.times.len(), self.season.unwrap_or(1.0));
        // With no season a step is often a year, over which a level moves more than noise does.
        let ratio = if self.season.is_none() && self.chance(0.6) {
            self.size(0.8, 20.0)
        } else {
            self.size(0.03, 4.0)
        };
        let (walk, noise) = (f64::from(self.chance(0.92)) * ratio.min(1.0), ratio.recip().min(1.0));
        let pace = walk.max(0.25) / year.sqrt();
        let mut drift = pace * self.drift();
        let (usual, breaks) =
            ((0.7 * drift.abs()).max(0.4 * pace), self.maybe(0.6, 0.03, 0.3) / year.powf(0.8));
        let fading = 1.0 - self.maybe(0.05, 0.3, 2.0) / count.max(4) as f64;
        let (swing, memory) = (
            self.maybe(0.55, 0.25, 1.3) * usual.max(0.6 * pace),
            self.size(0.6, 7.0) * year.sqrt(),
        );
        let slopes = self.wander(memory);
        let (cycle, kept) =
            (self.maybe(0.45, 0.2, 1.2), (-(self.size(0.7, 8.0) * year.sqrt()).recip()).exp());
        let (sine, cosine) = (TAU * self.maybe(0.5, 0.06, 0.3) / year.min(12.0)).sin_cos();
        let volatility = self.volatility();
        let [steps, pushes, errors] = [(); 3].map(|()| self.shocks(&volatility));
        // The trend may be additive while all that varies around it is in proportion.
        let wandering = usize::from(self.chance(0.7));
        let (mut trend, mut level, mut state, mut parts) =
            (0.0, 0.0, [0.0; 2], [vec![0.0; count], self.seasonal()]);
        // A regime adds to the drift until the next one comes.
        let mut regime = 0.0;
        for time in 0..count {
            if self.chance(breaks) {
                regime = usual * self.normal();
            }
            drift *= fading;
            trend += drift + regime;
            level += swing * slopes[time] + walk * steps[time];
            state = [
                kept * (cosine * state[0] + sine * state[1]) + cycle * pushes[time],
                kept * (cosine * state[1] - sine * state[0]),
            ];
            parts[0][time] = trend;
            parts[wandering][time] += level + state[0];
            parts[1][time] += noise * errors[time];
        }
        parts
    }

    /// Holt and Winters' method with a damped trend, run forward on its own errors.
    fn exponential_smoothing(&mut self) -> Parts {
        let (alpha, beta) = (self.rng.random_range(0.02..1.1), self.maybe(0.5, 0.01, 0.5));
        let (gamma, damping) = (self.maybe(0.7, 0.05, 0.7), 1.0 - self.maybe(0.8, 0.02, 0.25));
        let volatility = self.volatility();
        let (errors, mut rest) = (self.shocks(&volatility), self.seasonal());
        let mut own = vec![0.0; self.season.map_or(1, |season| season.round() as usize)];
        let (mut level, mut slope, mut levels) =
            (0.0, self.maybe(0.6, 0.02, 1.0) * (self.normal() + 0.7), vec![]);
        let drift = self.drift() * alpha / self.season.unwrap_or(1.0).sqrt();
        for (time, error) in errors.into_iter().enumerate() {
            let bin = time % own.len();
            slope *= damping;
            level += drift + slope + alpha * error;
            slope += alpha * beta * error;
            rest[time] += own[bin] + (1.0 - alpha) * error;
            own[bin] += f64::from(self.season.is_some()) * gamma * (1.0 - alpha).max(0.1) * error;
            levels.push(level);
        }
        [levels, rest]
    }

    /// A seasonal ARIMA(2, d, 1) process.
    fn autoregression(&mut self) -> Parts {
        // Partial autocorrelations within (-1, 1) keep it stationary.
        let (first, second) = (
            self.rng.random_range(-0.5..0.99),
            self.rng.random_range(-0.8..0.5) * self.rng.random::<f64>(),
        );
        let (average, lag) =
            (self.rng.random_range(-0.8..0.6), self.season.map(|it| it.round() as usize));
        let (seasonal, volatility) = (self.maybe(0.6, 0.2, 0.95), self.volatility());
        let (errors, mut values) = (self.shocks(&volatility), vec![0.0; self.times.len()]);
        let back =
            |all: &[f64], time: usize, lag: usize| time.checked_sub(lag).map_or(0.0, |at| all[at]);
        for time in 0..values.len() {
            let past =
                first * (1.0 - second) * back(&values, time, 1) + second * back(&values, time, 2);
            values[time] = past + errors[time] + average * back(&errors, time, 1);
        }
        let is_integrated = self.chance(0.4);
        for (lag, share) in
            lag.map(|lag| (lag, seasonal)).into_iter().chain(is_integrated.then_some((1, 1.0)))
        {
            (lag..values.len()).for_each(|time| values[time] += share * values[time - lag]);
        }
        let drift = self.drift() * self.maybe(0.6, 0.2, 1.0) / self.season.unwrap_or(1.0).sqrt();
        values.iter_mut().zip(&self.times).for_each(|(value, time)| *value += drift * time);
        [values, self.seasonal()]
    }

    /// A GP whose kernel is a sum of products of RBF, Matérn, periodic and linear ones, as in
    /// KernelSynth (Ansari et al., 2024). Random Fourier features draw it.
    fn gaussian_process(&mut self) -> Parts {
        self.scatter();
        let (count, mut values) = (self.times.len() as f64, vec![0.0; self.times.len()]);
        for _ in 0..self.rng.random_range(1..=3) {
            let (size, length) = (self.size(0.2, 1.0), self.size(1.5, 2.0 * count.max(2.0)));
            let tails = StudentT::new(*[3.0, 5.0, 100.0].choose(self.rng).expect("it has some"))
                .expect("it is positive");
            let own = self.size(4.0, count.max(8.0));
            let period = self.chance(0.45).then_some(self.season.unwrap_or(own));
            let (tilt, harmonics) =
                (self.maybe(0.25, 0.5, 2.0) * self.normal() / count, self.rng.random_range(1..=3));
            for feature in 0..12 {
                let base =
                    period.map_or(0.0, |period| TAU * f64::from(1 + feature % harmonics) / period);
                let frequency =
                    base + self.rng.sample(tails) / (length + 3.0 * period.unwrap_or(0.0));
                let (weight, phase) = (0.4 * size * self.normal(), TAU * self.rng.random::<f64>());
                for (value, time) in values.iter_mut().zip(&self.times) {
                    *value += weight
                        * (1.0 + tilt * time)
                        * f64::from(((frequency * time + phase) as f32).cos());
                }
            }
        }
        let (noise, slope) =
            (self.size(0.005, 0.6), self.maybe(0.4, 0.3, 5.0) * self.normal() / count);
        values
            .iter_mut()
            .zip(&self.times)
            .for_each(|(value, time)| *value = (*value + slope * time) / noise);
        [values, self.shocks(&vec![1.0; count as usize])]
    }

    /// A curve of growth, of decay or of both, with noise.
    fn curve(&mut self) -> Vec<f64> {
        self.scatter();
        let (count, kind) = (self.times.len(), self.rng.random_range(0..6));
        let (rate, middle) = (self.size(1.0, 12.0), self.rng.random_range(0.1..1.2));
        let (base, memory) = (self.maybe(0.7, 0.02, 3.0), self.size(0.3, 10.0));
        let (relative, absolute) = (self.size(0.004, 0.2), self.maybe(0.4, 0.002, 0.05));
        let wander = self.wander(memory);
        let at = |(time, wander): (&f64, f64)| {
            let x = (time + 1.0) / count as f64;
            let shape = match kind {
                0 => (1.0 + (rate * (middle - x)).exp()).recip(),
                1 => (-(rate * (middle - x) / 2.0).exp()).exp(),
                2 => (-rate * x / 2.0).exp(),
                3 => 1.0 - (-rate * x / 2.0).exp(),
                4 => (-rate * x / 3.0).exp() - (-rate * x * (0.5 + 4.0 * middle)).exp(),
                _ => x.powf(2.0 * middle),
            };
            (base + shape) * (relative * wander).exp()
                + absolute * self.rng.sample::<f64, _>(StandardNormal)
        };
        self.times.iter().zip(wander).map(at).collect()
    }

    /// Sometimes makes the times uneven, with a median gap of about 1.
    fn scatter(&mut self) {
        if self.chance(0.4) {
            let mut time = 0.0;
            for place in &mut self.times {
                *place = time;
                time -= 1.44 * (1.0 - self.rng.random::<f64>()).ln();
            }
        }
    }

    /// Puts a series on a scale: of either sign, or positive with additive or multiplicative
    /// variation, or counts.
    fn observe(&mut self, [level, rest]: Parts) -> Vec<f64> {
        let sum = Vec::from_iter(level.iter().zip(&rest).map(|(level, rest)| level + rest));
        let least = sum.iter().chain(&level).copied().fold(f64::MAX, f64::min);
        let range = (sum.iter().chain(&level).copied().fold(f64::MIN, f64::max) - least).max(1.0);
        let (base, middle) = (range * self.size(0.02, 6.0) - least, least + range / 2.0);
        let rate = self.size(0.01, 0.35).min(self.size(0.7, 4.5) / range);
        let positive = match self.rng.random_range(0..100) {
            0..10 => {
                let offset = range * self.normal() - middle;
                return sum.iter().map(|value| value + offset).collect();
            }
            10..30 => Vec::from_iter(sum.iter().map(|value| value + base)),
            30..42 => sum.iter().map(|value| (value + base + 0.3 * range).powi(2)).collect(),
            42..47 => sum.iter().map(|value| (rate * (value - middle)).exp()).collect(),
            // Exponential growth seldom lasts. This turns linear at a knee.
            47..72 => {
                let (knee, rate) = (
                    least + range * self.rng.random_range(0.0..1.0),
                    rate.max(self.size(1.5, 7.0) / range).min(0.5),
                );
                let share = self.rng.random_range(0.25..1.0);
                let both = level.iter().zip(rest);
                both.map(|(level, rest)| {
                    (rate * (level - knee)).exp().ln_1p() * (share * rate * rest).exp()
                })
                .collect()
            }
            _ => {
                let both = level.iter().zip(rest);
                both.map(|(level, rest)| (level + base) * (rest / (middle + base)).exp()).collect()
            }
        };
        if !self.chance(0.12) {
            return positive;
        }
        let factor = self.size(0.1, 500.0) * positive.len() as f64 / positive.iter().sum::<f64>();
        let shape = self.size(0.5, 500.0);
        let dispersion = Gamma::new(shape, shape.recip()).expect("both are positive");
        let count = |value: &f64| {
            let poisson = Poisson::new(factor * value * self.rng.sample(dispersion));
            poisson.map_or(0.0, |poisson| self.rng.sample(poisson))
        };
        positive.iter().map(count).collect()
    }
}
