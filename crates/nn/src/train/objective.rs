//! What the trainer minimises.

use std::cell::RefCell;

use crate::ensemble::Learner;
use crate::parameter::Parameter;
use crate::torch::{self, TensorLoss, Tensors};
use crate::{Architecture, Dataset, Device, Loss, Result};

/// Parameters, and a loss that depends on them and on a batch.
pub struct Objective<'a> {
    pub(crate) home: Home<'a>,
    pub(crate) device: Device,
    /// It has at least one of these four ways to a gradient.
    pub(crate) ensemble: Option<&'a Learner>,
    pub(crate) mlp: Option<(&'a Architecture, Loss)>,
    pub(crate) own_loss: Option<Box<OwnLoss<'a>>>,
    pub(crate) tensor_loss: Option<TensorLoss<'a>>,
    /// Their size, and where each begins.
    pub(crate) square_layers: (usize, Vec<usize>),
}

/// Where the parameters are kept.
pub(crate) enum Home<'a> {
    Host(RefCell<&'a mut [f32]>, Vec<Parameter>),
    /// A tch module's own tensors, of which the trainer works on a copy.
    Tensors(Tensors),
}

pub(crate) type OwnLoss<'a> =
    dyn Fn(&Dataset, &[f32], Option<&mut [f32]>) -> Result<f32> + Sync + 'a;

impl<'a> Objective<'a> {
    /// Trains a vector of `weights` on the CPU, by a gradient of your own. `loss(batch, weights,
    /// gradient)` gives the mean loss of the batch's rows, and overwrites the `gradient` where it
    /// is asked for one.
    ///
    /// ```
    /// use nn::{Dataset, Objective, Sgd, Trainer, ndarray::array};
    ///
    /// let mut centre = [0.0];
    /// let objective = Objective::with_gradient(&mut centre, |batch, centre, gradient| {
    ///     let errors = batch.array(0).expect("the data has one array").mapv(|x| centre[0] - x);
    ///     if let Some(gradient) = gradient {
    ///         gradient[0] = 2.0 * errors.sum() / batch.rows() as f32;
    ///     }
    ///     Ok(errors.pow2().sum() / batch.rows() as f32)
    /// });
    /// let data = Dataset::from_arrays([array![1.0, 5.0].into_dyn()])?;
    /// Trainer::new(Sgd::new(0.5)).minimize(&objective, &data)?;
    /// drop(objective);
    /// assert_eq!(centre, [3.0]);
    /// # Ok::<(), nn::Error>(())
    /// ```
    pub fn with_gradient(
        weights: &'a mut [f32],
        loss: impl Fn(&Dataset, &[f32], Option<&mut [f32]>) -> Result<f32> + Sync + 'a,
    ) -> Self {
        let whole = vec![Parameter::vector(weights.len(), 0..weights.len())];
        let own_loss: Box<OwnLoss> = Box::new(loss);
        Self {
            own_loss: Some(own_loss),
            ..Self::at(Home::Host(weights.into(), whole), Device::Cpu)
        }
    }

    /// Says where, in an objective of one vector of weights, the layers of `size` by `size`
    /// weights begin, for [`Adam::muon`](crate::Adam::muon). `size` is a multiple of 16.
    #[must_use]
    pub fn with_square_layers(self, size: usize, offsets: impl IntoIterator<Item = usize>) -> Self {
        Self { square_layers: (size, offsets.into_iter().collect()), ..self }
    }

    pub(crate) fn of_mlp(
        architecture: &'a Architecture,
        weights: &'a mut [f32],
        loss: Loss,
        device: Device,
    ) -> Self {
        Self {
            mlp: Some((architecture, loss)),
            tensor_loss: torch::mlp_loss(architecture, loss),
            ..Self::at(Home::Host(weights.into(), architecture.layout()), device)
        }
    }

    pub(crate) fn of_ensemble(learner: &'a Learner, weights: &'a mut [f32]) -> Self {
        let whole = vec![Parameter::vector(weights.len(), 0..weights.len())];
        Self { ensemble: Some(learner), ..Self::at(Home::Host(weights.into(), whole), Device::Cpu) }
    }

    /// An objective that has no loss yet.
    pub(crate) fn at(home: Home<'a>, device: Device) -> Self {
        let square_layers = (0, Vec::new());
        Self {
            home,
            device,
            ensemble: None,
            mlp: None,
            own_loss: None,
            tensor_loss: None,
            square_layers,
        }
    }

    /// Lets `train` work on the parameters in one flat buffer.
    pub(super) fn change_weights<T>(
        &self,
        train: impl FnOnce(&[Parameter], &mut [f32]) -> Result<T>,
    ) -> Result<T> {
        match &self.home {
            Home::Host(weights, parameters) => train(parameters, &mut weights.borrow_mut()),
            Home::Tensors(tensors) => tensors.change_on_host(train),
        }
    }
}
