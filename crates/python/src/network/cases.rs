//! Many rows at once: the answers to a table of cases, and samples.

use prob::{Case, Cases, Data, FactorGraph, Query, VarId};

use crate::error::Result;
use crate::frame::{Frame, Values};
use crate::work::Job;

/// The columns of `prob query --cases`, without `row`.
pub fn posteriors(
    graph: &FactorGraph,
    query: &Query,
    cases: Cases,
    targets: &[VarId],
    likeliest: bool,
    job: &Job,
) -> Result<Frame> {
    let predicted = if likeliest { targets } else { &[] };
    let names = targets.iter().map(|&id| &graph[id]).flat_map(|variable| {
        variable.states().iter().map(|state| format!("{}={state}", variable.name()))
    });
    let mut answers =
        Answers::new(graph, ["ln_evidence".into()].into_iter().chain(names), predicted);
    answers.collect(
        cases,
        job,
        |cases| cases.answer_some(query),
        |posterior, numbers, states| {
            numbers.push(posterior.ln_evidence());
            numbers.extend(posterior.iter().flat_map(|(_, row)| row));
            states.extend(predicted.iter().flat_map(|&id| posterior.likeliest(id)));
        },
    )?;
    Ok(answers.into_frame(1))
}

/// The columns of `prob map --cases`, without `row`.
pub fn explanations(
    graph: &FactorGraph,
    query: &Query,
    cases: Cases,
    targets: &[VarId],
    job: &Job,
) -> Result<Frame> {
    let mut answers =
        Answers::new(graph, ["ln_evidence", "probability"].map(String::from), targets);
    answers.collect(
        cases,
        job,
        |cases| cases.explain_some(query),
        |best, numbers, states| {
            numbers.extend([best.ln_evidence, best.ln_probability.exp()]);
            states.extend(best.states.iter().map(|state| state.1));
        },
    )?;
    Ok(answers.into_frame(2))
}

/// The columns of the answers so far.
struct Answers<'a> {
    labels: Option<(String, Vec<Option<String>>)>,
    numbers: Vec<(String, Vec<f64>)>,
    states: Vec<(&'a prob::Variable, Vec<Option<String>>)>,
    errors: Vec<Option<String>>,
}

impl<'a> Answers<'a> {
    fn new(
        graph: &'a FactorGraph,
        numbers: impl IntoIterator<Item = String>,
        states: &[VarId],
    ) -> Self {
        let numbers = numbers.into_iter().map(|name| (name, Vec::new())).collect();
        let states = states.iter().map(|&id| (&graph[id], Vec::new())).collect();
        Self { labels: None, numbers, states, errors: Vec::new() }
    }

    /// `cells` adds an answer's numbers and states to the lists that it gets.
    fn collect<'c, T>(
        &mut self,
        mut cases: Cases<'c>,
        job: &Job,
        answer_some: impl Fn(&mut Cases<'c>) -> prob::Result<Vec<(Case, prob::Result<T>)>>,
        cells: impl Fn(&T, &mut Vec<f64>, &mut Vec<usize>),
    ) -> Result<()> {
        let (mut labels, mut numbers, mut states) = (Vec::new(), Vec::new(), Vec::new());
        while let answers @ [_, ..] = &mut answer_some(&mut cases)?[..] {
            for (case, answer) in answers {
                numbers.clear();
                states.clear();
                answer.iter().for_each(|answer| cells(answer, &mut numbers, &mut states));
                for (at, (_, column)) in self.numbers.iter_mut().enumerate() {
                    column.push(numbers.get(at).copied().unwrap_or(f64::NAN));
                }
                for (at, (variable, column)) in self.states.iter_mut().enumerate() {
                    column.push(states.get(at).map(|&state| variable.states()[state].clone()));
                }
                labels.push(case.label.take());
                self.errors.push(answer.as_ref().err().map(ToString::to_string));
            }
            job.advance(self.errors.len() as u64, None);
            job.check()?;
        }
        job.warn(cases.warnings());
        self.labels = cases.label_name().map(|name| (name.into(), labels));
        Ok(())
    }

    /// The states come after the `first` numbers.
    fn into_frame(self, first: usize) -> Frame {
        let labels = self.labels.map(|(name, labels)| (name, Values::Texts(labels)));
        let mut numbers =
            self.numbers.into_iter().map(|(name, column)| (name, Values::Numbers(column)));
        let mut frame = Frame::from_iter(labels.into_iter().chain(numbers.by_ref().take(first)));
        frame.extend(
            self.states.into_iter().map(|(it, column)| (it.name().into(), Values::Texts(column))),
        );
        frame.extend(numbers.chain([("error".into(), Values::Texts(self.errors))]));
        frame
    }
}

/// A categorical column for each variable.
pub fn rows(data: &Data) -> Result<Frame> {
    let column = |variable: &prob::Variable| {
        let codes = data.states(variable.name())?.map(|state| state.map_or(-1, |at| at as i32));
        Ok((variable.name().into(), Values::Categories(codes.collect(), variable.states().into())))
    };
    data.variables().iter().map(column).collect()
}
