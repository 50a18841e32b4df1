//! The CNP beside the exact GP, on curves with a fixed and with a switching kernel.

use anyhow::Result;
use cnp::{Cnp, Curves, Gp, Kind, Prediction, Rng, Task};
use credence_cli::Chart;
use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use crate::{Section, Setting};

pub fn fixed(setting: &Setting, section: &mut Section) -> Result<()> {
    let curves = Curves::fixed();
    let model = train(setting, &curves, "cnp, fixed kernel", setting.size(20_000, 3_000))?;
    let tests = draw(&curves, setting.size(2_000, 300), setting)?;
    let name = |what| format!("fixed kernel, target log-likelihood: {what}");

    let ours = ln_likelihood(&tests, |task, _| model.predict(task))?;
    let least = setting.size(-0.15, -1.0);
    section.check(&name("CNP"), format!("at least {least}"), format!("{ours:.3}"), ours >= least);
    let nothing = Array2::zeros((0, 1));
    let blind = ln_likelihood(&tests, |task, gp| gp.predict(&nothing, &nothing, &task.target_x))?;
    section.near(&name("ignoring the context"), -1.42, blind, 0.05);
    section.near(&name("exact GP"), 1.60, ln_likelihood(&tests, by_gp)?, setting.size(0.05, 0.2));

    let (near, far) =
        spread_near_and_far(&model, &draw(&curves.clone().context(5..=5), 300, setting)?)?;
    let name = "CNP's standard deviation, within 0.05 of a seen point and beyond 0.5";
    let ratio = setting.size(0.6, 0.9);
    let reference = format!("a ratio of at most {ratio}");
    section.check(name, reference, format!("{near:.3}; {far:.3}"), near <= ratio * far);

    for points in [5, 50] {
        side_by_side(section, setting, &model, &curves, points, "fixed kernel")?;
    }
    Ok(())
}

pub fn switching(setting: &Setting, section: &mut Section) -> Result<()> {
    let curves = Curves::switching();
    let model = train(setting, &curves, "cnp, switching kernel", setting.size(20_000, 1_500))?;
    let tests = draw(&curves, setting.size(1_000, 100), setting)?;
    let mut report = |what: &str, score: f64| {
        section.report(
            &format!("switching kernel, target log-likelihood: {what}"),
            "",
            format!("{score:.3}"),
        );
    };
    report("CNP", ln_likelihood(&tests, |task, _| model.predict(task))?);

    // More noise than the data has is a single kernel's best defence against the jump.
    let mut best = (f64::NEG_INFINITY, String::new());
    for length in [0.05, 0.07, 0.1, 0.14, 0.2, 0.4] {
        for noise in [0.02, 0.05, 0.1, 0.2, 0.4] {
            let score = ln_likelihood(&tests, |task, _| by_gp(task, &Gp::new(length, noise)))?;
            if score > best.0 {
                best = (score, format!("best single-kernel GP (length {length}, noise {noise})"));
            }
        }
    }
    report(&best.1, best.0);
    report("GP that is told the switch", ln_likelihood(&tests, by_gp)?);
    side_by_side(section, setting, &model, &curves, 50, "switching kernel")
}

fn train(setting: &Setting, curves: &Curves, label: &str, steps: usize) -> Result<Cnp> {
    let mut model =
        Cnp::builder(1, 1).kind(Kind::Plain).device(setting.device).seed(setting.seed).build()?;
    model.fit(curves, steps, super::watched(super::with_adam(), label, setting))?;
    Ok(model)
}

fn draw(curves: &Curves, count: usize, setting: &Setting) -> Result<Vec<(Task, Gp)>> {
    let mut rng = Rng::new(!setting.seed);
    (0..count).map(|_| Ok(curves.draw_with_gp(&mut rng)?)).collect()
}

pub(super) fn by_gp(task: &Task, gp: &Gp) -> cnp::Result<Prediction> {
    gp.predict(&task.context_x, &task.context_y, &task.target_x)
}

/// The mean over the tests of that over their targets.
pub(super) fn ln_likelihood(
    tests: &[(Task, Gp)],
    predict: impl Fn(&Task, &Gp) -> cnp::Result<Prediction> + Sync,
) -> Result<f64> {
    let scores = tests.par_iter().map(|(task, gp)| predict(task, gp)?.score(&task.target_y));
    let scores = scores.collect::<cnp::Result<Vec<_>>>()?;
    Ok(scores.iter().map(|score| score.ln_likelihood).sum::<f64>() / tests.len() as f64)
}

/// The mean standard deviation at targets close to a context point, and at those far from all.
fn spread_near_and_far(model: &Cnp, tests: &[(Task, Gp)]) -> Result<(f64, f64)> {
    let (mut near, mut far) = (Vec::new(), Vec::new());
    for (task, _) in tests {
        for (x, &std_dev) in task.target_x.iter().zip(&model.predict(task)?.std_dev) {
            match task.context_x.fold(f64::INFINITY, |least, seen| least.min((seen - x).abs())) {
                ..0.05 => near.push(std_dev),
                0.5.. => far.push(std_dev),
                _ => {}
            }
        }
    }
    let mean = |values| Array1::from_vec(values).mean().unwrap_or(f64::NAN);
    Ok((mean(near), mean(far)))
}

/// Draws the GP and the CNP on the first `points` of one curve's 50 context points.
fn side_by_side(
    section: &mut Section,
    setting: &Setting,
    model: &Cnp,
    curves: &Curves,
    points: usize,
    kernel: &str,
) -> Result<()> {
    let (whole, gp) = draw(&curves.clone().context(50..=50).targets(400), 1, setting)?.remove(0);
    let mut order: Vec<usize> = (0..whole.target_x.nrows()).collect();
    order.sort_by(|&a, &b| whole.target_x[[a, 0]].total_cmp(&whole.target_x[[b, 0]]));
    let task = Task {
        context_x: whole.context_x.slice_move(s![..points, ..]),
        context_y: whole.context_y.slice_move(s![..points, ..]),
        target_x: whole.target_x.select(Axis(0), &order),
        target_y: whole.target_y.select(Axis(0), &order),
    };
    let pairs = |x: &Array2<f64>, y: &Array2<f64>| -> Vec<(f64, f64)> {
        x.iter().zip(y).map(|(&x, &y)| (x, y)).collect()
    };
    for (name, prediction) in [("Exact GP", by_gp(&task, &gp)?), ("CNP", model.predict(&task)?)] {
        let (low, high) = prediction.interval(0.95)?;
        let band = pairs(&task.target_x, &low).into_iter().zip(high);
        let chart = Chart::new(&format!("{name}, {kernel}, {points} points"), "x", "y")
            .y_range(-4.0..4.0)
            .band("", band.map(|((x, low), high)| (x, low, high)))
            .line("mean, with its 95% interval", pairs(&task.target_x, &prediction.mean))
            .line("the curve", pairs(&task.target_x, &task.target_y))
            .points("context", pairs(&task.context_x, &task.context_y));
        section.chart(&format!("{name} on a curve that it has not been trained on."), &chart)?;
    }
    Ok(())
}
