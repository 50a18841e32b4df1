//! The operations on libtorch, with every task padded to one size. None waits for a GPU, so a step
//! can be replayed. A test holds their values and gradients to those of the CPU's tape.

use std::f64::consts::TAU;
use std::rc::Rc;

use credence_kernels::Matrix;
use credence_kernels::ops::{EPSILON, FADES, HEAD, Lattice, Linear, Ops, PRIOR, TAPS};
use tch::{Kind, Tensor};

use crate::network::Layout;

/// Runs the operations with these weights.
pub(crate) struct Torch<'a> {
    /// Each layer's weights, then its biases.
    parts: Vec<Tensor>,
    /// The network's frequencies. Copying them to a GPU could not be part of a replayed step.
    frequencies: &'a Tensor,
}

/// The rows of some tasks, padded.
pub(crate) struct Rows {
    /// `[tasks, most rows, columns]`.
    pub values: Tensor,
    /// `[tasks, most rows]`: 1 for a row and 0 for padding. It is absent if there is no padding.
    mask: Option<Rc<Tensor>>,
}

impl<'a> Torch<'a> {
    pub fn new(layout: &Layout, weights: &Tensor, frequencies: &'a Tensor) -> Self {
        let parts = layout.layers().flat_map(|layer| [layer.weights(), layer.biases()]);
        // The gradient of one split is one join, where that of each slice would be a whole vector.
        let sizes: Vec<i64> = parts.map(|part| part.len() as i64).collect();
        Self { parts: weights.split_with_sizes(sizes, 0), frequencies }
    }

    /// Rows `[tasks, rows, columns]`, none of which is padding.
    pub fn input(&self, values: Tensor) -> Rows {
        Rows { values, mask: None }
    }

    /// Points `[tasks, most points, columns]`. Those that have none of their `outputs` are padding.
    pub fn points(&self, values: &Tensor, outputs: usize) -> Rows {
        let marks = values.narrow(2, -(outputs as i64), outputs as i64);
        Rows { values: values.shallow_clone(), mask: Some(Rc::new(marks.amax(2, false))) }
    }

    /// `[inputs, outputs]` and `[outputs]`.
    fn parameters(&self, layer: Linear) -> [Tensor; 2] {
        let [weights, biases] = [0, 1].map(|part| &self.parts[2 * layer.index + part]);
        let weights = weights.view([layer.inputs as i64, layer.stride() as i64]);
        let weights = front(&front(&weights, 0, layer.reads), 1, layer.outputs);
        [weights, front(biases, 0, layer.outputs)]
    }
}

impl Rows {
    fn with(&self, values: Tensor) -> Self {
        Self { values, mask: self.mask.clone() }
    }

    /// `[tasks, heads, rows, HEAD]`.
    fn by_heads(&self) -> Tensor {
        self.values.unflatten(2, [self.values.size()[2] / HEAD as i64, HEAD as i64]).transpose(1, 2)
    }

    /// `[tasks, points, cells]`: how much of each point belongs to each cell.
    fn shares(&self, lattice: &Lattice) -> Tensor {
        let along = lattice.0.iter().enumerate().map(|(axis, ticks)| {
            let x = self.values.narrow(2, axis as i64, 1) - f64::from(ticks.first);
            let place = (x / f64::from(ticks.spacing)).clamp(0.0, (ticks.count - 1) as f64);
            let all = Tensor::arange(ticks.count as i64, (Kind::Float, place.device()));
            ((place - all).abs().neg() + 1.0).relu()
        });
        let outer = |down: Tensor, across: Tensor| down.unsqueeze(3) * across.unsqueeze(2);
        along.reduce(outer).expect("a lattice has an axis").flatten(2, -1)
    }
}

impl Clone for Rows {
    fn clone(&self) -> Self {
        self.with(self.values.shallow_clone())
    }
}

