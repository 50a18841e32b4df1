//! Tasks of the training series, each beside a population that has not seen its series.

use nn::Rng;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::variation::Varied;
use crate::examples::{Example, Examples};
use crate::frame::Frame;
use crate::population::{Fold, Population};
use crate::{Cnp, Result, TaskSource};

/// A population that had seen a series would predict it far better than it does a new one, and the
/// network would learn to trust it too much.
pub(super) struct CrossFitted<'a> {
    pub model: &'a Cnp,
    pub population: &'a Population,
    pub folds: Vec<Fold>,
    pub tasks: &'a Varied<'a>,
    pub series: usize,
}

impl Examples for CrossFitted<'_> {
    fn largest(&self) -> [usize; 2] {
        self.tasks.largest()
    }

    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let (member, task) = self.tasks.draw_in_folds(self.folds.len(), rng);
        let (fold, units) = (&self.folds[member % self.folds.len()], &self.model.description.units);
        let found =
            self.population.condition(Some(fold), units, &task.context_x, &task.context_y)?;
        let mut example = Frame::of_posterior(self.model, found).example(&task)?;
        // Exact covariates would tell the network which series it is. The noise shrinks with the
        // number of series, as a kernel density's width does.
        let covariates = self.population.covariates();
        let blur = (self.series as f32).powf(-(4.0 + covariates.len() as f32).recip());
        for input in covariates {
            let noise = blur * rng.sample::<f32, _>(StandardNormal);
            let rows = example
                .iter_mut()
                .flat_map(|rows| rows.chunks_mut(self.model.network.shape.point()));
            rows.for_each(|row| row[input] += noise);
        }
        Ok(example)
    }
}
