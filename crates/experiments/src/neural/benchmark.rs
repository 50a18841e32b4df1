//! The field's one-dimensional benchmark (Lee et al., 2020; Nguyen and Grover, 2022).

use std::time::Instant;

use anyhow::Result;
use cnp::{Cnp, Curves, Gp, Kernel, Kind, Rng, Task, TaskSource};
use nn::Adam;

use super::curves::{by_gp, ln_likelihood};
use crate::{Section, Setting};

const KERNELS: [(&str, Kernel); 2] =
    [("RBF", Kernel::SquaredExponential), ("Matérn", Kernel::Matern52)];

/// Each model's layers and steps, and what the authors' code scores on the two kernels after
/// 100,000 steps.
const MODELS: [(Kind, usize, usize, Option<[f64; 2]>); 4] = [
    (Kind::Plain, 8, 100_000, Some([0.26, 0.04])),
    (Kind::Attentive, 3, 10_000, Some([0.79, 0.61])),
    (Kind::Convolutional, 6, 10_000, None),
    (Kind::Transformer, 6, 50_000, Some([1.38, 0.96])),
];

pub fn run(setting: &Setting) -> Result<Section> {
    let device = setting.device.select()?;
    let mut section = Section::new(format!("On {device}. Curves drawn from Gaussian processes."));
    let tests = KERNELS.map(|(_, kernel)| batches(kernel, setting.size(3_000, 30)));
    let tests = tests.into_iter().collect::<Result<Vec<_>>>()?;
    let exact =
        tests.iter().map(|tests| ln_likelihood(tests, by_gp)).collect::<Result<Vec<_>>>()?;
    for ((name, _), (reference, &ours)) in KERNELS.iter().zip([1.51, 1.12].into_iter().zip(&exact))
    {
        section.near(&format!("exact GP, {name}"), reference, ours, setting.size(0.05, 0.5));
    }

    let mut best = f64::NEG_INFINITY;
    for (kind, layers, steps, theirs) in MODELS {
        let (steps, start) = (setting.size(steps, steps / 100), Instant::now());
        let builder = Cnp::builder(1, 1).kind(kind).layers(layers);
        let mut model = builder.device(device).seed(setting.seed).build()?;
        // No curve comes twice, so the weights need little decay.
        let adam = Adam::new(1.5e-3).betas(0.95, 0.99).decoupled_weight_decay(0.01).muon();
        let trainer =
            super::watched(Cnp::trainer().optimizer(adam), &format!("benchmark, {kind}"), setting);
        model.fit(&Curves::benchmark(), steps, trainer)?;
        let minutes = format!("{:.1}", start.elapsed().as_secs_f64() / 60.0);
        section.report(&format!("{kind}: minutes for {steps} steps"), "", minutes);
        for (index, (name, _)) in KERNELS.iter().enumerate() {
            let score = ln_likelihood(&tests[index], |task, _| model.predict(task))?;
            let name = format!("{kind}, {name}");
            let ours = format!("{score:.3} (exact GP {:.3})", exact[index]);
            match theirs.map(|theirs| theirs[index]) {
                Some(theirs) if kind != Kind::Transformer && !setting.demo => {
                    let passed = score >= theirs + 0.1;
                    section.check(&name, format!("{theirs} + 0.1 or more"), ours, passed);
                }
                theirs => {
                    section.report(&name, theirs.map(|x| x.to_string()).unwrap_or_default(), ours)
                }
            }
            best = if index == 0 { best.max(score) } else { best };
        }
    }
    let (gap, most) = (exact[0] - best, setting.size(0.1, 1.0));
    let name = "the best model's distance below the exact GP, RBF";
    section.check(name, format!("at most {most}"), format!("{gap:.3}"), gap <= most);
    Ok(section)
}

/// Batches of 16 tasks that share their sizes. They are the same whatever the seed.
fn batches(kernel: Kernel, count: usize) -> Result<Vec<(Task, Gp)>> {
    let (curves, mut rng) = (Curves::benchmark().kernel(kernel), Rng::new(2020));
    let mut tests = Vec::new();
    for _ in 0..count {
        let sizes = curves.draw(&mut rng)?;
        let context = sizes.context_x.nrows();
        let batch = curves.clone().context(context..=context).targets(sizes.target_x.nrows());
        for _ in 0..16 {
            tests.push(batch.draw_with_gp(&mut rng)?);
        }
    }
    Ok(tests)
}
