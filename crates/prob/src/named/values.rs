//! Values by name.

use std::fmt::{self, Display};

use super::Backend;
use crate::{Error, Result};

/// A batch of values for some variables. The first axis of each value runs over the batch's rows.
pub struct Values<B: Backend> {
    entries: Vec<(String, B::Value)>,
    batch: Option<usize>,
}

impl<B: Backend> Values<B> {
    /// No values. The batch takes its size from those added, and has one row until then.
    pub fn new() -> Self {
        Self { entries: Vec::new(), batch: None }
    }

    /// No values, and a batch of `rows` rows: what an unconditioned draw starts from.
    pub fn batch(rows: usize) -> Self {
        Self { entries: Vec::new(), batch: Some(rows) }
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
            let rows = *rows.get_or_insert(shape.first().copied().unwrap_or(1));
            if shape.first() != Some(&rows) {
                return Err(Error::Batch { variable: variable.into(), shape, rows });
            }
        }
        Ok(rows.unwrap_or(1))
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
        Self { entries, batch: self.batch }
    }
}

/// Shows each value's shape.
impl<B: Backend> fmt::Debug for Values<B> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(name, value)| (name, B::shape(value)))).finish()
    }
}
