//! The hypergeometric distribution.

use rand::{Rng, RngExt};

use super::univariate::family;
use super::{Binomial, Family, Moments, Support, Univariate, data, solve};
use crate::Result;
use crate::check::Check;

/// The successes among `draws` without replacement from a `population` that holds `successes`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hypergeometric {
    population: f64,
    successes: f64,
    draws: f64,
}

family!(Hypergeometric: population, successes, draws);

impl Hypergeometric {
    /// The population is at most 1e10, since the tails are summed. The others are at most that.
    pub fn new(population: u64, successes: u64, draws: u64) -> Result<Self> {
        let (check, population) = (Check(Self::NAME), population as f64);
        let part = |name, count: u64| {
            check.that(count as f64 <= population, name, count as f64, "at most the population")
        };
        check.that(population <= 1e10, "population", population, "at most 1e10")?;
        Ok(Self {
            population,
            successes: part("successes", successes)?,
            draws: part("draws", draws)?,
        })
    }

    /// Fits the successes in the population to counts of them, each among so many `draws`.
    pub fn fit(population: u64, draws: u64, data: &[f64]) -> Result<Self> {
        let Self { population: all, draws: drawn, .. } = Self::new(population, 0, draws)?;
        data::check(Self::NAME, data, Support::counts(0.0, drawn))?;
        let [least, most] =
            [f64::min, f64::max].map(|pick| data.iter().copied().fold(data[0], pick));
        let last = all - drawn + least;
        if most > last {
            return Err(data::unfit(Self::NAME, "the counts differ by more than is left undrawn"));
        }
        // Whether one more success would lower the likelihood.
        let is_enough = |count: f64| {
            let gain =
                |x: &f64| (x / (count + 1.0 - x)).ln_1p() + ((x - drawn) / (all - count)).ln_1p();
            count >= last || data.iter().map(gain).sum::<f64>() <= 0.0
        };
        let beyond = solve::least(0.5, last - most + 1.0, |step| {
            step >= 1.0 && is_enough(most + step.floor() - 1.0)
        });
        Self::new(population, (most + beyond.floor() - 1.0) as u64, draws)
    }

    fn mode(&self) -> f64 {
        let Support { low, high, .. } = self.support();
        ((self.draws + 1.0) * (self.successes + 1.0) / (self.population + 2.0))
            .floor()
            .clamp(low, high)
    }

    /// The counts from `start` on in steps of 1 or -1, each with its probability over that of `start`,
    /// for as long as that matters. They must lead away from the mode.
    fn walk(&self, start: f64, step: f64) -> impl Iterator<Item = (f64, f64)> {
        let spare = self.population - self.successes - self.draws;
        let rise =
            move |x: f64| (self.successes - x) * (self.draws - x) / ((x + 1.0) * (spare + x + 1.0));
        std::iter::successors(Some((start, 1.0)), move |&(x, mass)| {
            let mass = if step > 0.0 { mass * rise(x) } else { mass / rise(x - 1.0) };
            (mass > 1e-22).then_some((x + step, mass))
        })
    }
}

impl Univariate for Hypergeometric {
    fn support(&self) -> Support {
        Support::counts(
            (self.draws + self.successes - self.population).max(0.0),
            self.draws.min(self.successes),
        )
    }

    fn moments(&self) -> Moments {
        let Self { population: all, successes, draws } = *self;
        let Support { low, high, .. } = self.support();
        if low == high {
            return Moments::new(low, 0.0, f64::NAN, f64::NAN);
        } else if high == low + 1.0 {
            // The formulas below divide by 0 for the smallest populations.
            let [q, p] = [low, high].map(|x| self.density(x));
            return Moments::new(low + p, p * q, (q - p) / (p * q).sqrt(), 1.0 / (p * q) - 6.0);
        }
        let (kinds, parts) = (successes * (all - successes), draws * (all - draws));
        let lean = (all - 2.0 * successes) * (all - 2.0 * draws) / (all - 2.0);
        let peak = (all - 1.0) * all * all * (all * (all + 1.0) - 6.0 * kinds - 6.0 * parts)
            / (kinds * parts);
        Moments::new(
            draws * successes / all,
            kinds * parts / (all * all * (all - 1.0)),
            lean * ((all - 1.0) / (kinds * parts)).sqrt(),
            (peak + 6.0 * (5.0 * all - 6.0)) / ((all - 2.0) * (all - 3.0)),
        )
    }

    fn entropy(&self) -> f64 {
        solve::expectation(self, |count| -self.ln_density(count))
    }

    /// By inversion, outwards from the mode.
    fn sample(&self, rng: &mut dyn Rng) -> f64 {
        let mode = self.mode();
        let mut left = rng.random::<f64>() / self.density(mode);
        let mut counts = self.walk(mode, 1.0).chain(self.walk(mode, -1.0).skip(1));
        let found = counts.find(|(_, mass)| {
            left -= mass;
            left < 0.0
        });
        found.map_or(mode, |(count, _)| count)
    }

    /// A ratio of binomial probabilities, which holds for any `p`. This one keeps them near their modes.
    fn ln_density_inside(&self, x: f64) -> f64 {
        let Support { low, high, .. } = self.support();
        if low == high {
            return 0.0;
        }
        let binomial =
            |n: f64, x: f64| Binomial { n, p: self.draws / self.population }.ln_density_inside(x);
        let others = binomial(self.population - self.successes, self.draws - x);
        (binomial(self.successes, x) + (others - binomial(self.population, self.draws))).min(0.0)
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn tails_inside(&self, x: f64) -> (f64, f64) {
        let tail =
            |start, step| self.density(start) * self.walk(start, step).map(|it| it.1).sum::<f64>();
        if x < self.mode() {
            let lower = tail(x, -1.0);
            return (lower, 1.0 - lower);
        }
        let upper = tail(x + 1.0, 1.0);
        (1.0 - upper, upper)
    }
}
