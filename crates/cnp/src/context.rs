//! A context that is encoded once, and then queried and added to.

use ndarray::{Array2, ArrayRef2, Axis};
use nn::{to_array, to_tensor};
use tch::{Kind, Tensor};

use crate::{Cnp, Error, Prediction, Result, points};

/// What a [`Cnp`] keeps of the points that it has seen: the sum of their encodings.
#[derive(Debug)]
pub struct Context<'a> {
    model: &'a Cnp,
    /// In f64, so that neither the order nor the number of the points shows in the rounding.
    sum: Tensor,
    points: usize,
}

impl<'a> Context<'a> {
    pub(crate) fn empty(model: &'a Cnp) -> Self {
        let width = model.network.shape.width as i64;
        Self { model, sum: Tensor::zeros([1, width], (Kind::Double, model.device())), points: 0 }
    }

    /// How many points it has seen.
    pub fn points(&self) -> usize {
        self.points
    }

    /// Sees more points, without encoding the earlier ones again.
    pub fn add(&mut self, x: &ArrayRef2<f32>, y: &ArrayRef2<f32>) -> Result<()> {
        let Cnp { network, units } = self.model;
        points::check_pairs(x, y, [self.model.inputs(), self.model.outputs()])?;
        let _no_gradients = tch::no_grad_guard();
        let chunks = x.axis_chunks_iter(Axis(0), self.chunk());
        for (x, y) in chunks.zip(y.axis_chunks_iter(Axis(0), self.chunk())) {
            let [x, y] = [x, y].map(|part| to_tensor(&part).to(network.device()));
            let encoded = network.encode(&units.x.apply(&x), &units.y.apply(&y))?;
            self.sum += encoded.sum_dim_intlist(0, true, Kind::Double);
            self.points += x.size()[0] as usize;
        }
        Ok(())
    }

    /// The distribution of y at each of `x`, `[targets, inputs]`.
    pub fn predict(&self, x: &ArrayRef2<f32>) -> Result<Prediction> {
        let Cnp { network, units } = self.model;
        points::check("the targets' x", x, self.model.inputs())?;
        let _no_gradients = tch::no_grad_guard();
        let average = (&self.sum / self.points.max(1) as f64).to_kind(Kind::Float);
        let zeros = Array2::zeros((x.nrows(), self.model.outputs()));
        let mut prediction = Prediction { mean: zeros.clone(), std_dev: zeros };
        let means = prediction.mean.axis_chunks_iter_mut(Axis(0), self.chunk());
        let outputs = means.zip(prediction.std_dev.axis_chunks_iter_mut(Axis(0), self.chunk()));
        for (x, (mut means, mut std_devs)) in x.axis_chunks_iter(Axis(0), self.chunk()).zip(outputs)
        {
            let x = units.x.apply(&to_tensor(&x).to(network.device()));
            let (mean, std_dev) = network.decode(&average, &x)?;
            means.assign(&units.y.undo(&to_array(&mean)?));
            std_devs.assign(&units.y.undo_spread(&to_array(&std_dev)?));
        }
        if !prediction.mean.iter().chain(&prediction.std_dev).all(|value| value.is_finite()) {
            return Err(Error::Points("the points lie too far from the training data".into()));
        }
        Ok(prediction)
    }

    /// How many points go through the network at once. On the CPU they should stay in its cache.
    fn chunk(&self) -> usize {
        if self.model.device().is_cuda() { 1 << 16 } else { 1 << 10 }
    }
}

impl Clone for Context<'_> {
    fn clone(&self) -> Self {
        Self { sum: self.sum.copy(), ..*self }
    }
}
