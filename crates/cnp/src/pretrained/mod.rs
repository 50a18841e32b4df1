//! The built-in model, and the training on synthetic series that makes it.

mod synthetic;

use std::path::Path;
use std::sync::LazyLock;

use nn::store::Stored;
use nn::{Adam, Device, Precision, Rng, Schedule, Trainer};
use rand::RngExt;
use rand::seq::index;

use crate::examples::{Example, Examples};
use crate::frame::Guide;
use crate::history::{self, History, Setting, WINDOW};
use crate::{Cnp, Result};
use synthetic::Synthetic;

/// The most targets of a task.
pub(crate) const TARGETS: usize = 16;

impl Cnp {
    /// The built-in model of one input and one output, on the CPU. It needs no training and takes
    /// any units. It finds the step, the season and the transform of y in each context.
    ///
    /// ```
    /// use cnp::ndarray::{Array2, array};
    ///
    /// let x = Array2::from_shape_fn((20, 1), |(quarter, _)| quarter as f64);
    /// let y = x.mapv(|x| 100.0 + 2.0 * x + [0.0, 30.0, 10.0, -20.0][x as usize % 4]);
    /// let model = cnp::Cnp::pretrained();
    /// let forecast = model.condition(&x, &y)?.predict(&array![[21.0]])?;
    /// assert!((forecast.mean[[0, 0]] - 172.0).abs() < 3.0);
    /// # Ok::<(), cnp::Error>(())
    /// ```
    pub fn pretrained() -> Self {
        static MODEL: LazyLock<Cnp> = LazyLock::new(|| {
            let stored = Stored::of_bytes(
                Path::new("the built-in model"),
                include_bytes!("model.safetensors"),
            );
            let model = stored.map_err(Into::into).and_then(|it| Cnp::of_stored(it, Device::Cpu));
            model.expect("a test opens the built-in model")
        });
        MODEL.clone()
    }

    /// Turns a new transformer of one input and one output into one like the
    /// [built-in](Self::pretrained), by `steps` steps on synthetic series.
    pub fn pretrain(&mut self, steps: usize, trainer: Trainer) -> Result<nn::History> {
        let suits = self.kind().attends() && self.columns() == [1, 1];
        let found = format!("{} with {:?} inputs and outputs", self.kind(), self.columns());
        nn::Error::check(
            suits,
            "the model to pretrain",
            found,
            "one with attention and one of each",
        )?;
        self.set_guide(Guide::Smoothing, history::INPUTS)?;
        self.description.extent.context = WINDOW;
        let history = self.fit_examples(&Prior, steps, trainer)?;
        // No task has had traits, so a later training must find no random weights for them.
        self.clear_inputs(history::INPUTS - history::TRAITS..history::INPUTS);
        Ok(history)
    }

    /// The trainer that made the built-in model.
    pub fn pretrainer<'a>() -> Trainer<'a> {
        let adam = Adam::new(1.5e-3).betas(0.95, 0.99).decoupled_weight_decay(0.03);
        let trainer = Trainer::new(adam.muon()).batch_size(32).warm_up(200);
        trainer.schedule(Schedule::Cosine).clip_norm(1.0).precision(Precision::Tf32)
    }
}

/// Tasks from synthetic series. Most ask for the future, and some for gaps too.
struct Prior;

impl Examples for Prior {
    fn largest(&self) -> [usize; 2] {
        [WINDOW, TARGETS]
    }

    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let season = Synthetic::draw_season(rng);
        let mut series = Synthetic { rng, season, times: Vec::new() };
        let past = match season {
            _ if series.chance(0.07) => series.size(1.0, 12.0),
            None if series.chance(0.7) => series.size(9.0, 60.0),
            None => series.size(20.0, 400.0),
            Some(season) => {
                series.size((1.3 * season).max(10.0), (35.0 * season).min(250.0 + 3.0 * season))
            }
        } as usize;
        let farthest =
            if series.chance(0.1) { 200.0 } else { season.map_or(14.0, |it| (2.5 * it).max(16.0)) };
        let horizon = series.size(6.0, farthest) as usize;
        series.times = (0..past + horizon).map(|time| time as f64).collect();
        let (y, has_gaps) = (series.draw(), series.chance(0.22));
        let Synthetic { times, rng, .. } = series;

        let (mut known, mut targets) =
            (Vec::from_iter(0..past), Vec::from_iter(past..past + horizon));
        if has_gaps {
            let (share, start) = (0.6 * rng.random::<f64>().powi(2), rng.random_range(0..past));
            let hole = start..start + rng.random_range(0..=past / 4);
            let kept = rng.random_range(0..past);
            let is_hidden =
                |at: &mut usize| *at != kept && (hole.contains(at) || rng.random_bool(share));
            let hidden = Vec::from_iter(known.extract_if(.., is_hidden));
            let first = known.len().checked_sub(WINDOW).map_or(0, |at| known[at]);
            targets.extend(hidden.into_iter().filter(|&at| at >= first));
        }
        let pick = |all: &[f64]| Vec::from_iter(known.iter().map(|&at| all[at]));
        let setting = Setting {
            season,
            may_be_negative: y.iter().any(|&y| y < 0.0) && rng.random(),
            ..Setting::default()
        };
        let history = History::new(&pick(&times), &pick(&y), setting);
        let chosen = index::sample(rng, targets.len(), targets.len().min(TARGETS));
        Ok(history.example(chosen.iter().map(|at| (times[targets[at]], y[targets[at]]))))
    }
}
