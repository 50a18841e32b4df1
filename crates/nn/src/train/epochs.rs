//! The training loop.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rand::seq::SliceRandom;
use tch::Tensor;

use super::checkpoint::{Checkpoint, Position};
use super::plan::{Plan, copy_to_front};
use super::rule::Rule;
use super::state::State;
use super::stepper::{self, Stepper};
use super::{Epoch, Event, History, Objective, Settings, Trainer, agreement};
use crate::convert::to_vec;
use crate::rng::Purpose;
use crate::{Dataset, Error, Result, Rng};

/// Where an epoch's rows come from.
pub(super) enum Source<'a> {
    Fixed(&'a Dataset),
    Drawn { steps: usize, draw: &'a mut dyn FnMut(usize, &mut Rng) -> Result<Dataset> },
}

const STEPS_OF_A_DRAW: usize = 100;
const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(5);
/// About how long steps run before the listeners and the stop flag get a turn.
const BETWEEN_REPORTS: Duration = Duration::from_millis(50);

/// Trains to the end, or until it is stopped.
pub(super) fn run(trainer: Trainer, objective: &Objective, mut source: Source) -> Result<History> {
    let settings = trainer.settings;
    let length = Length::new(&settings, &source)?;
    let state =
        State::adopt(&objective.parameters, Rule::new(&settings.optimizer, 0, 1.0).moments())?;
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
    let resumed = checkpoint.as_ref().map(|file| file.resume(&state)).transpose()?.flatten();
    let mut position = resumed.unwrap_or_default();
    if settings.ranks.count() > 1 {
        let data = if let Source::Fixed(data) = source { Some(data) } else { None };
        agreement::check(&settings, objective, &state, length.steps, data)?;
        position = agreement::start(&settings, &state, position)?;
    }
    let good_weights = on_host(&state.weights);
    let mut run =
        Run { trainer, objective, length, state, position, good_weights, stride: 1, ahead: None };

    let (mut plan, mut stepper) = (None, None);
    let mut saved = Instant::now();
    while !run.is_over() {
        let plan = run.plan_epoch(&mut source, &mut plan)?;
        let stepper = match &mut stepper {
            Some(stepper) => stepper,
            None => stepper.insert(stepper::choose(objective, settings, &run.state, plan)?),
        };
        let taken = run.take_steps(stepper.as_mut(), plan)?;
        // A GPU is still at work on the steps, and reading their losses is the one wait for it.
        run.draw_ahead(&mut source)?;
        run.position.losses = to_vec(&plan.losses.narrow(0, 0, taken as i64))?;
        run.check_finite()?;
        if run.position.losses.len() == plan.steps() {
            run.end_epoch(plan)?;
        }
        if let Some(file) = &checkpoint
            && (run.is_over() || saved.elapsed() >= BETWEEN_CHECKPOINTS)
        {
            file.save(&run.state, &run.position)?;
            saved = Instant::now();
        }
    }
    let Position { history, best_weights, .. } = run.position;
    if let Some(best) = best_weights {
        run.state.weights.f_copy_(&best)?;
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
    objective: &'a Objective<'a>,
    length: Length,
    state: State,
    position: Position,
    /// On the CPU, the weights as they were before this epoch.
    good_weights: Tensor,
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

    fn plan_epoch<'p>(
        &mut self,
        source: &mut Source,
        plan: &'p mut Option<Plan>,
    ) -> Result<&'p Plan> {
        let (settings, epoch) = (&self.trainer.settings, self.finished_epochs());
        let Length { batch_size, epoch_rows, epoch_steps, steps } = self.length;
        let mut rng = Rng::stream(settings.seed, Purpose::Data, epoch);
        let drawn;
        let data = match source {
            Source::Fixed(data) => *data,
            Source::Drawn { draw, .. } => {
                (drawn, rng) = match self.ahead.take() {
                    Some(ahead) => ahead,
                    None => (draw(epoch_rows, &mut rng)?, rng),
                };
                let rows = drawn.rows();
                Error::check(rows == epoch_rows, "the rows drawn", rows, &epoch_rows.to_string())?;
                plan.as_mut().map_or(Ok(()), |plan| plan.replace_data(&drawn))?;
                &drawn
            }
        };
        let plan = match plan {
            Some(plan) => plan,
            None => {
                let (device, budget) = (self.state.device(), settings.data_budget);
                let plan = plan.insert(Plan::new(data, epoch_rows, batch_size, device, budget)?);
                if matches!(source, Source::Drawn { .. }) {
                    plan.own_data();
                }
                plan
            }
        };

        let first_step = epoch * epoch_steps;
        let epoch_steps = epoch_steps.min(steps - first_step);
        let mut order: Vec<i64> = (0..data.rows() as i64).collect();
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
        plan.begin(data, &order, (first_step..).take(epoch_steps).map(rule).collect(), first_step)?;
        copy_to_front(&plan.losses, &Tensor::from_slice(&self.position.losses))?;
        plan.seek(self.position.losses.len())?;
        Ok(plan)
    }

    /// Gives how many of the epoch's steps have now been taken or queued.
    fn take_steps(&mut self, stepper: &mut dyn Stepper, plan: &Plan) -> Result<usize> {
        let (ranks, mut next) = (self.trainer.settings.ranks, self.position.losses.len());
        while next < plan.steps() {
            if ranks.any(self.trainer.stop.is_some_and(|flag| flag.load(Ordering::Relaxed))) {
                self.position.history.interrupted = true;
                break;
            }
            let start = Instant::now();
            // All ranks must look at the flag after the same step, however their data is staged.
            let steps = next..plan.steps().min(next + self.stride);
            while next < steps.end {
                let staged = plan.stage(next..steps.end)?;
                next = staged.end;
                stepper.run(&self.state, plan, staged)?;
            }
            let fitting = BETWEEN_REPORTS.div_duration_f64(start.elapsed()) * steps.len() as f64;
            let stride = (fitting as usize).clamp(1, (4 * self.stride).min(plan.steps()));
            self.stride = ranks.of_first(stride);
            if let Some(notice) = stepper.take_notice() {
                self.tell(Event::Notice(&notice));
                self.position.history.notices.push(notice);
            }
            self.tell(Event::Steps { done: plan.first_step + next, total: self.length.steps });
        }
        Ok(next)
    }

    fn check_finite(&mut self) -> Result<()> {
        let losses = &self.position.losses;
        match losses.iter().position(|loss| !loss.is_finite()) {
            Some(index) => self.diverge(index + 1),
            // The last step's update has not been through a loss yet.
            None if !self.state.weights.sum(None).double_value(&[]).is_finite() => {
                self.diverge(losses.len())
            }
            None => Ok(()),
        }
    }

    fn diverge(&mut self, step: usize) -> Result<()> {
        self.state.weights.f_copy_(&self.good_weights)?;
        Err(Error::Diverged { epoch: self.finished_epochs() + 1, step })
    }

    fn end_epoch(&mut self, plan: &Plan) -> Result<()> {
        let Settings { batch_size, seed, patience, ranks, .. } = self.trainer.settings;
        let score = |data| self.objective.score(data, batch_size, seed);
        // One rank's score decides for all, so that they stop after the same epoch.
        let data = self.trainer.validation.as_ref().filter(|_| ranks.is_first());
        let validation = data.map(score).transpose()?;
        if ranks.any(validation.is_some_and(|score| !score.loss.is_finite())) {
            return self.diverge(plan.steps());
        }
        let validation = ranks.of_first(validation);
        self.good_weights.f_copy_(&self.state.weights)?;

        let losses = self.position.losses.drain(..).enumerate();
        let total: f64 =
            losses.map(|(i, loss)| f64::from(loss) * plan.rows_of(i).len() as f64).sum();
        let number = self.finished_epochs() + 1;
        let epoch = Epoch { number, loss: total / plan.rows as f64, validation };
        let history = &mut self.position.history;
        let loss = |epoch: &Epoch| epoch.validation.map(|score| score.loss);
        if patience.is_some() && history.best().is_none_or(|best| loss(&epoch) < loss(best)) {
            history.best_epoch = Some(number);
            self.position.best_weights = Some(on_host(&self.good_weights));
        }
        history.epochs.push(epoch);
        self.tell(Event::Epoch(&epoch));
        Ok(())
    }

    fn tell(&mut self, event: Event) {
        self.trainer.listeners.iter_mut().for_each(|listener| listener(event));
    }
}

fn on_host(weights: &Tensor) -> Tensor {
    weights.to_device_(tch::Device::Cpu, weights.kind(), false, true)
}
