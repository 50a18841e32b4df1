//! Steps on the CPU for any source of gradients: all-reduce, clipping, and the optimizer's update.

use std::ops::Range;

use credence_kernels::{Matrix, vectorised};
use rayon::prelude::*;

use super::muon::Muon;
use super::objective::OwnLoss;
use super::plan::Plan;
use super::state::State;
use super::stepper::Stepper;
use super::{Objective, Settings};
use crate::share::Share;
use crate::{Dataset, Result, Score};

/// A source of gradients.
pub(crate) trait Gradient {
    /// Gives the mean loss over a `share` of the batch of `step`, and overwrites the `gradient`.
    fn differentiate(
        &mut self,
        weights: &[f32],
        plan: &Plan,
        step: usize,
        share: &Share,
        gradient: &mut [f32],
    ) -> Result<f32>;

    /// As for [`Stepper::score`].
    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score>;

    /// As for [`Stepper::method`].
    fn method(&self) -> &'static str {
        "own kernels"
    }

    /// If it keeps a copy of the weights, this takes up what a listener has done to that.
    fn load(&self, _weights: &mut [f32]) -> Result<()> {
        Ok(())
    }

    /// If it keeps a copy of the weights, this brings that up to date.
    fn store(&self, _weights: &[f32]) -> Result<()> {
        Ok(())
    }
}

/// Asks `G` for each step's gradient, and applies it.
pub(crate) struct Updater<G> {
    source: G,
    settings: Settings,
    /// The gradient and then the loss, so that the ranks pool both at once.
    means: Matrix,
    scratch: Vec<f32>,
    muon: Option<Muon>,
}

impl<G: Gradient> Updater<G> {
    pub fn new(
        source: G,
        objective: &Objective,
        settings: Settings,
        state: &State,
    ) -> Result<Self> {
        source.store(state.weights)?;
        let muon = Muon::new(settings.optimizer, objective, state)?;
        let means = Matrix::zeros(1, state.weights.len() + 1);
        Ok(Self { source, settings, means, scratch: Vec::new(), muon })
    }

    fn take(&mut self, state: &mut State, plan: &Plan, step: usize) -> Result<f32> {
        let (ranks, count) = (self.settings.ranks, state.weights.len());
        let share = ranks.share(plan.rows_of(step).len());
        let means = &mut self.means.floats_mut()[..=count];
        if share.rows.is_empty() {
            means.fill(0.0);
        } else {
            means[count] = self.source.differentiate(
                state.weights,
                plan,
                step,
                &share,
                &mut means[..count],
            )?;
        }
        if ranks.count() > 1 {
            ranks.pool(means, &share, &mut self.scratch);
        }
        let (loss, gradient) = (means[count], &mut means[..count]);
        if let Some(limit) = self.settings.clip_norm {
            let mut all = ndarray::aview_mut1(gradient);
            let factor = limit as f32 / (all.dot(&all).sqrt() + 1e-6);
            if factor < 1.0 {
                all *= factor;
            }
        }
        let (rule, mut all) = (plan.rules[step], state.block());
        if let Some(muon) = &mut self.muon {
            muon.prepare(&all, gradient, rule, plan.first_step + step);
        }
        // From outside the pool, a small piece is not worth waking a thread for.
        let piece = if rayon::current_thread_index().is_some() { 1 << 14 } else { 1 << 20 };
        let pieces: Vec<_> = gradient.chunks(piece).map(|g| (all.take_front(piece), g)).collect();
        pieces.into_par_iter().for_each(|(block, gradient)| {
            vectorised(
                #[inline(always)]
                || rule.apply(block, gradient),
            );
        });
        self.muon.iter().for_each(|muon| muon.apply(state.weights));
        if let Some(average) = &mut state.average {
            // Polynomial-decay averaging (Shamir and Zhang, 2013), over about the last tenth of the steps.
            let share = 10.0 / (plan.first_step + step + 10) as f32;
            let pieces = average.par_chunks_mut(4 * piece).zip(state.weights.par_chunks(4 * piece));
            pieces.for_each(|(average, weights)| {
                let pairs = average.iter_mut().zip(weights);
                vectorised(
                    #[inline(always)]
                    || pairs.for_each(|(mean, weight)| *mean += share * (weight - *mean)),
                );
            });
        }
        self.source.store(state.weights).map(|()| loss)
    }
}

impl<G: Gradient> Stepper for Updater<G> {
    fn run(
        &mut self,
        state: &mut State,
        plan: &Plan,
        mut steps: Range<usize>,
        losses: &mut Vec<f32>,
    ) -> Result<()> {
        self.source.load(state.weights)?;
        steps.try_for_each(|step| self.take(state, plan, step).map(|loss| losses.push(loss)))
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        self.source.score(weights, data)
    }

    fn method(&self) -> &'static str {
        self.source.method()
    }
}

/// Takes the steps inside rayon's pool, where handing work to another thread costs far less.
pub(super) struct InPool<G>(pub Updater<G>);

impl<G: Gradient + Send> Stepper for InPool<G> {
    fn run(
        &mut self,
        state: &mut State,
        plan: &Plan,
        steps: Range<usize>,
        losses: &mut Vec<f32>,
    ) -> Result<()> {
        rayon::scope(|_| self.0.run(state, plan, steps, losses))
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        self.0.score(weights, data)
    }

    fn method(&self) -> &'static str {
        self.0.method()
    }
}

/// The gradient of [`Objective::with_gradient`].
pub(super) struct OwnGradient<'a> {
    pub loss: &'a OwnLoss<'a>,
    pub batch_size: usize,
}

impl Gradient for OwnGradient<'_> {
    fn differentiate(
        &mut self,
        weights: &[f32],
        plan: &Plan,
        step: usize,
        share: &Share,
        gradient: &mut [f32],
    ) -> Result<f32> {
        let batch = plan.data.select(&plan.rows_of(step)[share.rows.clone()])?;
        (self.loss)(&batch, weights, Some(gradient))
    }

    fn score(&self, weights: &[f32], data: &Dataset) -> Result<Score> {
        let mut total = 0.0;
        for batch in data.batches(self.batch_size) {
            let batch = batch?;
            total += f64::from((self.loss)(&batch, weights, None)?) * batch.rows() as f64;
        }
        Ok(Score { loss: total / data.rows() as f64, accuracy: None })
    }
}
