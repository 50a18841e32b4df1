//! Values by name.

use std::fmt::{self, Display};

use super::{Backend, Outcome};
use crate::{Error, Result};

/// A batch of values for some variables. The first axis of each value runs over the batch's rows,
/// unless a [`samples`](Self::samples) axis comes before it. The other axes are those of one row.
pub struct Values<B: Backend> {
    entries: Vec<(String, B::Value)>,
    batch: Option<usize>,
    samples: Option<usize>,
    /// The variables that are being summed over, and the state that all rows have.
    states: Vec<(String, usize)>,
}

impl<B: Backend> Values<B> {
    /// No values. The batch takes its size from those added, and has one row until then.
    pub fn new() -> Self {
        Self { entries: Vec::new(), batch: None, samples: None, states: Vec::new() }
    }

    /// No values, and a batch of `rows` rows: what an unconditioned draw starts from.
    pub fn batch(rows: usize) -> Self {
        Self { batch: Some(rows), ..Self::new() }
    }

    /// These values `count` times over, along a new first axis. Draws from them then have the shape
    /// `[count, rows, ...]`, and log-likelihoods `[count, rows]`.
    pub fn samples(&self, count: usize) -> Outcome<B, Self> {
        if count == 0 || self.samples.is_some() {
            return Err(Error::query("values take one axis of samples, with at least one").into());
        }
        let repeated = self.map(|value| B::stack((0..count).map(|_| B::share(value)).collect()))?;
        Ok(Self { batch: Some(self.rows()?), samples: Some(count), ..repeated })
    }

    /// The same with the samples, if any, laid end to end as rows.
    pub fn flat(&self) -> Outcome<B, Self> {
        let Some(count) = self.samples else { return Ok(self.clone()) };
        let rows = count * self.rows()?;
        let flat =
            self.map(|value| B::reshape(value, &[&[rows], &B::shape(value)[2..]].concat()))?;
        Ok(Self { batch: Some(rows), samples: None, ..flat })
    }

    /// [`insert`](Self::insert), for chaining.
    #[must_use]
    pub fn with(mut self, variable: impl Into<String>, value: B::Value) -> Self {
        self.insert(variable, value);
        self
    }

    /// Sets the value of `variable`, replacing any that it had.
    pub fn insert(&mut self, variable: impl Into<String>, value: B::Value) {
        let variable = variable.into();
        self.states.retain(|(name, _)| *name != variable);
        match self.position(&variable) {
            Some(at) => self.entries[at].1 = value,
            None => self.entries.push((variable, value)),
        }
    }

    /// Takes out the value of `variable`, if it has one.
    pub fn remove(&mut self, variable: &str) -> Option<B::Value> {
        self.position(variable).map(|at| self.entries.remove(at).1)
    }

    /// The value of `variable`, or [`Error::MissingValue`].
    pub fn get(&self, variable: &str) -> Result<&B::Value> {
        self.get_for(variable, &"`Values::get`")
    }

    /// Whether `variable` has a value.
    pub fn contains(&self, variable: &str) -> bool {
        self.position(variable).is_some()
    }

    /// The variables and their values, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &B::Value)> {
        self.entries.iter().map(|(variable, value)| (variable.as_str(), value))
    }

    /// The size of the batch, or [`Error::Batch`] if the values disagree on it.
    pub fn rows(&self) -> Result<usize> {
        let mut rows = self.batch;
        for (variable, value) in self.iter() {
            let shape = B::shape(value);
            let found = shape.strip_prefix(self.samples.as_slice()).and_then(<[_]>::first);
            let rows = *rows.get_or_insert(found.copied().unwrap_or(1));
            if found != Some(&rows) {
                return Err(Error::Batch { variable: variable.into(), shape, rows });
            }
        }
        Ok(rows.unwrap_or(1))
    }

    /// Gives flat values the axis of samples that `model` has.
    pub(super) fn shaped_like(self, model: &Self) -> Outcome<B, Self> {
        if model.samples.is_none() {
            return Ok(self);
        }
        let folded = self.map(|value| model.fold(B::share(value)))?;
        Ok(Self { batch: model.batch, samples: model.samples, ..folded })
    }

    /// Gives a value with a row for each of the [`flat`](Self::flat) rows its axis of samples.
    pub fn fold(&self, value: B::Value) -> Outcome<B, B::Value> {
        let Some(count) = self.samples else { return Ok(value) };
        B::reshape(&value, &[&[count, self.rows()?], &B::shape(&value)[1..]].concat())
    }

    /// The values of the variables that `keep` picks, in a batch of the same size.
    pub(super) fn only(&self, keep: impl Fn(&str) -> bool) -> Result<Self> {
        let kept = self.iter().filter(|(name, _)| keep(name));
        Ok(Self {
            entries: kept.map(|(name, value)| (name.into(), B::share(value))).collect(),
            states: self.states.iter().filter(|(name, _)| keep(name)).cloned().collect(),
            batch: Some(self.rows()?),
            samples: self.samples,
        })
    }

    /// Sets a `value` in which every row has the state `index`.
    pub(super) fn with_state(self, variable: &str, index: usize, value: B::Value) -> Self {
        let mut values = self.with(variable, value);
        values.states.push((variable.into(), index));
        values
    }

    pub(super) fn state(&self, variable: &str) -> Option<usize> {
        self.states.iter().find(|(name, _)| name == variable).map(|(_, index)| *index)
    }

    pub(super) fn get_for(&self, variable: &str, needed_by: &dyn Display) -> Result<&B::Value> {
        self.position(variable).map(|at| &self.entries[at].1).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|(name, _)| format!("`{name}`")).collect();
            let given = match names.len() {
                0 => "no values were given".into(),
                _ => format!("there are values only for {}", names.join(", ")),
            };
            let needed_by = needed_by.to_string();
            Error::MissingValue { variable: variable.into(), needed_by, given }
        })
    }

    fn map(&self, change: impl Fn(&B::Value) -> Outcome<B, B::Value>) -> Outcome<B, Self> {
        let entries = self.iter().map(|(name, value)| Ok((name.into(), change(value)?)));
        Ok(Self {
            entries: entries.collect::<Outcome<B, _>>()?,
            states: self.states.clone(),
            ..*self
        })
    }

    fn position(&self, variable: &str) -> Option<usize> {
        self.entries.iter().position(|(name, _)| name == variable)
    }
}

impl<B: Backend> Default for Values<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Backend> Clone for Values<B> {
    fn clone(&self) -> Self {
        let entries = self.iter().map(|(name, value)| (name.into(), B::share(value))).collect();
        Self { entries, states: self.states.clone(), ..*self }
    }
}

/// Shows each value's shape.
impl<B: Backend> fmt::Debug for Values<B> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(name, value)| (name, B::shape(value)))).finish()
    }
}
