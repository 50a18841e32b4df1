//! The CNP: an encoder, a mean and a decoder.
//!
//! Two layers run once for a task and not once for each point. The encoder's last layer is linear,
//! so it can follow the mean. And the decoder's first is a part that reads r, the same for all
//! targets, plus one that reads x.

use credence_kernels::ops::{Linear, Ops};

use super::Layout;
use super::{Shape, rectified, through};

#[derive(Debug, Clone)]
pub(super) struct Plain {
    encoder: Vec<Linear>,
    /// The encoder's last layer, whose output is r, and the part of the decoder that reads r.
    summary: [Linear; 2],
    from_x: Linear,
    decoder: Vec<Linear>,
}

impl Plain {
    /// The decoder has `layers` layers with the head, and the encoder two fewer, but at least two.
    pub fn new(shape: Shape, layout: &mut Layout) -> Self {
        let Shape { inputs, width, layers, .. } = shape;
        Self {
            encoder: rectified(layout, "encoder", shape.point(), width, layers.max(4) - 3),
            summary: ["summary", "from_summary"]
                .map(|name| layout.linear(name.into(), [width; 2], 1.4)),
            from_x: layout.linear("from_x".into(), [inputs, width], 1.4),
            decoder: rectified(layout, "decoder", width, width, layers - 2),
        }
    }

    pub fn encode<O: Ops>(&self, ops: &mut O, context: &O::Rows) -> Vec<O::Rows> {
        let rows = through(ops, context, &self.encoder);
        vec![ops.mean(&rows)]
    }

    pub fn decode<O: Ops>(&self, ops: &mut O, encoded: &[O::Rows], targets: &O::Rows) -> O::Rows {
        let shared = through(ops, &encoded[0], &self.summary);
        let own = ops.linear(targets, self.from_x);
        let rows = ops.add_shared(&own, &shared, true);
        through(ops, &rows, &self.decoder)
    }
}
