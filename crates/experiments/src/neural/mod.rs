//! The experiments that need libtorch.

pub mod benchmark;
mod completion;
pub mod compose;
mod curves;
mod digits;
pub mod mnist;
pub mod series;
pub mod vae;

use anyhow::Result;
use credence_cli::progress;
use nn::{Device, Event, Trainer};

use crate::{Section, Setting};

/// The `cnp` experiment: curves, then images.
pub fn process(setting: &Setting) -> Result<Section> {
    let device = Device::from(setting.device.resolve()?);
    let mut section = Section::new(format!("On {device}. Curves drawn from Gaussian processes"));
    curves::fixed(setting, &mut section)?;
    curves::switching(setting, &mut section)?;
    completion::run(setting, &mut section)?;
    section.data += ".";
    Ok(section)
}

/// `trainer` with the experiment's seed and a progress bar.
fn watched<'a>(trainer: Trainer<'a>, label: &str, setting: &Setting) -> Trainer<'a> {
    let bar = progress::steps(label, 0);
    trainer.seed(setting.seed).on_event(move |event| match event {
        Event::Steps { done, total } => progress::set(&bar, done, total),
        Event::Notice(notice) => bar.suspend(|| eprintln!("note: {notice}")),
        _ => {}
    })
}
