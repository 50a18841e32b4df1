//! What the steps of one epoch do.

use std::ops::Range;

use super::rule::Rule;
use crate::Dataset;

/// An epoch's data, its order and its update rules.
pub(crate) struct Plan {
    pub data: Dataset,
    /// Whether the next epoch has other `data`, of the same shape.
    pub is_drawn: bool,
    /// The rows of `data`, in the order in which the steps take them.
    pub order: Vec<usize>,
    /// One for each step.
    pub rules: Vec<Rule>,
    pub batch_size: usize,
    /// How many steps came before the epoch.
    pub first_step: usize,
}

impl Plan {
    /// How many steps the epoch has.
    pub fn steps(&self) -> usize {
        self.rules.len()
    }

    /// The part of `order` that `step` takes.
    pub fn part_of(&self, step: usize) -> Range<usize> {
        step * self.batch_size..self.order.len().min((step + 1) * self.batch_size)
    }

    /// The rows of `data` that `step` takes.
    pub fn rows_of(&self, step: usize) -> &[usize] {
        &self.order[self.part_of(step)]
    }
}
