//! A joint, marginal or conditional distribution, with names.

use std::fmt::{self, Display, Formatter};

use super::{StateKey, VarId, Variable, VariableKey, Variables, for_each_assignment};
use crate::{Error, Result};

/// `P(variables | given)` as a table, in which the last variable varies fastest.
///
/// It prints with a column for each state of the last variable, to six decimals unless the format
/// gives a precision. Its methods take variables by name.
#[derive(Debug, Clone)]
pub struct Table {
    variables: Variables,
    /// How many of the first variables are conditions.
    given: usize,
    values: Vec<f64>,
}

impl Table {
    /// Every variable: first the conditions, then the others.
    pub fn variables(&self) -> &[Variable] {
        self.variables.list()
    }

    /// The conditions.
    pub fn given(&self) -> &[Variable] {
        &self.variables()[..self.given]
    }

    /// The probabilities. They are all 0 under a condition that cannot occur.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The entry for one state of each variable, in the order of [`variables`](Self::variables).
    ///
    /// Fails with [`Error::Impossible`] under a condition that cannot occur.
    pub fn probability(&self, states: impl IntoIterator<Item = impl StateKey>) -> Result<f64> {
        let states: Vec<_> = states.into_iter().collect();
        Error::unless_shaped("the list of states", &[states.len()], &[self.variables().len()])?;
        let (mut position, mut conditions) = (0, Vec::new());
        for (variable, state) in self.variables().iter().zip(states) {
            let state = variable.state(state)?;
            position = position * variable.len() + state;
            conditions.push(format!("{}={}", variable.name(), variable.states()[state]));
        }
        if !self.is_defined(position) {
            return Err(Error::Impossible { evidence: conditions[..self.given].join(", ") });
        }
        Ok(self.values[position])
    }

    /// Sums out every variable but the conditions and `keep`, which come in the order given.
    pub fn marginal(&self, keep: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        self.arranged(&self.conditions_and(keep)?, self.given)
    }

    /// Makes conditions of these variables too, by Bayes' rule.
    pub fn conditional(&self, on: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut axes = self.conditions_and(on)?;
        let given = axes.len();
        let rest = (0..self.variables().len()).map(VarId::at).filter(|id| !axes.contains(id));
        axes.extend(rest.collect::<Vec<_>>());
        let mut table = self.arranged(&axes, given)?;
        let block = table.block();
        for distribution in table.values.chunks_mut(block) {
            let total: f64 = distribution.iter().sum();
            distribution.iter_mut().filter(|p| **p > 0.0).for_each(|p| *p /= total);
        }
        Ok(table)
    }

    pub(crate) fn new(
        list: impl IntoIterator<Item = Variable>,
        given: usize,
        values: Vec<f64>,
    ) -> Result<Self> {
        let variables = Variables::of(list)?;
        if variables.list().len() == given {
            return Err(Error::query(
                "a table needs at least one variable that is not a condition",
            ));
        }
        Ok(Self { variables, given, values })
    }

    /// The number of entries under each condition.
    fn block(&self) -> usize {
        self.variables()[self.given..].iter().map(Variable::len).product()
    }

    fn is_defined(&self, position: usize) -> bool {
        let block = self.block();
        self.given == 0 || self.values[position / block * block..][..block].iter().any(|&p| p > 0.0)
    }

    fn lens(&self) -> Vec<usize> {
        self.variables().iter().map(Variable::len).collect()
    }

    fn conditions_and(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<VarId>> {
        let named = names.into_iter().map(|name| name.as_ref().id_in(&self.variables));
        (0..self.given).map(VarId::at).map(Ok).chain(named).collect()
    }

    fn arranged(&self, axes: &[VarId], given: usize) -> Result<Self> {
        let variables = axes.iter().map(|id| self.variables()[id.index()].clone());
        let (mut table, lens) = (Self::new(variables, given, Vec::new())?, self.lens());
        table.values = vec![0.0; table.lens().iter().product()];
        let mut values = self.values.iter();
        for_each_assignment(&lens, |states| {
            let position = axes.iter().fold(0, |at, id| at * lens[id.index()] + states[id.index()]);
            table.values[position] += values.next().unwrap_or(&0.0);
        });
        Ok(table)
    }

    /// The header and the rows, as text.
    fn cells(&self, decimals: usize) -> Vec<Vec<String>> {
        let (last, leading) = self.variables().split_last().expect("a table has a variable");
        let columns = last.states().iter().map(|state| format!("{}={state}", last.name()));
        let mut cells: Vec<Vec<_>> =
            vec![leading.iter().map(|v| v.name().into()).chain(columns).collect()];
        let (block, mut defined) = (self.block(), true);
        for_each_assignment(&self.lens()[..leading.len()], |states| {
            let start = (cells.len() - 1) * last.len();
            if start.is_multiple_of(block) {
                defined = self.is_defined(start);
            }
            let number = |&p: &f64| match defined {
                false => "-".into(),
                true if p > 0.0 && p < 0.1_f64.powi(decimals as i32) => format!("{p:.1e}"),
                true => format!("{p:.decimals$}"),
            };
            let labels = leading.iter().zip(states).map(|(v, &state)| v.states()[state].clone());
            cells.push(
                labels.chain(self.values[start..][..last.len()].iter().map(number)).collect(),
            );
        });
        cells
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let names: Vec<_> = self.variables().iter().map(Variable::name).collect();
        let (given, own) = names.split_at(self.given);
        let bar = if given.is_empty() { "" } else { " | " };
        write!(f, "P({}{bar}{})", own.join(", "), given.join(", "))?;

        let cells = self.cells(f.precision().unwrap_or(6));
        let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..cells[0].len()).filter_map(width).collect();
        for row in &cells {
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                f.write_str(if column == 0 { "\n" } else { "  " })?;
                match column + 1 < names.len() {
                    true => write!(f, "{cell:<width$}")?,
                    false => write!(f, "{cell:>width$}")?,
                }
            }
        }
        Ok(())
    }
}
