//! Variables with named states, and the ways to refer to them.

use std::sync::Arc;

use super::bins;
use super::names::Names;
use crate::{Error, Result};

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
pub struct Variable(Arc<(String, Names)>);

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
        Ok(Self(Arc::new((name, names))))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.0
    }

    /// The names of its states.
    pub fn states(&self) -> &[String] {
        self.0.1.list()
    }

    /// The index of a state. The error names the nearest right one.
    pub fn state(&self, state: impl StateKey) -> Result<usize> {
        state.index_in(self)
    }

    pub(crate) fn find(&self, state: &str) -> Option<usize> {
        self.0.1.find(state)
    }

    /// [`state`](Self::state) by name alone.
    pub(crate) fn named_state(&self, state: &str) -> Result<usize> {
        self.find(state).ok_or_else(|| Error::Unknown {
            what: format!("`{}` has no state `{state}`", self.name()),
            hint: self.0.1.hint(state),
        })
    }

    /// The one state that is this number, or else the one bin that holds it.
    pub(crate) fn find_number(&self, value: f64) -> Option<usize> {
        bins::find(self.states(), value)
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

/// A [`VarId`], or a variable's name.
///
/// A name may differ in letter case and surrounding space, if that leaves only one match.
pub trait VariableKey {
    #[doc(hidden)]
    fn id_in(&self, variables: &Variables) -> Result<VarId>;
}

/// A state's index as a `usize`, or its name, which matches as for a [`VariableKey`].
///
/// Failing that, the text of a number finds the state that is equal to it, or the bin such as `<5`,
/// `5..7.5` or `>=7.5` that holds it.
pub trait StateKey {
    #[doc(hidden)]
    fn index_in(&self, variable: &Variable) -> Result<usize>;
}

impl VariableKey for VarId {
    fn id_in(&self, variables: &Variables) -> Result<VarId> {
        if self.index() < variables.list.len() {
            return Ok(*self);
        }
        let what = format!("there is no variable number {}", self.0);
        Err(Error::Unknown { what, hint: "; the id belongs to another model".into() })
    }
}

impl VariableKey for str {
    fn id_in(&self, variables: &Variables) -> Result<VarId> {
        variables.find(self).ok_or_else(|| Error::Unknown {
            what: format!("there is no variable `{self}`"),
            hint: variables.names.hint(self),
        })
    }
}

impl VariableKey for String {
    fn id_in(&self, variables: &Variables) -> Result<VarId> {
        self.as_str().id_in(variables)
    }
}

impl<K: VariableKey + ?Sized> VariableKey for &K {
    fn id_in(&self, variables: &Variables) -> Result<VarId> {
        K::id_in(self, variables)
    }
}

impl StateKey for usize {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        if *self < variable.len() {
            return Ok(*self);
        }
        let what = format!("`{}` has no state number {self}", variable.name());
        Err(Error::Unknown { what, hint: format!("; its last is {}", variable.len() - 1) })
    }
}

impl StateKey for str {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        let by_number = || variable.find_number(self.trim().parse().ok()?);
        variable.find(self).or_else(by_number).map_or_else(|| variable.named_state(self), Ok)
    }
}

impl StateKey for String {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        self.as_str().index_in(variable)
    }
}

impl<K: StateKey + ?Sized> StateKey for &K {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        K::index_in(self, variable)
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
        self.names.find(name).map(VarId::at)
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
