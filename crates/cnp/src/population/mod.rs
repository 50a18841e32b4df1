//! What related series have in common, as a classical model: a process around their mean curve.
//!
//! It sets the level and the scale of each task, and a network learns only what it misses. With few
//! series that is little, and the process alone is the baseline that a training reports.

mod curves;
mod domain;
mod posterior;
mod process;

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayRef2};
use nn::Rng;
use rand::seq::index;
use serde::{Deserialize, Serialize};

pub(crate) use posterior::Posterior;

use crate::transform::Transform;
use crate::units::{Scale, Units};
use crate::{Columns, Member, Prediction, Result, Task};
use curves::{Curves, Observed};
use domain::Domain;
use process::{Block, Hyper};

/// The most blocks of points that the hyperparameters are fitted to, and the most points of each.
const SAMPLE: [usize; 2] = [128, 32];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Population {
    domain: Domain,
    outputs: Vec<Output>,
    curves: Fold,
}

/// Each output's curves, from some of the series.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Fold(Vec<Curves>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Output {
    transform: Transform,
    /// The mean and standard deviation of the transformed values.
    centre: f64,
    unit: f64,
    /// The usual standard deviation within a series, in that unit.
    within: f64,
    hyper: Hyper,
}

impl Population {
    /// Of `members`, each of which has a point. Unless `log_y` asks for the logarithm, each output
    /// gets the transform that gives left-out series the highest likelihood. It is absent if no
    /// numeric input varies within a series.
    pub fn fit(members: &[&Member], columns: &Columns, log_y: bool) -> Result<Option<Self>> {
        let Some(domain) = Domain::learn(members, columns) else { return Ok(None) };
        let mut outputs = Vec::new();
        for index in 0..columns.y.len() {
            let values =
                members.iter().flat_map(|one| one.y.column(index)).copied().filter(|y| !y.is_nan());
            let candidates =
                if log_y { vec![Transform::of_log_y(true)] } else { Transform::candidates(values) };
            let fits = candidates
                .into_iter()
                .map(|transform| Output::fit(&domain, members, index, transform));
            let fits = fits.collect::<Result<Vec<_>>>()?;
            outputs.extend(fits.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0));
        }
        let mut population = Self { domain, outputs, curves: Fold(Vec::new()) };
        population.update(members)?;
        Ok(Some(population))
    }

    /// Takes the mean and the covariance from these series.
    pub fn update(&mut self, members: &[&Member]) -> Result<()> {
        self.curves = self.folds(members, 1, |_, _| true)?.remove(0);
        Ok(())
    }

    /// For cross-fitting: in each fold, the curves of the series outside it. A series' fold is its
    /// place modulo their number.
    pub fn cross_fit(&self, members: &[&Member]) -> Result<Vec<Fold>> {
        let count = fold_count(members.len());
        self.folds(members, count, |fold, at| at % count != fold)
    }

    fn folds(
        &self,
        members: &[&Member],
        count: usize,
        has: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<Fold>> {
        let mut folds = vec![Fold(Vec::new()); count];
        for (index, output) in self.outputs.iter().enumerate() {
            let all = output.observe(&self.domain, members, index)?;
            for (fold, curves) in folds.iter_mut().enumerate() {
                curves.0.push(curves_of(&self.domain, &all, |at| has(fold, at)));
            }
        }
        Ok(folds)
    }

    /// Given these points, with the network's rows for them. A `fold` replaces its own curves.
    pub fn condition<'a>(
        &'a self,
        fold: Option<&'a Fold>,
        units: &'a Units,
        x: &ArrayRef2<f64>,
        y: &ArrayRef2<f64>,
    ) -> Result<(Posterior<'a>, Vec<f32>)> {
        Posterior::new(self, &fold.unwrap_or(&self.curves).0, units, x, y)
    }

    /// What the process alone says about the targets of `task`.
    pub fn predict(&self, units: &Units, task: &Task) -> Result<Prediction> {
        let (_, anchors) = self
            .condition(None, units, &task.context_x, &task.context_y)?
            .0
            .targets(&task.target_x)?;
        let anchors = Array2::from_shape_vec(task.target_y.dim(), anchors).expect("it is sized");
        let transforms =
            Array2::from_shape_fn(anchors.dim(), |(_, output)| self.outputs[output].transform);
        Prediction::of_normals(anchors.map(|it| it.centre), anchors.map(|it| it.scale), transforms)
    }

    pub fn transforms(&self) -> Vec<Transform> {
        self.outputs.iter().map(|output| output.transform).collect()
    }

    /// The model's inputs that the network's rows begin with.
    pub fn axes(&self) -> &[usize] {
        &self.domain.axes
    }

    /// Where the constant covariates lie in the network's rows.
    pub fn covariates(&self) -> Range<usize> {
        self.axes().len()..self.axes().len() + self.domain.constant.width()
    }

    /// How many inputs the network gets.
    pub fn inputs(&self) -> usize {
        let others = self.domain.varying.width() + self.axes().len();
        self.covariates().end + others + posterior::FEATURES * self.outputs.len()
    }

    /// Whether it is usable for a model of this size.
    pub fn fits(&self, inputs: usize, outputs: usize) -> bool {
        self.domain.fits(inputs)
            && [self.outputs.len(), self.curves.0.len()] == [outputs; 2]
            && self.curves.0.iter().all(|curves| curves.fit_in(&self.domain))
            && self
                .outputs
                .iter()
                .all(|it| it.unit > 0.0 && it.within > 0.0 && it.transform.is_sound())
    }
}

