//! The population's process, given some points of one series, and the network's rows from it.

use ndarray::{Array2, ArrayRef2, aview1};

use super::curves::{Curves, Site};
use super::domain::Place;
use super::process::{Factor, Kernel, Point, factors, student};
use super::{Output, Population};
use crate::frame::{Anchor, squash};
use crate::units::Units;
use crate::{Error, Result, points};

/// How many of the network's inputs each output brings.
pub(super) const FEATURES: usize = 8;
/// The most points that the process is given. The network sees all of them.
const MOST_POINTS: usize = 384;
/// The logarithm of the prior density of a series on a level of its own.
const STRANGER: f64 = -9.0;

/// Of all the outputs.
#[derive(Debug, Clone)]
pub(crate) struct Posterior<'a> {
    population: &'a Population,
    units: &'a Units,
    outputs: Vec<Conditioned<'a>>,
}

/// One output, in its standardised units.
#[derive(Debug, Clone)]
struct Conditioned<'a> {
    output: &'a Output,
    curves: &'a Curves,
    kernel: Kernel,
    points: Vec<Point>,
    factors: Array2<f64>,
    factor: Factor,
    /// The whitened distances of the aligned values from the mean.
    white: Vec<f64>,
    alignment: Alignment,
    /// The mean of the aligned values, and how many there are.
    level: f64,
    count: usize,
    /// What the series' own points make of the process's scale.
    scale: f64,
}

/// Moves a series that is unlike all in training among them: a value is `shift`, plus `gain` times
/// the population's mean, plus `scale` times the aligned value's distance from that mean.
#[derive(Debug, Clone, Copy)]
struct Alignment {
    shift: f64,
    gain: f64,
    scale: f64,
}

impl<'a> Posterior<'a> {
    /// With the network's rows for the context. `curves` has those of each output.
    pub(super) fn new(
        population: &'a Population,
        curves: &'a [Curves],
        units: &'a Units,
        x: &ArrayRef2<f64>,
        y: &ArrayRef2<f64>,
    ) -> Result<(Self, Vec<f32>)> {
        let mut order =
            Vec::from_iter((0..x.nrows()).filter(|&row| y.row(row).iter().any(|y| !y.is_nan())));
        points::sort(&mut order, x, y);
        let places = Vec::from_iter(order.iter().map(|&row| population.domain.place(x.row(row))));
        let (mut outputs, mut all) = (Vec::new(), Vec::new());
        for ((output, curves), y) in population.outputs.iter().zip(curves).zip(y.columns()) {
            let values =
                order.iter().map(|&row| output.standardise(y[row])).collect::<Result<Vec<_>>>()?;
            let sites = Vec::from_iter(places.iter().map(|place| curves.site(place)));
            outputs.push(Conditioned::new(output, curves, &sites, &values)?);
            all.push((sites, values));
        }
        let (posterior, mut rows) = (Self { population, units, outputs }, Vec::new());
        for (at, (&row, place)) in order.iter().zip(&places).enumerate() {
            posterior.push_inputs(x.row(row), place, &mut rows)?;
            let mut y = Vec::new();
            for (one, (sites, values)) in posterior.outputs.iter().zip(&all) {
                let (site, point) = (&sites[at], one.kernel.point(&sites[at]));
                let value =
                    Some(one.alignment.apply(values[at], point.mean)).filter(|it| !it.is_nan());
                one.push(
                    site,
                    &point,
                    [value.unwrap_or(point.mean), one.output.within, 0.0],
                    &mut rows,
                );
                y.push(value.map(|value| {
                    ((value - one.level) / one.output.within).clamp(-1e3, 1e3) as f32
                }));
            }
            rows.extend(
                y.iter().map(|y| y.unwrap_or(0.0)).chain(y.iter().map(|y| f32::from(y.is_some()))),
            );
        }
        Ok((posterior, rows))
    }

