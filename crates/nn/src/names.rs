//! The names by which users choose among settings.

use crate::{Activation, Error, Loss, Precision};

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
                match text.trim().to_lowercase().replace('_', "-").as_str() {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(Error::Setting {
                        name: $what,
                        value: format!("`{text}`"),
                        allowed: format!("one of {}", [$($name),+].join(", ")),
                    }),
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
