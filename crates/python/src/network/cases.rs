//! Many rows at once: the answers to a table of cases, and samples.

use prob::{Cases, Data, FactorGraph, Query, VarId};

use crate::error::Result;
use crate::frame::{Frame, Values};
use crate::work::Job;

/// The columns of `prob query --cases`, without `row`.
pub fn answer(
    graph: &FactorGraph,
    query: &Query,
    mut cases: Cases,
    targets: &[VarId],
    job: &Job,
) -> Result<Frame> {
    let names = targets.iter().map(|&id| &graph[id]).flat_map(|variable| {
        variable.states().iter().map(|state| format!("{}={state}", variable.name()))
    });
    let names = Vec::from_iter(["ln_evidence".into()].into_iter().chain(names));
    let (mut numbers, mut labels, mut errors) = (vec![Vec::new(); names.len()], vec![], vec![]);
    loop {
        let answers = cases.answer_some(query)?;
        if answers.is_empty() {
            break;
        }
        for (case, answer) in answers {
            match &answer {
                Ok(posterior) => {
                    let row = posterior.iter().flat_map(|(_, row)| row).copied();
                    let mut columns = numbers.iter_mut();
                    [posterior.ln_evidence()].into_iter().chain(row).for_each(|number| {
                        columns.next().expect("each number has a column").push(number);
                    });
                }
                Err(_) => numbers.iter_mut().for_each(|column| column.push(f64::NAN)),
            }
            labels.extend(case.label.map(Some));
            errors.push(answer.err().map(|error| error.to_string()));
        }
        job.advance(errors.len() as u64, None);
        job.check()?;
    }
    job.warn(cases.warnings());
    let labels = cases.label_name().map(|name| (name.into(), Values::Texts(labels)));
    let numbers = names.into_iter().zip(numbers.into_iter().map(Values::Numbers));
    Ok(labels.into_iter().chain(numbers).chain([("error".into(), Values::Texts(errors))]).collect())
}

/// A categorical column for each variable.
pub fn rows(data: &Data) -> Result<Frame> {
    let column = |variable: &prob::Variable| {
        let codes = data.states(variable.name())?.map(|state| state.map_or(-1, |at| at as i32));
        Ok((variable.name().into(), Values::Categories(codes.collect(), variable.states().into())))
    };
    data.variables().iter().map(column).collect()
}
