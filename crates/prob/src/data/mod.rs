//! Rows of states: samples, and the data that models are learnt from.

mod binning;
mod cases;
mod columns;
mod weights;

use std::path::Path;
use std::sync::Arc;

use credence_files::{AsTable, TableWriter};

use crate::model::{UNKNOWN, Variables};
use crate::{FactorGraph, Result, StateIndex, VarId, Variable, VariableKey, Warning};
pub(crate) use binning::Binning;
pub use cases::{Case, Cases};
pub use columns::{Columns, MAX_CATEGORIES};

/// Rows that hold a state of each variable, or none where it is missing. A cell takes two bytes.
#[derive(Debug, Clone)]
pub struct Data {
    variables: Arc<Variables>,
    columns: Vec<Vec<u16>>,
    rows: usize,
    weights: Option<Vec<f64>>,
    warnings: Vec<Warning>,
    /// The numbers behind the bins that nobody chose, which a classifier may cut anew.
    measurements: Vec<(VarId, Arc<[f64]>)>,
    /// The cells that are missing because training never saw their states.
    pub(crate) unseen: usize,
}

impl Data {
    /// No rows yet, of these variables. Fails if two share a name.
    pub fn new(variables: impl IntoIterator<Item = Variable>) -> Result<Self> {
        let variables = Variables::of(variables)?;
        let columns = vec![Vec::new(); variables.list().len()];
        Ok(Self::from_columns(variables.into(), columns, 0))
    }

    /// Reads a table, and makes a variable of each column as [`Columns::new`] describes.
    pub fn read(table: impl AsTable) -> Result<Self> {
        Columns::new().read(table)
    }

    /// Reads a table as [`Cases`] does. Each of the model's variables needs a column, though
    /// that may be empty.
    pub fn read_for(graph: &FactorGraph, table: impl AsTable) -> Result<Self> {
        Cases::open(graph, table, None)?.into_data()
    }

    /// Adds a row, with the index of a state for each variable in turn.
    pub fn push(&mut self, states: &[Option<usize>]) -> Result<()> {
        crate::Error::unless_shaped("the row", &[states.len()], &[self.columns.len()])?;
        for (variable, state) in self.variables().iter().zip(states) {
            state.map(|state| variable.state(StateIndex(state))).transpose()?;
        }
        let cells = self.columns.iter_mut().zip(states);
        cells.for_each(|(column, state)| column.push(state.map_or(UNKNOWN, |state| state as u16)));
        self.weights.iter_mut().for_each(|weights| weights.push(1.0));
        self.measurements.clear();
        self.rows += 1;
        Ok(())
    }

    /// The variables.
    pub fn variables(&self) -> &[Variable] {
        self.variables.list()
    }

    /// The doubts that came up in reading them.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of cells that are missing.
    pub fn missing(&self) -> usize {
        self.columns.iter().flatten().filter(|&&state| state == UNKNOWN).count()
    }

    /// The index of one variable's state in each row.
    pub fn states(
        &self,
        variable: impl VariableKey,
    ) -> Result<impl Iterator<Item = Option<usize>>> {
        Ok(self.column(variable.id_in(&self.variables)?).iter().map(|&state| known(state)))
    }

    /// The name of each variable's state in one row. Panics if there is no such row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = Option<&str>> {
        let cells = self.variables().iter().zip(&self.columns);
        cells.map(move |(variable, column)| Some(&variable.states()[known(column[row])?][..]))
    }

    /// Writes a CSV file, in which a missing cell is empty. Weights are not written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut writer = TableWriter::create(path, self.variables().iter().map(Variable::name))?;
        self.write_rows(&mut writer)?;
        Ok(writer.commit()?)
    }

    /// Adds its rows to a table that has its columns.
    pub fn write_rows(&self, writer: &mut TableWriter) -> Result<()> {
        for row in 0..self.rows {
            self.row(row).for_each(|state| writer.text(state.unwrap_or_default()));
            writer.end_row()?;
        }
        Ok(())
    }

    pub(crate) fn from_columns(
        variables: Arc<Variables>,
        columns: Vec<Vec<u16>>,
        rows: usize,
    ) -> Self {
        Self {
            variables,
            columns,
            rows,
            weights: None,
            warnings: Vec::new(),
            measurements: Vec::new(),
            unseen: 0,
        }
    }

    pub(crate) fn shared_variables(&self) -> &Arc<Variables> {
        &self.variables
    }

    pub(crate) fn column(&self, id: VarId) -> &[u16] {
        &self.columns[id.index()]
    }

    pub(crate) fn column_mut(&mut self, id: VarId) -> &mut [u16] {
        &mut self.columns[id.index()]
    }

    pub(crate) fn append(&mut self, more: &Self) {
        self.columns.iter_mut().zip(&more.columns).for_each(|(column, more)| column.extend(more));
        self.rows += more.rows;
    }

    /// These rows, in this order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy, C: FromIterator<T>>(all: &[T], rows: &[usize]) -> C {
            rows.iter().map(|&row| all[row]).collect()
        }
        let columns = self.columns.iter().map(|column| pick(column, rows)).collect();
        Self {
            weights: self.weights().map(|weights| pick(weights, rows)),
            measurements: self
                .measurements
                .iter()
                .map(|(id, numbers)| (*id, pick(numbers, rows)))
                .collect(),
            ..Self::from_columns(self.variables.clone(), columns, rows.len())
        }
    }

    /// The same rows for `graph`, which has the same variables but for auxiliary ones at the end.
    pub(crate) fn over(mut self, graph: &FactorGraph) -> Self {
        self.columns.resize_with(graph.variables().len(), || vec![UNKNOWN; self.rows]);
        Self { variables: graph.shared_variables().clone(), ..self }
    }

    /// Adds the weight of each row that has all of `scope` to its cell in a table over them.
    pub(crate) fn count_known(&self, scope: &[VarId], counts: &mut [f64]) {
        let mut positions = Vec::new();
        self.positions(scope, &mut positions);
        for column in scope.iter().map(|&id| self.column(id)).filter(|it| it.contains(&UNKNOWN)) {
            let cells = positions.iter_mut().zip(column);
            cells.filter(|cell| *cell.1 == UNKNOWN).for_each(|cell| *cell.0 = u32::MAX);
        }
        let known = positions.iter().enumerate().filter(|cell| *cell.1 != u32::MAX);
        match self.weights() {
            Some(weights) => known.for_each(|(row, &at)| counts[at as usize] += weights[row]),
            None => known.for_each(|(_, &at)| counts[at as usize] += 1.0),
        }
    }

    /// Each row's position in a table over `scope`. It is nonsense where a cell is missing.
    pub(crate) fn positions(&self, scope: &[VarId], positions: &mut Vec<u32>) {
        positions.clear();
        positions.resize(self.rows, 0);
        crate::simd::vectorised(|| {
            for &id in scope {
                let len = self.variables.len_of(id) as u32;
                for (position, &state) in positions.iter_mut().zip(self.column(id)) {
                    *position = position.wrapping_mul(len).wrapping_add(state.into());
                }
            }
        });
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        (self.variables(), &self.columns, &self.weights)
            == (other.variables(), &other.columns, &other.weights)
    }
}

fn known(state: u16) -> Option<usize> {
    (state != UNKNOWN).then_some(state.into())
}