impl Output {
    /// With the cross-validated log-likelihood, in the data's units.
    fn fit(
        domain: &Domain,
        members: &[&Member],
        index: usize,
        transform: Transform,
    ) -> Result<(Self, f64)> {
        let known = |one: &&Member| {
            Array1::from_iter(one.y.column(index).iter().copied().filter(|y| !y.is_nan()))
        };
        let known = Vec::from_iter(members.iter().map(known));
        let Scale { centre, spread: unit } =
            Scale::of(known.iter().flatten().map(|&y| transform.apply(y)))?;
        let variances = known
            .iter()
            .filter(|y| y.len() > 1)
            .map(|y| y.mapv(|y| transform.apply(y) / unit).var(1.0));
        let within = Array1::from_iter(variances).mean().unwrap_or(1.0).sqrt().clamp(1e-4, 1.0);
        let mut output = Self { transform, centre, unit, within, hyper: Hyper::default() };
        let (all, folds) = (output.observe(domain, members, index)?, fold_count(members.len()));
        let curves =
            Vec::from_iter((0..folds).map(|fold| curves_of(domain, &all, |at| at % folds != fold)));

        let usable = Vec::from_iter((0..all.len()).filter(|&at| !all[at].is_empty()));
        let parts: usize = usable.iter().map(|&at| all[at].len().div_ceil(SAMPLE[1])).sum();
        let count = (parts / usable.len() * usable.len())
            .min(SAMPLE[0])
            .min(4 * SAMPLE[0] / members[0].y.ncols())
            .max(1);
        let (mut blocks, mut rng, mut stretch) = (Vec::new(), Rng::new(0), 0.0);
        for at in (0..count).map(|block| usable[block * usable.len() / count]) {
            let chosen = index::sample(&mut rng, all[at].len(), all[at].len().min(SAMPLE[1]));
            stretch += chosen
                .iter()
                .map(|point| transform.ln_slope(known[at][point]) - unit.ln())
                .sum::<f64>();
            let (sites, values) = chosen
                .iter()
                .map(|point| (curves[at % folds].site(&all[at][point].0), all[at][point].1))
                .unzip();
            blocks.push(Block::new(sites, values));
        }
        let (hyper, ln_likelihood) = Hyper::fit(&blocks, domain.axes.len(), usable.len());
        output.hyper = hyper;
        // Far from zero a logarithm is nearly linear, and a tie should go to the simpler.
        Ok((output, ln_likelihood + stretch - 2.0 * f64::from(transform.logarithm.is_some())))
    }

    fn observe(&self, domain: &Domain, members: &[&Member], index: usize) -> Result<Vec<Observed>> {
        let of_member = |member: &&Member| {
            let points =
                member.x.outer_iter().zip(member.y.column(index)).filter(|it| !it.1.is_nan());
            points.map(|(x, &y)| Ok((domain.place(x), self.standardise(y)?))).collect()
        };
        members.iter().map(of_member).collect()
    }
}

fn curves_of(domain: &Domain, all: &[Observed], has: impl Fn(usize) -> bool) -> Curves {
    Curves::fit(domain, &Vec::from_iter((0..all.len()).filter(|&at| has(at)).map(|at| &all[at])))
}

/// With few series, leaving many out would make the curves look much worse than they are.
fn fold_count(series: usize) -> usize {
    if series > 200 { 4 } else { series.clamp(2, 12) }
}
