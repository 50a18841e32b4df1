//! The order of a product's factors, and the checks that come with finding it.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Backend, Term};
use crate::structure::topological_order;
use crate::{Error, Result};

/// Repeatedly takes the leftmost factor on which no remaining factor depends.
pub(super) fn print_order<B: Backend>(terms: &[Arc<Term<B>>]) -> Result<Vec<usize>> {
    let mut generator = HashMap::new();
    let generated = |index: usize| terms[index].variables().iter().map(move |name| (index, name));
    for (index, variable) in (0..terms.len()).flat_map(generated) {
        if let Some(earlier) = generator.insert(variable.as_str(), index) {
            return Err(Error::GeneratedTwice {
                variable: variable.clone(),
                first: terms[earlier].to_string(),
                second: terms[index].to_string(),
            });
        }
    }
    let mut dependents = vec![Vec::new(); terms.len()];
    for (index, term) in terms.iter().enumerate() {
        for &parent in term.given().iter().filter_map(|name| generator.get(name.as_str())) {
            dependents[parent].push(index);
        }
    }
    topological_order(&dependents).map_err(|cycle| {
        let variables = cycle.iter().rev().map(|&index| terms[index].variables().join(","));
        Error::Cycle { variables: variables.collect() }
    })
}
