//! Scoring any way of predicting on series, each time with the same contexts.

use nn::Rng;
use rand::Rng as _;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Member, Series};
use crate::{Error, Prediction, Result, Score, Task};

/// How well the rest of each series was predicted from some of its points.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// Over all outputs, in the data's units.
    pub score: Score,
    /// For each output.
    pub outputs: Vec<Score>,
    /// How many series were scored. Those with no point beside the context are not.
    pub series: usize,
}

impl Series {
    /// Gives `predict` `context` random points of each series, and scores it on the rest, `draws`
    /// times over. A `seed` gives every predictor the same tasks.
    ///
    /// For a model, `predict` is `|task| model.predict(task)`.
    pub fn evaluate(
        &self,
        context: usize,
        draws: usize,
        seed: u64,
        predict: impl Fn(&Task) -> Result<Prediction> + Sync,
    ) -> Result<Evaluation> {
        nn::Error::check(draws > 0, "the number of draws", draws, "at least 1")?;
        let mut seeds = Rng::new(seed);
        let scored = self.members.iter().filter(|member| member.x.nrows() > context);
        let scored: Vec<_> = scored.map(|member| (member, seeds.next_u64())).collect();
        if scored.is_empty() {
            let longest = self.members.iter().map(|member| member.x.nrows()).max().unwrap_or(0);
            return Err(Error::Points(format!(
                "a context of {context} leaves nothing to score: the longest series has {longest} points"
            )));
        }
        let of_member = |&(member, seed): &(&Member, u64)| {
            let (mut rng, mut order) = (Rng::new(seed), Vec::from_iter(0..member.x.nrows()));
            (0..draws).try_fold(vec![Score::default(); self.columns.y.len()], |all, _| {
                order.shuffle(&mut rng);
                let task = Task::of(&member.x, &member.y, order.split_at(context));
                Ok(pooled(all, predict(&task)?.score_outputs(&task.target_y)?))
            })
        };
        let scores = scored.par_iter().map(of_member).collect::<Result<Vec<_>>>()?;
        let outputs = scores.into_iter().reduce(pooled).unwrap_or_default();
        Ok(Evaluation { score: Score::pooled(outputs.clone()), outputs, series: scored.len() })
    }
}

fn pooled(first: Vec<Score>, second: Vec<Score>) -> Vec<Score> {
    first.into_iter().zip(second).map(|(first, second)| Score::pooled([first, second])).collect()
}
