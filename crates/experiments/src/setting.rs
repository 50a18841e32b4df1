//! What an experiment is given: its size, its data and its device.

use std::path::{Path, PathBuf};

/// How the experiments are to run.
#[derive(Debug, clap::Args)]
pub struct Setting {
    /// Run at a small size, on embedded data
    #[arg(long)]
    pub demo: bool,

    /// The checked folder of a data set, named for the set; may be repeated
    #[arg(long = "data", value_name = "FOLDER")]
    folders: Vec<PathBuf>,

    /// Where the networks train: auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: nn::Device,

    /// Seeds whatever is random
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

impl Setting {
    /// The folder of the data set `name`, which holds its files unpacked.
    pub fn data(&self, name: &'static str) -> Result<&Path, MissingData> {
        let found = self.folders.iter().find(|folder| folder.ends_with(name));
        found.map(PathBuf::as_path).ok_or(MissingData(name))
    }

    /// `full` in a reproduction, and `small` in the demo.
    pub fn size<T>(&self, full: T, small: T) -> T {
        if self.demo { small } else { full }
    }
}

/// A data set is not at hand. An experiment that fails with this is reported as skipped.
#[derive(Debug, thiserror::Error)]
#[error("the data set `{0}` is not at hand; `cargo xtask data {0}` fetches it or says how to")]
pub struct MissingData(&'static str);

/// The project's own manual, which is the demo's text.
pub const MANUAL: &str = include_str!(concat!(env!("OUT_DIR"), "/manual.txt"));
