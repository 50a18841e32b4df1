//! Independent draws from the exact posterior.

use super::Query;
use super::domains::Domains;
use super::forward::{Forward, Random, draw};
use super::problem::Sliced;
use crate::contract::Goal;
use crate::{Data, Error, Result, VarId};

const ROWS_AT_ONCE: usize = 32;

impl Query<'_> {
    /// `count` independent draws of all variables from the exact posterior.
    ///
    /// Only the evidence and its ancestors need inference, so with no evidence any Bayesian network
    /// can be sampled. The seed fixes the result, whatever the number of threads.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Data> {
        let bytes = 2.0 * count as f64 * self.states.len() as f64;
        if bytes > self.budget as f64 {
            return Err(Error::query(format!(
                "{count} samples take {}, which is over the budget; draw them in parts",
                crate::number::bytes(bytes)
            )));
        }
        let columns = self.model.ids().map(|_| Vec::with_capacity(count)).collect();
        let mut all = Data::from_columns(self.model.shared_variables().clone(), columns, 0);
        self.sample_in_parts(count, seed, |part| {
            all.append(&part);
            Ok::<_, Error>(())
        })?;
        Ok(all)
    }

    /// The same draws, handed to `take` a few at a time, so that any number fits in memory.
    pub fn sample_in_parts<E: From<Error>>(
        &self,
        count: usize,
        seed: u64,
        take: impl FnMut(Data) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.answer(&Vec::from_iter(self.model.ids()), |workspace| {
            let factors = self.relevant(&[]);
            let domains = Domains::new(self, &factors)?;
            let problem = self.problem(&domains, &factors);
            let plan = self.plan(workspace, &problem, Goal::Samples)?;
            self.run(workspace, &plan, &Sliced(&problem, &domains.states))?;

            let is_barren =
                |id: VarId| domains.is_free(id) && problem.variables.binary_search(&id).is_err();
            let (forward, memory) = (Forward::new(self, is_barren), &workspace.memory);
            let fill = |mut data: Data, random: &mut Random| {
                let mut states = vec![0; problem.variables.len() * ROWS_AT_ONCE];
                for first in (0..data.rows()).step_by(ROWS_AT_ONCE) {
                    let rows = ROWS_AT_ONCE.min(data.rows() - first);
                    memory.trace(&plan, rows, &mut states, |weights| draw(weights, random));
                    let columns = problem.variables.iter().zip(states.chunks(rows));
                    for (number, (&id, states)) in columns.enumerate() {
                        let cells = data.column_mut(id)[first..].iter_mut().zip(states);
                        cells.for_each(|(cell, &state)| *cell = problem.states(number)[state]);
                    }
                }
                forward.fill(&mut data, random);
                data.over(self.model)
            };
            Ok(forward.blocks((count, seed), &domains.states, fill, take))
        })?
    }
}
