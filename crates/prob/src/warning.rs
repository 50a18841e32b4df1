//! Doubts about the input that do not stop the work.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use crate::Diagnostics;
use crate::number::Shortest;

/// Something that the user should know, though there is an answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// A number was put into an outer bin, but lies far from the values that the bins were made for.
    OutOfRange {
        /// The variable.
        variable: String,
        /// The number. Of several in one column, it is the first.
        value: f64,
        /// The lowest and the highest value in the training data. Where the model does not record
        /// those, the first and the last edge of the bins.
        range: [f64; 2],
    },
    /// A category that the training data never had was taken as unobserved.
    UnseenCategory {
        /// The variable.
        variable: String,
        /// The category. Of several in one column, it is the first.
        text: String,
        /// The nearest state, or the choices.
        hint: String,
    },
    /// These columns name no variable.
    IgnoredColumns(Vec<String>),
    /// These columns are targets, and so were not used as evidence.
    HeldOutColumns(Vec<String>),
    /// This column counts or names the rows, and was left out.
    RowNumbers(String),
    /// Two states of a column may be spellings of one.
    Lookalikes {
        /// The column.
        column: String,
        /// The two states.
        states: [String; 2],
    },
    /// `NA` in this column became a state, and not a missing value.
    NaIsState(String),
    /// This evidence file observes nothing.
    EmptyEvidence(PathBuf),
    /// EM reached its limit of steps before it converged.
    NotConverged {
        /// The steps that it took.
        iterations: usize,
    },
    /// UAI has no place for the names of variables and states.
    NamesLost,
    /// UAI has no place to record which arcs were learnt.
    LearntArcsLost,
    /// The format has no noisy-MAX, so chains of this many variables in all were added.
    AuxiliaryVariables(usize),
    /// The XDSL has deterministic or noisy-MAX nodes, which few programs but GeNIe read.
    OnlyForGenie,
    /// These variables have no column, and so were never observed.
    AbsentColumns(Vec<String>),
    /// Some cases have an error in place of an answer.
    Unanswered {
        /// How many.
        count: usize,
        /// How many cases there are.
        cases: usize,
    },
    /// An approximation has not converged.
    Unreliable(Diagnostics),
}

impl Display for Warning {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::OutOfRange { variable, value, range: [low, high] } => {
                let [value, low, high] = [value, low, high].map(|&number| Shortest(number));
                write!(
                    f,
                    "`{variable}` is {value}, far outside the range of {low} to {high} that its \
                     bins were made for; check its units, or whether that is a code for missing"
                )
            }
            Self::UnseenCategory { variable, text, hint } => write!(
                f,
                "`{text:.80}` never occurred in `{variable}` in training, so it is taken as \
                 unobserved{hint}"
            ),
            Self::IgnoredColumns(names) => {
                write!(f, "these columns are no variables, and are ignored: {}", names.join(", "))
            }
            Self::HeldOutColumns(names) => write!(
                f,
                "these columns are targets, and are not used as evidence: {}",
                names.join(", ")
            ),
            Self::Lookalikes { column, states: [first, second] } => write!(
                f,
                "`{first}` and `{second}` in column `{column}` are taken for different states"
            ),
            Self::RowNumbers(column) => {
                write!(f, "`{column}` is left out, since it names rows; --numeric keeps it")
            }
            Self::NaIsState(column) => write!(
                f,
                "`NA` in column `{column}` is taken for a code; if it is missing, add --missing NA"
            ),
            Self::EmptyEvidence(path) => {
                write!(f, "{} is empty, so it observes nothing", credence_files::input_name(path))
            }
            Self::NotConverged { iterations } => {
                write!(f, "EM was still improving after {iterations} steps")
            }
            Self::Unanswered { count, cases } => {
                write!(f, "{count} of {cases} cases have no answer; see their `error`")
            }
            Self::Unreliable(diagnostics) => {
                write!(f, "this has not converged, so do not rely on it ({diagnostics})")
            }
            Self::AuxiliaryVariables(count) => write!(
                f,
                "this format has no noisy-MAX, so {count} auxiliary variables stand in for the \
                 large ones; XDSL keeps them as they are"
            ),
            Self::OnlyForGenie => f.write_str(
                "pyAgrum and pgmpy cannot read XDSL's deterministic and noisy-MAX nodes; write BIF for them",
            ),
            Self::AbsentColumns(names) => {
                write!(f, "these variables have no column, and are unobserved: {}", names.join(", "))
            }
            Self::NamesLost => {
                f.write_str("UAI keeps no names, so variables and states are now numbered from 0")
            }
            Self::LearntArcsLost => f.write_str(
                "UAI does not record which arcs were learnt, so interventions on the new file \
                 will take every arc for causal",
            ),
        }
    }
}
