//! Choosing the rows to hold out, and the folds of a cross-validation.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::ensemble::MEMBERS;
use crate::model::feature::Cell;
use crate::model::target::Labels;
use crate::{Error, Result, Rng};

/// Which rows must be held out together.
#[derive(Debug)]
pub(in crate::model) enum Split {
    /// None, and every part gets its share of each class of the first target.
    Stratified,
    /// Those with the same number here.
    Groups(Vec<usize>),
    /// The latest, by these times.
    Time(Vec<f64>),
}

impl Split {
    /// A place in [0, 1) for each of `rows`, such that the rows in any range of places can be held
    /// out. Where the parts are stratified, the only row of a class has none.
    pub fn places(&self, labels: &Labels, rows: &[usize], seed: u64) -> Vec<Option<f64>> {
        let (mut places, mut rng) = (vec![None; rows.len()], Rng::new(seed));
        let mut order = Vec::from_iter(0..rows.len());
        let runs: Vec<&[usize]> = match self {
            Self::Stratified => Vec::new(),
            Self::Groups(groups) => {
                order.sort_by_key(|&at| groups[rows[at]]);
                let mut runs =
                    Vec::from_iter(order.chunk_by(|&a, &b| groups[rows[a]] == groups[rows[b]]));
                runs.shuffle(&mut rng);
                runs
            }
            Self::Time(times) => {
                order.sort_by(|&a, &b| times[rows[a]].total_cmp(&times[rows[b]]));
                order.chunk_by(|&a, &b| times[rows[a]] == times[rows[b]]).collect()
            }
        };
        // The rows of a single group or time can only be held out one by one.
        if runs.len() < 2 {
            for class in strata(labels, rows, &mut rng).into_iter().filter(|it| it.len() > 1) {
                let (start, count) = (rng.random::<f64>(), class.len() as f64);
                for (&at, rank) in class.iter().zip(0..) {
                    places[at] = Some((start + f64::from(rank)) / count);
                }
            }
            return places;
        }
        let mut earlier = 0;
        for (rank, run) in runs.iter().enumerate() {
            let place = match self {
                // However large the last run is, it can be held out.
                _ if rank + 1 == runs.len() => 1.0 - 1e-9,
                Self::Time(_) => (earlier as f64 + run.len() as f64 / 2.0) / rows.len() as f64,
                // Groups go by count and not by size, so that a large one leaves no fold empty.
                _ => (rank as f64 + 0.5) / runs.len() as f64,
            };
            run.iter().for_each(|&at| places[at] = Some(place));
            earlier += run.len();
        }
        places
    }

    /// The `rows` that one network trains on, and the `share` that it holds out. Where the parts
    /// are stratified, each class keeps a row to train on.
    pub fn hold_out(
        &self,
        labels: &Labels,
        rows: &[usize],
        share: f64,
        seed: u64,
    ) -> [Vec<usize>; 2] {
        let mut is_held = vec![false; rows.len()];
        if let Self::Stratified = self {
            for class in strata(labels, rows, &mut Rng::new(seed)) {
                let count = ((share * class.len() as f64).round() as usize).min(class.len() - 1);
                class[..count].iter().for_each(|&at| is_held[at] = true);
            }
        } else {
            let places = self.places(labels, rows, seed).into_iter();
            is_held = places.map(|place| place >= Some(1.0 - share)).collect();
        }
        [false, true].map(|held| select(rows, |at| is_held[at] == held))
    }

    /// For each row's place, a bit for each member of an ensemble that holds it out. Each holds out its
    /// own `share`. By time, the first two hold out the latest rows, and the others train on all.
    pub fn holders(&self, places: &[Option<f64>], share: f64) -> Vec<f32> {
        let holds = |member: usize, place: f64| match self {
            Self::Time(_) => member < 2 && place >= 1.0 - share,
            _ => (place - member as f64 * share).rem_euclid(1.0) < share,
        };
        let bits = |place| (0..MEMBERS).map(|it| u32::from(holds(it, place)) << it).sum::<u32>();
        places.iter().map(|place| place.map_or(0, bits) as f32).collect()
    }

    /// The rows to train on and those to score, for each of `count` folds.
    pub fn folds(
        &self,
        labels: &Labels,
        rows: &[usize],
        count: usize,
        seed: u64,
    ) -> Result<Vec<[Vec<usize>; 2]>> {
        let allowed = format!("from 2 to the {} rows", rows.len());
        Error::check((2..=rows.len()).contains(&count), "the count of folds", count, &allowed)?;
        let varies = |differs: &dyn Fn(usize) -> bool| rows.iter().any(|&row| differs(row));
        let can_split = match self {
            Self::Stratified => true,
            Self::Groups(groups) => varies(&|row| groups[row] != groups[rows[0]]),
            Self::Time(times) => varies(&|row| times[row] != times[rows[0]]),
        };
        Error::check(can_split, "the count of groups or times", 1, "at least 2")?;
        let by_time = usize::from(matches!(self, Self::Time(_)));
        // The models' own hold-outs take the seed as it is.
        let places = self.places(labels, rows, !seed).into_iter();
        let blocks =
            Vec::from_iter(places.map(|it| Some((it? * (count + by_time) as f64) as usize)));
        let fold = |fold| {
            let trains =
                |at: usize| if by_time > 0 { blocks[at] < fold } else { blocks[at] != fold };
            let parts = [select(rows, trains), select(rows, |at| blocks[at] == fold)];
            let allowed = "smaller, since a fold has no rows";
            Error::check(
                parts.iter().all(|it| !it.is_empty()),
                "the count of folds",
                count,
                allowed,
            )?;
            Ok(parts)
        };
        (by_time..count + by_time).map(Some).map(fold).collect()
    }
}

/// The indices into `rows` of each class, or of all numbers, shuffled.
fn strata(labels: &Labels, rows: &[usize], rng: &mut Rng) -> Vec<Vec<usize>> {
    let mut classes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, &row) in rows.iter().enumerate() {
        let class = if let Cell::Text(class) = Cell::of(&labels.column, row) { class } else { "" };
        classes.entry(class).or_default().push(at);
    }
    classes.values_mut().for_each(|class| class.shuffle(rng));
    classes.into_values().collect()
}

fn select(rows: &[usize], is_chosen: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..rows.len()).filter(|&at| is_chosen(at)).map(|at| rows[at]).collect()
}
