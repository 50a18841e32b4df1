//! A guided model as a function of tensors. Its guide runs on the host and has no autograd.

use ndarray::{Array1, Array2, Array3, ArrayView1, Axis};
use rayon::prelude::*;
use tch::{Kind, Tensor};

use crate::{Cnp, Result};

impl Cnp {
    /// `[rows, 2 * outputs]`: the means and then the standard deviations of y or, with `log_y`, of its
    /// logarithm. `x` is `[rows, inputs]`, and `context` is `[rows, points, inputs + outputs]`.
    pub(super) fn normals_on_host(
        &self,
        x: &Tensor,
        context: &Tensor,
        log_y: bool,
    ) -> Result<Tensor> {
        let joined = Tensor::cat(&[x.shallow_clone(), context.flatten(1, 2)], 1);
        let rows: Array2<f64> = nn::to_array(&joined.detach())?;
        let (count, outputs) = (rows.nrows(), 2 * self.outputs());
        let columns = if joined.requires_grad() { rows.ncols() } else { 0 };
        let (mut values, mut slopes) =
            (Array2::zeros((count, outputs)), Array3::zeros((count, outputs, columns)));
        let jobs = rows.outer_iter().zip(values.outer_iter_mut().zip(slopes.outer_iter_mut()));
        Vec::from_iter(jobs).into_par_iter().try_for_each(|(row, (mut values, mut slopes))| {
            values.assign(&self.normals_of_row(row, log_y)?);
            for column in (0..columns).filter(|&column| !row[column].is_nan()) {
                let step = self.difference_step(column, row[column]);
                let [high, low] = [step, -step].map(|step| {
                    let mut moved = row.to_owned();
                    moved[column] += step;
                    self.normals_of_row(moved.view(), log_y)
                });
                slopes.column_mut(column).assign(&((high? - low?) / (2.0 * step)));
            }
            Result::Ok(())
        })?;
        let upload = |floats: Vec<f64>, shape: &[usize]| {
            Tensor::from_slice(&floats)
                .view(&Vec::from_iter(shape.iter().map(|&it| it as i64))[..])
                .f_to(x.device())
        };
        let mut normals = upload(values.iter().copied().collect(), values.shape())?;
        if columns > 0 {
            // This adds zero, and gives the result those slopes.
            let known = joined.masked_fill(&joined.isnan(), 0.0).unsqueeze(2);
            let slopes = upload(slopes.iter().copied().collect(), slopes.shape())?;
            normals += slopes.matmul(&(&known - known.detach())).squeeze_dim(2);
        }
        Ok(normals.to_kind(Kind::Float))
    }

    /// Of a target's x, followed by the points of its context.
    fn normals_of_row(&self, row: ArrayView1<f64>, log_y: bool) -> Result<Array1<f64>> {
        let ([inputs, outputs], (x, points)) =
            (self.columns(), row.split_at(Axis(0), self.inputs()));
        let points = points
            .to_shape((points.len() / (inputs + outputs), inputs + outputs))
            .expect("it was checked");
        let has_y = |&at: &usize| points.row(at).iter().skip(inputs).any(|y| !y.is_nan());
        let points = points.select(Axis(0), &Vec::from_iter((0..points.nrows()).filter(has_y)));
        let (seen_x, seen_y) = points.view().split_at(Axis(1), inputs);
        let found = self.condition(&seen_x, &seen_y)?.predict(&x.insert_axis(Axis(0)))?;
        let normal = |output: usize| match log_y {
            true => found.normal((0, output)),
            false => [found.mean[[0, output]], found.std_dev[[0, output]]],
        };
        Ok(Array1::from_shape_fn(2 * outputs, |at| normal(at % outputs)[at / outputs]))
    }

    /// Large enough that the network's rounding hardly shows in a difference.
    fn difference_step(&self, column: usize, value: f64) -> f64 {
        let ([inputs, outputs], units) = (self.columns(), &self.description.units);
        let place = column.checked_sub(inputs).map_or(column, |at| at % (inputs + outputs));
        let size = match place.checked_sub(inputs) {
            None => units.x[place].spread,
            Some(output)
                if value > 0.0
                    && (self.takes_any_units()
                        || self.transforms()[output].logarithm.is_some()) =>
            {
                value
            }
            Some(output) => units.y[output].spread,
        };
        2e-3 * size
    }
}
