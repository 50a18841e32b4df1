//! The `bigram` experiment.

use crate::{Section, Setting};

pub fn run(_setting: &Setting) -> anyhow::Result<Section> {
    anyhow::bail!("not written yet")
}
