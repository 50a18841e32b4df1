//! The layer that the attentive CNP and the transformer share: a look at the context, then an MLP.
//!
//! Queries, keys and values are turned by angles that follow their points' x, and the result is
//! turned back (Su et al., 2021; Miyato et al., 2024). So both whom a point listens to and what it
//! hears depend on the gap between the two x, which the layers would otherwise have to work out.

use credence_kernels::Matrix;
use credence_kernels::ops::{HEAD, Linear, Ops};

use super::Layout;
use super::{Shape, Space};

#[derive(Debug, Clone)]
pub(super) struct Block {
    query: Linear,
    key: Linear,
    value: Linear,
    heard: Linear,
    gate: Linear,
    widen: Linear,
    narrow: Linear,
}

/// Points on their way through the layers.
pub(super) struct Stream<O: Ops> {
    pub rows: O::Rows,
    pub turns: O::Rows,
}

/// The layers that turn points into a [`Stream`]. A target goes through as a point with no y.
///
/// Series often lie far apart and each vary little, and a network is poor at small differences of
/// large numbers. So it sees each y less the context's mean, and that mean on its own, and predicts
/// the distance from it.
#[derive(Debug, Clone)]
pub(super) struct Embedding {
    sizes: [usize; 2],
    point: Linear,
    level: Linear,
    mix: Linear,
}

impl Embedding {
    pub fn new(shape: Shape, layout: &mut Layout) -> Self {
        let mut add = |name: &str, inputs| {
            layout.linear(format!("embedding.{name}"), [inputs, shape.width], 1.0)
        };
        let (point, level) = (add("point", shape.point()), add("level", 2 * shape.outputs));
        Self { sizes: [shape.inputs, shape.outputs], point, level, mix: add("mix", shape.width) }
    }

    /// The context's stream, and the two rows that begin its encoding. The first is its mean.
    pub fn context<O: Ops>(
        &self,
        ops: &mut O,
        space: &Space,
        points: &O::Rows,
    ) -> (Stream<O>, Vec<O::Rows>) {
        let [points, level, shrunk] = ops.centre(points, self.sizes, space.shrink);
        let encoded = vec![level, ops.linear(&shrunk, self.level)];
        (self.stream(ops, space, &points, self.point, &encoded[1]), encoded)
    }

    /// The targets' stream, and the keys and values that follow those two rows in `encoded`.
    pub fn targets<'e, O: Ops>(
        &self,
        ops: &mut O,
        space: &Space,
        encoded: &'e [O::Rows],
        points: &O::Rows,
    ) -> (Stream<O>, &'e [[O::Rows; 2]]) {
        let stream =
            self.stream(ops, space, points, self.point.reading(self.sizes[0]), &encoded[1]);
        (stream, encoded[2..].as_chunks().0)
    }

    fn stream<O: Ops>(
        &self,
        ops: &mut O,
        space: &Space,
        points: &O::Rows,
        first: Linear,
        level: &O::Rows,
    ) -> Stream<O> {
        let rows = ops.linear(points, first);
        let rows = ops.add_shared(&rows, level, true);
        Stream { rows: ops.linear(&rows, self.mix), turns: ops.turns(points, &space.frequencies) }
    }
}

impl Block {
    pub fn new(shape: Shape, layout: &mut Layout, name: &str) -> Self {
        let width = shape.width;
        // What the layers add up to starts at about the size of their input.
        let quiet = (2.0 * shape.layers as f32).sqrt().recip();
        let gate = layout.rectified(format!("{name}.gate"), [width; 2]);
        let mut add = |part: &str, gain| layout.linear(format!("{name}.{part}"), [width; 2], gain);
        Self {
            query: add("query", 1.0),
            key: add("key", 1.0),
            value: add("value", 1.0),
            heard: add("heard", quiet),
            gate,
            widen: add("widen", 1.0),
            narrow: add("narrow", quiet),
        }
    }

    /// The keys and values that the context offers.
    pub fn offer<O: Ops>(&self, ops: &mut O, context: &Stream<O>) -> [O::Rows; 2] {
        let rows = ops.normalise(&context.rows);
        [self.key, self.value].map(|layer| {
            let rows = ops.linear(&rows, layer);
            ops.rotate(&rows, &context.turns, false)
        })
    }

    /// Takes `stream` through the layer.
    pub fn apply<O: Ops>(&self, ops: &mut O, stream: &mut Stream<O>, offer: &[O::Rows; 2]) {
        let rows = ops.normalise(&stream.rows);
        let rows = ops.linear(&rows, self.query);
        let queries = ops.rotate(&rows, &stream.turns, false);
        let rows = ops.attend(&queries, offer);
        let rows = ops.rotate(&rows, &stream.turns, true);
        let heard = ops.linear(&rows, self.heard);
        stream.rows = ops.add(&stream.rows, &heard);

        // A gate multiplies, as weighing a seen y by its distance does.
        let rows = ops.normalise(&stream.rows);
        let [gate, wide] = [self.gate, self.widen].map(|layer| ops.linear(&rows, layer));
        let rows = ops.multiply(&gate, &wide);
        let change = ops.linear(&rows, self.narrow);
        stream.rows = ops.add(&stream.rows, &change);
    }
}

/// How many of a head's pairs of columns turn. The rest carry what does not depend on x.
const TURNING: usize = 6;

/// The turns of each column for a unit of each input, whose `periods` run from the longest to the
/// shortest. Each head gets some from the whole range, and the inputs take turns.
pub(crate) fn frequencies(periods: &[[f32; 2]], width: usize) -> Matrix {
    let mut all = Matrix::zeros(periods.len(), width);
    let heads = width / HEAD;
    for (head, pair) in (0..heads).flat_map(|head| (0..TURNING).map(move |pair| (head, pair))) {
        let input = (head + pair) % periods.len();
        let ([longest, shortest], rank) = (periods[input], pair * heads + head);
        let period =
            longest * (shortest / longest).powf(rank as f32 / (TURNING * heads - 1) as f32);
        all.row_mut(input)[head * HEAD + 2 * pair..][..2].fill(period.recip());
    }
    all
}
