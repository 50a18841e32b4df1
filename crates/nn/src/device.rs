//! Where tensors live.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, cuda};

/// A choice of device. It parses from, and prints as, `auto`, `cpu` or `cuda:N`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Device {
    /// The first GPU if there is one, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this number.
    Cuda(usize),
}

impl Device {
    /// The CPU, then each GPU that libtorch sees.
    pub fn available() -> Vec<Self> {
        [Self::Cpu].into_iter().chain((0..cuda::device_count()).map(Self::Cuda)).collect()
    }

    /// The device for tch. A GPU that is not there is an error, never a run on the CPU.
    pub fn resolve(self) -> Result<tch::Device> {
        match self {
            Self::Cpu => Ok(tch::Device::Cpu),
            Self::Auto => Self::Cuda(0).resolve().or(Ok(tch::Device::Cpu)),
            Self::Cuda(index) => match cuda::device_count() {
                count if index < count => Ok(tch::Device::Cuda(index)),
                count => Err(Error::NoGpu { index, count }),
            },
        }
    }
}

impl From<tch::Device> for Device {
    fn from(device: tch::Device) -> Self {
        if let tch::Device::Cuda(index) = device { Self::Cuda(index) } else { Self::Cpu }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let device = match text.trim().to_lowercase().as_str() {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            other => other.strip_prefix("cuda:").and_then(|n| n.parse().ok()).map(Self::Cuda),
        };
        let allowed = "auto, cpu, cuda or cuda:N".into();
        device.ok_or(Error::Setting { name: "the device", value: format!("`{text}`"), allowed })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => write!(f, "auto"),
            Self::Cpu => write!(f, "cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}
