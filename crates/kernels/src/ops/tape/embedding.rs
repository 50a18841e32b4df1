//! Embeddings of a table's cells: a lookup, and a blend of two neighbouring vectors.

use std::sync::Arc;

use super::{Rows, Tape};
use crate::Matrix;

/// The most numbers that one cell becomes.
pub const EMBEDDING: usize = 8;

/// One vector of a table of embeddings. Lanes past its column's width mean nothing.
pub type Vector = [f32; EMBEDDING];

/// Where one column's vectors lie in a table of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    /// The index of its first vector.
    pub first: usize,
    /// How many lanes of its vectors are used.
    pub width: usize,
}

impl<'w> Tape<'w> {
    /// Replaces each row of `positions` by its cells' vectors, one after the other. A position
    /// counts from its span's first vector, and one that is not whole interpolates linearly to the
    /// next, so the `table` needs a spare vector at its end.
    ///
    /// The table's gradient goes to the weights' gradient from `offset` on, and its unused lanes
    /// get arbitrary values.
    pub fn embed(
        &mut self,
        table: &[Vector],
        offset: usize,
        spans: &'w [Span],
        positions: &'w [&'w [f32]],
    ) -> Rows {
        // Every vector is written whole, and the next one overwrites its unused lanes.
        let width: usize = spans.iter().map(|span| span.width).sum();
        let mut result = Matrix::stale(positions.len(), width + EMBEDDING);
        vectorised!(for (row, positions) in positions.iter().enumerate() {
            let (row, mut at) = (result.row_mut(row), 0);
            for (span, &position) in spans.iter().zip(*positions) {
                let (index, share) = span.locate(position);
                let [low, high] = [table[index], table[index + 1]];
                let blend: Vector = std::array::from_fn(|i| low[i] + share * (high[i] - low[i]));
                row[at..][..EMBEDDING].copy_from_slice(&blend);
                at += span.width;
            }
        });
        let result = Arc::new(result);
        let like = self.one_task(result.clone());
        self.record(result, &like, move |slopes, gradient| {
            let table = gradient.weights[offset..].as_chunks_mut::<EMBEDDING>().0;
            // The last vector may reach past the end of a row.
            let mut row = vec![0.0; width + EMBEDDING];
            vectorised!(for (index, positions) in positions.iter().enumerate() {
                row[..width].copy_from_slice(&slopes.row(index)[..width]);
                let mut at = 0;
                for (span, &position) in spans.iter().zip(*positions) {
                    let (index, share) = span.locate(position);
                    let slope: Vector = *row[at..].first_chunk().expect("the row has room");
                    for (index, share) in [(index, 1.0 - share), (index + 1, share)] {
                        table[index] = std::array::from_fn(|i| table[index][i] + share * slope[i]);
                    }
                    at += span.width;
                }
            });
        })
    }

    /// Inverted dropout. Each row has a key, which alone decides the units that it loses.
    pub fn drop_out(&mut self, rows: &Rows, probability: f32, keys: Vec<u32>) -> Rows {
        let (least, scale) = ((probability * u32::MAX as f32) as u32, (1.0 - probability).recip());
        let apply = move |matrix: &mut Matrix| {
            vectorised!(for (row, &key) in keys.iter().enumerate() {
                for (unit, value) in matrix.row_mut(row).iter_mut().enumerate() {
                    let is_kept = mix(key.wrapping_add(unit as u32)) >= least;
                    *value = if is_kept { *value * scale } else { 0.0 };
                }
            });
        };
        let (mut result, source) = (Matrix::clone(&rows.matrix), rows.source);
        apply(&mut result);
        self.record(result, rows, move |mut slopes, gradient| {
            apply(&mut slopes);
            gradient.give(source, slopes);
        })
    }
}

impl Span {
    /// The index of the vector at or before `position`, and the share of the next one.
    #[inline(always)]
    fn locate(self, position: f32) -> (usize, f32) {
        let whole = position as u32;
        (self.first + whole as usize, position - whole as f32)
    }
}

/// Two multiplications, which are enough to make the high bits of consecutive numbers look random.
#[inline(always)]
fn mix(number: u32) -> u32 {
    let product = number.wrapping_mul(0x9e37_79b1);
    (product ^ product >> 15).wrapping_mul(0x85eb_ca6b)
}
