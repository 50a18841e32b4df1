//! Where a network computes.

use std::fmt;
use std::str::FromStr;

use crate::torch::{check_gpu, device_count};
use crate::{Error, Result};

/// A choice of device. It parses from, and prints as, `auto`, `cpu` or `cuda:N`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Device {
    /// The first GPU if this build can run on it, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this number.
    Cuda(usize),
}

impl Device {
    /// The CPU, then each GPU that this build can run on.
    pub fn available() -> Vec<Self> {
        let gpus = (0..device_count()).filter(|&index| check_gpu(index).is_ok());
        [Self::Cpu].into_iter().chain(gpus.map(Self::Cuda)).collect()
    }

    /// The CPU or GPU that this choice means. A named GPU that is not there, or that this build
    /// cannot run on, is an error and never a run on the CPU.
    pub fn select(self) -> Result<Self> {
        self.select_in_turn(0)
    }

    /// Why [`Auto`](Self::Auto) takes the CPU although there is a GPU, if it does.
    pub fn unused_gpu() -> Option<Error> {
        (device_count() > 0).then(|| check_gpu(0).err()).flatten()
    }

    /// [`select`](Self::select) for a process that has `turn` others before it on this machine.
    pub(crate) fn select_in_turn(self, turn: usize) -> Result<Self> {
        let gpu = |first: usize| {
            let count = device_count();
            let index = if first < count { (first + turn) % count } else { first };
            check_gpu(index).map(|()| Self::Cuda(index))
        };
        match self {
            Self::Cpu => Ok(self),
            Self::Auto => gpu(0).or(Ok(Self::Cpu)),
            Self::Cuda(first) => gpu(first),
        }
    }
}

/// Sets how many threads libtorch's operators use, in a build that has them. All other work on the
/// CPU runs on rayon's pool.
pub fn set_num_threads(threads: usize) {
    crate::torch::set_num_threads(threads);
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
