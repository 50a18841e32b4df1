//! The settings of SGD and Adam. Both follow PyTorch's formulas.

use serde::Serialize;

use crate::{Error, Result};

/// Stochastic gradient descent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[must_use]
pub struct Sgd {
    pub(crate) learning_rate: f64,
    pub(crate) momentum: f64,
    pub(crate) nesterov: bool,
    pub(crate) weight_decay: f64,
}

/// Adam (Kingma and Ba, 2015), and AdamW (Loshchilov and Hutter, 2019).
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[must_use]
pub struct Adam {
    pub(crate) learning_rate: f64,
    pub(crate) betas: [f64; 2],
    pub(crate) epsilon: f64,
    pub(crate) weight_decay: f64,
    pub(crate) decoupled: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) muon: bool,
}

/// Either optimizer. Both convert into it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    /// See [`Sgd`].
    Sgd(Sgd),
    /// See [`Adam`].
    Adam(Adam),
}

impl Sgd {
    /// Plain SGD, with no momentum or weight decay.
    pub fn new(learning_rate: f64) -> Self {
        Self { learning_rate, momentum: 0.0, nesterov: false, weight_decay: 0.0 }
    }

    /// Keeps this share, in [0, 1), of the last step's velocity.
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum, nesterov: false, ..self }
    }

    /// Like [`momentum`](Self::momentum), in Nesterov's form.
    pub fn nesterov(self, momentum: f64) -> Self {
        Self { momentum, nesterov: true, ..self }
    }

    /// Adds this multiple of each parameter to its gradient.
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, ..self }
    }
}

impl Adam {
    /// Adam with betas of 0.9 and 0.999, an epsilon of 1e-8 and no weight decay.
    pub fn new(learning_rate: f64) -> Self {
        let betas = [0.9, 0.999];
        Self {
            learning_rate,
            betas,
            epsilon: 1e-8,
            weight_decay: 0.0,
            decoupled: false,
            muon: false,
        }
    }

    /// Sets how slowly, in [0, 1), the means of the gradient and of its square move.
    pub fn betas(self, mean: f64, square: f64) -> Self {
        Self { betas: [mean, square], ..self }
    }

    /// Sets what is added to the denominator.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Adds this multiple of each parameter to its gradient.
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, decoupled: false, ..self }
    }

    /// AdamW: each step shrinks each parameter by this share times the learning rate.
    pub fn decoupled_weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, decoupled: true, ..self }
    }

    /// Moves the objective's [square layers](crate::Objective::with_square_layers) by Muon (Jordan
    /// et al., 2024), with the same learning rate, first beta and decoupled decay. A step costs
    /// nine more products for each such layer, and far fewer steps may do.
    pub fn muon(self) -> Self {
        Self { muon: true, ..self }
    }
}

impl From<Sgd> for Optimizer {
    fn from(sgd: Sgd) -> Self {
        Self::Sgd(sgd)
    }
}

impl From<Adam> for Optimizer {
    fn from(adam: Adam) -> Self {
        Self::Adam(adam)
    }
}

impl Optimizer {
    pub(crate) fn learning_rate(&self) -> f64 {
        match self {
            Self::Sgd(sgd) => sgd.learning_rate,
            Self::Adam(adam) => adam.learning_rate,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let positive = |name, x: f64| Error::check(x.is_finite() && x > 0.0, name, x, "above 0");
        let share = |name, x: f64| Error::check((0.0..1.0).contains(&x), name, x, "in [0, 1)");
        positive("the learning rate", self.learning_rate())?;
        let decay = match self {
            Self::Sgd(sgd) => share("momentum", sgd.momentum).map(|()| sgd.weight_decay)?,
            Self::Adam(adam) => {
                adam.betas.iter().try_for_each(|&beta| share("a beta", beta))?;
                let suits = !adam.muon || adam.decoupled || adam.weight_decay == 0.0;
                Error::check(suits, "weight decay", adam.weight_decay, "decoupled, for Muon")?;
                positive("epsilon", adam.epsilon).map(|()| adam.weight_decay)?
            }
        };
        Error::check(decay.is_finite() && decay >= 0.0, "weight decay", decay, "at least 0")
    }
}
