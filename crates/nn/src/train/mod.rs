//! The trainer: its settings, and the ways to start it.

mod agreement;
mod backpropagation;
mod checkpoint;
pub(crate) mod epochs;
mod history;
pub(crate) mod muon;
pub(crate) mod objective;
pub(crate) mod plan;
mod ranks;
pub(crate) mod rule;
pub(crate) mod state;
pub(crate) mod stepper;
pub(crate) mod update;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

pub use history::{Epoch, Event, History};
pub use objective::Objective;
pub use ranks::Ranks;

use crate::{
    Adam, Dataset, Error, Loss, Mlp, Optimizer, Precision, Result, Rng, Schedule, Sgd, examples,
};
use epochs::Source;

/// The one training loop, for an [`Mlp`] or any other [`Objective`].
///
/// By default it runs 10 epochs of shuffled batches of 32, from seed 0, at a constant learning
/// rate. A seed fixes the result for one device and thread count. On a GPU the data stays on
/// the device, and the host waits for it only between epochs.
///
/// A loss that is not finite ends training with [`Error::Diverged`].
#[must_use]
pub struct Trainer<'a> {
    settings: Settings,
    /// Whether the caller has set the epoch count, which no suggestion then replaces.
    has_epochs: bool,
    validation: Option<Dataset>,
    checkpoint: Option<PathBuf>,
    stop: Option<&'a AtomicBool>,
    listeners: Vec<Box<Listener<'a>>>,
}

type Listener<'a> = dyn FnMut(Event) + 'a;

/// A checkpoint is resumed only if the settings that are serialised are the same.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Settings {
    pub optimizer: Optimizer,
    pub schedule: Schedule,
    pub warm_up: usize,
    pub clip_norm: Option<f64>,
    pub batch_size: usize,
    pub shuffle: bool,
    pub drop_last: bool,
    pub patience: Option<usize>,
    pub seed: u64,
    pub precision: Precision,
    #[serde(skip)]
    pub epochs: usize,
    #[serde(skip)]
    pub graphs: bool,
    #[serde(skip)]
    pub fused: bool,
    #[serde(skip)]
    pub data_budget: Option<usize>,
    #[serde(skip)]
    pub ranks: Ranks,
}

impl<'a> Trainer<'a> {
    /// A trainer with an [`Sgd`] or [`Adam`] optimizer.
    pub fn new(optimizer: impl Into<Optimizer>) -> Self {
        let settings = Settings {
            optimizer: optimizer.into(),
            schedule: Schedule::Constant,
            warm_up: 0,
            clip_norm: None,
            batch_size: 32,
            shuffle: true,
            drop_last: false,
            patience: None,
            seed: 0,
            epochs: 10,
            graphs: true,
            fused: true,
            precision: Precision::F32,
            data_budget: None,
            ranks: Ranks::default(),
        };
        Self {
            settings,
            has_epochs: false,
            validation: None,
            checkpoint: None,
            stop: None,
            listeners: Vec::new(),
        }
    }

    /// Replaces the optimizer.
    pub fn optimizer(mut self, optimizer: impl Into<Optimizer>) -> Self {
        self.settings.optimizer = optimizer.into();
        self
    }

    /// Sets how many passes over the data there are at most.
    pub fn epochs(mut self, epochs: usize) -> Self {
        (self.settings.epochs, self.has_epochs) = (epochs, true);
        self
    }

