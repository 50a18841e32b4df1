//! A Bayesian network while it is being read: what the named formats share.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::properties::Properties;
use crate::model::{Variables, entries, normalise_row};
use crate::structure::topological_order;
use crate::{FactorGraph, MAX_TABLE_ENTRIES, NoisyMax, Result, VarId, Variable};

#[derive(Default)]
pub(super) struct Network {
    pub graph: FactorGraph,
    /// Where each variable is declared.
    declared_at: Vec<usize>,
    properties: Vec<Properties>,
    tables: Vec<Option<Conditional>>,
    entries: usize,
}

/// One table, and where it starts in the file.
pub(super) struct Conditional {
    pub at: usize,
    pub child: VarId,
    pub parents: Vec<VarId>,
    /// How many numbers it needs, and how many make a row.
    pub size: usize,
    pub width: usize,
    pub values: Vec<f64>,
    /// What it has in place of values.
    noisy: Option<NoisyMax>,
}

impl Conditional {
    /// Makes room for rows that come in any order, and gives a flag for each: whether it has come.
    pub fn unfilled_rows(&mut self) -> Vec<bool> {
        self.values = vec![0.0; self.size];
        vec![false; self.size / self.width]
    }
}

impl Network {
    pub fn declare(
        &mut self,
        file: &Cursor,
        at: usize,
        name: &str,
        states: &[Cow<str>],
        properties: Properties,
    ) -> Result<VarId> {
        self.properties.push(properties);
        self.declared_at.push(at);
        self.tables.push(None);
        let variable = Variable::new(name, states.iter().map(|state| &**state));
        let added = variable.and_then(|variable| self.graph.add(variable));
        added.map_err(|error| file.error_at(at, error))
    }

    /// The first of `family`, which has no table yet, and its parents.
    pub fn family(
        &self,
        file: &Cursor,
        at: usize,
        family: &[Cow<str>],
    ) -> Result<(VarId, Vec<VarId>)> {
        let ids = self
            .graph
            .shared_variables()
            .distinct(family.iter().map(|name| &**name), "the variables of one table");
        let mut parents = ids.map_err(|error| file.error_at(at, error))?;
        if parents.is_empty() {
            return Err(file.error_at(at, "the table names no variable"));
        }
        let child = parents.remove(0);
        if self.has_table(child) {
            return Err(file.error_at(at, format!("`{}` has a table already", family[0])));
        }
        Ok((child, parents))
    }

    /// Starts the table of the first of `family`, whose parents are the others. Its size is checked,
    /// since a few lines can ask for any.
    pub fn start(&mut self, file: &Cursor, at: usize, family: &[Cow<str>]) -> Result<Conditional> {
        let (child, parents) = self.family(file, at, family)?;
        let lens = self.graph.lens(&[&parents[..], &[child]].concat());
        let size = entries(&lens).map_err(|error| file.error_at(at, error))?;
        self.count_entries(file, at, size)?;
        let width = self.graph.len_of(child);
        Ok(Conditional { at, child, parents, size, width, values: Vec::new(), noisy: None })
    }

    pub fn add_noisy(
        &mut self,
        file: &Cursor,
        at: usize,
        child: VarId,
        noisy: NoisyMax,
    ) -> Result<()> {
        self.count_entries(file, at, noisy.expanded_size())?;
        let (parents, width, noisy) = (noisy.parents.clone(), noisy.leak.len(), Some(noisy));
        self.add(Conditional { at, child, parents, size: 0, width, values: Vec::new(), noisy });
        Ok(())
    }

    fn count_entries(&mut self, file: &Cursor, at: usize, size: usize) -> Result<()> {
        self.entries += size;
        if self.entries > MAX_TABLE_ENTRIES {
            let problem =
                format!("the tables are over the limit of {MAX_TABLE_ENTRIES} numbers in all");
            return Err(file.error_at(at, problem));
        }
        Ok(())
    }

