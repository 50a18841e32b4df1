//! What can go wrong.

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Bad input, or a question that has no answer.
#[derive(Debug, thiserror::Error)]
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
}
