//! The convolutional CNP: the context is spread onto a lattice, a residual network of separable
//! convolutions runs along it, and each target reads the cells around it.
//!
//! The lattice never depends on the targets, so neither does a prediction.

use credence_kernels::ops::{FADES, Linear, Ops, TAPS};

use super::Layout;
use super::{Shape, Space, rectified, through};

#[derive(Debug, Clone)]
pub(super) struct Convolutional {
    outputs: usize,
    embedding: Linear,
    blocks: Vec<Block>,
    decoder: Vec<Linear>,
}

#[derive(Debug, Clone)]
struct Block {
    before: Linear,
    taps: Linear,
    /// How many cells lie from one tap to the next.
    step: usize,
    after: Linear,
}

impl Convolutional {
    pub fn new(shape: Shape, layout: &mut Layout) -> Self {
        let Shape { inputs, outputs, width, layers, .. } = shape;
        let embedding = layout.linear("embedding".into(), [FADES.len() * 2 * outputs, width], 1.0);
        // The steps double until a layer reaches across much of the lattice, and then start again.
        let doublings = if inputs == 1 { 6 } else { 4 };
        let (taps, quiet) = (TAPS.pow(inputs as u32), (layers as f32).sqrt().recip());
        let block = |at: usize| Block {
            before: layout.rectified(format!("block.{at}.before"), [width; 2]),
            taps: layout.linear(format!("block.{at}.taps"), [taps, width], 1.0),
            step: 1 << (at % doublings),
            after: layout.linear(format!("block.{at}.after"), [width; 2], quiet),
        };
        let blocks = (0..layers).map(block).collect();
        Self { outputs, embedding, blocks, decoder: rectified(layout, "decoder", width, width, 2) }
    }

    pub fn encode<O: Ops>(&self, ops: &mut O, space: &Space, context: &O::Rows) -> Vec<O::Rows> {
        let cells = ops.spread(context, self.outputs, &space.lattice);
        let mut cells = ops.linear(&cells, self.embedding);
        for Block { before, taps, step, after } in &self.blocks {
            let rows = ops.linear(&cells, *before);
            let rows = ops.convolve(&rows, *taps, &space.lattice, *step);
            let change = ops.linear(&rows, *after);
            cells = ops.add(&cells, &change);
        }
        vec![cells]
    }

    pub fn decode<O: Ops>(
        &self,
        ops: &mut O,
        space: &Space,
        encoded: &[O::Rows],
        targets: &O::Rows,
    ) -> O::Rows {
        let rows = ops.read(&encoded[0], targets, &space.lattice);
        through(ops, &rows, &self.decoder)
    }
}