    /// Sets a row that stands `at` in the file, unless it is `given` already.
    #[inline]
    pub fn set_row<'n>(
        &self,
        file: &Cursor,
        at: usize,
        table: &mut Conditional,
        given: &mut [bool],
        row: usize,
        numbers: impl Iterator<Item = &'n f64>,
    ) -> Result<()> {
        if std::mem::replace(&mut given[row], true) {
            return Err(file.error_at(at, format!("{} is given twice", self.row_name(table, row))));
        }
        let cells = table.values[row * table.width..][..table.width].iter_mut();
        cells.zip(numbers).for_each(|(cell, &p)| *cell = p);
        self.normalise(file, at, table, row)
    }

    /// Adds a table whose rows that were not `given` are `default`, which has its place in the file.
    pub fn add_with_default(
        &mut self,
        file: &Cursor,
        mut table: Conditional,
        mut given: Vec<bool>,
        default: Option<(usize, Vec<f64>)>,
    ) -> Result<()> {
        for row in 0..given.len() {
            match &default {
                _ if given[row] => {}
                Some((at, numbers)) => {
                    self.set_row(file, *at, &mut table, &mut given, row, numbers.iter())?
                }
                None => {
                    return Err(file
                        .error_at(table.at, format!("{} is missing", self.row_name(&table, row))));
                }
            }
        }
        self.add(table);
        Ok(())
    }

    /// Makes each row of the table certain of one of `states`.
    pub fn set_function(
        &self,
        file: &Cursor,
        table: &mut Conditional,
        states: &[usize],
    ) -> Result<()> {
        let (name, rows) = (self.graph[table.child].name(), table.size / table.width);
        if states.len() != rows {
            return Err(file.error_at(table.at, format!(
                "`{name}` has {} results, but needs {rows}: one for each combination of its parents' states",
                states.len()
            )));
        }
        table.values = vec![0.0; table.size];
        table.values.chunks_mut(table.width).zip(states).for_each(|(row, &state)| row[state] = 1.0);
        Ok(())
    }

    pub fn has_table(&self, id: VarId) -> bool {
        self.tables[id.index()].is_some()
    }

    /// Makes the row with this index, which stands `at` in the file, sum to 1.
    pub fn normalise(
        &self,
        file: &Cursor,
        at: usize,
        table: &mut Conditional,
        row: usize,
    ) -> Result<()> {
        normalise_row(&mut table.values[row * table.width..][..table.width])
            .map_err(|fault| file.error_at(at, format!("{} {fault}", self.row_name(table, row))))
    }

    pub fn row_name(&self, table: &Conditional, row: usize) -> String {
        self.graph.row_name(table.child, &table.parents, row)
    }

    /// Fails unless the table has all its numbers.
    pub fn check_size(&self, file: &Cursor, table: &Conditional) -> Result<()> {
        let scope = [&table.parents[..], &[table.child]].concat();
        let lens = self.graph.checked_lens(&scope, table.values.len());
        lens.map(drop).map_err(|error| file.error_at(table.at, error))
    }

    pub fn add(&mut self, table: Conditional) {
        let child = table.child.index();
        self.tables[child] = Some(table);
    }

    pub fn finish(mut self, file: &Cursor) -> Result<FactorGraph> {
        if let Some(id) = self.graph.ids().find(|&id| !self.has_table(id)) {
            let problem = format!("`{}` has no table; is the file cut off?", self.graph[id].name());
            return Err(file.error_at(self.declared_at[id.index()], problem));
        }
        if self.tables.is_empty() {
            return Err(file.error("the file has no variables"));
        }
        let mut variables = Variables::default();
        for ((declared, properties), &at) in
            self.graph.variables().iter().zip(&self.properties).zip(&self.declared_at)
        {
            let restored = properties.restore(declared).and_then(|it| variables.push(it));
            restored.map_err(|error| file.error_at(at, error))?;
        }
        self.graph = FactorGraph::over(variables.into());
        // With parents first, no table needs a search for a cycle. If there is one, any order finds it.
        let parents = |table: &Conditional| table.parents.iter().map(|id| id.index()).collect();
        let waits_for: Vec<_> = self.tables.iter().flatten().map(parents).collect();
        let order = topological_order(&waits_for).unwrap_or_else(|cycle| cycle);
        for table in order.into_iter().filter_map(|index| self.tables[index].take()) {
            for &parent in &table.parents {
                if self.properties[table.child.index()].has_learnt(&self.graph[parent]) {
                    self.graph.learnt.insert((parent, table.child));
                }
            }
            let added = match table.noisy {
                Some(noisy) => self.graph.set_noisy_max(table.child, noisy),
                None => self.graph.add_conditional(table.child, table.parents, table.values),
            };
            added.map_err(|error| file.error_at(table.at, error))?;
        }
        Ok(self.graph)
    }
}
