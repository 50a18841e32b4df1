//! The one inner routine: `c = Σ a × b` over tensors with any axes.
//!
//! It is a batched matrix product whose rows, columns, sums and batches are each spread over many
//! short axes. The fastest axes of each kind form a tile, addressed through lists of offsets, and
//! an odometer moves the tile over the slower ones.

use smallvec::SmallVec;

use super::semiring::Semiring;

/// One variable of a step: its states, and its stride in `a`, `b` and `c`, or 0 where it is absent.
#[derive(Debug, Clone, Copy)]
pub(super) struct Axis {
    pub len: usize,
    pub strides: Offsets,
}

type Offsets = [usize; 3];
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// The kinds of axis: in `a` and `c`, in `b` and `c`, not in `c`, and in all three.
const ROWS: usize = 0;
const COLUMNS: usize = 1;
const SUMS: usize = 2;
const BATCHES: usize = 3;

/// Rows that are computed together.
const LANES: usize = 8;
type Lanes = [f64; LANES];

/// Lists that are reused from step to step.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    lists: [Vec<Offsets>; 4],
    panel: Vec<Lanes>,
    /// The entries of `b` that are not zero, each with its place in the sum, column by column.
    entries: Vec<(usize, f64)>,
    column_ends: Vec<usize>,
}

/// Fills `c`. The axes come fastest first.
pub(super) fn contract<'a, S: Semiring>(
    axes: &mut [Axis],
    mut a: &'a [f64],
    mut b: &'a [f64],
    c: &mut [f64],
    scratch: &mut Scratch,
) {
    c.fill(S::ZERO);
    let mut totals = [1; 4];
    axes.iter().for_each(|axis| totals[axis.kind()] *= axis.len);
    let products: usize = totals.iter().product();
    if products <= 96 {
        return nested::<S>(axes, [0; 3], a, b, c);
    }
    if totals[COLUMNS] > totals[ROWS] {
        axes.iter_mut().for_each(|axis| axis.strides.swap(A, B));
        totals.swap(ROWS, COLUMNS);
        (a, b) = (b, a);
    }

    let in_panels = totals[ROWS] >= LANES - 2 && totals[COLUMNS] * totals[SUMS] > 1;
    // Listing an offset costs as much as a product, so a small step gets a smaller tile.
    let outputs = products.isqrt().min(256);
    let limits = if in_panels { [128, 64, 64, 8] } else { [outputs, 0, outputs.min(64), 0] };
    let mut outer = SmallVec::<Axis, 16>::new();
    scratch.lists.iter_mut().for_each(|list| *list = restart(std::mem::take(list)));
    for axis in axes {
        let kind = if in_panels || axis.kind() == SUMS { axis.kind() } else { ROWS };
        match scratch.lists[kind].len() < limits[kind] {
            true => extend(&mut scratch.lists[kind], axis),
            false => outer.push(*axis),
        }
    }

    crate::simd::vectorised(
        #[inline(always)]
        || {
            let mut odometer = Odometer::new(&outer);
            loop {
                let [at_a, at_b, at_c] = odometer.offsets;
                let (a, b, c) = (&a[at_a..], &b[at_b..], &mut c[at_c..]);
                match in_panels {
                    true => panels::<S>(a, b, c, scratch),
                    false => scalars::<S>(a, b, c, &scratch.lists[ROWS], &scratch.lists[SUMS]),
                }
                if !odometer.advance() {
                    break;
                }
            }
        },
    );
}

impl Axis {
    fn kind(&self) -> usize {
        match self.strides {
            [_, _, 0] => SUMS,
            [_, 0, _] => ROWS,
            [0, _, _] => COLUMNS,
            _ => BATCHES,
        }
    }
}

/// Plain loops, for steps too small to repay any preparation.
fn nested<S: Semiring>(axes: &[Axis], at: Offsets, a: &[f64], b: &[f64], c: &mut [f64]) {
    const SINGLE: Axis = Axis { len: 1, strides: [0; 3] };
    let (inner, middle) = match axes {
        [] => (&SINGLE, &SINGLE),
        [inner] => (inner, &SINGLE),
        [inner, middle] => (inner, middle),
        [faster @ .., slowest] => {
            return slowest.offsets(at).for_each(|at| nested::<S>(faster, at, a, b, c));
        }
    };
    for at in middle.offsets(at) {
        for at in inner.offsets(at) {
            c[at[C]] = S::plus(c[at[C]], S::times(a[at[A]], b[at[B]]));
        }
    }
}

impl Axis {
    /// The offsets of its states, from `start`.
    #[inline(always)]
    fn offsets(&self, start: Offsets) -> impl Iterator<Item = Offsets> {
        (0..self.len).map(move |state| [A, B, C].map(|t| start[t] + state * self.strides[t]))
    }
}

fn restart(mut list: Vec<Offsets>) -> Vec<Offsets> {
    list.clear();
    list.push([0; 3]);
    list
}

