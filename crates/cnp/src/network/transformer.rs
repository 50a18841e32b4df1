//! TNP-D, in which every point attends to the context alone.
//!
//! The context therefore goes through the layers without the targets, and leaves each layer's keys
//! and values for them. That equals the usual masked attention among all the points.

use credence_kernels::ops::{Linear, Ops};

use super::Layout;
use super::attention::{Block, Embedding};
use super::{Shape, Space, rectified, through};

#[derive(Debug, Clone)]
pub(super) struct Transformer {
    embedding: Embedding,
    blocks: Vec<Block>,
    decoder: Vec<Linear>,
}

impl Transformer {
    pub fn new(shape: Shape, layout: &mut Layout) -> Self {
        let Shape { width, layers, .. } = shape;
        let embedding = Embedding::new(shape, layout);
        let blocks =
            (0..layers).map(|at| Block::new(shape, layout, &format!("block.{at}"))).collect();
        Self { embedding, blocks, decoder: rectified(layout, "decoder", width, width, 1) }
    }

    pub fn encode<O: Ops>(&self, ops: &mut O, space: &Space, context: &O::Rows) -> Vec<O::Rows> {
        let (mut stream, mut encoded) = self.embedding.context(ops, space, context);
        for (index, block) in self.blocks.iter().enumerate() {
            let offer = block.offer(ops, &stream);
            // Nothing reads the context after the last layer.
            if index + 1 < self.blocks.len() {
                block.apply(ops, &mut stream, &offer);
            }
            encoded.extend(offer);
        }
        encoded
    }

    pub fn decode<O: Ops>(
        &self,
        ops: &mut O,
        space: &Space,
        encoded: &[O::Rows],
        targets: &O::Rows,
    ) -> O::Rows {
        let (mut stream, offers) = self.embedding.targets(ops, space, encoded, targets);
        for (block, offer) in self.blocks.iter().zip(offers) {
            block.apply(ops, &mut stream, offer);
        }
        through(ops, &stream.rows, &self.decoder)
    }
}
