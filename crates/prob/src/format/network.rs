//! A Bayesian network while it is being read: what the named formats share.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::properties::Properties;
use crate::dag::topological_order;
use crate::model::{Origin, entries, normalise_row};
use crate::{FactorGraph, MAX_TABLE_ENTRIES, Result, VarId, Variable};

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
        let origin = properties.origin.unwrap_or(Origin::Declared);
        self.properties.push(properties);
        self.declared_at.push(at);
        self.tables.push(None);
        let variable = Variable::new(name, states.iter().map(|state| &**state));
        let added = variable.and_then(|variable| self.graph.add(variable.with_origin(origin)));
        added.map_err(|error| file.error_at(at, error))
    }

    /// Starts the table of the first of `family`, whose parents are the others. Its size is checked,
    /// since a few lines can ask for any.
    pub fn start(&mut self, file: &Cursor, at: usize, family: &[Cow<str>]) -> Result<Conditional> {
        let ids = self
            .graph
            .shared_variables()
            .distinct(family.iter().map(|name| &**name), "the variables of one table");
        let mut parents = ids.map_err(|error| file.error_at(at, error))?;
        if parents.is_empty() {
            return Err(file.error_at(at, "the table names no variable"));
        }
        let size = entries(&self.graph.lens(&parents)).map_err(|error| file.error_at(at, error))?;
        let child = parents.remove(0);
        self.entries += size;
        if self.entries > MAX_TABLE_ENTRIES {
            let problem =
                format!("the tables are over the limit of {MAX_TABLE_ENTRIES} numbers in all");
            return Err(file.error_at(at, problem));
        }
        if self.has_table(child) {
            return Err(file.error_at(at, format!("`{}` has a table already", family[0])));
        }
        Ok(Conditional {
            at,
            child,
            parents,
            size,
            width: self.graph.len_of(child),
            values: Vec::new(),
        })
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
            let added = self.graph.add_conditional(table.child, table.parents, table.values);
            added.map_err(|error| file.error_at(table.at, error))?;
        }
        Ok(self.graph)
    }
}
