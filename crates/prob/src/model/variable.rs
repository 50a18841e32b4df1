//! Variables with named states.

use std::sync::Arc;

use credence_files::find_name;

use super::names::{Names, find_label};
use super::{Annotation, StateKey, VariableKey, bins};
use crate::{Error, Result, Warning};

/// The most states that a variable may have.
pub const MAX_STATES: usize = u16::MAX as usize;

/// Stands in for the state of a variable that is not observed.
pub(crate) const UNKNOWN: u16 = u16::MAX;

/// A variable's place in its model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub(crate) u32);

impl VarId {
    /// How many variables were added before this one.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }
}

/// A discrete variable: its name and its states. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Variable(Arc<Definition>);

#[derive(Debug, Clone)]
struct Definition {
    name: String,
    states: Names,
    origin: Origin,
    annotation: Annotation,
}

/// Where a variable's states come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// Someone listed them, so there are no others.
    Declared,
    /// They are the categories in some training data, and new data may have others.
    Categories,
    /// They are bins of training data, whose lowest and highest value these were.
    Bins([f64; 2]),
}

impl Variable {
    /// Fails unless there are 1 to [`MAX_STATES`] different states, and no name is blank.
    pub fn new(
        name: impl Into<String>,
        states: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let (name, mut names) = (name.into(), Names::default());
        if name.trim().is_empty() {
            return Err(Error::model("a variable has a blank name"));
        }
        for state in states.into_iter().take(MAX_STATES + 1).map(Into::into) {
            if state.trim().is_empty() {
                return Err(Error::model(format!("a state of `{name}` has a blank name")));
            }
            let among = || format!("the states of `{name}`");
            names.push(state).map_err(|name| Error::Duplicate { name, among: among() })?;
        }
        if !(1..=MAX_STATES).contains(&names.list().len()) {
            return Err(Error::model(format!("`{name}` must have 1 to {MAX_STATES} states")));
        }
        let (origin, annotation) = (Origin::Declared, Annotation::default());
        Ok(Self(Arc::new(Definition { name, states: names, origin, annotation })))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The names of its states.
    pub fn states(&self) -> &[String] {
        self.0.states.list()
    }

    /// Its label and its place in a picture.
    pub fn annotation(&self) -> &Annotation {
        &self.0.annotation
    }

    /// The index of a state. The error names the nearest right one.
    pub fn state(&self, state: impl StateKey) -> Result<usize> {
        state.index_in(self)
    }

    pub(crate) fn find(&self, state: &str) -> Option<usize> {
        let by_label = || find_name(state, &self.0.annotation.state_labels);
        self.0.states.find(state).or_else(|| by_label().filter(|_| !state.trim().is_empty()))
    }

    /// [`state`](Self::state) by name alone.
    pub(crate) fn named_state(&self, state: &str) -> Result<usize> {
        self.find(state).ok_or_else(|| Error::Unknown {
            what: format!("`{}` has no state `{state}`", self.name()),
            hint: self.0.states.hint(state),
        })
    }

    /// The one state that is this number, or else the one bin that holds it.
    pub(crate) fn find_number(&self, value: f64) -> Option<usize> {
        bins::find(self.states(), value)
    }

    pub(crate) fn origin(&self) -> Origin {
        self.0.origin
    }

    pub(crate) fn with_origin(mut self, origin: Origin) -> Self {
        Arc::make_mut(&mut self.0).origin = origin;
        self
    }

    pub(crate) fn with_annotation(mut self, annotation: Annotation) -> Self {
        Arc::make_mut(&mut self.0).annotation = annotation;
        self
    }

    /// A warning if `value` is implausible for this variable's bins, as one in other units is. New
    /// data often lie a little beyond the training data, which is no cause for one.
    pub(crate) fn check_range(&self, value: f64) -> Option<Warning> {
        let (range, plausible) = match self.origin() {
            Origin::Categories => return None,
            Origin::Bins([low, high]) => {
                let margin = (high - low) / 4.0;
                // Beside a wide range, a wrong sign or a thousandth of a value is still near 0.
                let floor = if low >= 0.0 { low / 10.0 } else { f64::NEG_INFINITY };
                ([low, high], (low - margin).max(floor)..=high + margin)
            }
            // Tukey's far-out fences, if the outer edges are quartiles.
            Origin::Declared => {
                let [low, high] = bins::outer_edges(self.states())?;
                ([low, high], low - 3.0 * (high - low)..=high + 3.0 * (high - low))
            }
        };
        let warning = || Warning::OutOfRange { variable: self.name().into(), value, range };
        (!plausible.contains(&value)).then(warning)
    }

    pub(crate) fn len(&self) -> usize {
        self.states().len()
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.states() == other.states()
    }
}

/// The variables of a model or a data set, which its answers share.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    list: Vec<Variable>,
    names: Names,
    /// The number of states of each, at hand for inner loops.
    lens: Vec<u16>,
}

impl Variables {
    pub(crate) fn of(list: impl IntoIterator<Item = Variable>) -> Result<Self> {
        let mut variables = Self::default();
        list.into_iter().try_for_each(|variable| variables.push(variable).map(drop))?;
        Ok(variables)
    }

    pub(crate) fn push(&mut self, variable: Variable) -> Result<VarId> {
        let twice = |name| Error::Duplicate { name, among: "the variables".into() };
        self.names.push(variable.name().into()).map_err(twice)?;
        self.lens.push(variable.len() as u16);
        self.list.push(variable);
        Ok(VarId::at(self.list.len() - 1))
    }

    pub(crate) fn list(&self) -> &[Variable] {
        &self.list
    }

    pub(crate) fn find(&self, name: &str) -> Option<VarId> {
        let by_label = || find_label(name, self.list.iter().map(|it| &it.annotation().label));
        self.names.find(name).or_else(by_label).map(VarId::at)
    }

    /// Whether a variable has exactly this name.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.exactly(name).is_some()
    }

    /// Puts in a variable that has the same name as the one that it replaces.
    pub(crate) fn replace(&mut self, id: VarId, variable: Variable) {
        self.lens[id.index()] = variable.len() as u16;
        self.list[id.index()] = variable;
    }

    pub(super) fn hint(&self, name: &str) -> String {
        self.names.hint(name)
    }

    pub(crate) fn len_of(&self, id: VarId) -> usize {
        self.lens[id.index()].into()
    }

    /// The ids of `keys`, which must all differ.
    pub(crate) fn distinct(
        &self,
        keys: impl IntoIterator<Item = impl VariableKey>,
        among: &str,
    ) -> Result<Vec<VarId>> {
        let ids = keys.into_iter().map(|key| key.id_in(self)).collect::<Result<Vec<_>>>()?;
        let mut sorted = ids.clone();
        sorted.sort_unstable();
        match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => {
                let name = self.list[pair[0].index()].name().into();
                Err(Error::Duplicate { name, among: among.into() })
            }
            None => Ok(ids),
        }
    }
}
