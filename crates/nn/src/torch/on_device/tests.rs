//! The GPU's stepper on the CPU, beside the host's. Only its update kernel has a stand-in.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::train::epochs::{self, Source};
use crate::train::rule::{Block, Rule};
use crate::train::stepper::Choose;
use crate::{Adam, Event, Schedule, Trainer};

fn on_the_cpu<'a>(
    objective: &'a Objective,
    settings: Settings,
    state: &mut State,
    plan: &Plan,
) -> Result<Box<dyn Stepper + 'a>> {
    let update: Update = Box::new(|buffers, gradient, plan| {
        let rules: Vec<f32> = to_vec(&plan.rules)?;
        let rule = bytemuck::cast_slice::<_, Rule>(&rules)[plan.cursor.int64_value(&[0]) as usize];
        let tensors = [&buffers.weights, &buffers.moments[0], &buffers.moments[1]];
        let mut all = tensors.map(|tensor| to_vec(tensor).unwrap());
        let [weights, means, squares] = all.each_mut().map(Vec::as_mut_slice);
        rule.apply(Block { weights, means, squares }, &to_vec(gradient)?);
        copy_each(&all.map(|all| Tensor::from_slice(&all)), &tensors.map(Tensor::shallow_clone))
    });
    let step = Step::new(objective, settings, state, plan, update)?;
    Ok(Box::new(OnDevice { step, method: Method::Autograd, queued: 0, notice: None }))
}

/// The weights and the last loss of a square layer that Muon trains with clipping. With a
/// `checkpoint`, the training is stopped and resumed every few steps.
fn train(choose: Choose, drawn: bool, budget: usize, checkpoint: Option<&str>) -> (Tensor, f64) {
    let cpu = tch::Device::Cpu;
    let mut draw =
        |rows: usize, rng: &mut Rng| Dataset::new([rng.normal(&[rows as i64, 16], cpu)?]);
    let (data, folder) = (draw(53, &mut Rng::new(1)).unwrap(), tempfile::tempdir().unwrap());
    loop {
        let weights = Rng::new(0).normal(&[256], cpu).unwrap().set_requires_grad(true);
        let objective = Objective::new([weights.shallow_clone()], |batch, _| {
            Ok((batch[0].matmul(&weights.view([16, 16])) - &batch[0]).square().mean(None))
        });
        let (stop, mut reports) = (AtomicBool::new(false), 0);
        let mut trainer = Trainer::new(Adam::new(0.01).muon()).clip_norm(1.0).data_budget(budget);
        trainer = trainer.batch_size(8).epochs(3).schedule(Schedule::Cosine).stop_flag(&stop);
        if let Some(name) = checkpoint {
            trainer = trainer.checkpoint(folder.path().join(name)).on_event(|event| {
                reports += usize::from(matches!(event, Event::Steps { .. }));
                stop.store(reports == 2, Ordering::Relaxed);
            });
        }
        let source = if drawn {
            Source::Drawn { steps: 130, draw: &mut draw }
        } else {
            Source::Fixed(&data)
        };
        let history = epochs::run(trainer, &objective.with_square_layers(16, [0]), source, choose);
        if let Some(history) = Some(history.unwrap()).filter(|history| !history.interrupted) {
            return (weights.detach(), history.last_loss());
        }
    }
}

#[test]
fn it_takes_the_steps_of_the_host_when_it_streams_draws_and_resumes() {
    for drawn in [false, true] {
        let (expected, expected_loss) = train(crate::torch::stepper, drawn, usize::MAX, None);
        for (budget, checkpoint) in [(usize::MAX, None), (1, None), (1600, Some("run"))] {
            let (weights, loss) = train(on_the_cpu, drawn, budget, checkpoint);
            // The two Muons round differently.
            assert!(weights.allclose(&expected, 0.0, 1e-4, false), "{drawn}, {budget}");
            assert!((loss - expected_loss).abs() < 1e-4, "{loss}, not {expected_loss}");
        }
    }
}
