//! One process's part of a batch that several train on.

use std::ops::Range;

/// The rows of a batch that one rank takes.
#[derive(Debug, Clone)]
pub(crate) struct Share {
    pub rows: Range<usize>,
    pub batch_size: usize,
}

impl Share {
    /// All the rows, as a process that is alone takes them.
    pub fn whole(batch_size: usize) -> Self {
        Self { rows: 0..batch_size, batch_size }
    }

    /// Of numbers that lie row after row, how many come before and after the share's `count`.
    /// None do, if `count` is no multiple of its rows.
    pub fn around(&self, count: usize) -> [usize; 2] {
        let per_row = if count.is_multiple_of(self.rows.len()) { count } else { 0 };
        let per_row = per_row / self.rows.len().max(1);
        [self.rows.start * per_row, (self.batch_size - self.rows.end) * per_row]
    }
}