/// Adds a slower axis to a list of offsets.
fn extend(list: &mut Vec<Offsets>, axis: &Axis) {
    let faster = list.len();
    for shift in axis.offsets([0; 3]).skip(1) {
        let start = list.len();
        list.extend_from_within(..faster);
        list[start..].iter_mut().for_each(|at| *at = [A, B, C].map(|t| at[t] + shift[t]));
    }
}

struct Odometer<'a> {
    axes: &'a [Axis],
    states: SmallVec<usize, 16>,
    offsets: Offsets,
}

impl<'a> Odometer<'a> {
    fn new(axes: &'a [Axis]) -> Self {
        Self { axes, states: smallvec::from_elem(0, axes.len()), offsets: [0; 3] }
    }

    /// Returns whether there was another position.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        for (axis, state) in self.axes.iter().zip(&mut self.states) {
            if *state + 1 < axis.len {
                *state += 1;
                self.offsets = [A, B, C].map(|t| self.offsets[t] + axis.strides[t]);
                return true;
            }
            self.offsets = [A, B, C].map(|t| self.offsets[t] - *state * axis.strides[t]);
            *state = 0;
        }
        false
    }
}

/// One tile, where no value is used often enough to be worth packing.
#[inline(always)]
fn scalars<S: Semiring>(
    a: &[f64],
    b: &[f64],
    c: &mut [f64],
    outputs: &[Offsets],
    sums: &[Offsets],
) {
    if sums.len() < 8 {
        for term in sums {
            let (a, b) = (&a[term[A]..], &b[term[B]..]);
            for at in outputs {
                c[at[C]] = S::plus(c[at[C]], S::times(a[at[A]], b[at[B]]));
            }
        }
        return;
    }
    let (fours, rest) = sums.as_chunks::<4>();
    for at in outputs {
        let (a, b) = (&a[at[A]..], &b[at[B]..]);
        let add = |sum, term: &Offsets| S::plus(sum, S::times(a[term[A]], b[term[B]]));
        let mut partial = [rest.iter().fold(c[at[C]], add), S::ZERO, S::ZERO, S::ZERO];
        for four in fours {
            partial = [0, 1, 2, 3].map(|lane| add(partial[lane], &four[lane]));
        }
        c[at[C]] = S::plus(S::plus(partial[0], partial[1]), S::plus(partial[2], partial[3]));
    }
}

/// One tile as matrix products. A few rows of `a` are packed side by side, and meet only those
/// entries of `b` that are not zero.
#[inline(always)]
fn panels<S: Semiring>(a: &[f64], b: &[f64], c: &mut [f64], scratch: &mut Scratch) {
    let Scratch { lists: [rows, columns, sums, batches], panel, entries, column_ends } = scratch;
    panel.resize(sums.len(), [S::ZERO; LANES]);
    column_ends.resize(columns.len(), 0);
    if entries.len() < columns.len() * sums.len() {
        entries.resize(columns.len() * sums.len(), (0, 0.0));
    }
    for batch in &*batches {
        let (a, b, c) = (&a[batch[A]..], &b[batch[B]..], &mut c[batch[C]..]);
        let mut count = 0;
        for (column, end) in columns.iter().zip(&mut *column_ends) {
            for (place, term) in sums.iter().enumerate() {
                let value = b[column[B] + term[B]];
                entries[count] = (place, value);
                count += usize::from(value != S::ZERO);
            }
            *end = count;
        }
        if count == 0 {
            continue;
        }
        for group in rows.chunks(LANES) {
            // A short last group repeats its last row, whose copies are never stored.
            let from: [usize; LANES] = std::array::from_fn(|i| group[i.min(group.len() - 1)][A]);
            let a_adjacent = (1..LANES).all(|i| from[i] == from[0] + i);
            let c_adjacent = group.get(LANES - 1).is_some_and(|last| last[C] - group[0][C] < LANES);
            for (lanes, term) in panel.iter_mut().zip(&*sums) {
                let a = &a[term[A]..];
                match a_adjacent {
                    true => lanes.copy_from_slice(&a[from[0]..][..LANES]),
                    false => *lanes = from.map(|at| a[at]),
                }
            }
            let mut start = 0;
            for (column, &end) in columns.iter().zip(&*column_ends) {
                if start == end {
                    continue;
                }
                let mut sum = [S::ZERO; LANES];
                for &(place, value) in &entries[start..end] {
                    let lanes = &panel[place];
                    sum = std::array::from_fn(|i| S::plus(sum[i], S::times(lanes[i], value)));
                }
                start = end;
                let c = &mut c[column[C]..];
                if c_adjacent {
                    let cells = c[group[0][C]..][..LANES].iter_mut();
                    cells.zip(sum).for_each(|(cell, sum)| *cell = S::plus(*cell, sum));
                } else {
                    group
                        .iter()
                        .zip(sum)
                        .for_each(|(row, sum)| c[row[C]] = S::plus(c[row[C]], sum));
                }
            }
        }
    }
}
