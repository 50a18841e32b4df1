//! The backward steps, which turn the tensors of the total into marginals.

use smallvec::SmallVec;

use super::plan::Step;
use super::{Goal, Plan};

/// Adds the derivatives that the goal's outputs need, and the outputs.
pub(super) fn add(plan: &mut Plan, goal: &Goal) {
    let mut readings = match goal {
        Goal::Marginals(wanted) if !wanted.is_empty() => cheapest_readings(plan, wanted),
        Goal::Tables | Goal::Derivatives => {
            (0..plan.leaves).map(|leaf| Reading::whole(plan, leaf)).collect()
        }
        _ => return,
    };
    plan.outputs = vec![0; readings.len()];
    let mut needed = vec![false; plan.tensors.len()];
    readings.iter().for_each(|reading| needed[reading.tensor] = true);
    for (index, step) in plan.steps.iter().enumerate() {
        needed[plan.result_of(index)] |= step.operands.iter().any(|&operand| needed[operand]);
    }

    // A root is a scalar, and constant factors do not matter, so its derivative is 1.
    let mut derivatives = vec![plan.one(); plan.tensors.len()];
    readings.sort_unstable_by_key(|reading| reading.tensor);
    let readings_of = |tensor| {
        let start = readings.partition_point(|reading| reading.tensor < tensor);
        readings[start..].iter().take_while(move |reading| reading.tensor == tensor)
    };
    for index in (0..plan.forward).rev() {
        let Step { operands: [left, right], cost, .. } = plan.steps[index];
        let outer = derivatives[plan.result_of(index)];
        for (tensor, sibling) in [(left, right), (right, left)] {
            if !needed[tensor] {
                continue;
            }
            let (axes, size) = (plan.tensors[tensor].axes.clone(), plan.tensors[tensor].size);
            derivatives[tensor] = plan.add_step(Step::sum([outer, sibling], cost), axes);
            for reading in readings_of(tensor) {
                let step = Step::sum([tensor, derivatives[tensor]], size as f64);
                plan.outputs[reading.output] = match goal {
                    Goal::Derivatives => derivatives[tensor],
                    _ => plan.add_step(step, reading.axes.clone()),
                };
            }
        }
    }
}

/// An output, read off one tensor and its derivative.
struct Reading {
    output: usize,
    tensor: usize,
    axes: SmallVec<u32, 8>,
}

impl Reading {
    fn whole(plan: &Plan, leaf: usize) -> Self {
        Self { output: leaf, tensor: leaf, axes: plan.tensors[leaf].axes.clone() }
    }
}

/// Any tensor that holds a variable will do. This picks the one that adds least work to the
/// derivatives that are needed already.
fn cheapest_readings(plan: &Plan, wanted: &[u32]) -> Vec<Reading> {
    let (ranks, mut output_of) = (plan.ranks(), vec![None; plan.order.len()]);
    for (output, &variable) in wanted.iter().enumerate() {
        output_of[ranks[variable as usize] as usize] = Some(output);
    }
    let holds = |tensor: usize, rank: u32| plan.tensors[tensor].axes.contains(&rank);
    let mut readings = Vec::with_capacity(wanted.len());
    let (mut needed, mut consumer) = (vec![false; plan.tensors.len()], vec![0; plan.tensors.len()]);
    let mut open = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let result = plan.result_of(index);
        step.operands.iter().for_each(|&operand| consumer[operand] = result);
        for &rank in step.operands.iter().flat_map(|&operand| &plan.tensors[operand].axes) {
            let eliminated = |_: &mut usize| !holds(result, rank);
            let Some(output) = output_of[rank as usize].take_if(eliminated) else { continue };
            let mut best = (f64::INFINITY, result);
            open.push((0.0, result));
            while let Some((spent, tensor)) = open.pop() {
                let Some(step) = plan.step_of(tensor) else { continue };
                for operand in step.operands.into_iter().filter(|&operand| holds(operand, rank)) {
                    let spent = spent + if needed[operand] { 0.0 } else { step.cost + 200.0 };
                    let cost = spent + plan.tensors[operand].size as f64;
                    if cost < best.0 {
                        best = (cost, operand);
                    }
                    if spent < best.0 {
                        open.push((spent, operand));
                    }
                }
            }
            readings.push(Reading { output, tensor: best.1, axes: SmallVec::from([rank]) });
            let mut tensor = best.1;
            while tensor != result {
                (needed[tensor], tensor) = (true, consumer[tensor]);
            }
        }
        needed[result] = step.operands.iter().any(|&operand| needed[operand]);
    }
    readings
}
