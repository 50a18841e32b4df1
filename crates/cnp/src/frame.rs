//! A context as the network sees it, and the way back from the network's outputs to y.

use ndarray::{ArrayRef2, Axis};
use serde::{Deserialize, Serialize};

use crate::examples::Example;
use crate::history::{History, Setting, WINDOW, season};
use crate::population::{Population, Posterior};
use crate::transform::Transform;
use crate::{Cnp, Error, Result, Task};

/// A classical model whose prediction the network corrects. It sets each task's level and scale.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Guide {
    /// Exponential smoothing of the context alone.
    Smoothing,
    /// A process around the mean of related series.
    Population(Box<Population>),
}

/// The units of the network's answer for one value: where its 0 lies under the output's transform,
/// and how large its 1 is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Anchor {
    pub centre: f64,
    pub scale: f64,
    /// What calibration goes by: the size of the series, that of the context, and the target's
    /// distance from the context.
    pub traits: [f64; 3],
    /// The scale beside those of other values. Beta weighs a gradient by it, as by the network's own.
    pub doubt: f64,
    /// A simple forecast that the network's is combined with, and its weight.
    pub rival: Option<[f64; 2]>,
}

/// One context.
#[derive(Debug, Clone)]
pub(crate) struct Frame<'a> {
    model: &'a Cnp,
    /// The network's rows.
    pub rows: Vec<f32>,
    view: View<'a>,
}

#[derive(Debug, Clone)]
enum View<'a> {
    /// In the units of the training data.
    Fixed,
    /// Smoothing has no point to start from.
    Empty,
    History(Box<History>, Option<Timeline>),
    Population(Posterior<'a>),
}

/// All the points of a context whose step and season were found in it.
#[derive(Debug, Clone)]
struct Timeline {
    origin: f64,
    step: f64,
    times: Vec<f64>,
    y: Vec<f64>,
    setting: Setting,
}

impl Cnp {
    /// The frame of these points, which have the right columns.
    pub(crate) fn frame(&self, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Frame<'_>> {
        Ok(match &self.description.guide {
            None => {
                Frame { model: self, rows: self.description.units.points(x, y)?, view: View::Fixed }
            }
            Some(Guide::Population(all)) => {
                Frame::of_posterior(self, all.condition(None, &self.description.units, x, y)?)
            }
            Some(Guide::Smoothing) => match Timeline::new(x, y)? {
                Some(timeline) => timeline.frame(self, usize::MAX),
                None => Frame { model: self, rows: Vec::new(), view: View::Empty },
            },
        })
    }
}

impl<'a> Frame<'a> {
    /// For a model that is guided by smoothing, and targets whose x is counted in steps.
    pub fn of_history(model: &'a Cnp, history: History) -> Self {
        Self { model, rows: history.context(), view: View::History(history.into(), None) }
    }

