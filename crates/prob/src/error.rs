//! What can go wrong.

use std::sync::Arc;

use crate::number;

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Bad input, or a question that has no answer.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number lies outside its range.
    #[error("{name} of {owner} is {value:?}, but must be {range}")]
    Parameter {
        /// The family or setting that the number belongs to.
        owner: &'static str,
        /// The argument.
        name: &'static str,
        /// What was given.
        value: f64,
        /// What is allowed.
        range: &'static str,
    },
    /// Variables depend on each other in a circle.
    #[error("there is a cycle, {}; remove one of these dependences", variables.join(" -> "))]
    Cycle {
        /// The circle from cause to effect, with the first variable repeated at the end.
        variables: Vec<String>,
    },
    /// Two factors of a product are distributions of the same variable.
    #[error("`{variable}` is generated twice, by {first} and by {second}; drop or rename one")]
    GeneratedTwice {
        /// The variable.
        variable: String,
        /// One factor, as it prints.
        first: String,
        /// The other.
        second: String,
    },
    /// A name is used twice where names must differ.
    #[error("`{name}` appears twice among {among}; each needs a name of its own")]
    Duplicate {
        /// The name.
        name: String,
        /// The list that holds it.
        among: String,
    },
    /// A value was needed and not given.
    #[error("{needed_by} needs a value for `{variable}`, but {given}")]
    MissingValue {
        /// The variable that has no value.
        variable: String,
        /// The factor that asked for it, as it prints.
        needed_by: String,
        /// Which values there are.
        given: String,
    },
    /// A value has another shape than its distribution or its batch.
    #[error("`{variable}` has shape {found:?}, but must have shape {expected:?}")]
    Shape {
        /// The variable.
        variable: String,
        /// The shape that it needs.
        expected: Vec<usize>,
        /// The shape that it has.
        found: Vec<usize>,
    },
    /// Values that are used together differ in their number of rows.
    #[error(
        "`{variable}` has shape {shape:?}, but its first axis is the batch, \
         which has {rows} rows"
    )]
    Batch {
        /// The variable.
        variable: String,
        /// Its shape.
        shape: Vec<usize>,
        /// The rows of the batch.
        rows: usize,
    },
    /// A family cannot be fitted to these data.
    #[error("cannot fit {family}: {problem}")]
    Fit {
        /// The family.
        family: &'static str,
        /// What is wrong with the data.
        problem: String,
    },
    /// A name or index belongs to no variable, state, family or parameter.
    #[error("{what}{hint}")]
    Unknown {
        /// What was asked for.
        what: String,
        /// The nearest right name, or the choices.
        hint: String,
    },
    /// A variable or a table is malformed, or the model is not of the kind that a task needs.
    #[error("{problem}")]
    Model {
        /// What is wrong, and the remedy.
        problem: String,
    },
    /// A question cannot be asked in this form.
    #[error("{problem}")]
    Query {
        /// What is wrong, and the remedy.
        problem: String,
    },
    /// The data do not suit the model or the task.
    #[error("{problem}")]
    Data {
        /// What is wrong, and the remedy.
        problem: String,
    },
    /// A column cannot be used as it is, and a setting would settle that.
    #[error("{cause}")]
    Column {
        /// What is wrong, and where.
        cause: Arc<credence_files::Error>,
        /// The setting.
        remedy: Remedy,
    },
    /// The effect of an intervention depends on a learnt arc that may as well point the other way.
    #[error(
        "the effect of intervening depends on the direction of the link between `{parent}` and \
         `{child}`, which is open; confirm the arc {parent}->{child} if `{parent}` causes \
         `{child}`, or else require the opposite arc"
    )]
    NotIdentified {
        /// Where the arc starts.
        parent: String,
        /// Where it ends.
        child: String,
    },
    /// No assignment that agrees with the evidence has any weight.
    #[error("{}", if evidence.is_empty() {
        "the model is impossible: it gives every assignment weight 0".into()
    } else {
        format!("the evidence is impossible: the model gives probability 0 to {evidence}")
    })]
    Impossible {
        /// The observations, or the first few.
        evidence: String,
    },
    /// An exact answer would take more memory than the budget allows.
    #[error(
        "an exact answer needs {} {} of memory, and the budget is {}; raise the budget, ask about \
         fewer variables, or approximate by loopy belief propagation, likelihood weighting or \
         Gibbs sampling",
        if *bytes < 1e18 { "about" } else { "more than" },
        number::bytes(bytes.min(1e18)),
        number::bytes(*budget as f64)
    )]
    TooLarge {
        /// What the best elimination order found would take.
        bytes: f64,
        /// The budget, in bytes.
        budget: u64,
    },
    /// The stop flag was set before the work was done.
    #[error("the work was cancelled")]
    Cancelled,
    /// A file cannot be read or written, or breaks its format.
    #[error(transparent)]
    File(Arc<credence_files::Error>),
}

/// The setting of [`Columns`](crate::Columns) that settles an [`Error::Column`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// Leave the column out.
    Ignore,
    /// Say that it holds the rows' weights, or that the rows have none.
    Weights,
}

impl From<credence_files::Error> for Error {
    fn from(error: credence_files::Error) -> Self {
        Self::File(Arc::new(error))
    }
}

impl Error {
    pub(crate) fn model(problem: impl Into<String>) -> Self {
        Self::Model { problem: problem.into() }
    }

    pub(crate) fn column(cause: credence_files::Error, remedy: Remedy) -> Self {
        Self::Column { cause: Arc::new(cause), remedy }
    }

    pub(crate) fn query(problem: impl Into<String>) -> Self {
        Self::Query { problem: problem.into() }
    }

    pub(crate) fn data(problem: impl Into<String>) -> Self {
        Self::Data { problem: problem.into() }
    }

    pub(crate) fn unless_shaped(name: &str, found: &[usize], expected: &[usize]) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        Err(Self::Shape { variable: name.into(), expected: expected.into(), found: found.into() })
    }
}
