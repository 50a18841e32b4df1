//! The smoothing methods, as users choose them.

use std::fmt;
use std::str::FromStr;

use crate::error::require;
use crate::info::Unseen;
use crate::{Error, Result};

/// How counts become probabilities.
///
/// Below, `c` is the count of an n-gram, `C` the sum of the counts after its context, `T` the
/// number of different words there, and `V` the number of words that can come next. An
/// interpolated method shares what the formula leaves over among all words, in proportion to the
/// next lower order, and below the unigrams evenly. Chen and Goodman (1998) compare them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Smoothing {
    /// `c / C`. Whatever was not seen has probability zero.
    MaximumLikelihood,
    /// `(c + lambda) / (C + lambda V)`, for a lambda from 1e-12 to 1e12.
    Lidstone(f64),
    /// `weight × c / C`, interpolated, for a weight between 0 and 1.
    JelinekMercer(f64),
    /// `c / (C + T)`, interpolated.
    WittenBell,
    /// `(c - D) / C`, interpolated, with one discount for each order.
    AbsoluteDiscounting,
    /// Good-Turing discounts for counts up to 5. Only unseen words back off.
    Katz,
    /// Absolute discounting in which a lower order counts the different words before an n-gram.
    KneserNey,
    /// Kneser-Ney with separate discounts for counts of 1, 2, and 3 or more, as in KenLM.
    #[default]
    ModifiedKneserNey,
}

impl Smoothing {
    /// Laplace's rule: Lidstone with lambda 1.
    pub const ADD_ONE: Self = Self::Lidstone(1.0);

    /// Lidstone with lambda 0.5.
    pub const EXPECTED_LIKELIHOOD: Self = Self::Lidstone(0.5);

    /// Every method, with the parameter that its name alone stands for.
    pub const ALL: [Self; 8] = [
        Self::MaximumLikelihood,
        Self::ADD_ONE,
        Self::JelinekMercer(0.5),
        Self::WittenBell,
        Self::AbsoluteDiscounting,
        Self::Katz,
        Self::KneserNey,
        Self::ModifiedKneserNey,
    ];

    /// The name that [`FromStr`] reads, beside `add-one` and `expected-likelihood`.
    pub fn name(self) -> &'static str {
        match self {
            Self::MaximumLikelihood => "maximum-likelihood",
            Self::Lidstone(_) => "lidstone",
            Self::JelinekMercer(_) => "jelinek-mercer",
            Self::WittenBell => "witten-bell",
            Self::AbsoluteDiscounting => "absolute-discounting",
            Self::Katz => "katz",
            Self::KneserNey => "kneser-ney",
            Self::ModifiedKneserNey => "modified-kneser-ney",
        }
    }

    /// Whether the method has parameters that [held-out text](crate::Trainer::tune_on) can set.
    pub fn is_tunable(self) -> bool {
        !matches!(self, Self::MaximumLikelihood | Self::WittenBell | Self::Katz)
    }

    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Lidstone(lambda) => require((1e-12..=1e12).contains(&lambda), || {
                format!("lambda is {lambda}; it must be positive, from 1e-12 to 1e12")
            }),
            Self::JelinekMercer(weight) => require(weight > 0.0 && weight < 1.0, || {
                format!("the weight is {weight}; it must lie strictly between 0 and 1")
            }),
            _ => Ok(()),
        }
    }

    pub(crate) fn unseen(self) -> Unseen {
        match self {
            Self::MaximumLikelihood => Unseen::Impossible,
            Self::Lidstone(_) => Unseen::Uniform,
            _ => Unseen::BacksOff,
        }
    }

    /// Whether the lower orders count contexts in place of occurrences.
    pub(crate) fn counts_contexts(self) -> bool {
        matches!(self, Self::KneserNey | Self::ModifiedKneserNey)
    }
}

impl fmt::Display for Smoothing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Smoothing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let aliases =
            [("add-one", Self::ADD_ONE), ("expected-likelihood", Self::EXPECTED_LIKELIHOOD)];
        let named = [&Self::ALL.map(|method| (method.name(), method))[..], &aliases].concat();
        Ok(crate::names::find("smoothing method", name, &named, |(name, _)| name)?.1)
    }
}
