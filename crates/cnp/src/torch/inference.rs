//! Running a trained network with libtorch, as a GPU does.

use std::sync::{Arc, Mutex, PoisonError};

use credence_kernels::Matrix;
use ndarray::Array2;
use tch::Tensor;

use super::ops::Torch;
use crate::network::Space;
use crate::{Cnp, Result};

impl Cnp {
    pub(crate) fn encode_on_torch(
        &self,
        space: &Space,
        points: &[f32],
    ) -> Result<Vec<Arc<Matrix>>> {
        self.on_torch(space, |ops| {
            let context = ops.input(self.upload(points, self.network.shape.point())?);
            let encoded = self.network.encode(ops, space, &context);
            encoded.iter().map(|rows| download(&rows.values)).collect()
        })
    }

    pub(crate) fn decode_on_torch(
        &self,
        space: &Space,
        encoded: &[Arc<Matrix>],
        targets: &[f32],
    ) -> Result<Arc<Matrix>> {
        self.on_torch(space, |ops| {
            let input = |floats, columns| Ok(ops.input(self.upload(floats, columns)?));
            let encoded = encoded.iter().map(|matrix| input(matrix.floats(), matrix.columns()));
            let encoded = encoded.collect::<Result<Vec<_>>>()?;
            let targets = input(targets, self.network.shape.inputs)?;
            download(&self.network.decode(ops, space, &encoded, &targets).values)
        })
    }

    fn on_torch<T>(&self, space: &Space, run: impl FnOnce(&mut Torch) -> Result<T>) -> Result<T> {
        // With one caller at a time, the device's memory does not grow with the thread count.
        static DEVICE: Mutex<()> = Mutex::new(());
        let _alone = DEVICE.lock().unwrap_or_else(PoisonError::into_inner);
        let weights = Tensor::from_slice(self.weights.floats()).f_to(self.device())?;
        run(&mut Torch::new(&self.network.layout, &weights, &space.on(self.device())?))
    }

    /// `[1, rows, columns]`.
    fn upload(&self, floats: &[f32], columns: usize) -> Result<Tensor> {
        let shape = [1, floats.len() / columns, columns].map(|size| size as i64);
        Ok(Tensor::from_slice(floats).view(shape).f_to(self.device())?)
    }
}

fn download(rows: &Tensor) -> Result<Arc<Matrix>> {
    let rows: Array2<f32> = nn::to_array(&rows.get(0))?;
    let floats = rows.as_slice().expect("a new array is contiguous");
    Ok(Arc::new(Matrix::from_rows(floats.chunks(rows.ncols()), rows.ncols())))
}

#[cfg(test)]
mod tests {
    use crate::{Cnp, Device, Kind};

    /// Without a GPU, nothing else runs the way that one predicts.
    #[test]
    fn libtorch_predicts_as_the_tape_does() {
        for (kind, points) in Kind::ALL.into_iter().flat_map(|kind| [0, 1, 1100].map(|n| (kind, n)))
        {
            let builder = Cnp::builder(1, 1).kind(kind).width(16).layers(2);
            let model = builder.device(Device::Cpu).build().unwrap();
            let rows = (0..points).flat_map(|at| [(at as f32).sin(), (at as f32).cos(), 1.0]);
            let (rows, targets) = (Vec::from_iter(rows), [-0.5, 0.0, 9.0]);
            let space = model.space(&rows).unwrap();
            let ours = model.decode(&space, &model.encode(&space, &rows).unwrap(), &targets);
            let encoded = model.encode_on_torch(&space, &rows).unwrap();
            let theirs = model.decode_on_torch(&space, &encoded, &targets).unwrap();
            for (ours, theirs) in ours.unwrap().floats().iter().zip(theirs.floats()) {
                assert!((ours - theirs).abs() < 1e-4, "{kind}, {points} points: {ours}, {theirs}");
            }
        }
    }
}
