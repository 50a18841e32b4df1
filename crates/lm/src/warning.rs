//! What the user should know about work that has succeeded.

use std::fmt::{self, Display, Formatter};

/// A remark on a model or its input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The text gave no sound discounts for these orders, so fixed ones were used.
    FixedDiscounts(Vec<usize>),
    /// The model does not record whether training counted `<unk>`, so that was judged from its
    /// probability.
    UnknownWordJudged {
        /// Over how many words that probability is spread as a result.
        unseen_words: u64,
    },
    /// This token of a prompt is not in the vocabulary.
    UnknownInPrompt(String),
}

impl Display for Warning {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::FixedDiscounts(orders) => write!(
                f,
                "fixed discounts were used for order {}, where the text has too few rare n-grams \
                 to estimate them",
                Vec::from_iter(orders.iter().map(usize::to_string)).join(", ")
            ),
            Self::UnknownWordJudged { unseen_words: 1 } => f.write_str(
                "judged by its probability, the model's <unk> stands for one word, so each \
                 unknown word gets all of that probability",
            ),
            Self::UnknownWordJudged { unseen_words } => write!(
                f,
                "judged by its probability, the model's <unk> stands for many words, so each \
                 unknown word is scored as one of {unseen_words}"
            ),
            Self::UnknownInPrompt(token) => {
                write!(f, "the model takes `{token}` as the unknown word")
            }
        }
    }
}
