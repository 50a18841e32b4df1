//! The ways to refer to a variable or a state.

use super::{VarId, Variable, Variables};
use crate::{Error, Result};

/// A state by its position alone, also where the states are named by numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateIndex(pub usize);

/// A [`VarId`], or a variable's name.
///
/// A name may differ in letter case and surrounding space, if that leaves only one match.
pub trait VariableKey {
    #[doc(hidden)]
    fn id_in(&self, variables: &Variables) -> Result<VarId>;
}

/// A state's name, a number, or a [`StateIndex`].
///
/// A name matches as for a [`VariableKey`]. A number, or failing a name its text, finds the state
/// that is equal to it or the bin that holds it: `<5`, `5..7.5`, `>=7.5`, `(5, 7.5]` or `[5,7.5)`.
///
/// A `usize` is an index or such a number. Where it could be either and the two disagree, as `1`
/// among the states `1`, `2` and `3`, it is an error.
pub trait StateKey {
    #[doc(hidden)]
    fn index_in(&self, variable: &Variable) -> Result<usize>;

    /// The measurement that it stands for, if it is one.
    #[doc(hidden)]
    fn measurement(&self, _variable: &Variable) -> Option<f64> {
        None
    }
}

impl VariableKey for VarId {
    fn id_in(&self, variables: &Variables) -> Result<VarId> {
        if self.index() < variables.list().len() {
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
            hint: variables.hint(self),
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

impl StateKey for StateIndex {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        if self.0 < variable.len() {
            return Ok(self.0);
        }
        let what = format!("`{}` has no state number {}", variable.name(), self.0);
        Err(Error::Unknown { what, hint: format!("; its last is {}", variable.len() - 1) })
    }
}

impl StateKey for usize {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        match (variable.states().get(*self), variable.find_number(*self as f64)) {
            (Some(by_index), Some(found)) if found != *self => Err(Error::query(format!(
                "{self} is ambiguous for `{}`: as an index it is the state `{by_index}`, and as a \
                 number the state `{}`; give the state's name, or `StateIndex({self})`",
                variable.name(),
                variable.states()[found]
            ))),
            (_, Some(found)) => Ok(found),
            (_, None) => StateIndex(*self).index_in(variable),
        }
    }

    fn measurement(&self, variable: &Variable) -> Option<f64> {
        (*self >= variable.len()).then_some(*self as f64)
    }
}

impl StateKey for f64 {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        variable.find_number(*self).map_or_else(|| variable.named_state(&self.to_string()), Ok)
    }

    fn measurement(&self, _variable: &Variable) -> Option<f64> {
        Some(*self)
    }
}

impl StateKey for str {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        let by_number = || variable.find_number(self.trim().parse().ok()?);
        variable.find(self).or_else(by_number).map_or_else(|| variable.named_state(self), Ok)
    }

    fn measurement(&self, variable: &Variable) -> Option<f64> {
        self.trim().parse().ok().filter(|_| variable.find(self).is_none())
    }
}

impl StateKey for String {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        self.as_str().index_in(variable)
    }

    fn measurement(&self, variable: &Variable) -> Option<f64> {
        self.as_str().measurement(variable)
    }
}

impl<K: StateKey + ?Sized> StateKey for &K {
    fn index_in(&self, variable: &Variable) -> Result<usize> {
        K::index_in(self, variable)
    }

    fn measurement(&self, variable: &Variable) -> Option<f64> {
        K::measurement(self, variable)
    }
}
