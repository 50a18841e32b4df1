//! A context that is encoded once, and then queried and added to.

use std::sync::Arc;

use credence_kernels::{Matrix, loss};
use ndarray::{Array2, ArrayRef2, Axis};
use rayon::prelude::*;

use crate::network::Space;
use crate::{Cnp, Kind, Prediction, Result, points};

/// What a [`Cnp`] keeps of the points that it has seen.
#[derive(Debug, Clone)]
pub struct Context<'a> {
    pub(crate) model: &'a Cnp,
    points: usize,
    kept: Kept,
    space: Space,
    encoded: Vec<Arc<Matrix>>,
}

/// What is needed to add points.
#[derive(Debug, Clone)]
enum Kept {
    /// For the plain model, the sum of the points' encodings.
    Sum(Vec<f64>),
    /// For the others, the points' rows.
    Rows(Vec<f32>),
}

impl<'a> Context<'a> {
    pub(crate) fn new(model: &'a Cnp, x: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Self> {
        let kept = match model.kind() {
            Kind::Plain => Kept::Sum(vec![0.0; model.network.shape.width]),
            _ => Kept::Rows(Vec::new()),
        };
        let mut context =
            Self { model, points: 0, kept, space: model.space(&[])?, encoded: vec![] };
        context.add(x, y).map(|()| context)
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
        let new = model.description.units.points(x, y)?;
        let points = self.points + new.len() / point;
        model.check_context(points)?;
        match &mut self.kept {
            Kept::Sum(sums) => {
                let encode =
                    |rows: &[f32]| Ok((model.encode(&self.space, rows)?, rows.len() / point));
                let parts = new.par_chunks(model.chunk() * point).map(encode);
                for (mean, count) in parts.collect::<Result<Vec<_>>>()? {
                    let terms = sums.iter_mut().zip(mean[0].floats());
                    terms.for_each(|(sum, &mean)| *sum += f64::from(mean) * count as f64);
                }
                let mean: Vec<_> = sums.iter().map(|s| (s / points.max(1) as f64) as f32).collect();
                self.encoded = vec![Arc::new(Matrix::from_rows([&mean[..]], mean.len()))];
            }
            Kept::Rows(rows) => {
                let all = [&rows[..], &new].concat();
                let space = model.space(&all)?;
                (self.encoded, self.space, *rows) = (model.encode(&space, &all)?, space, all);
            }
        }
        self.points = points;
        Ok(())
    }

    /// The distribution of y at each of `x`, `[targets, inputs]`. The targets go through the
    /// network a few at a time, and none changes what is said of another.
    pub fn predict(&self, x: &ArrayRef2<f64>) -> Result<Prediction> {
        let (model, description) = (self.model, &self.model.description);
        points::check_x(x, model.inputs())?;
        let [mut centres, mut spreads] =
            [(); 2].map(|()| Array2::zeros((x.nrows(), model.outputs())));
        let [centre_parts, spread_parts] = [&mut centres, &mut spreads]
            .map(|all| all.axis_chunks_iter_mut(Axis(0), model.chunk()));
        let parts = x.axis_chunks_iter(Axis(0), model.chunk()).zip(centre_parts.zip(spread_parts));
        Vec::from_iter(parts).into_par_iter().try_for_each(|(x, (mut centres, mut spreads))| {
            let outputs =
                model.decode(&self.space, &self.encoded, &description.units.targets(&x)?)?;
            for (((row, output), centre), spread) in centres.indexed_iter_mut().zip(&mut spreads) {
                let (means, raw) = outputs.row(row).split_at(model.outputs());
                let scale = description.units.y[output];
                let std_dev = f64::from(loss::std_dev(raw[output], description.min_std_dev));
                *centre = scale.undo(means[output]);
                *spread = std_dev * scale.spread * description.calibration[output];
            }
            Result::Ok(())
        })?;
        Prediction::of_normals(centres, spreads, description.units.log_y)
    }
}
