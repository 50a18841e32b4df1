//! The mean curve of related series, the effects of covariates on it, and how series vary around it.

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use super::domain::{Domain, Place};
use crate::covariates::ridge;

/// The most principal components that are kept.
const RANK: usize = 64;
/// The most series that are looked at.
const MOST_SERIES: usize = 1_000;

/// The points of one series that have one output, with its standardised values.
pub(super) type Observed = Vec<(Place, f64)>;

/// Of one output, at each knot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Curves {
    mean: Vec<f32>,
    /// Of each constant covariate.
    effects: Vec<Vec<f32>>,
    /// The principal components of the series around their means.
    factors: Vec<Vec<f32>>,
    /// The logarithm of the series' standard deviation, less that over all knots.
    ln_size: Vec<f32>,
    /// The mean over the knots, and the effect of each varying input everywhere.
    centre: f64,
    slopes: Vec<f64>,
}

/// What the curves say of one point.
#[derive(Debug, Clone)]
pub(super) struct Site {
    pub coordinates: Vec<[f64; 2]>,
    /// The mean is the sum of these two: what the mean curve adds to its centre, and all else.
    pub shape: f64,
    pub base: f64,
    pub ln_size: f64,
    pub factors: Array1<f64>,
}

impl Curves {
    pub fn fit(domain: &Domain, series: &[&Observed]) -> Self {
        let series = series.iter().step_by(series.len().div_ceil(MOST_SERIES).max(1));
        let series = Vec::from_iter(series.filter(|points| !points.is_empty()));
        let (count, width) = (series.len().max(1), domain.varying.width());
        let (mut mean, mut slopes) =
            (Array1::<f64>::zeros(domain.knots()), Array1::<f64>::zeros(width));
        let mut rests = Array2::zeros((count, domain.knots()));
        // Series may cover different knots, so the mean and their own curves are fitted in turn.
        for round in 0..8 {
            let rest = |(place, value): &(Place, f64)| {
                value - place.read(|knot| mean[knot]) - slopes.dot(&ndarray::aview1(&place.varying))
            };
            if round == 0 {
                mean = at_knots(
                    domain,
                    series.iter().flat_map(|points| points.iter()).map(|it| (&it.0, it.1)),
                );
                continue;
            }
            let (mut gram, mut right) = (Array2::zeros((width, width)), Array2::zeros((width, 1)));
            for (points, mut curve) in series.iter().zip(rests.outer_iter_mut()) {
                curve.assign(&at_knots(domain, points.iter().map(|point| (&point.0, rest(point)))));
                // Differences between neighbours are free of a series' own level.
                let pairs = points.len() - 1;
                let inputs = Array2::from_shape_fn((pairs, width), |(at, input)| {
                    points[at + 1].0.varying[input] - points[at].0.varying[input]
                });
                gram += &inputs.t().dot(&inputs);
                right += &inputs.t().dot(&Array2::from_shape_fn((pairs, 1), |(at, _)| {
                    rest(&points[at + 1]) - rest(&points[at])
                }));
            }
            let change = rests.mean_axis(Axis(0)).expect("it has a row");
            rests -= &change;
            mean += &change;
            slopes += &ridge(&gram, &right, 1.0).column(0);
        }
        let covariates = Array2::from_shape_fn((count, domain.constant.width()), |(at, input)| {
            series.get(at).map_or(0.0, |points| points[0].0.constant[input])
        });
        let effects = regress(&covariates, &mut mean, &mut rests);

        let variances = rests.pow2().sum_axis(Axis(0));
        let usual = variances.mean().unwrap_or(0.0).max(1e-12);
        let ln_size = variances
            .mapv(|it| ((it / usual * count as f64 + 0.5) / (count as f64 + 0.5)).ln() / 2.0);
        let single =
            |values: ndarray::ArrayView1<f64>| values.iter().map(|&value| value as f32).collect();
        Self {
            centre: mean.mean().unwrap_or(0.0),
            mean: single(mean.view()),
            effects: effects.columns().into_iter().map(single).collect(),
            factors: components(&rests).outer_iter().map(single).collect(),
            ln_size: single(ln_size.view()),
            slopes: slopes.to_vec(),
        }
    }