impl Ops for Torch<'_> {
    type Rows = Rows;

    fn linear(&mut self, rows: &Rows, layer: Linear) -> Rows {
        let [weights, biases] = self.parameters(layer);
        let sums = front(&rows.values, 2, layer.reads).linear(&weights.tr(), Some(biases));
        rows.with(if layer.relu { sums.relu() } else { sums })
    }

    fn add(&mut self, left: &Rows, right: &Rows) -> Rows {
        left.with(&left.values + &right.values)
    }

    fn multiply(&mut self, left: &Rows, right: &Rows) -> Rows {
        left.with(&left.values * &right.values)
    }

    fn add_shared(&mut self, rows: &Rows, shared: &Rows, relu: bool) -> Rows {
        // A row that has been on the CPU comes back padded.
        let sums = &rows.values + front(&shared.values, 2, rows.values.size()[2] as usize);
        rows.with(if relu { sums.relu() } else { sums })
    }

    fn centre(&mut self, points: &Rows, [inputs, outputs]: [usize; 2], shrink: f32) -> [Rows; 3] {
        let sizes = [inputs, outputs, outputs].map(|size| size as i64);
        let [x, y, marks] = &points.values.split_with_sizes(sizes, 2)[..] else { unreachable!() };
        let [sums, counts] = [y, marks].map(|values| values.sum_dim_intlist(1, true, None));
        let levels = sums / counts.clamp_min(1.0);
        [
            points.with(Tensor::cat(&[x, &(y - &levels * marks), marks], 2)),
            self.input(levels.constant_pad_nd([0, sizes[1]])),
            self.input(Tensor::cat(&[levels * f64::from(shrink), counts.clamp_max(1.0)], 2)),
        ]
    }

    fn mean(&mut self, rows: &Rows) -> Rows {
        self.input(match &rows.mask {
            Some(mask) => {
                let counts = mask.sum_dim_intlist(1, true, None).clamp_min(1.0);
                (&**mask / counts).unsqueeze(1).matmul(&rows.values)
            }
            None => rows.values.sum_dim_intlist(1, true, None) / rows.values.size()[1].max(1),
        })
    }

    fn normalise(&mut self, rows: &Rows) -> Rows {
        let columns = rows.values.size()[2];
        rows.with(rows.values.rms_norm(columns, None::<Tensor>, f64::from(EPSILON)))
    }

    fn turns(&mut self, points: &Rows, frequencies: &Matrix) -> Rows {
        // Not a matrix product, which a GPU may be allowed to round.
        let x = front(&points.values, 2, frequencies.rows()).unsqueeze(3);
        let angles = (x * self.frequencies.slice(1, 0, None, 2)).sum_dim_intlist(2, false, None);
        let angles = angles.frac() * TAU;
        points.with(Tensor::complex(&angles.cos(), &angles.sin()))
    }

    fn rotate(&mut self, rows: &Rows, turns: &Rows, back: bool) -> Rows {
        let pairs = rows.values.to_kind(Kind::Float).unflatten(2, [turns.values.size()[2], 2]);
        let turns = if back { turns.values.conj() } else { turns.values.shallow_clone() };
        rows.with((pairs.contiguous().view_as_complex() * turns).view_as_real().flatten(2, 3))
    }

    fn attend(&mut self, queries: &Rows, [keys, values]: &[Rows; 2]) -> Rows {
        let (mask, keys) = (&keys.mask, keys.by_heads().transpose(2, 3));
        let heard = |queries: Tensor| {
            let mut scores = queries.matmul(&keys) * (HEAD as f64).sqrt().recip();
            if let Some(mask) = mask {
                scores += mask.log().unsqueeze(1).unsqueeze(1);
            }
            let shares = scores.constant_pad_nd([0, 1]).softmax(3, None);
            shares.narrow(3, 0, keys.size()[3]).matmul(&values.by_heads())
        };
        // In blocks, so that a large context's scores need not all be held at once.
        const BLOCK: i64 = 1024;
        let heard = match queries.values.size()[1] {
            ..=BLOCK => heard(queries.by_heads()),
            _ => Tensor::cat(
                &Vec::from_iter(queries.by_heads().split(BLOCK, 2).into_iter().map(heard)),
                2,
            ),
        };
        queries.with(heard.transpose(1, 2).flatten(2, 3))
    }

    fn spread(&mut self, points: &Rows, outputs: usize, lattice: &Lattice) -> Rows {
        let values = points.values.narrow(2, lattice.0.len() as i64, 2 * outputs as i64);
        let cells = points.shares(lattice).transpose(1, 2).matmul(&values);
        let size = lattice.size().map(|size| size as i64);
        let distances = size.map(|count| {
            let places = Tensor::arange(count, (Kind::Float, cells.device()));
            (places.unsqueeze(1) - places).abs()
        });
        let features = FADES.map(|fade| {
            let [down, across] =
                distances.each_ref().map(|all| Tensor::pow_scalar(f64::from(fade), all));
            let sums = down.matmul(&across.matmul(&cells.unflatten(1, size)).flatten(2, 3));
            let [sums, marks] = &sums.view_as(&cells).chunk(2, 2)[..] else { unreachable!() };
            [sums / (marks + f64::from(PRIOR)), marks / (marks + 1.0)]
        });
        self.input(Tensor::cat(features.as_flattened(), 2))
    }

    fn read(&mut self, cells: &Rows, points: &Rows, lattice: &Lattice) -> Rows {
        points.with(points.shares(lattice).matmul(&cells.values))
    }

    fn convolve(&mut self, cells: &Rows, layer: Linear, lattice: &Lattice, step: usize) -> Rows {
        let [weights, biases] = self.parameters(layer);
        let [down, across, columns, step] =
            [layer.inputs / TAPS, TAPS, layer.outputs, step].map(|size| size as i64);
        let image = cells.values.unflatten(1, lattice.size().map(|size| size as i64));
        let weights = weights.tr().reshape([columns, 1, down, across]);
        let margins = [down / 2 * step, across / 2 * step];
        let sums =
            image.permute([0, 3, 1, 2]).conv2d(&weights, Some(biases), 1, margins, step, columns);
        cells.with(sums.permute([0, 2, 3, 1]).flatten(1, 2))
    }
}

/// The first `count` along a dimension. A slice of everything would still cost its gradient a copy.
fn front(tensor: &Tensor, dimension: usize, count: usize) -> Tensor {
    match tensor.size()[dimension] == count as i64 {
        true => tensor.shallow_clone(),
        false => tensor.narrow(dimension as i64, 0, count as i64),
    }
}
