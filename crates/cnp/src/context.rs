//! A context that is encoded once, and then queried and added to.

use std::collections::BTreeMap;
use std::sync::Arc;

use credence_kernels::{Matrix, loss};
use ndarray::{Array2, ArrayRef2, Axis};
use rayon::prelude::*;

use crate::frame::Frame;
use crate::network::Space;
use crate::{Cnp, Error, Kind, Prediction, Result, points};

/// What a [`Cnp`] keeps of the points that it has seen.
#[derive(Debug, Clone)]
pub struct Context<'a> {
    pub(crate) model: &'a Cnp,
    points: usize,
    kept: Kept,
    frame: Frame<'a>,
    space: Space,
    encoded: Vec<Arc<Matrix>>,
}

/// What is needed to add points.
#[derive(Debug, Clone)]
enum Kept {
    /// For the plain model, the sum of the points' encodings.
    Sum(Vec<f64>),
    /// For the others, the points' x and y.
    Points([Array2<f64>; 2]),
}

/// The Normal of one value under its output's transform, with what calibration goes by.
#[derive(Debug, Clone, Copy, Default)]
struct Answer {
    centre: f64,
    spread: f64,
    traits: [f64; 3],
}

impl<'a> Context<'a> {
    pub(crate) fn new(model: &'a Cnp, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Self> {
        points::check_pairs(x, y, model.columns())?;
        // A stray negative value does no harm, but the answer for such a series would stop at zero.
        for (transform, values) in model.transforms().iter().zip(y.columns()) {
            let [below, others] =
                [f64::lt, f64::ge].map(|is| values.iter().filter(|y| is(y, &0.0)).count());
            if transform.never_negative && below > others.max(1) {
                let problem = "most given values of y are negative, and the model predicts none, \
                               since it was trained on none; train it on such series too";
                return Err(Error::Points(problem.into()));
            }
        }
        if model.kind() != Kind::Plain {
            let points = count(y);
            model.check_context(points)?;
            let kept = Kept::Points([joined(&[x]), joined(&[y])]);
            return Ok(Self { points, kept, ..Self::of_frame(model.frame(x, y)?)? });
        }
        let [no_x, no_y] = model.columns().map(|columns| Array2::zeros((0, columns)));
        let (frame, kept) =
            (model.frame(&no_x, &no_y)?, Kept::Sum(vec![0.0; model.network.shape.width]));
        let mut context =
            Self { model, points: 0, kept, frame, space: model.space(&[])?, encoded: vec![] };
        context.add(x, y).map(|()| context)
    }

    /// One that only predicts, and that no point is added to.
    pub(crate) fn of_frame(frame: Frame<'a>) -> Result<Self> {
        let (model, kept) = (frame.model(), Kept::Points(Default::default()));
        let space = model.space(&frame.rows)?;
        Ok(Self {
            model,
            points: 0,
            kept,
            encoded: model.encode(&space, &frame.rows)?,
            frame,
            space,
        })
    }

    /// How many points with a y it has seen.
    pub fn points(&self) -> usize {
        self.points
    }

