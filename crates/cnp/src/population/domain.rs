//! Where the points of related series lie: the knots that their curves are kept at, and the
//! coordinates that a kernel measures distance in.

use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use crate::covariates::Encoding;
use crate::{Columns, Member};

/// The most knots of a grid that the series share, and the most along an axis otherwise.
const MOST_KNOTS: [usize; 2] = [1_024, 64];
/// How many quantiles describe an axis.
const QUANTILES: usize = 33;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Domain {
    /// The numeric inputs that vary within a series.
    pub axes: Vec<usize>,
    quantiles: Vec<Vec<f64>>,
    /// In rising order. They lie along the first axis, or on a grid of all the axes.
    knots: Vec<Vec<f64>>,
    /// The inputs that are constant in a series, and those that vary but have no knots.
    pub constant: Encoding,
    pub varying: Encoding,
}

/// One point.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    /// The knots around it, with weights that add up to 1.
    pub near: Vec<(usize, f64)>,
    /// Along each axis, from 0 to 1 over the training data: by value, and by rank.
    pub coordinates: Vec<[f64; 2]>,
    pub constant: Vec<f64>,
    pub varying: Vec<f64>,
}

impl Domain {
    /// Of `members`, each of which has a point. It is absent if no numeric input varies.
    pub fn learn(members: &[&Member], columns: &Columns) -> Option<Self> {
        let axes = Vec::from_iter(columns.varying().filter(|&input| !columns.is_text(input)));
        let rows = Vec::from_iter(members.iter().flat_map(|member| member.x.outer_iter()));
        let sorted = |input: usize| {
            let mut values = Vec::from_iter(rows.iter().map(|row| row[input]));
            values.sort_by(f64::total_cmp);
            values
        };
        let spaced = |values: Vec<f64>| {
            Vec::from_iter(
                (0..QUANTILES).map(|at| values[at * (values.len() - 1) / (QUANTILES - 1)]),
            )
        };
        let quantiles = axes.iter().map(|&input| spaced(sorted(input))).collect();
        let distinct = |axes: &[usize]| {
            let mut all = Vec::from_iter(rows.iter().map(|row| row.select(Axis(0), axes).to_vec()));
            all.sort_by(|a, b| a.partial_cmp(b).expect("every x is finite"));
            all.dedup();
            Some(all).filter(|all| {
                all.len() <= MOST_KNOTS[0].min(rows.len() / members.len().div_ceil(4).clamp(3, 20))
            })
        };
        let first = axes.get(..1)?;
        let knots = distinct(&axes).or_else(|| distinct(first)).unwrap_or_else(|| {
            let values = sorted(first[0]);
            let count =
                (rows.len() / members.len()).max((rows.len() / 30).min(24)).clamp(2, MOST_KNOTS[1]);
            let inner = (1..count - 1).map(|at| (2 * at + 1) * values.len() / (2 * count));
            let mut knots = Vec::from_iter(
                [0].into_iter().chain(inner).chain([values.len() - 1]).map(|at| vec![values[at]]),
            );
            knots.dedup();
            knots
        });
        let kind = |input: usize| (input, columns.is_text(input));
        let firsts = Vec::from_iter(members.iter().map(|member| member.x.row(0)));
        let constant = Encoding::learn(columns.constant.iter().copied().map(kind), &firsts);
        let others = columns.varying().filter(|input| !axes[..knots[0].len()].contains(input));
        let varying = Encoding::learn(others.map(kind), &rows);
        Some(Self { axes, quantiles, knots, constant, varying })
    }

    pub fn knots(&self) -> usize {
        self.knots.len()
    }

    /// Whether it is usable for this many inputs.
    pub fn fits(&self, inputs: usize) -> bool {
        let width = self.knots.first().map_or(0, Vec::len);
        (1..=self.axes.len()).contains(&width)
            && self.knots.iter().all(|knot| knot.len() == width)
            && self.axes.iter().all(|&input| input < inputs)
            && self.quantiles.len() == self.axes.len()
            && self.quantiles.iter().all(|all| all.len() == QUANTILES)
            && self.constant.fits(inputs)
            && self.varying.fits(inputs)
    }

