//! Our side of `cargo xtask compare nn`, driven by `peers/nn_compare.py`.
//!
//! It writes a case's data and first weights into a folder for the peers. Then, for each line of
//! its input, it runs one epoch and prints the seconds for a step and the epoch's mean loss.

mod generative;

use std::io::stdin;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use nn::tch::Device::Cpu;
use nn::{
    Activation, Adam, Dataset, LabelledImages, Loss, Mlp, Optimizer, Rng, Sgd, Split, Trainer,
};
use serde_json::{Value, from_value};

fn main() -> Result<()> {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [case, folder, mnist, device] => time(case, folder, mnist, device),
        [theirs, ours] => exchange(theirs, ours),
        _ => bail!("run `cargo xtask compare nn`"),
    }
}

/// For `peers/nn_files.py`: opens PyTorch's weights, saves others, and prints what each predicts.
fn exchange(theirs: &str, ours: &str) -> Result<()> {
    let builder =
        Mlp::builder([3, 5, 1]).layer_norm(true).activation(Activation::Gelu).dropout(0.1);
    let own = builder.clone().build()?;
    own.save(ours)?;
    for mlp in [builder.load(theirs)?, own] {
        println!("{}", mlp.predict(&ndarray::array![[0.5, -1.0, 2.0]])?[[0, 0]]);
    }
    Ok(())
}

fn time(case: &str, folder: &str, mnist: &str, device: &str) -> Result<()> {
    let case: Value = serde_json::from_str(case)?;
    let batch_size = case["batch"].as_u64().context("a case has a batch")? as usize;
    let (folder, device) = (Path::new(folder), device.parse()?);
    match (case["model"].as_str(), generative::Networks { folder, device, count: 0 }) {
        (Some("p5"), networks) => return networks.p5(batch_size),
        (Some("vae"), networks) => return networks.vae(mnist, batch_size),
        _ => {}
    }
    let sizes: Vec<usize> = from_value(case["sizes"].clone())?;
    let mut mlp = Mlp::builder(sizes)
        .activation(from_value(case["activation"].clone())?)
        .bias(case["bias"] == true)
        .device(device)
        .build()?;
    let loss = if mlp.outputs() == 1 { Loss::SquaredError } else { Loss::CrossEntropy };
    let data = match case["rows"].as_i64() {
        Some(rows) => random(rows, &mlp, loss)?,
        None => Dataset::images(&LabelledImages::read(mnist, Split::Train)?)?,
    };
    mlp.save(folder.join("weights"))?;
    for (name, tensor) in ["x.npy", "y.npy"].iter().zip(data.tensors()) {
        tensor.write_npy(folder.join(name))?;
    }

    let rate = case["rate"].as_f64().context("a case has a rate")?;
    let optimizer: Optimizer = match case["optimizer"].as_str() {
        Some("sgd") => Sgd::new(rate).into(),
        Some("adam") => Adam::new(rate).into(),
        _ => return predict(&mlp, &data),
    };
    serve_epochs(optimizer, &data, batch_size, |trainer| trainer.fit(&mut mlp, loss, &data))
}

/// Runs an epoch for each line of input.
fn serve_epochs(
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

/// Uniform inputs, and targets that depend on the first few.
fn random(rows: i64, mlp: &Mlp, loss: Loss) -> nn::Result<Dataset> {
    let x = Rng::new(0).uniform(&[rows, mlp.inputs() as i64], Cpu)?;
    let first = x.narrow(1, 0, mlp.outputs() as i64);
    Dataset::new([x, if loss == Loss::CrossEntropy { first.argmax(1, false) } else { first }])
}

/// Predicts 2,000 rows one at a time. The mean of the first output stands in for the loss.
fn predict(mlp: &Mlp, data: &Dataset) -> Result<()> {
    let rows: ndarray::Array2<f32> = nn::to_array(&data.tensors()[0].narrow(0, 0, 2000))?;
    for _ in stdin().lines() {
        let (start, mut sum) = (Instant::now(), 0.0);
        for row in rows.axis_chunks_iter(ndarray::Axis(0), 1) {
            sum += f64::from(mlp.predict(&row)?[[0, 0]]);
        }
        println!("{} {}", start.elapsed().as_secs_f64() / 2000.0, sum / 2000.0);
    }
    Ok(())
}
