//! Criterion benchmarks, and our side of the comparisons with peers.

use std::io::stdin;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use ndarray::ArrayD;
use nn::{Dataset, Optimizer, Trainer};

/// Writes the file `data` into `folder`, for the peers to read.
pub fn share<const N: usize>(folder: &Path, arrays: [(&str, ArrayD<f32>); N]) -> Result<()> {
    let arrays = arrays.map(|(name, array)| (name.to_owned(), array));
    Ok(nn::store::save(&folder.join("data"), "data", &(), arrays)?)
}

/// Runs an epoch for each line of input.
pub fn serve_epochs(
    optimizer: Optimizer,
    data: &Dataset,
    batch_size: usize,
    train: impl FnOnce(Trainer) -> nn::Result<nn::History>,
) -> Result<()> {
    let (done, mut requests) = (AtomicBool::new(false), stdin().lines());
    let steps = (data.rows() / batch_size) as f64;
    requests.next();
    let mut start = Instant::now();
    let trainer = Trainer::new(optimizer).batch_size(batch_size).shuffle(false).drop_last(true);
    let trainer = trainer.epochs(1000).stop_flag(&done).on_epoch(|epoch| {
        println!("{} {}", start.elapsed().as_secs_f64() / steps, epoch.loss);
        done.store(requests.next().is_none(), Ordering::Relaxed);
        start = Instant::now();
    });
    train(trainer)?;
    Ok(())
}
