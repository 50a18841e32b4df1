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
    /// The documents are plainly split or normalised otherwise than the training text was.
    OtherTokenization {
        /// The kind of token that only one of the two has.
        tokens: &'static str,
        /// Whether that one is the model.
        in_model: bool,
    },
    /// ARPA has no place for a subword tokenizer, so the file was written without it.
    TokenizerLeftOut,
    /// So many bad records were [set aside](crate::Text::set_aside).
    RecordsSetAside(u64),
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
            Self::OtherTokenization { tokens, in_model } => {
                let sides = ["the documents have", "the model's vocabulary has"];
                let [has, lacks] = [*in_model, !in_model].map(|side| sides[usize::from(side)]);
                write!(
                    f,
                    "the documents seem not to be tokenised as the training text was, which makes good \
                     ones score badly: {has} {tokens}, and {lacks} next to none; give the model's own \
                     tokenizer, or train with the tokenizer `text`"
                )
            }
            Self::RecordsSetAside(1) => f.write_str("1 bad record was set aside"),
            Self::RecordsSetAside(count) => write!(f, "{count} bad records were set aside"),
            Self::TokenizerLeftOut => f.write_str(
                "ARPA has no place for a subword tokenizer, so give that again when the model is opened",
            ),
        }
    }
}