    /// The network's rows for targets, and the process's own prediction of each value.
    pub fn targets(&self, x: &ArrayRef2<f64>) -> Result<(Vec<f32>, Vec<Anchor>)> {
        let places = Vec::from_iter(x.outer_iter().map(|x| self.population.domain.place(x)));
        let all = Vec::from_iter(self.outputs.iter().map(|one| one.predict(&places)));
        let (mut rows, mut anchors) = (Vec::new(), Vec::new());
        for (at, (x, place)) in x.outer_iter().zip(&places).enumerate() {
            self.push_inputs(x, place, &mut rows)?;
            for (one, found) in self.outputs.iter().zip(&all) {
                let (site, point, [mean, std_dev, distance]) = &found[at];
                one.push(site, point, [*mean, *std_dev, *distance], &mut rows);
                let (Output { unit, centre, .. }, Alignment { shift, gain, scale }) =
                    (one.output, one.alignment);
                anchors.push(Anchor {
                    centre: centre
                        + unit * (shift + gain * point.mean + scale * (mean - point.mean)),
                    scale: unit * scale * std_dev,
                    doubt: (std_dev / one.output.within).clamp(0.03, 5.0),
                    rival: None,
                    traits: [shift + gain * one.level, (one.count as f64).ln_1p(), *distance],
                });
            }
        }
        Ok((rows, anchors))
    }

    fn push_inputs(
        &self,
        x: ndarray::ArrayView1<f64>,
        place: &Place,
        rows: &mut Vec<f32>,
    ) -> Result<()> {
        for &input in &self.population.domain.axes {
            rows.push(self.units.x[input].apply(x[input])?);
        }
        let ranks = place.coordinates.iter().map(|[_, rank]| squash(4.0 * rank - 2.0));
        rows.extend(
            place.constant.iter().chain(&place.varying).copied().chain(ranks).map(|it| it as f32),
        );
        Ok(())
    }
}

impl<'a> Conditioned<'a> {
    fn new(output: &'a Output, curves: &'a Curves, sites: &[Site], values: &[f64]) -> Result<Self> {
        let kernel = output.hyper.kernel();
        let known = Vec::from_iter((0..values.len()).filter(|&at| !values[at].is_nan()));
        let (count, given) = (known.len(), known.len().min(MOST_POINTS));
        let given = Vec::from_iter((0..given).map(|at| known[at * count / given]));
        let chosen = Vec::from_iter(given.iter().map(|&at| sites[at].clone()));
        let (points, factors) =
            (Vec::from_iter(chosen.iter().map(|site| kernel.point(site))), factors(&chosen));
        let factor = kernel.factor(&points, &factors.dot(&factors.t()))?;
        let (seen, means) =
            (given.iter().map(|&at| values[at]), points.iter().map(|point| point.mean));
        let alignment = Alignment::find(
            output,
            kernel.freedom,
            &factor,
            &Vec::from_iter(seen.clone()),
            &Vec::from_iter(means.clone()),
        );
        let white = factor.whiten(
            seen.zip(means).map(|(value, mean)| alignment.apply(value, mean) - mean).collect(),
            1,
        );
        let square = aview1(&white).dot(&aview1(&white));
        let scale =
            ((kernel.freedom + square) / (kernel.freedom + white.len() as f64 - 2.0)).sqrt();
        let aligned =
            known.iter().map(|&at| alignment.apply(values[at], kernel.point(&sites[at]).mean));
        let level = aligned.sum::<f64>() / count.max(1) as f64;
        Ok(Self {
            output,
            curves,
            kernel,
            points,
            factors,
            factor,
            white,
            alignment,
            level,
            count,
            scale,
        })
    }

