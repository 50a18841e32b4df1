//! The format of the UAI inference competitions.

use std::io::{self, Write};

use super::cursor::Cursor;
use super::{MAX_ALL_STATES, write_list, write_rows};
use crate::model::{clear_rounding_errors, entries, for_each_assignment};
use crate::{
    Factor, FactorGraph, MAX_STATES, MAX_TABLE_ENTRIES, MAX_TABLE_VARIABLES, Result, VarId,
};

pub(super) fn read(mut file: Cursor) -> Result<FactorGraph> {
    if let Some(at) = file.text.find('#') {
        return Err(file.error_at(
            at,
            "UAI has no comments; pyAgrum writes them, and also orders its tables in another way, \
             so save the model as BIF there",
        ));
    }
    let is_directed = file.word()?.eq_ignore_ascii_case("BAYES");
    let mut graph = FactorGraph::new();
    let variables = file.count("the number of variables", MAX_ALL_STATES)?;
    let lens = (0..variables).map(|_| file.count("a number of states", MAX_STATES));
    let lens = lens.collect::<Result<Vec<_>>>()?;
    let all_states = lens.iter().sum::<usize>();
    if !(1..=MAX_ALL_STATES).contains(&all_states) {
        let problem = format!(
            "the variables have {all_states} states in all, but 1 to {MAX_ALL_STATES} are allowed"
        );
        return Err(file.error(problem));
    }
    for (index, len) in lens.into_iter().enumerate() {
        let states = (0..len).map(|state| state.to_string());
        graph.add_variable(index.to_string(), states).map_err(|error| file.error(error))?;
    }

    let mut scopes = Vec::new();
    for _ in 0..file.count("the number of tables", MAX_TABLE_ENTRIES)? {
        let count = file.count("a table's number of variables", MAX_TABLE_VARIABLES)?;
        let scope =
            (0..count).map(|_| file.count("a variable's index", variables - 1).map(VarId::at));
        scopes.push(scope.collect::<Result<Vec<_>>>()?);
    }
    let unconnected = is_directed.then(|| graph.clone());
    for scope in scopes {
        let at = file.position();
        entries(&graph.lens(&scope)).map_err(|error| file.error(error))?;
        let count = file.count("a table's number of entries", MAX_TABLE_ENTRIES)?;
        graph.checked_lens(&scope, count).map_err(|error| file.error(error))?;
        let values = (0..count).map(|_| file.number().ok_or_else(|| file.expected("a number")));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        clear_rounding_errors(&mut values);
        graph.add_factor(scope, values).map_err(|error| file.error_at(at, error))?;
    }
    if file.peek().is_some() {
        return Err(file.expected("the end of the file after the last table"));
    }
    Ok(unconnected.and_then(|empty| as_network(&graph, empty)).unwrap_or(graph))
}

pub(super) fn write(graph: &FactorGraph, out: &mut impl Write) -> io::Result<()> {
    let kind = if graph.is_bayesian_network() { "BAYES" } else { "MARKOV" };
    writeln!(out, "{kind}\n{}", graph.variables().len())?;
    write_list(out, graph.ids().map(|id| graph.len_of(id)), " ")?;
    writeln!(out, "\n{}", graph.factors().len())?;
    // Readers expect each variable's table at its index.
    let mut factors: Vec<_> = graph.factors().iter().collect();
    factors.sort_by_key(|factor| factor.child());
    for scope in factors.iter().map(|factor| factor.variables()) {
        write_list(out, [scope.len()].into_iter().chain(scope.iter().map(|id| id.index())), " ")?;
        writeln!(out)?;
    }
    for factor in factors {
        writeln!(out, "\n{}", factor.values().len())?;
        write_rows(out, factor, " ")?;
    }
    Ok(())
}

/// The tables of `field` as conditional ones, if they are. Many BAYES files have evidence
/// multiplied in, and are only the product of their tables.
///
/// The format has a table's last variable vary fastest, but pgmpy lets the first. The rows sum to 1
/// in the order that the writer meant.
fn as_network(field: &FactorGraph, mut network: FactorGraph) -> Option<FactorGraph> {
    let miss = |factor: &Factor, values: &[f64]| {
        let rows = values.chunks(factor.lens().last().map_or(1, |&len| len.into()));
        rows.map(|row| (row.iter().sum::<f64>() - 1.0).abs()).sum::<f64>()
    };
    let tables = || field.factors().iter();
    let as_written: f64 = tables().map(|factor| miss(factor, factor.values())).sum();
    let is_transposed = as_written > 1e-9
        && tables().map(|factor| miss(factor, &transposed(factor))).sum::<f64>() < as_written / 2.0;
    for factor in tables() {
        let (&child, parents) = factor.variables().split_last()?;
        let values = if is_transposed { transposed(factor) } else { factor.values().into() };
        network.add_conditional(child, parents.iter().copied(), values).ok()?;
    }
    network.is_bayesian_network().then_some(network)
}

/// The values of a table that was written with its first variable varying fastest.
fn transposed(factor: &Factor) -> Vec<f64> {
    let lens: Vec<_> = factor.lens().iter().map(|&len| usize::from(len)).collect();
    let mut values = Vec::with_capacity(factor.values().len());
    for_each_assignment(&lens, |states| {
        let axes = states.iter().zip(&lens).rev();
        values.push(factor.values()[axes.fold(0, |position, (state, len)| position * len + state)]);
    });
    values
}
