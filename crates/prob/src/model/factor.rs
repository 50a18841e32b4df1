//! One table of a model.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::VarId;
use crate::contract::Bounds;
use crate::number::{Shortest, rounded};
use crate::{Error, Result};

/// The most numbers that one table may hold: 2 GB of them.
pub const MAX_TABLE_ENTRIES: usize = 1 << 28;

/// The most variables that one table may span.
pub const MAX_TABLE_VARIABLES: usize = 64;

/// A set of states, one to a bit.
pub(crate) type Mask = u128;

/// A table of weights over some variables, in which the last variable varies fastest.
///
/// A conditional table has its child last, so each row is one distribution and sums to 1.
#[derive(Debug, Clone)]
pub struct Factor {
    scope: SmallVec<VarId, 4>,
    lens: SmallVec<u16, 8>,
    values: Vec<f64>,
    conditional: bool,
    bounds: Bounds,
    has_zero: bool,
    row_masks: OnceLock<Vec<Mask>>,
}

impl Factor {
    /// The variables that it spans.
    pub fn variables(&self) -> &[VarId] {
        &self.scope
    }

    /// Its numbers.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The variable whose distribution it is, if it is a conditional table.
    pub fn child(&self) -> Option<VarId> {
        self.scope.last().copied().filter(|_| self.conditional)
    }

    /// The other variables of a conditional table. Any other table has none.
    pub fn parents(&self) -> &[VarId] {
        &self.scope[..if self.conditional { self.scope.len() - 1 } else { 0 }]
    }

    /// The values are finite, at least 0, and as many as `lens` asks for.
    pub(crate) fn new(
        scope: &[VarId],
        lens: &[usize],
        values: Vec<f64>,
        conditional: bool,
    ) -> Self {
        Self {
            scope: scope.into(),
            lens: lens.iter().map(|&len| len as u16).collect(),
            bounds: Bounds::of(&values),
            has_zero: values.contains(&0.0),
            values,
            conditional,
            row_masks: OnceLock::new(),
        }
    }

    /// The number of states of each variable.
    pub(crate) fn lens(&self) -> &[u16] {
        &self.lens
    }

    /// The position of the value that belongs to these states.
    pub(crate) fn position(&self, state_of: impl Fn(VarId) -> usize) -> usize {
        let axes = self.scope.iter().zip(&self.lens);
        axes.fold(0, |position, (&id, &len)| position * usize::from(len) + state_of(id))
    }

    pub(crate) fn bounds(&self) -> Bounds {
        self.bounds
    }

    pub(crate) fn has_zero(&self) -> bool {
        self.has_zero
    }

    /// For each row, the states of the last variable that have weight. `None` if there is no
    /// variable, or one has too many states for a [`Mask`].
    pub(crate) fn row_masks(&self) -> Option<&[Mask]> {
        let &width = self.lens.last()?;
        let mask_of = |row: &[f64]| {
            row.iter().rev().fold(0, |mask: Mask, &value| mask << 1 | Mask::from(value > 0.0))
        };
        let masks = || self.values.chunks(width.into()).map(mask_of).collect();
        let fits = self.lens.iter().all(|&len| u32::from(len) <= Mask::BITS);
        fits.then(|| &self.row_masks.get_or_init(masks)[..])
    }
}

impl PartialEq for Factor {
    fn eq(&self, other: &Self) -> bool {
        (&self.scope, self.conditional, &self.values)
            == (&other.scope, other.conditional, &other.values)
    }
}

/// The size of a table whose variables have `lens` states, if it is within the limits.
pub(crate) fn entries(lens: &[usize]) -> Result<usize> {
    let size = lens.iter().map(|&len| len as f64).product::<f64>();
    if lens.len() > MAX_TABLE_VARIABLES || size > MAX_TABLE_ENTRIES as f64 {
        return Err(Error::model(format!(
            "a table of {} variables and {} numbers is over the limit of {MAX_TABLE_VARIABLES} \
             variables and {MAX_TABLE_ENTRIES} numbers",
            lens.len(),
            Shortest(size)
        )));
    }
    Ok(size as usize)
}

/// Makes a row of probabilities sum to 1, or says what is wrong with it.
///
/// Published tables are rounded, so a small miss is mended. A row that is right to 1e-12 is left
/// alone, so that writing and reading it back changes no digit.
pub(crate) fn normalise_row(row: &mut [f64]) -> std::result::Result<(), String> {
    // A certain state that was rounded up passes, like any other near miss.
    const LARGEST_MISS: f64 = 0.02 + 1e-12;
    clear_rounding_errors(row);
    if let Some(&value) = row.iter().find(|value| !(0.0..=1.0 + LARGEST_MISS).contains(*value)) {
        return Err(format!("holds {}, but a probability lies in [0, 1]", Shortest(value)));
    }
    let sum: f64 = row.iter().sum();
    if (sum - 1.0).abs() > LARGEST_MISS {
        return Err(format!("sums to {}, but must sum to 1", rounded(sum, 9)));
    }
    if (sum - 1.0).abs() > 1e-12 {
        row.iter_mut().for_each(|value| *value /= sum);
    }
    Ok(())
}

/// Sets to 0 the weights that are negative by rounding alone, as `1 - 0.4 - 0.6` is in an `f32`.
pub(crate) fn clear_rounding_errors(weights: &mut [f64]) {
    if weights.iter().any(|&weight| weight < 0.0) {
        let least = -1e-5 * weights.iter().sum::<f64>();
        weights.iter_mut().filter(|w| (least..0.0).contains(*w)).for_each(|weight| *weight = 0.0);
    }
}

/// Visits every combination of states, with the last varying fastest.
pub(crate) fn for_each_assignment(lens: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut states = vec![0; lens.len()];
    loop {
        visit(&states);
        let Some(axis) = (0..lens.len()).rfind(|&axis| states[axis] + 1 < lens[axis]) else {
            return;
        };
        states[axis] += 1;
        states[axis + 1..].fill(0);
    }
}

/// How far apart a table's values lie along each of its variables, which have `lens` states.
pub(crate) fn strides(lens: &[u16]) -> SmallVec<usize, 8> {
    let mut strides = smallvec::from_elem(1, lens.len());
    for axis in (1..lens.len()).rev() {
        strides[axis - 1] = strides[axis] * usize::from(lens[axis]);
    }
    strides
}
