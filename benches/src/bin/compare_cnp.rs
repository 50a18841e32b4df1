//! Our side of `cargo xtask compare cnp`, driven by `peers/cnp_compare.py`.
//!
//! It writes a case's model and tasks into a folder for the peers. Then, for each line of its
//! input, it takes 100 steps and prints the seconds for one, and a score that the peers must match.

use std::io::stdin;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use cnp::nn::{Adam, Trainer};
use cnp::{Cnp, Curves, Gp, Rng, Score, Task, TaskSource};
use ndarray::{Array2, Axis, concatenate, stack};
use rand::seq::IndexedRandom;
use serde_json::{Value, from_value};

const BATCH: usize = 16;
const STEPS: usize = 100;

/// Tasks that were made beforehand, as the peers' are.
struct Ready(Vec<Task>);

impl TaskSource for Ready {
    fn draw(&self, rng: &mut Rng) -> cnp::Result<Task> {
        Ok(self.0.choose(rng).expect("there are some").clone())
    }

    fn largest(&self) -> [usize; 2] {
        [self.0[0].context_x.nrows(), self.0[0].target_x.nrows()]
    }
}

fn main() -> Result<()> {
    let [side, case, folder, device] = &std::env::args().collect::<Vec<_>>()[1..] else {
        bail!("run `cargo xtask compare cnp`");
    };
    let case: Value = serde_json::from_str(case)?;
    let [context, targets]: [usize; 2] = from_value(case["sizes"].clone())?;
    let kind = case["kind"].as_str().context("a case has a kind")?.parse()?;
    let mut model = Cnp::builder(1, 1).kind(kind).device(device.parse()?).build()?;
    if case["predict"] == true {
        return predict((side != "exact GP").then_some(&model), context, targets);
    }

    let (curves, mut rng) =
        (Curves::fixed().context(context..=context).targets(targets), Rng::new(0));
    let ready = Ready((0..BATCH * STEPS).map(|_| curves.draw(&mut rng)).collect::<Result<_, _>>()?);
    // This sets the scales.
    model.fit(&ready, 1, Cnp::trainer())?;
    let scores = ready.0[..BATCH].iter().map(|task| model.score(task));
    let score = Score::pooled(scores.collect::<Result<Vec<_>, _>>()?).ln_likelihood;
    model.save(Path::new(folder).join("model"))?;
    let points = |task: &Task| -> Result<Array2<f64>> {
        let x = concatenate(Axis(0), &[task.context_x.view(), task.target_x.view()])?;
        let y = concatenate(Axis(0), &[task.context_y.view(), task.target_y.view()])?;
        Ok(concatenate(Axis(1), &[x.view(), y.view()])?)
    };
    let all = ready.0.iter().map(points).collect::<Result<Vec<_>>>()?;
    let all = stack(Axis(0), &Vec::from_iter(all.iter().map(|task| task.view())))?;
    credence_benches::share(Path::new(folder), [("tasks", all.mapv(|x| x as f32).into_dyn())])?;

    // The sizes then change from task to task, around the same mean.
    let fresh = curves.context(3..=2 * context - 3);
    let source: &dyn TaskSource = if side == "cnp" { &ready } else { &fresh };
    let (done, mut requests) = (AtomicBool::new(false), stdin().lines());
    requests.next();
    let mut start = Instant::now();
    let trainer = Trainer::new(Adam::new(1e-4)).batch_size(BATCH).stop_flag(&done).on_epoch(|_| {
        println!("{} {score}", start.elapsed().as_secs_f64() / STEPS as f64);
        done.store(requests.next().is_none(), Ordering::Relaxed);
        start = Instant::now();
    });
    model.fit(source, 1_000 * STEPS, trainer)?;
    Ok(())
}

/// Conditions and predicts for each line of input. The two sides have no answer in common.
fn predict(model: Option<&Cnp>, context: usize, targets: usize) -> Result<()> {
    let along =
        |count| Array2::from_shape_fn((count, 1), |(at, _)| 4.0 * at as f64 / count as f64 - 2.0);
    let (x, targets) = (along(context), along(targets));
    for _ in stdin().lines() {
        let start = Instant::now();
        let found = match model {
            Some(model) => model.condition(&x, &x.sin())?.predict(&targets)?,
            None => Gp::new(0.4, 0.02).predict(&x, &x.sin(), &targets)?,
        };
        println!("{} {}", start.elapsed().as_secs_f64(), found.mean.len());
    }
    Ok(())
}
