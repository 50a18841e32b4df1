//! What the user should know about a table before trusting a model of it.

use std::fmt;

/// Something that is allowed, but may make a result less trustworthy.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// Two categories differ only in letter case or spacing.
    Lookalikes {
        /// Their column.
        column: String,
        /// The two categories.
        names: [String; 2],
    },
    /// A number lies far from all others, in the target or in an input of a linear model.
    Outlier {
        /// Its column.
        column: String,
        /// The number.
        value: f64,
        /// The range of the others.
        usual: [f64; 2],
    },
    /// Only one row has this class.
    LoneClass(String),
    /// The inputs of a linear model are collinear.
    Collinear,
    /// A linear model's loss has no minimum, as under perfect separation.
    NoMinimum,
    /// Some cells of an input are unlike those of the training rows.
    Cells {
        /// Their column.
        column: String,
        /// How they differ.
        doubt: Doubt,
        /// How many there are.
        count: u64,
        /// The text of the first.
        example: String,
    },
    /// So many rows had no target, and were not scored.
    NoTarget(u64),
}

/// How a cell differs from those of the training rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Doubt {
    /// It is a new category.
    UnknownCategory,
    /// It is missing, as none was in training.
    NeverMissing,
    /// It lies over ten standard deviations from the training mean.
    FarOutside,
    /// It lies beyond the limits to which the column is clipped.
    CutOff,
    /// It is a target's rating that no training row had.
    NewRating,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Lookalikes { column, names: [one, other] } => {
                write!(f, "`{one}` and `{other}` in column `{column}` are taken for two categories")
            }
            Self::Outlier { column, value, usual: [low, high] } => write!(
                f,
                "`{column}` reaches {value}, where its other values lie from {low} to {high}; \
                 empty such cells if they are slips or codes"
            ),
            Self::LoneClass(class) => {
                write!(f, "only one row has the class `{}`; is that a slip?", class.escape_debug())
            }
            Self::Collinear => f.write_str(
                "some columns follow from others, so they share their effect, and the \
                 coefficients are one of many that fit; ignore one of them",
            ),
            Self::NoMinimum => f.write_str(
                "the loss has no minimum within reach, as when the inputs separate the classes; \
                 add weight decay for coefficients that mean something",
            ),
            Self::Cells { column, doubt, count, example } if example.is_empty() => {
                write!(f, "{column}: {count} of its cells {doubt}")
            }
            Self::Cells { column, doubt, count, example } => {
                write!(f, "{column}: {count} of its cells, such as `{example:.40}`, {doubt}")
            }
            Self::NoTarget(count) => write!(f, "rows with no target were left out: {count}"),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownCategory => {
                "are no category that the model knows, and count as the mean of those"
            }
            Self::NeverMissing => {
                "are missing, as none was in training, and count as a typical value"
            }
            Self::FarOutside => {
                "lie over ten standard deviations from the training mean; check their units"
            }
            Self::NewRating => {
                "are ratings that training never saw, and count as the nearest that it did"
            }
            Self::CutOff => "lie far beyond the training rows, and are cut off; check their units",
        })
    }
}
