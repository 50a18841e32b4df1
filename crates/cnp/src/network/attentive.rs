//! The attentive CNP: the context attends to itself, each target looks at it once, and an MLP
//! decodes what the target found.

use credence_kernels::ops::{Linear, Ops};

use super::Layout;
use super::attention::{Block, Embedding};
use super::{Shape, Space, rectified, through};

#[derive(Debug, Clone)]
pub(super) struct Attentive {
    embedding: Embedding,
    among_context: Vec<Block>,
    across: Block,
    decoder: Vec<Linear>,
}

impl Attentive {
    /// Of the `layers` of attention, the targets have the last.
    pub fn new(shape: Shape, layout: &mut Layout) -> Self {
        let Shape { width, layers, .. } = shape;
        Self {
            embedding: Embedding::new(shape, layout),
            among_context: (1..layers)
                .map(|at| Block::new(shape, layout, &format!("block.{}", at - 1)))
                .collect(),
            across: Block::new(shape, layout, "across"),
            decoder: rectified(layout, "decoder", width, width, 2),
        }
    }

    pub fn encode<O: Ops>(&self, ops: &mut O, space: &Space, context: &O::Rows) -> Vec<O::Rows> {
        let (mut stream, mut encoded) = self.embedding.context(ops, space, context);
        for block in &self.among_context {
            let offer = block.offer(ops, &stream);
            block.apply(ops, &mut stream, &offer);
        }
        encoded.extend(self.across.offer(ops, &stream));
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
        self.across.apply(ops, &mut stream, &offers[0]);
        through(ops, &stream.rows, &self.decoder)
    }
}
