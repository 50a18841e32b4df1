//! Where the training points lay and how closely, which sets how finely a network looks at x.

use credence_kernels::Matrix;
use credence_kernels::ops::{Lattice, Ticks};
use serde::{Deserialize, Serialize};

use crate::network::{Shape, Space, frequencies};
use crate::units::{Scale, Units};
use crate::{Error, Kind, Result, Task, TaskSource};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub axes: Vec<Axis>,
    /// The most points that a training context had.
    pub context: usize,
    /// The height and width of the images, if the points were pixels.
    pub image_size: Option<[usize; 2]>,
}

/// One input.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Axis {
    /// Its least and greatest value, in the data's units.
    pub range: [f64; 2],
    /// How far one task's points reach, in the network's units.
    span: f32,
    /// How far they lie apart.
    gap: f32,
}

/// The most cells of a lattice.
const MOST_CELLS: usize = 1 << 14;
/// The least gap, which an f32 of about 1 still gives to a hundredth.
const FINEST: f32 = 1e-5;

impl Extent {
    /// For a model that has seen no data.
    pub fn guess(inputs: usize) -> Self {
        let axis = Axis { range: [-2.0, 2.0], span: 4.0, gap: 0.25 };
        Self { axes: vec![axis; inputs], context: 16, image_size: None }
    }

    /// From some of the `tasks` of `source`, whose points spread over this many `dimensions`.
    pub fn learn(
        source: &dyn TaskSource,
        tasks: &[Task],
        units: &Units,
        dimensions: usize,
    ) -> Result<Self> {
        let typical = |mut values: Vec<f32>| {
            values.sort_by(f32::total_cmp);
            values[values.len() * 9 / 10]
        };
        let points = typical(tasks.iter().map(|task| task.x(0).count() as f32).collect());
        let points = points.max(source.length().unwrap_or(0) as f32);
        let mut axes = Vec::new();
        for (input, scale) in units.x.iter().enumerate() {
            let (mut low, mut high, mut spans) = (f64::INFINITY, f64::NEG_INFINITY, Vec::new());
            for task in tasks {
                let first = task.x(input).fold(f64::INFINITY, f64::min);
                let last = task.x(input).fold(f64::NEG_INFINITY, f64::max);
                (low, high) = (low.min(first), high.max(last));
                spans.push(((last - first) / scale.spread) as f32);
            }
            // An input may differ only between tasks, or not at all.
            let span = [typical(spans), ((high - low) / scale.spread) as f32]
                .into_iter()
                .find(|&span| span > 0.0);
            let span = span.unwrap_or(1.0);
            let gap = span / (points.powf((dimensions as f32).recip()) - 1.0).max(2.0);
            if gap < FINEST {
                return Err(Error::Points(format!(
                    "along input {}, a series' points lie too close together beside the distance \
                     between series; measure x from the start of each",
                    input + 1
                )));
            }
            axes.push(Axis { range: [low, high], span, gap });
        }
        Ok(Self { axes, context: source.largest()[0], image_size: source.image_size() })
    }

    /// Whether it is usable for this many inputs.
    pub fn fits(&self, inputs: usize) -> bool {
        let is_sound =
            |axis: &Axis| axis.range[0] <= axis.range[1] && axis.span > 0.0 && axis.gap > 0.0;
        let suits = |size: [usize; 2]| inputs == 2 && size.iter().all(|n| (1..=8192).contains(n));
        self.axes.len() == inputs
            && self.axes.iter().all(is_sound)
            && self.image_size.is_none_or(suits)
    }

    /// Those of attention along these `inputs`. Nothing turns faster than the training points could
    /// show, so predictions are smooth between them.
    pub fn frequencies(&self, inputs: impl Iterator<Item = usize>, width: usize) -> Matrix {
        let periods = inputs.map(|input| [2.0 * self.axes[input].span, 2.5 * self.axes[input].gap]);
        frequencies(&Vec::from_iter(periods), width)
    }

    /// The space for a context whose rows are `points`. Training's is that of no points.
    pub fn space(&self, shape: Shape, units: &Units, points: &[f32]) -> Result<Space> {
        let mut lattice = Lattice::default();
        if shape.kind == Kind::Convolutional {
            for (input, scale) in units.x.iter().enumerate() {
                lattice.0.push(match self.image_size {
                    Some(size) => {
                        let (count, pixel) = (size[input], (size[input] as f64).recip());
                        let spacing = (pixel / scale.spread) as f32;
                        Ticks { first: scale.apply(pixel / 2.0)?, spacing, count }
                    }
                    None => {
                        let seen = points.iter().copied().skip(input).step_by(shape.point());
                        let fineness = if shape.inputs == 1 { 3.0 } else { 1.0 };
                        self.axes[input].ticks(*scale, fineness, seen)?
                    }
                });
            }
        }
        if lattice.cells() > MOST_CELLS {
            return Err(Error::Points(format!(
                "the x cover {:?} cells, and the convolutional model takes at most {MOST_CELLS}; \
                 measure x from the start of each series, or choose another model",
                lattice.size()
            )));
        }
        Ok(Space {
            frequencies: self.frequencies(0..self.axes.len(), shape.width),
            shrink: units.zoom.recip() as f32,
            lattice,
        })
    }
}

impl Axis {
    /// Cells that cover the training range, `fineness` to a gap. For `seen` points outside it they
    /// go on by whole cells, so that no cell moves.
    fn ticks(self, scale: Scale, fineness: f32, seen: impl Iterator<Item = f32>) -> Result<Ticks> {
        let (low, high) = (scale.apply(self.range[0])?, scale.apply(self.range[1])?);
        // Training takes time for every cell, so those of a very long series are wider.
        let spacing = self.gap.max(self.span / 512.0) / fineness;
        let (mut first, mut last) = (-2.0f32, ((high - low) / spacing).round() + 2.0);
        let (inside, margin) = (first..=last, (self.span / spacing / 2.0).round());
        for place in seen.map(|x| (x - low) / spacing).filter(|at| !inside.contains(at)) {
            (first, last) = (first.min(place.floor() - margin), last.max(place.ceil() + margin));
        }
        let count = ((last - first) as usize).saturating_add(1);
        Ok(Ticks { first: low + first * spacing, spacing, count })
    }
}
