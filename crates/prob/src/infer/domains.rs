//! The states that remain possible, once evidence has been followed through the tables' zeros.
//!
//! This is arc consistency. It shrinks every tensor that holds a struck state, and a variable that
//! is left with one state cuts the graph as an observed one does.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::Query;
use crate::model::{Mask, UNKNOWN, strides};
use crate::{Result, VarId};

#[derive(Clone)]
pub(super) struct Domains<'a> {
    query: &'a Query<'a>,
    /// The possible states of each variable. One with too many for a mask loses none.
    masks: Vec<Mask>,
    /// The state of each variable that has only one left.
    pub states: Vec<u16>,
    status: Vec<Status>,
    queue: VecDeque<usize>,
}

/// What a table can still do.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    /// It is not in the question, or has no zero among the possible states.
    Settled,
    Waiting,
    Queued,
}

impl<'a> Domains<'a> {
    /// Follows the evidence through `factors`. Fails if that leaves a variable with no state.
    pub fn new(query: &'a Query<'a>, factors: &[usize]) -> Result<Self> {
        let mut states = query.states.clone();
        let mask = |(id, state): (VarId, &mut u16)| {
            let len = query.graph.len_of(id) as u32;
            *state = if len == 1 { 0 } else { *state };
            match *state {
                UNKNOWN => Mask::MAX >> Mask::BITS.saturating_sub(len),
                state => Mask::unbounded_shl(1, state.into()),
            }
        };
        let masks = query.graph.ids().zip(&mut states).map(mask).collect();
        let mut status = vec![Status::Settled; query.factor_count()];
        let queue: VecDeque<_> =
            factors.iter().copied().filter(|&at| query.factor(at).has_zero()).collect();
        queue.iter().for_each(|&at| status[at] = Status::Queued);
        let mut domains = Self { query, masks, states, status, queue };
        if domains.propagate() { Ok(domains) } else { Err(query.impossible()) }
    }

    pub fn is_free(&self, id: VarId) -> bool {
        self.states[id.index()] == UNKNOWN
    }

    /// How many states of a free variable are possible.
    pub fn len(&self, id: VarId) -> usize {
        match self.query.graph.len_of(id) {
            len if len > Mask::BITS as usize => len,
            _ => self.masks[id.index()].count_ones() as usize,
        }
    }

    /// The possible states of a free variable, in rising order.
    pub fn possible(&self, id: VarId) -> impl Iterator<Item = usize> + Clone + use<> {
        let (len, mask) = (self.query.graph.len_of(id), self.masks[id.index()]);
        (0..len).filter(move |&state| len > Mask::BITS as usize || mask >> state & 1 == 1)
    }

    /// Whether a table may still give 0 to a combination of possible states.
    pub fn constrains(&self, factor: usize) -> bool {
        self.status[factor] != Status::Settled
    }

    /// Tries to fix every variable of `factors` so that none of them gives 0, without going back on
    /// a choice. `choose` picks one of so many possible states.
    pub fn witness(
        mut self,
        factors: &[usize],
        mut choose: impl FnMut(usize) -> usize,
    ) -> Option<Vec<u16>> {
        for &index in factors {
            let factor = self.query.factor(index);
            for &id in factor.variables() {
                if self.is_free(id) {
                    let state = self.possible(id).nth(choose(self.len(id)))?;
                    self.narrow(id, Mask::unbounded_shl(1, state as u32));
                    self.states[id.index()] = state as u16;
                    self.propagate().then_some(())?;
                }
            }
            let position = factor.position(|id| self.states[id.index()].into());
            (factor.values()[position] > 0.0).then_some(())?;
        }
        Some(self.states)
    }

    /// Returns whether every variable still has a state.
    fn propagate(&mut self) -> bool {
        while let Some(index) = self.queue.pop_front() {
            let factor = self.query.factor(index);
            let Some(rows) = factor.row_masks() else {
                self.status[index] = Status::Waiting;
                continue;
            };
            let masks: SmallVec<Mask, 8> =
                factor.variables().iter().map(|id| self.masks[id.index()]).collect();
            let mut supported: SmallVec<Mask, 8> = smallvec::from_elem(0, masks.len());
            let mut holes = 0;
            if !scan(
                rows,
                &strides(&factor.lens()[..masks.len() - 1]),
                &masks,
                &mut supported,
                &mut holes,
            ) {
                return false;
            }
            for ((&id, before), after) in factor.variables().iter().zip(masks).zip(&supported) {
                if *after != before {
                    self.narrow(id, *after);
                }
            }
            let choices = supported.iter().filter(|mask| !mask.is_power_of_two()).count();
            self.status[index] =
                if holes == 0 || choices < 2 { Status::Settled } else { Status::Waiting };
        }
        true
    }

    fn narrow(&mut self, id: VarId, mask: Mask) {
        self.masks[id.index()] = mask;
        if mask.is_power_of_two() {
            self.states[id.index()] = mask.trailing_zeros() as u16;
        }
        for &index in self.query.graph.factors_of(id) {
            if self.status[index] == Status::Waiting {
                self.status[index] = Status::Queued;
                self.queue.push_back(index);
            }
        }
    }
}

/// Marks the states that take part in some entry with weight, and returns whether there is one.
/// `holes` stays 0 if no possible entry is 0.
fn scan(
    rows: &[Mask],
    strides: &[usize],
    masks: &[Mask],
    supported: &mut [Mask],
    holes: &mut Mask,
) -> bool {
    let (first, rest) = supported.split_first_mut().expect("a table with masks has a variable");
    let mut row = |row: Mask, mask: Mask, supported: &mut Mask| {
        *supported |= row & mask;
        *holes |= !row & mask;
        row & mask != 0
    };
    let mut found: Mask = 0;
    match *masks {
        [last] => return row(rows[0], last, first),
        [mask, last] => {
            bits(mask).for_each(|s| found |= Mask::from(row(rows[s], last, &mut rest[0])) << s)
        }
        _ => bits(masks[0]).for_each(|s| {
            let any = scan(&rows[s * strides[0]..], &strides[1..], &masks[1..], rest, holes);
            found |= Mask::from(any) << s;
        }),
    }
    *first |= found;
    found != 0
}

fn bits(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