    /// At each place, the aligned mean and standard deviation, and the distance from the context.
    fn predict(&self, places: &[Place]) -> Vec<(Site, Point, [f64; 3])> {
        let sites = Vec::from_iter(places.iter().map(|place| self.curves.site(place)));
        let points = Vec::from_iter(sites.iter().map(|site| self.kernel.point(site)));
        let (seen, mut cross) = (self.points.len(), Vec::new());
        if seen > 0 && !sites.is_empty() {
            let empirical = factors(&sites).dot(&self.factors.t());
            let between = |((target, at), &empirical): ((usize, usize), &f64)| {
                self.kernel.between(&points[target], &self.points[at], empirical)
            };
            cross =
                self.factor.whiten(empirical.indexed_iter().map(between).collect(), sites.len());
        }
        let each = sites.into_iter().zip(points).enumerate().map(|(at, (site, point))| {
            let cross = aview1(&cross[at * seen..][..seen]);
            let prior = self.kernel.variance(&point, site.factors.dot(&site.factors));
            let std_dev = self.scale * (prior - cross.dot(&cross)).max(1e-10 * prior).sqrt();
            let square = |other: &Point| {
                point.coordinates.iter().zip(&other.coordinates).map(|(a, b)| (a - b).powi(2)).sum()
            };
            let distance =
                (self.points.iter().map(square).fold(1.0, f64::min).sqrt() + 0.02).ln() + 2.0;
            let found = [point.mean + cross.dot(&aview1(&self.white)), std_dev, distance];
            (site, point, found)
        });
        each.collect()
    }

    /// The network's inputs for a point with this value or prediction.
    fn push(
        &self,
        site: &Site,
        point: &Point,
        [value, std_dev, distance]: [f64; 3],
        rows: &mut Vec<f32>,
    ) {
        let within = self.output.within;
        let features: [f64; FEATURES] = [
            squash((value - self.level) / within),
            squash((value - point.mean) / within),
            (std_dev / within).ln().clamp(-8.0, 4.0) / 2.0,
            distance,
            squash(site.shape / within) + site.ln_size / 2.0,
            squash(self.level),
            self.scale.ln().clamp(-4.0, 4.0),
            (self.count as f64).ln_1p().min(6.0) - 1.5,
        ];
        rows.extend(features.map(|feature| feature as f32));
    }
}

impl Alignment {
    const NONE: Self = Self { shift: 0.0, gain: 1.0, scale: 1.0 };

    /// The likeliest of three: the series is like the others, is shifted, or is a multiple of them.
    fn find(output: &Output, freedom: f64, factor: &Factor, values: &[f64], means: &[f64]) -> Self {
        let count = values.len();
        if count == 0 {
            return Self::NONE;
        }
        let white = factor.whiten([values, means, &vec![1.0; count]].concat(), 3);
        let [white_values, white_means, ones] =
            [0, 1, 2].map(|part| aview1(&white[part * count..][..count]));
        let zero = -output.centre / output.unit;
        let size =
            |all: &[f64]| all.iter().map(|it| (it - zero).powi(2)).sum::<f64>() / count as f64;
        let ratio = (size(values) / (size(means) + output.within.powi(2))).sqrt();
        let can_scale = output.transform.logarithm.is_none() && ratio > 1e-9 && count > 1;

        let own = &white_values - &white_means;
        let mut best = (student(freedom, count, own.dot(&own)), Self::NONE);
        for gain in [1.0].into_iter().chain(can_scale.then_some(ratio)) {
            let rest = &white_values - gain * &white_means;
            let shift = rest.dot(&ones) / ones.dot(&ones);
            let square = (rest - shift * &ones).pow2().sum() / (gain * gain);
            let spread = (count - 1) as f64 * gain.ln() + 0.5 * ones.dot(&ones).ln();
            let evidence =
                STRANGER + student(2.0, count - 1, square) - spread - f64::from(gain != 1.0) * 3.0;
            if evidence > best.0 {
                best = (
                    evidence,
                    Self {
                        shift,
                        gain,
                        scale: gain * ((2.0 + square) / (1.0 + count as f64)).sqrt(),
                    },
                );
            }
        }
        best.1
    }

    fn apply(self, value: f64, mean: f64) -> f64 {
        mean + (value - self.shift - self.gain * mean) / self.scale
    }
}

impl Output {
    /// Of a y in the data's units. NaN stays.
    pub fn standardise(&self, y: f64) -> Result<f64> {
        let value = (self.transform.apply(y) - self.centre) / self.unit;
        match y {
            _ if self.transform.refuses(y) => Err(Error::no_logarithm(y)),
            _ if value.abs() > 1e12 => {
                Err(Error::Points(format!("{y:e} lies too far from the training data")))
            }
            _ => Ok(value),
        }
    }
}