    /// For a model that is guided by a population.
    pub fn of_posterior(model: &'a Cnp, (posterior, rows): (Posterior<'a>, Vec<f32>)) -> Self {
        Self { model, rows, view: View::Population(posterior) }
    }

    pub fn model(&self) -> &'a Cnp {
        self.model
    }

    /// The transform of each output.
    pub fn transforms(&self) -> Vec<Transform> {
        match &self.view {
            View::Fixed | View::Empty | View::Population(_) => self.model.transforms(),
            View::History(history, _) => vec![history.transform()],
        }
    }

    /// The network's rows for targets, which hold only inputs, and an anchor for each value.
    pub fn targets(&self, x: &ArrayRef2<f64>) -> Result<(Vec<f32>, Vec<Anchor>)> {
        let units = &self.model.description.units;
        let mut rows = Vec::new();
        let anchors = match &self.view {
            View::Fixed => {
                rows = units.targets(x)?;
                let one = units.y.iter().map(|it| Anchor {
                    centre: it.centre,
                    scale: it.spread,
                    traits: [0.0; 3],
                    doubt: 1.0,
                    rival: None,
                });
                Vec::from_iter(one).repeat(x.nrows())
            }
            View::Population(posterior) => return posterior.targets(x),
            View::Empty if x.is_empty() => Vec::new(),
            View::Empty => {
                let problem = "the pretrained model needs a known point, which sets the scale";
                return Err(Error::Points(problem.into()));
            }
            View::History(history, timeline) => {
                let time = |x: f64| timeline.as_ref().map_or(x, |timeline| timeline.time(x));
                x.iter().map(|&x| history.target(time(x), &mut rows)).collect()
            }
        };
        Ok((rows, anchors))
    }

    /// With the targets of `task`, of which this is the context.
    pub fn example(self, task: &Task) -> Result<Example> {
        let (x, y) = (&task.target_x, &task.target_y);
        match self.view {
            View::Fixed => return Ok([self.rows, self.model.description.units.points(x, y)?]),
            View::Empty => return Ok(Example::default()),
            _ => {}
        }
        let known =
            Vec::from_iter((0..y.nrows()).filter(|&row| y.row(row).iter().any(|y| !y.is_nan())));
        let ((inputs, anchors), transforms) =
            (self.targets(&x.select(Axis(0), &known))?, self.transforms());
        let (mut rows, shape) = (Vec::new(), self.model.network.shape);
        for ((inputs, anchors), row) in
            inputs.chunks(shape.inputs).zip(anchors.chunks(shape.outputs)).zip(known)
        {
            rows.extend(inputs);
            for ((&y, anchor), transform) in y.row(row).iter().zip(anchors).zip(&transforms) {
                rows.push(if y.is_nan() { 0.0 } else { anchor.error(transform.apply(y)) });
            }
            let weight =
                |anchor: &Anchor| (anchor.doubt as f32).powf(2.0 * self.model.description.beta);
            let marks = y.row(row).into_iter().zip(anchors);
            rows.extend(marks.map(|(y, anchor)| if y.is_nan() { 0.0 } else { weight(anchor) }));
        }
        Ok([self.rows, rows])
    }

    /// The network sees only the latest points of a long series. For a target at `x` that lies
    /// before those, this is the number of points of which it should see the latest instead.
    pub fn cut_for(&self, x: f64) -> Option<usize> {
        let View::History(_, Some(timeline)) = &self.view else { return None };
        let before = timeline.times.partition_point(|&time| time < timeline.time(x));
        let cut = (before + WINDOW / 4).next_multiple_of(WINDOW / 2).max(WINDOW);
        (cut < timeline.times.len()).then_some(cut)
    }

    /// The frame of the points before a [`cut_for`](Self::cut_for).
    pub fn cut(&self, points: usize) -> Self {
        match &self.view {
            View::History(_, Some(timeline)) => timeline.frame(self.model, points),
            _ => self.clone(),
        }
    }
}

impl Timeline {
    fn new(x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Option<Self>> {
        let mut points =
            Vec::from_iter(x.iter().copied().zip(y.iter().copied()).filter(|it| !it.1.is_nan()));
        points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (x, y): (Vec<_>, Vec<_>) = points.into_iter().unzip();
        let Some(&origin) = x.last() else { return Ok(None) };
        crate::history::check_sizes(x.iter().chain(&y).copied())?;
        let step = season::usual_gap([&x[..]]).unwrap_or(1.0);
        let mut timeline = Self { origin, step, times: Vec::new(), y, setting: Setting::default() };
        timeline.times = x.iter().map(|&x| timeline.time(x)).collect();
        timeline.setting.season = season::find(&[(&timeline.times, &timeline.y)], &[]);
        Ok(Some(timeline))
    }

    /// In steps, without the rounding errors that would depend on the units of x.
    fn time(&self, x: f64) -> f64 {
        (((x - self.origin) / self.step).clamp(-1e9, 1e9) * 1e4).round() / 1e4
    }

    /// Of the first `points`.
    fn frame<'a>(&self, model: &'a Cnp, points: usize) -> Frame<'a> {
        let points = points.min(self.y.len());
        let history = History::new(&self.times[..points], &self.y[..points], self.setting);
        Frame {
            model,
            rows: history.context(),
            view: View::History(history.into(), Some(self.clone())),
        }
    }
}

/// Leaves a small input as it is, and keeps a large one within the network's reach.
pub(crate) fn squash(value: f64) -> f64 {
    let (size, knee) = (value.abs(), 2.0);
    if size <= knee {
        value
    } else {
        (knee + ((size - knee) as f32).ln_1p().min(8.0) as f64).copysign(value)
    }
}
