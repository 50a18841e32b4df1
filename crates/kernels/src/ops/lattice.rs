//! The evenly spaced cells on which a convolution works.

/// Cells along one or two axes. Their rows come with the last axis fastest.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lattice(pub Vec<Ticks>);

/// The cells' places along one axis, in the network's units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ticks {
    /// The first cell's place.
    pub first: f32,
    /// The distance from one cell to the next.
    pub spacing: f32,
    /// How many cells there are.
    pub count: usize,
}

impl Lattice {
    /// The counts along two axes. A line has a height of 1.
    pub fn size(&self) -> [usize; 2] {
        match self.0[..] {
            [across] => [1, across.count],
            [down, across] => [down.count, across.count],
            _ => [0, 0],
        }
    }

    /// How many cells it has.
    pub fn cells(&self) -> usize {
        self.size()[0].saturating_mul(self.size()[1])
    }

    /// The cells around `x`, with weights that sum to 1. Past an edge, `x` counts as on it.
    #[inline(always)]
    pub fn around(&self, x: &[f32]) -> impl Iterator<Item = (usize, f32)> + use<> {
        let mut corners = [(0, 1.0); 4];
        for (axis, (ticks, x)) in self.0.iter().zip(x).enumerate() {
            let place = ((x - ticks.first) / ticks.spacing).clamp(0.0, (ticks.count - 1) as f32);
            let (before, share) = (place as usize, place.fract());
            let sides = [(before, 1.0 - share), ((before + 1).min(ticks.count - 1), share)];
            for (corner, (cell, weight)) in corners.iter_mut().enumerate() {
                let (tick, share) = sides[corner >> axis & 1];
                (*cell, *weight) = (*cell * ticks.count + tick, *weight * share);
            }
        }
        corners.into_iter().take(1 << self.0.len())
    }
}
