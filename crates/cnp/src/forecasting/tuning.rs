//! Fine-tuning the pretrained model on windows cut from the past of the series.

use nn::{Rng, Trainer};
use rand::RngExt;
use rand::seq::{IndexedRandom, index};

use super::Forecasting;
use super::backtest::{Split, Window};
use super::tracks::Tracks;
use crate::examples::{Example, Examples};
use crate::history::{INPUTS, TRAITS, WINDOW};
use crate::pretrained::TARGETS;
use crate::{Cnp, Device, Error, Result};

/// The fewest points that are worth training on.
const FEWEST_POINTS: usize = 64;

/// Windows from random origins, all of which end before the held-out ones begin.
struct Past<'a> {
    tracks: &'a Tracks,
    horizon: f64,
    /// Each series that is long enough, with how many of its points may be used.
    usable: Vec<(usize, usize)>,
}

struct HeldOut<'a>(&'a Tracks, &'a [Window]);

impl Tracks {
    /// `model` after training by these `settings`, unless there is too little to train on.
    pub fn tune(
        &self,
        model: &Cnp,
        settings: &Forecasting,
        held_out: &[Window],
        trainer: Trainer,
    ) -> Result<Option<Cnp>> {
        let Forecasting { horizon, steps, device, .. } = *settings;
        let split = Split::new(self, horizon);
        let usable = self.all.iter().map(|track| split.before(track)).enumerate();
        let usable = Vec::from_iter(usable.filter(|&(_, points)| points >= 6));
        let points: usize = usable.iter().map(|usable| usable.1).sum();
        if points < FEWEST_POINTS {
            return Ok(None);
        }
        // A series of tiny steps takes longer to smooth.
        let smoothed = (points / usable.len()).min(crate::history::longest_history(self.season));
        let most = 1_200 * 2_000 / (2_000 + smoothed);
        let steps = steps.unwrap_or((points / 12).clamp(100, most.max(100)));
        let (past, mut tuned) =
            (Past { tracks: self, horizon: horizon as f64, usable }, model.clone().on(device)?);
        if tuned.fit_validated(&past, &HeldOut(self, held_out), steps, trainer)?.interrupted {
            return Err(Error::Interrupted);
        }
        // The future differs from the past more than one window does from another. Weights between
        // the two models hold up better under such a shift than either (Wortsman et al., 2022).
        tuned.move_back(model, 0.5);
        Ok(Some(tuned.on(Device::Cpu)?))
    }

    fn example(&self, Window { track, targets }: &Window, rng: &mut Rng) -> Example {
        let track = &self.all[*track];
        let chosen = index::sample(rng, targets.len(), targets.len().min(TARGETS));
        let chosen = chosen.iter().map(|at| targets.start + at);
        self.history(track, targets.start)
            .example(chosen.map(|at| (track.times[at], track.adjusted(at))))
    }
}

impl Examples for Past<'_> {
    fn largest(&self) -> [usize; 2] {
        [WINDOW, TARGETS]
    }

    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let &(track, points) = self.usable.choose(rng).expect("it has some");
        // Late origins are the most like the one that will be forecast from.
        let start = (points as f64 * rng.random::<f64>().sqrt()) as usize;
        let (start, one) = (start.clamp(3, points - 1), &self.tracks.all[track]);
        let end = one.until(one.times[start - 1] + self.horizon).clamp(start + 1, points);
        let mut example = self.tracks.example(&Window { track, targets: start..end }, rng);
        // With noise, a series' level and covariates cannot tell the network which series it is.
        let blur = (self.usable.len() as f32).powf(-0.2);
        let noise: [f32; TRAITS] =
            std::array::from_fn(|_| blur * rng.sample::<f32, _>(rand_distr::StandardNormal));
        for row in example.iter_mut().flat_map(|rows| rows.chunks_mut(INPUTS + 2)) {
            row[INPUTS - TRAITS..].iter_mut().zip(noise).for_each(|(input, noise)| *input += noise);
        }
        Ok(example)
    }
}

impl Examples for HeldOut<'_> {
    fn largest(&self) -> [usize; 2] {
        [WINDOW, TARGETS]
    }

    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        Ok(self.0.example(self.1.choose(rng).expect("it has some"), rng))
    }
}