    /// Whether they are usable on `domain`.
    pub fn fit_in(&self, domain: &Domain) -> bool {
        let all_have = |rows: &[Vec<f32>], width: usize| rows.iter().all(|row| row.len() == width);
        [self.mean.len(), self.effects.len(), self.factors.len(), self.ln_size.len()]
            == [domain.knots(); 4]
            && all_have(&self.effects, domain.constant.width())
            && all_have(&self.factors, self.factors[0].len())
            && self.slopes.len() == domain.varying.width()
    }

    pub fn site(&self, place: &Place) -> Site {
        let effect = |knot: usize| {
            self.effects[knot].iter().zip(&place.constant).map(|(&a, b)| f64::from(a) * b).sum()
        };
        let sloped: f64 = self.slopes.iter().zip(&place.varying).map(|(a, b)| a * b).sum();
        let factor = |index: usize| place.read(|knot| self.factors[knot][index].into());
        Site {
            coordinates: place.coordinates.clone(),
            shape: place.read(|knot| self.mean[knot].into()) - self.centre,
            base: self.centre + place.read(effect) + sloped,
            ln_size: place.read(|knot| self.ln_size[knot].into()),
            factors: Array1::from_shape_fn(self.factors[0].len(), factor),
        }
    }
}

/// The weighted mean of the values around each knot.
fn at_knots<'a>(domain: &Domain, points: impl Iterator<Item = (&'a Place, f64)>) -> Array1<f64> {
    let mut sums = vec![(0.0, 0.0); domain.knots()];
    for (place, value) in points {
        for &(knot, weight) in &place.near {
            sums[knot] = (sums[knot].0 + weight * weight * value, sums[knot].1 + weight * weight);
        }
    }
    let mut curve = Vec::from_iter(
        sums.into_iter().map(|(sum, weight)| if weight > 0.02 { sum / weight } else { f64::NAN }),
    );
    domain.fill(&mut curve);
    curve.into()
}

/// Regresses the series' curves on their covariates, with the ridge penalty that predicts left-out
/// series best, so that no covariate can stand for one series. It leaves those errors in `rests`.
fn regress(
    covariates: &Array2<f64>,
    mean: &mut Array1<f64>,
    rests: &mut Array2<f64>,
) -> Array2<f64> {
    let centres = covariates.mean_axis(Axis(0)).expect("it has a row");
    let (centred, count) = (covariates - &centres, covariates.nrows() as f64);
    let gram = centred.t().dot(&centred);
    let fits = [1e9, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01].map(|penalty| {
        let solved = ridge(&gram, &centred.t().to_owned(), penalty * count);
        let effects = solved.dot(&*rests);
        let leverage = (&centred * &solved.t()).sum_axis(Axis(1)) + count.recip();
        let errors = (&*rests - centred.dot(&effects))
            / (1.0 - leverage).mapv(|it| it.max(0.05)).insert_axis(Axis(1));
        (errors.pow2().sum(), effects, errors)
    });
    let (_, effects, errors) =
        fits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("it has some");
    *mean -= &centres.dot(&effects);
    *rests = errors;
    effects
}

/// `[knots, rank]`, whose product with its transpose is about the covariance of the `rests`.
fn components(rests: &Array2<f64>) -> Array2<f64> {
    let (count, knots) = rests.dim();
    let Ok(svd) = faer::Mat::from_fn(count, knots, |row, knot| rests[[row, knot]]).thin_svd()
    else {
        return Array2::zeros((knots, 0));
    };
    let shape = (knots, count.min(knots).min(RANK));
    Array2::from_shape_fn(shape, |at| svd.V()[at] * svd.S()[at.1] / (count as f64).sqrt())
}