    /// Sees more points. The plain model does not encode the earlier ones again. After an error,
    /// nothing has changed.
    pub fn add(&mut self, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<()> {
        let (model, point) = (self.model, self.model.network.shape.point());
        points::check_pairs(x, y, model.columns())?;
        match &mut self.kept {
            Kept::Sum(sums) => {
                let new = model.description.units.points(x, y)?;
                let encode =
                    |rows: &[f32]| Ok((model.encode(&self.space, rows)?, rows.len() / point));
                let parts = new.par_chunks(model.chunk() * point).map(encode);
                for (mean, count) in parts.collect::<Result<Vec<_>>>()? {
                    let terms = sums.iter_mut().zip(mean[0].floats());
                    terms.for_each(|(sum, &mean)| *sum += f64::from(mean) * count as f64);
                }
                self.points += count(y);
                let mean = sums.iter().map(|sum| (sum / self.points.max(1) as f64) as f32);
                self.encoded =
                    vec![Arc::new(Matrix::from_rows([&Vec::from_iter(mean)[..]], sums.len()))];
            }
            Kept::Points([old_x, old_y]) => {
                *self = Self::new(model, &joined(&[old_x, x]), &joined(&[old_y, y]))?;
            }
        }
        Ok(())
    }

    /// The distribution of y at each of `x`, `[targets, inputs]`. The targets go through the
    /// network a few at a time, and none changes what is said of another.
    pub fn predict(&self, x: &ArrayRef2<f64>) -> Result<Prediction> {
        Ok(self.predict_with_traits(x)?.0)
    }

    /// [`predict`](Self::predict), with what calibration goes by for each value.
    pub(crate) fn predict_with_traits(
        &self,
        x: &ArrayRef2<f64>,
    ) -> Result<(Prediction, Array2<[f64; 3]>)> {
        points::check_x(x, self.model.inputs())?;
        let mut cuts = BTreeMap::<_, Vec<_>>::new();
        (0..x.nrows())
            .for_each(|row| cuts.entry(self.frame.cut_for(x[[row, 0]])).or_default().push(row));
        let shape = (x.nrows(), self.model.outputs());
        let (mut answers, mut transforms) =
            (Array2::<Answer>::default(shape), Array2::default(shape));
        for (cut, rows) in cuts {
            let earlier = cut.map(|points| Self::of_frame(self.frame.cut(points))).transpose()?;
            let context = earlier.as_ref().unwrap_or(self);
            let parts = rows.par_chunks(self.model.chunk());
            let parts = parts.map(|rows| context.answer(&x.select(Axis(0), rows)));
            let (parts, own) = (parts.collect::<Result<Vec<_>>>()?, context.frame.transforms());
            for (at, &answer) in parts.iter().flatten().enumerate() {
                let place = [rows[at / shape.1], at % shape.1];
                (answers[place], transforms[place]) = (answer, own[place[1]]);
            }
        }
        let [centres, spreads] = [answers.map(|it| it.centre), answers.map(|it| it.spread)];
        Ok((Prediction::of_normals(centres, spreads, transforms)?, answers.map(|it| it.traits)))
    }

    /// Row by row, for each output.
    fn answer(&self, x: &ArrayRef2<f64>) -> Result<Vec<Answer>> {
        let (description, outputs) = (&self.model.description, self.model.outputs());
        let (rows, anchors) = self.frame.targets(x)?;
        let found = self.model.decode(&self.space, &self.encoded, &rows)?;
        let answers = anchors.iter().enumerate().map(|(at, anchor)| {
            let (row, output) = (found.row(at / outputs), at % outputs);
            let std_dev = f64::from(loss::std_dev(row[outputs + output], description.min_std_dev));
            let (trust, traits) = (description.trust, anchor.traits);
            let spread = anchor.scale * std_dev.powf(trust) * description.factor(output, traits);
            let centre = anchor.centre + anchor.scale * trust * f64::from(row[output]);
            // The limit spares a curve that the network is sure of.
            let reach = 0.7 * anchor.scale * std_dev;
            let pull = anchor.rival.map_or(0.0, |[rival, weight]| weight * (rival - centre));
            Answer { centre: centre + pull.max(-reach).min(reach), spread, traits }
        });
        Ok(answers.collect())
    }
}

/// The rows of all `parts`, which have the same columns. ndarray's own copy of an empty view that
/// was split off another array keeps strides that do not fit it.
fn joined(parts: &[&ArrayRef2<f64>]) -> Array2<f64> {
    let shape = (parts.iter().map(|part| part.nrows()).sum(), parts[0].ncols());
    let values = parts.iter().flat_map(|part| part.iter().copied());
    Array2::from_shape_vec(shape, values.collect()).expect("the columns agree")
}

/// How many points have a y.
fn count(y: &ArrayRef2<f64>) -> usize {
    y.outer_iter().filter(|y| y.iter().any(|value| !value.is_nan())).count()
}
