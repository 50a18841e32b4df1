//! Giving each tensor a place in one block of memory, which it frees after its last use.

use std::collections::BTreeSet;

use super::Plan;

/// Smaller tensors keep their places, since reusing them saves nothing worth the bookkeeping.
const REUSED: usize = 1024;

/// Sets each tensor's offset, and the plan's size.
pub(super) fn place(plan: &mut Plan) {
    let mut space = Space::default();
    let mut has_large = false;
    for tensor in &mut plan.tensors {
        if tensor.size < REUSED {
            (tensor.offset, space.end) = (space.end, space.end + tensor.size);
        } else {
            has_large = true;
        }
    }
    if has_large {
        place_large(plan, &mut space);
    }
    plan.size = space.end;
}

fn place_large(plan: &mut Plan, space: &mut Space) {
    const NEVER: usize = usize::MAX;
    let mut last_use = vec![NEVER; plan.tensors.len()];
    for (index, step) in plan.steps.iter().enumerate() {
        let last = if step.traced.is_some() { NEVER } else { index };
        step.operands.iter().for_each(|&operand| last_use[operand] = last);
    }
    for index in 0..plan.tensors.len() {
        if plan.tensors[index].size >= REUSED {
            plan.tensors[index].offset = space.take(plan.tensors[index].size);
        }
        for operand in plan.step_of(index).into_iter().flat_map(|step| step.operands) {
            let tensor = &plan.tensors[operand];
            if tensor.size >= REUSED && last_use[operand] == index - plan.result_of(0) {
                space.give_back(tensor.offset, tensor.size);
            }
        }
    }
}

/// The gaps in a block that grows at its end. Sums saturate, since a plan may be absurdly large.
#[derive(Default)]
struct Space {
    end: usize,
    by_offset: BTreeSet<(usize, usize)>,
    by_size: BTreeSet<(usize, usize)>,
}

impl Space {
    /// Takes the smallest gap that fits.
    fn take(&mut self, size: usize) -> usize {
        if let Some(&(gap, offset)) = self.by_size.range((size, 0)..).next() {
            self.close(offset, gap);
            if gap > size {
                self.open(offset.saturating_add(size), gap - size);
            }
            return offset;
        }
        let offset = self.close_before(self.end);
        self.end = offset.saturating_add(size);
        offset
    }

    fn give_back(&mut self, offset: usize, size: usize) {
        let (start, mut end) = (self.close_before(offset), offset.saturating_add(size));
        if let Some(&(_, gap)) = self.by_offset.range((end, 0)..=(end, usize::MAX)).next() {
            self.close(end, gap);
            end = end.saturating_add(gap);
        }
        self.open(start, end - start);
    }

    /// Closes the gap that ends at `end`, if there is one, and returns where it starts.
    fn close_before(&mut self, end: usize) -> usize {
        match self.by_offset.range(..(end, 0)).next_back() {
            Some(&(offset, size)) if offset.saturating_add(size) == end => {
                self.close(offset, size);
                offset
            }
            _ => end,
        }
    }

    fn open(&mut self, offset: usize, size: usize) {
        self.by_offset.insert((offset, size));
        self.by_size.insert((size, offset));
    }

    fn close(&mut self, offset: usize, size: usize) {
        self.by_offset.remove(&(offset, size));
        self.by_size.remove(&(size, offset));
    }
}
