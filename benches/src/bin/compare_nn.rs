//! Our side of `cargo xtask compare nn`, driven by `peers/nn_compare.py`.
//!
//! It writes a case's data and first weights into a folder for the peers. Then, for each line of
//! its input, it runs one epoch and prints the seconds for a step and the epoch's mean loss.

use std::io::stdin;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use credence_benches::{serve_epochs, share};
use ndarray::{Array1, Array2, Axis, s};
use nn::{Activation, Adam, Dataset, LabelledImages, Loss, Mlp, Optimizer, Rng, Sgd, Split};
use rand::RngExt;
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
    let sizes: Vec<usize> = from_value(case["sizes"].clone())?;
    let mut mlp = Mlp::builder(sizes)
        .activation(from_value(case["activation"].clone())?)
        .bias(case["bias"] == true)
        .device(device)
        .build()?;
    let loss = if mlp.outputs() == 1 { Loss::SquaredError } else { Loss::CrossEntropy };
    let (x, y) = match case["rows"].as_u64() {
        Some(rows) => random(rows as usize, &mlp),
        None => {
            let images = LabelledImages::read(mnist, Split::Train)?;
            let x = Dataset::images(&images)?.array(0).context("it has inputs")?.to_owned();
            (x.into_dimensionality()?, images.labels.iter().map(|&label| label.into()).collect())
        }
    };
    let (data, y) = match loss {
        Loss::CrossEntropy => {
            (Dataset::classes(&x, &y.mapv(|y| y as usize).to_vec())?, y.into_dyn())
        }
        _ => {
            let y = y.insert_axis(Axis(1));
            (Dataset::values(&x, &y)?, y.into_dyn())
        }
    };
    mlp.save(folder.join("weights"))?;
    share(folder, [("x", x.into_dyn()), ("y", y)])?;

    let rate = case["rate"].as_f64().context("a case has a rate")?;
    let optimizer: Optimizer = match case["optimizer"].as_str() {
        Some("sgd") => Sgd::new(rate).into(),
        Some("adam") => Adam::new(rate).into(),
        _ => return predict(&mlp, &data),
    };
    serve_epochs(optimizer, &data, batch_size, |trainer| trainer.fit(&mut mlp, loss, &data))
}

/// Uniform inputs. The target is the first of them, or the index of the largest of the first few.
fn random(rows: usize, mlp: &Mlp) -> (Array2<f32>, Array1<f32>) {
    let mut rng = Rng::new(0);
    let x: Array2<f32> = Array2::from_shape_simple_fn((rows, mlp.inputs()), || rng.random());
    let y = x.map_axis(Axis(1), |row| match mlp.outputs() {
        1 => row[0],
        classes => (0..classes).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0) as f32,
    });
    (x, y)
}

/// Predicts 2,000 rows one at a time. The mean of the first output stands in for the loss.
fn predict(mlp: &Mlp, data: &Dataset) -> Result<()> {
    let rows = data.array(0).context("it has inputs")?.slice_move(s![..2000, ..]);
    for _ in stdin().lines() {
        let (start, mut sum) = (Instant::now(), 0.0);
        for row in rows.axis_chunks_iter(Axis(0), 1) {
            sum += f64::from(mlp.predict(&row)?[[0, 0]]);
        }
        println!("{} {}", start.elapsed().as_secs_f64() / 2000.0, sum / 2000.0);
    }
    Ok(())
}
