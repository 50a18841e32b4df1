//! The training loop.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rand::seq::SliceRandom;

use super::checkpoint::{Checkpoint, Position};
use super::plan::Plan;
use super::rule::Rule;
use super::state::State;
use super::stepper::{Choose, Stepper};
use super::{Epoch, Event, History, Objective, Settings, Trainer, agreement};
use crate::rng::Purpose;
use crate::{Dataset, Error, Result, Rng};

/// Where an epoch's rows come from.
pub(crate) enum Source<'a> {
    Fixed(&'a Dataset),
    Drawn { steps: usize, draw: &'a mut dyn FnMut(usize, &mut Rng) -> Result<Dataset> },
}

const STEPS_OF_A_DRAW: usize = 100;
const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(5);
/// About how long steps run before the listeners and the stop flag get a turn.
const BETWEEN_REPORTS: Duration = Duration::from_millis(50);

/// Trains to the end, or until it is stopped.
pub(crate) fn run(
    trainer: Trainer,
    objective: &Objective,
    source: Source,
    choose: Choose,
) -> Result<History> {
    let moments = Rule::new(&trainer.settings.optimizer, 0, 1.0).moments();
    objective.change_weights(|parameters, weights| {
        train(trainer, objective, source, State::new(parameters, weights, moments), choose)
    })
}

fn train(
    trainer: Trainer,
    objective: &Objective,
    mut source: Source,
    mut state: State,
    choose: Choose,
) -> Result<History> {
    let settings = trainer.settings;
    let length = Length::new(&settings, &source)?;
    state.average = objective.ensemble.map(|_| state.weights.to_vec());
    let mut checkpoint = None;
    if let Some(path) = trainer.checkpoint.clone().filter(|_| settings.ranks.is_first()) {
        // The first draw stands for all of them.
        let data = match &mut source {
            Source::Fixed(data) => data.clone(),
            Source::Drawn { draw, .. } => {
                draw(length.epoch_rows, &mut Rng::stream(settings.seed, Purpose::Data, 0))?
            }
        };
        let data = [Some(&data), trainer.validation.as_ref()];
        checkpoint = Some(Checkpoint::new(path, &settings, objective, length.steps, &data));
    }
    let resumed = checkpoint.as_ref().map(|file| file.resume(&mut state)).transpose()?.flatten();
    let mut position = resumed.unwrap_or_default();
    if settings.ranks.count() > 1 {
        let data = if let Source::Fixed(data) = source { Some(data) } else { None };
        agreement::check(&settings, objective, &state, length.steps, data)?;
        position = agreement::start(&settings, &mut state, position);
    }
    let good_weights = state.result().to_vec();
    let mut run = Run { trainer, length, state, position, good_weights, stride: 1, ahead: None };

    let (mut plan, mut stepper) = (None, None);
    let mut saved = Instant::now();
    while !run.is_over() {
        let next = run.plan_epoch(&mut source, plan.as_ref())?;
        let plan = &*plan.insert(next);
        let stepper = match &mut stepper {
            Some(stepper) => stepper,
            None => stepper.insert(choose(objective, settings, &mut run.state, plan)?),
        };
        let (taken, allowed) = (run.position.losses.len(), format!("at most {}", plan.steps()));
        Error::check(taken <= plan.steps(), "the checkpoint's step in its epoch", taken, &allowed)?;
        stepper.begin(plan, taken)?;
        run.take_steps(stepper.as_mut(), plan)?;
        // A GPU is still at work on the steps, so the host draws the next rows before it waits.
        run.draw_ahead(&mut source)?;
        stepper.wait(&mut run.state, &mut run.position.losses)?;
        run.check_finite()?;
        if run.position.losses.len() == plan.steps() {
            run.end_epoch(stepper.as_ref(), plan)?;
        }
        if let Some(file) = &checkpoint
            && (run.is_over() || saved.elapsed() >= BETWEEN_CHECKPOINTS)
        {
            stepper.fetch_moments(&mut run.state)?;
            file.save(&mut run.state, &mut run.position)?;
            saved = Instant::now();
        }
    }
    let Position { history, best_weights, .. } = run.position;
    if let Some(best) = best_weights.or(run.state.average.take()) {
        run.state.weights.copy_from_slice(&best);
    }
    Ok(History { method: stepper.map_or("", |stepper| stepper.method()), ..history })
}

/// The size of a training. Only the last epoch can be shorter than the others.
#[derive(Clone, Copy)]
struct Length {
    batch_size: usize,
    epoch_rows: usize,
    epoch_steps: usize,
    steps: usize,
}

impl Length {
    fn new(settings: &Settings, source: &Source) -> Result<Self> {
        let Settings { mut batch_size, drop_last, epochs, .. } = *settings;
        let (epoch_rows, steps) = match *source {
            Source::Drawn { steps, .. } => (steps.min(STEPS_OF_A_DRAW) * batch_size, steps),
            Source::Fixed(data) => {
                let rows = data.rows() - if drop_last { data.rows() % batch_size } else { 0 };
                let allowed =
                    format!("at most the {} rows, if short ones are dropped", data.rows());
                Error::check(rows > 0, "the batch size", batch_size, &allowed)?;
                batch_size = batch_size.min(rows);
                (rows, rows.div_ceil(batch_size) * epochs)
            }
        };
        Ok(Self { batch_size, epoch_rows, epoch_steps: epoch_rows.div_ceil(batch_size), steps })
    }
}

struct Run<'a, 't> {
    trainer: Trainer<'t>,
    length: Length,
    state: State<'a>,
    position: Position,
    /// The weights as they were before this epoch.
    good_weights: Vec<f32>,
    /// How many steps run between two reports.
    stride: usize,
    /// The next epoch's rows, and its generator as their draw left it.
    ahead: Option<(Dataset, Rng)>,
}

impl Run<'_, '_> {
    fn finished_epochs(&self) -> usize {
        self.position.history.epochs.len()
    }

    fn is_over(&self) -> bool {
        let History { best_epoch, interrupted, .. } = self.position.history;
        let stale = best_epoch.map_or(0, |best| self.finished_epochs().saturating_sub(best));
        interrupted
            || self.finished_epochs() * self.length.epoch_steps >= self.length.steps
            || self.trainer.settings.patience.is_some_and(|patience| stale >= patience)
    }

    fn draw_ahead(&mut self, source: &mut Source) -> Result<()> {
        let (next, length) = (self.finished_epochs() + 1, self.length);
        if let Source::Drawn { draw, .. } = source
            && next * length.epoch_steps < length.steps
        {
            let mut rng = Rng::stream(self.trainer.settings.seed, Purpose::Data, next);
            self.ahead = Some((draw(length.epoch_rows, &mut rng)?, rng));
        }
        Ok(())
    }

    fn plan_epoch(&mut self, source: &mut Source, before: Option<&Plan>) -> Result<Plan> {
        let (settings, epoch) = (&self.trainer.settings, self.finished_epochs());
        let Length { batch_size, epoch_rows, epoch_steps, steps } = self.length;
        let mut rng = Rng::stream(settings.seed, Purpose::Data, epoch);
        let data = match source {
            Source::Fixed(data) => data.clone(),
            Source::Drawn { draw, .. } => {
                let drawn;
                (drawn, rng) = match self.ahead.take() {
                    Some(ahead) => ahead,
                    None => (draw(epoch_rows, &mut rng)?, rng),
                };
                let rows = drawn.rows();
                Error::check(rows == epoch_rows, "the rows drawn", rows, &epoch_rows.to_string())?;
                let [old, new] = [before.map_or(&drawn, |plan| &plan.data), &drawn].map(|data| {
                    format!("{:?}", Vec::from_iter(data.fields.iter().map(|one| &one.shape[1..])))
                });
                Error::check(old == new, "the shape of a drawn row", &new, &old)?;
                drawn
            }
        };

        let first_step = epoch * epoch_steps;
        let epoch_steps = epoch_steps.min(steps - first_step);
        let mut order = Vec::from_iter(0..data.rows());
        if settings.shuffle {
            order.shuffle(&mut rng);
        }
        order.truncate(epoch_rows.min(epoch_steps * batch_size));
        let rule = |step: usize| {
            let warmth = ((step + 1) as f64 / settings.warm_up as f64).min(1.0);
            let [done, all] = [step, steps].map(|count| count.saturating_sub(settings.warm_up));
            let factor = settings.schedule.factor(epoch, done as f64 / all.max(1) as f64);
            Rule::new(&settings.optimizer, step, warmth * factor)
        };
        let rules = (first_step..).take(epoch_steps).map(rule).collect();
        let is_drawn = matches!(source, Source::Drawn { .. });
        Ok(Plan { data, is_drawn, order, rules, batch_size, first_step })
    }

    /// Takes or queues the rest of the epoch's steps, unless the stop flag is set before then.
    fn take_steps(&mut self, stepper: &mut dyn Stepper, plan: &Plan) -> Result<()> {
        let (ranks, mut next) = (self.trainer.settings.ranks, self.position.losses.len());
        while next < plan.steps() {
            if ranks.any(self.trainer.stop.is_some_and(|flag| flag.load(Ordering::Relaxed))) {
                self.position.history.interrupted = true;
                break;
            }
            let start = Instant::now();
            // All ranks must look at the flag after the same step.
            let steps = next..plan.steps().min(next + self.stride);
            next = steps.end;
            stepper.run(&mut self.state, plan, steps.clone(), &mut self.position.losses)?;
            let fitting = BETWEEN_REPORTS.div_duration_f64(start.elapsed()) * steps.len() as f64;
            let stride = (fitting as usize).clamp(1, (4 * self.stride).min(plan.steps()));
            self.stride = ranks.of_first(stride);
            if let Some(notice) = stepper.take_notice() {
                self.tell(Event::Notice(&notice));
                self.position.history.notices.push(notice);
            }
            self.tell(Event::Steps { done: plan.first_step + next, total: self.length.steps });
        }
        Ok(())
    }

    fn check_finite(&mut self) -> Result<()> {
        let losses = &self.position.losses;
        match losses.iter().position(|loss| !loss.is_finite()) {
            Some(index) => self.diverge(index + 1),
            // The last step's update has not been through a loss yet.
            None if !ndarray::aview1(self.state.weights).sum().is_finite() => {
                self.diverge(losses.len())
            }
            None => Ok(()),
        }
    }

    fn diverge(&mut self, step: usize) -> Result<()> {
        self.state.weights.copy_from_slice(&self.good_weights);
        Err(Error::Diverged { epoch: self.finished_epochs() + 1, step })
    }

    fn end_epoch(&mut self, stepper: &dyn Stepper, plan: &Plan) -> Result<()> {
        let Settings { patience, ranks, .. } = self.trainer.settings;
        let score = |data| stepper.score(self.state.result(), data);
        // One rank's score decides for all, so that they stop after the same epoch.
        let data = self.trainer.validation.as_ref().filter(|_| ranks.is_first());
        let validation = data.map(score).transpose()?;
        if ranks.any(validation.is_some_and(|score| !score.loss.is_finite())) {
            return self.diverge(plan.steps());
        }
        let validation = ranks.of_first(validation);
        self.good_weights.copy_from_slice(self.state.result());

        let losses = self.position.losses.drain(..).enumerate();
        let total: f64 =
            losses.map(|(i, loss)| f64::from(loss) * plan.rows_of(i).len() as f64).sum();
        let number = self.finished_epochs() + 1;
        let epoch = Epoch { number, loss: total / plan.order.len() as f64, validation };
        let history = &mut self.position.history;
        let loss = |epoch: &Epoch| epoch.validation.map(|score| score.loss);
        if patience.is_some() && history.best().is_none_or(|best| loss(&epoch) < loss(best)) {
            history.best_epoch = Some(number);
            self.position.best_weights = Some(self.good_weights.clone());
        }
        history.epochs.push(epoch);
        self.tell(Event::Epoch(&epoch));
        Ok(())
    }

    fn tell(&mut self, event: Event) {
        self.trainer.listeners.iter_mut().for_each(|listener| listener(event));
    }
}