    /// Sets how many rows a step takes.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.settings.batch_size = rows;
        self
    }

    /// Sets whether each epoch takes the rows in a new random order.
    pub fn shuffle(mut self, shuffle: bool) -> Self {
        self.settings.shuffle = shuffle;
        self
    }

    /// Sets whether an epoch leaves out a last batch that is short.
    pub fn drop_last(mut self, drop_last: bool) -> Self {
        self.settings.drop_last = drop_last;
        self
    }

    /// Seeds the order of the rows, dropout and sampling.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sets how the learning rate moves.
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.settings.schedule = schedule;
        self
    }

    /// Raises the learning rate linearly over the first `steps` steps.
    pub fn warm_up(mut self, steps: usize) -> Self {
        self.settings.warm_up = steps;
        self
    }

    /// Scales the whole gradient down where its Euclidean norm is above `limit`.
    pub fn clip_norm(mut self, limit: f64) -> Self {
        self.settings.clip_norm = Some(limit);
        self
    }

    /// Scores `data` after each epoch.
    pub fn validation(mut self, data: Dataset) -> Self {
        self.validation = Some(data);
        self
    }

    /// Stops once `patience` epochs have not lowered the validation loss, and ends with the
    /// weights of the best epoch. It needs [`validation`](Self::validation).
    pub fn early_stopping(mut self, patience: usize) -> Self {
        self.settings.patience = Some(patience);
        self
    }

    /// Saves the training to `path` when it ends or is stopped, and after an epoch if five
    /// seconds have passed. If the file exists, training resumes from it, and ends with the
    /// weights of an unbroken run. A file from other settings or data is an error.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.checkpoint = Some(path.into());
        self
    }

    /// Stops soon after `flag` is set, as by a handler for Ctrl-C.
    pub fn stop_flag(mut self, flag: &'a AtomicBool) -> Self {
        self.stop = Some(flag);
        self
    }

    /// Lets a GPU's matrix products round to less than f32.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.settings.precision = precision;
        self
    }

    /// Sets whether our own kernels, or an objective's own gradient, may take the place of
    /// libtorch's autograd. By default they do, unless a parameter is frozen, or an MLP on a GPU has
    /// layer norm or clipping or is large enough to keep it busy. Without libtorch they always do.
    pub fn fused_kernels(mut self, fused: bool) -> Self {
        self.settings.fused = fused;
        self
    }

    /// Sets whether a GPU replays autograd's step as a CUDA graph, which it does by default.
    pub fn cuda_graphs(mut self, graphs: bool) -> Self {
        self.settings.graphs = graphs;
        self
    }

    /// Streams data of more than `bytes` to a GPU in pieces. The default is half its free memory.
    pub fn data_budget(mut self, bytes: usize) -> Self {
        self.settings.data_budget = Some(bytes);
        self
    }

    /// Shares each batch out among `ranks`, which must all have the same settings and data. They
    /// start from the first rank's weights, and end with those that one process would reach, up to
    /// rounding. The first rank alone scores the validation data, and reads and writes the
    /// checkpoint. A stop flag on any rank stops them all.
    ///
    /// After an error other than [`Error::Diverged`] the others are left waiting, so end the
    /// process, or call [`Ranks::abort`].
    pub fn ranks(mut self, ranks: Ranks) -> Self {
        self.settings.ranks = ranks;
        self
    }

    /// Calls `listener` at each [`Event`].
    pub fn on_event(mut self, listener: impl FnMut(Event) + 'a) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Calls `listener` after each epoch.
    pub fn on_epoch(self, mut listener: impl FnMut(&Epoch) + 'a) -> Self {
        self.on_event(move |event| {
            if let Event::Epoch(epoch) = event {
                listener(epoch);
            }
        })
    }

    /// Trains `mlp` to predict the targets of `data` from its inputs.
    pub fn fit(mut self, mlp: &mut Mlp, loss: Loss, data: &Dataset) -> Result<History> {
        let prepare = |data: &Dataset| examples::prepare(data, &mlp.architecture, loss);
        self.validation = self.validation.as_ref().map(prepare).transpose()?;
        let (data, device) = (prepare(data)?, mlp.device);
        if let Some(partly_frozen) = crate::torch::frozen_objective(mlp, loss) {
            return self.minimize(&partly_frozen, &data);
        }
        mlp.change_weights(|architecture, weights| {
            self.minimize(&Objective::of_mlp(architecture, weights, loss, device), &data)
        })?
    }

    /// Minimises `objective` over `data`.
    pub fn minimize(self, objective: &Objective, data: &Dataset) -> Result<History> {
        self.check()?;
        epochs::run(self, objective, Source::Fixed(data), stepper::choose)
    }

    /// Minimises `objective` for `steps` steps, on rows that are never used twice.
    ///
    /// `draw(rows, rng)` makes that many new rows from `rng` alone, always of one shape. An epoch is one such
    /// draw, for at most 100 steps; the number of epochs set is not used.
    pub fn minimize_drawn(
        self,
        objective: &Objective,
        steps: usize,
        mut draw: impl FnMut(usize, &mut Rng) -> Result<Dataset>,
    ) -> Result<History> {
        self.check()?;
        Error::check(steps > 0, "the step count", steps, "at least 1")?;
        epochs::run(self, objective, Source::Drawn { steps, draw: &mut draw }, stepper::choose)
    }

    /// Sets the epoch count, unless the caller sets or has set it.
    pub(crate) fn suggest_epochs(mut self, epochs: usize) -> Self {
        if !self.has_epochs {
            self.settings.epochs = epochs;
        }
        self
    }

    /// Refuses validation data other than an ensemble's `own`, which says who holds out each row.
    pub(crate) fn check_validation(&self, own: Option<&Dataset>) -> Result<()> {
        let is_own = |data: &Dataset| own.is_some_and(|own| own.checksum() == data.checksum());
        let allowed = "left to the ensemble, whose members each hold out their own rows";
        Error::check(self.validation.as_ref().is_none_or(is_own), "validation", "set", allowed)
    }

    /// Its [stop flag](Self::stop_flag).
    pub(crate) fn stop(&self) -> Option<&'a AtomicBool> {
        self.stop
    }

    /// Whether it minimises the loss alone, with no weight decay.
    pub(crate) fn is_unpenalised(&self) -> bool {
        let (Optimizer::Sgd(Sgd { weight_decay, .. }) | Optimizer::Adam(Adam { weight_decay, .. })) =
            self.settings.optimizer;
        weight_decay == 0.0
    }

    fn check(&self) -> Result<()> {
        let Settings { optimizer, schedule, clip_norm, batch_size, epochs, patience, .. } =
            self.settings;
        optimizer.check()?;
        schedule.check()?;
        let count = |name, n| Error::check((1..=1 << 30).contains(&n), name, n, "1 to 2^30");
        count("the batch size", batch_size)?;
        count("the epoch count", epochs)?;
        if let Some(limit) = clip_norm {
            Error::check(limit > 0.0, "the gradient's largest norm", limit, "above 0")?;
        }
        if let Some(patience) = patience {
            count("the patience", patience)?;
            Error::check(
                self.validation.is_some(),
                "validation",
                "absent",
                "set for early stopping",
            )?;
        }
        Ok(())
    }
}
