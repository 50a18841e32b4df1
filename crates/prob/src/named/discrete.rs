//! A conditional table as a factor over arrays of state indices.

use ndarray::{Array1, ArrayD};

use super::arrays::AnyRng;
use super::families::all_states;
use super::{Arrays, Conditional, Inputs};
use crate::dist::{Categorical, Family, Univariate};
use crate::{Error, Result, Variable};

pub(super) struct Discrete {
    pub given: Vec<Variable>,
    /// One for each combination of the conditions' states.
    pub rows: Vec<Categorical>,
}

impl Discrete {
    /// The distribution of each row of the batch.
    fn select(&self, inputs: &Inputs<Arrays>) -> Result<impl Iterator<Item = &Categorical>> {
        let mut rows = vec![0; inputs.rows()];
        for (variable, states) in self.given.iter().zip(inputs.given()) {
            Error::unless_shaped(variable.name(), states.shape(), &[inputs.rows()])?;
            for (row, &state) in rows.iter_mut().zip(*states) {
                if state < 0.0 || state.fract() != 0.0 {
                    let name = variable.name();
                    return Err(Error::data(format!(
                        "`{name}` is {state}, which is no state's index"
                    )));
                }
                *row = *row * variable.len() + variable.state(crate::StateIndex(state as usize))?;
            }
        }
        Ok(rows.into_iter().map(|row| &self.rows[row]))
    }
}

impl Conditional<Arrays> for Discrete {
    fn family(&self) -> &str {
        Categorical::NAME
    }

    fn details(&self) -> Vec<String> {
        vec![format!("table of {} x {}", self.rows.len(), self.rows[0].probabilities().len())]
    }

    fn sample(&self, inputs: &Inputs<Arrays>, rng: &mut AnyRng) -> Result<ArrayD<f64>> {
        Ok(self.select(inputs)?.map(|row| row.sample(rng)).collect::<Array1<_>>().into_dyn())
    }

    fn states(&self, inputs: &Inputs<Arrays>) -> Result<Option<Vec<ArrayD<f64>>>> {
        Ok(all_states(self.rows[0].probabilities().len() as f64, &[inputs.rows()]))
    }

    fn ln_likelihood(&self, value: &ArrayD<f64>, inputs: &Inputs<Arrays>) -> Result<ArrayD<f64>> {
        inputs.check_shape(value, &[inputs.rows()])?;
        let scores = self.select(inputs)?.zip(value).map(|(row, &state)| row.ln_density(state));
        Ok(scores.collect::<Array1<_>>().into_dyn())
    }
}
