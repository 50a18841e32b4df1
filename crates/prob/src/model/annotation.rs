//! What editors such as GeNIe and Netica show of a variable, beside its states.

use super::{FactorGraph, VariableKey};
use crate::{Error, Result};

/// A variable's label and place in a picture. Files keep them, and no answer depends on them.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Annotation {
    /// A title for people. It finds the variable too, where no variable has that name.
    pub label: Option<String>,
    /// A title for each state, or none at all. One that is empty stands for the state's name.
    pub state_labels: Vec<String>,
    /// A description.
    pub comment: Option<String>,
    /// The centre of its node.
    pub position: Option<[f64; 2]>,
    /// The width and the height of its node.
    pub size: Option<[f64; 2]>,
    /// Whether GeNIe holds it as a function of its parents, and not as a table.
    pub(crate) is_deterministic: bool,
}

impl FactorGraph {
    /// Replaces a variable's [annotation](crate::Variable::annotation).
    pub fn annotate(&mut self, variable: impl VariableKey, annotation: Annotation) -> Result<()> {
        let id = self.id(variable)?;
        if !annotation.state_labels.is_empty() {
            let labels = annotation.state_labels.len();
            Error::unless_shaped("the labels of the states", &[labels], &[self.len_of(id)])?;
        }
        let annotated = self[id].clone().with_annotation(annotation);
        self.variables_mut().replace(id, annotated);
        Ok(())
    }
}
