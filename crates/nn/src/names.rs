//! The names by which users choose among settings.

use crate::{Activation, Error, Init, Loss, OptimizerKind, Precision, Schedule};

/// Makes each variant print as its name and parse from it.
macro_rules! named {
    ($type:ident, $what:literal, $($variant:ident = $name:literal),+) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }

        impl std::str::FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match folded(text).as_str() {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(unknown($what, text, &format!("one of {}", [$($name),+].join(", ")))),
                }
            }
        }
    };
}

named!(Precision, "the precision", F32 = "f32", Tf32 = "tf32", Bf16 = "bf16");
named!(
    Activation,
    "the activation",
    Sigmoid = "sigmoid",
    Tanh = "tanh",
    Relu = "relu",
    Gelu = "gelu",
    Silu = "silu"
);
named!(
    Loss,
    "the loss",
    CrossEntropy = "cross-entropy",
    BinaryCrossEntropy = "binary-cross-entropy",
    SquaredError = "squared-error",
    GaussianLikelihood = "gaussian-likelihood"
);
named!(
    OptimizerKind,
    "the optimizer",
    Adam = "adam",
    AdamW = "adamw",
    Sgd = "sgd",
    Nesterov = "nesterov"
);

impl std::str::FromStr for Init {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let allowed = "torch, he, he-uniform, glorot, lecun or normal:STD_DEV";
        let wrong = || unknown("the initialisation", text, allowed);
        Ok(match Vec::from_iter(folded(text).split(':'))[..] {
            ["torch"] => Self::Torch,
            ["he"] => Self::He,
            ["he-uniform"] => Self::HeUniform,
            ["glorot"] => Self::Glorot,
            ["lecun"] => Self::LeCun,
            ["normal", std_dev] => Self::Normal(std_dev.parse().map_err(|_| wrong())?),
            _ => return Err(wrong()),
        })
    }
}

impl std::str::FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wrong =
            || unknown("the schedule", text, "constant, cosine, one-cycle or step:EPOCHS:FACTOR");
        Ok(match Vec::from_iter(folded(text).split(':'))[..] {
            ["constant"] => Self::Constant,
            ["cosine"] => Self::Cosine,
            ["one-cycle"] => Self::OneCycle,
            ["step", epochs, factor] => Self::Step {
                epochs: epochs.parse().map_err(|_| wrong())?,
                factor: factor.parse().map_err(|_| wrong())?,
            },
            _ => return Err(wrong()),
        })
    }
}

fn folded(text: &str) -> String {
    text.trim().to_lowercase().replace('_', "-")
}

fn unknown(name: &'static str, text: &str, allowed: &str) -> Error {
    Error::Setting { name, value: format!("`{text}`"), allowed: allowed.into() }
}
