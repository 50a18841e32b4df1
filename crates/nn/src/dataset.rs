//! Rows to train or score on.

use credence_files::LabelledImages;
use ndarray::ArrayRef2;
use tch::{Kind, Tensor};

use crate::{Error, Result, to_tensor};

/// Tensors whose first dimension runs over the same rows. For an [`Mlp`](crate::Mlp) they are
/// the inputs, the targets and, optionally, a weight for each row.
#[derive(Debug)]
pub struct Dataset {
    tensors: Vec<Tensor>,
}

impl Dataset {
    /// Any tensors, on any device. Fails unless they have the same number of rows, and some.
    pub fn new(tensors: impl IntoIterator<Item = Tensor>) -> Result<Self> {
        let tensors: Vec<Tensor> = tensors.into_iter().map(|t| t.detach().contiguous()).collect();
        let rows = |tensor: &Tensor| tensor.size().first().copied();
        let Some(expected @ 1..) = tensors.first().and_then(rows) else {
            return Err(Error::Data("the data has no rows".into()));
        };
        if let Some(odd) = tensors.iter().position(|tensor| rows(tensor) != Some(expected)) {
            let what = format!("tensor {} of the data", odd + 1);
            return Err(Error::shape(what, &tensors[odd], format!("[{expected}, ...]")));
        }
        Ok(Self { tensors })
    }

    /// Inputs `[rows, inputs]`, with the class of each row, counted from 0.
    pub fn classes(inputs: &ArrayRef2<f32>, classes: &[usize]) -> Result<Self> {
        let classes: Vec<i64> = classes.iter().map(|&class| class as i64).collect();
        Self::new([to_tensor(inputs), Tensor::from_slice(&classes)])
    }

    /// Inputs `[rows, inputs]`, with numbers `[rows, targets]` to predict.
    pub fn values(inputs: &ArrayRef2<f32>, targets: &ArrayRef2<f32>) -> Result<Self> {
        Self::new([to_tensor(inputs), to_tensor(targets)])
    }

    /// Each image as a row of pixels divided by 255, with its label as the class.
    pub fn images(images: &LabelledImages) -> Result<Self> {
        let shape = [images.labels.len() as i64, (images.height * images.width) as i64];
        let mut pixels = Tensor::from_slice(&images.pixels).f_view(shape)?.to_kind(Kind::Float);
        pixels /= 255.0;
        Self::new([pixels, Tensor::from_slice(&images.labels).to_kind(Kind::Int64)])
    }

    /// Weighs each row's loss by its class. The weights are scaled to a mean of 1 over the rows,
    /// so the loss is their weighted mean, and the learning rate keeps its meaning.
    pub fn with_class_weights(mut self, weights: &[f64]) -> Result<Self> {
        let valid = weights.iter().all(|weight| weight.is_finite() && *weight > 0.0);
        Error::check(valid, "the list of class weights", format!("{weights:?}"), "above 0")?;
        let Some(classes) = self.tensors.get(1) else {
            return Err(Error::Data("the data has no classes to weigh".into()));
        };
        let classes = classes.to_kind(Kind::Int64).view(-1);
        crate::loss::check_classes(&classes, weights.len())?;
        let of_row = Tensor::from_slice(weights).to(classes.device()).index_select(0, &classes);
        self.tensors.truncate(2);
        self.tensors.push((&of_row / of_row.mean(None)).to_kind(Kind::Float));
        Self::new(self.tensors)
    }

    /// How many rows there are.
    pub fn rows(&self) -> usize {
        self.tensors[0].size()[0] as usize
    }

    /// Its tensors.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// A copy of the given rows, in that order.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        let rows = Tensor::from_slice(&rows.iter().map(|&row| row as i64).collect::<Vec<_>>());
        let pick = |tensor: &Tensor| Ok(tensor.f_index_select(0, &rows.to(tensor.device()))?);
        Self::new(self.tensors.iter().map(pick).collect::<Result<Vec<_>>>()?)
    }

    /// Its rows in order, on `device`, at most `size` at a time.
    pub(crate) fn batches(
        &self,
        size: usize,
        device: tch::Device,
    ) -> impl Iterator<Item = Result<Vec<Tensor>>> {
        (0..self.rows()).step_by(size).map(move |start| {
            let (start, count) = (start as i64, size.min(self.rows() - start) as i64);
            self.tensors.iter().map(|t| Ok(t.narrow(0, start, count).f_to(device)?)).collect()
        })
    }
}

/// Another handle on the same rows.
impl Clone for Dataset {
    fn clone(&self) -> Self {
        Self { tensors: self.tensors.iter().map(Tensor::shallow_clone).collect() }
    }
}