    pub fn place(&self, x: ArrayView1<f64>) -> Place {
        let coordinates = self.axes.iter().enumerate().map(|(axis, &input)| {
            let (all, x, linear) = (&self.quantiles[axis], x[input], self.along(axis, x[input]));
            let [below, through] =
                [all.partition_point(|&it| it < x), all.partition_point(|&it| it <= x)];
            let rank = match below {
                _ if below < through => (below + through - 1) as f64 / 2.0,
                0 | QUANTILES => return [linear; 2],
                _ => (below - 1) as f64 + (x - all[below - 1]) / (all[below] - all[below - 1]),
            };
            [linear, rank / (QUANTILES - 1) as f64]
        });
        let tame = |value: f64| value.clamp(-6.0, 6.0);
        Place {
            near: self.near(&Vec::from_iter(
                self.axes[..self.knots[0].len()].iter().map(|&input| x[input]),
            )),
            coordinates: coordinates.collect(),
            constant: self.constant.encode(x).map(tame).collect(),
            varying: self.varying.encode(x).map(tame).collect(),
        }
    }

    /// Fills the NaN of a curve: along one axis by straight lines, and otherwise with its mean.
    pub fn fill(&self, curve: &mut [f64]) {
        let known = Vec::from_iter((0..curve.len()).filter(|&knot| !curve[knot].is_nan()));
        let mean = known.iter().map(|&knot| curve[knot]).sum::<f64>() / known.len().max(1) as f64;
        for knot in 0..curve.len() {
            if curve[knot].is_nan() {
                let (before, after) = known.split_at(known.partition_point(|&other| other < knot));
                curve[knot] = match (before.last(), after.first()) {
                    _ if self.knots[0].len() > 1 => mean,
                    (Some(&a), Some(&b)) => {
                        curve[a] + (curve[b] - curve[a]) * self.share(a, b, self.knots[knot][0])
                    }
                    (before, after) => before.or(after).map_or(0.0, |&only| curve[only]),
                };
            }
        }
    }

    fn near(&self, x: &[f64]) -> Vec<(usize, f64)> {
        let after = self.knots.partition_point(|knot| knot[..] < *x);
        match x {
            _ if self.knots.get(after).is_some_and(|knot| knot == x) => vec![(after, 1.0)],
            [_] if after == 0 || after == self.knots() => vec![(after.saturating_sub(1), 1.0)],
            &[x] => {
                let share = self.share(after - 1, after, x);
                vec![(after - 1, 1.0 - share), (after, share)]
            }
            // Off a grid, the nearest knots count by their inverse squared distances.
            _ => {
                let square = |knot: &Vec<f64>| -> f64 {
                    (0..x.len())
                        .map(|axis| {
                            (self.along(axis, knot[axis]) - self.along(axis, x[axis])).powi(2)
                        })
                        .sum()
                };
                let mut near = Vec::from_iter(
                    self.knots.iter().map(|knot| (square(knot) + 1e-18).recip()).enumerate(),
                );
                near.sort_by(|a, b| b.1.total_cmp(&a.1));
                near.truncate(4);
                let sum: f64 = near.iter().map(|knot| knot.1).sum();
                near.into_iter().map(|(knot, weight)| (knot, weight / sum)).collect()
            }
        }
    }

    /// How far `x` lies from knot `a` towards knot `b`.
    fn share(&self, a: usize, b: usize, x: f64) -> f64 {
        (x - self.knots[a][0]) / (self.knots[b][0] - self.knots[a][0])
    }

    fn along(&self, axis: usize, x: f64) -> f64 {
        let (low, high) = (self.quantiles[axis][0], self.quantiles[axis][QUANTILES - 1]);
        ((x - low) / if high > low { high - low } else { 1.0 }).clamp(-1e3, 1e3)
    }
}

impl Place {
    /// A curve here, from its value at each knot.
    pub fn read(&self, curve: impl Fn(usize) -> f64) -> f64 {
        self.near.iter().map(|&(knot, weight)| weight * curve(knot)).sum()
    }
}
