//! Running a trained network on one task, on whichever device the model has.

use std::sync::Arc;

use credence_kernels::Matrix;
use credence_kernels::ops::Tape;

use crate::frame::Guide;
use crate::network::Space;
use crate::{Cnp, Device, Result, history};

impl Cnp {
    /// The space for a context with these rows.
    pub(crate) fn space(&self, points: &[f32]) -> Result<Space> {
        let (description, shape) = (&self.description, self.network.shape);
        let frequencies = match &description.guide {
            None => return description.extent.space(shape, &description.units, points),
            Some(Guide::Population(all)) => {
                description.extent.frequencies(all.axes().iter().copied(), shape.width)
            }
            Some(Guide::Smoothing) => history::frequencies(shape.width),
        };
        Ok(Space { frequencies, shrink: 0.0, lattice: Default::default() })
    }

    /// How many points go through the network at once. On the CPU they should stay in its cache.
    pub(crate) fn chunk(&self) -> usize {
        if self.device == Device::Cpu { 192 } else { 1 << 13 }
    }

    /// Encodes a context, given as the network's rows.
    pub(crate) fn encode(&self, space: &Space, points: &[f32]) -> Result<Vec<Arc<Matrix>>> {
        let columns = self.network.shape.point();
        if self.device != Device::Cpu {
            return self.encode_on_torch(space, points);
        }
        let mut tape = Tape::new(self.weights.floats(), false);
        let context = tape.one_task(Arc::new(Matrix::from_rows(points.chunks(columns), columns)));
        let encoded = self.network.encode(&mut tape, space, &context);
        Ok(encoded.into_iter().map(|rows| rows.matrix).collect())
    }

    /// The network's outputs for targets, given as rows of x.
    pub(crate) fn decode(
        &self,
        space: &Space,
        encoded: &[Arc<Matrix>],
        targets: &[f32],
    ) -> Result<Arc<Matrix>> {
        let columns = self.network.shape.inputs;
        if self.device != Device::Cpu {
            return self.decode_on_torch(space, encoded, targets);
        }
        let mut tape = Tape::new(self.weights.floats(), false);
        let encoded: Vec<_> = encoded.iter().map(|matrix| tape.one_task(matrix.clone())).collect();
        let targets = tape.one_task(Arc::new(Matrix::from_rows(targets.chunks(columns), columns)));
        Ok(self.network.decode(&mut tape, space, &encoded, &targets).matrix)
    }
}
