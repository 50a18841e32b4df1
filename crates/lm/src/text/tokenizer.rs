//! The tokenizers.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{BYTE_ORDER_MARK, Markers, Piece, basic_english, split};
use crate::vocabulary::{UNKNOWN, Word};
use crate::{Error, Result, Vocabulary, WordId};

/// How a line becomes tokens.
///
/// Each of them drops `<s>` and `</s>`, also where they touch a word, since the model adds its own
/// markers. Each keeps `<unk>` whole, as the unknown word. Bytes that are not UTF-8 stay as they are.
///
/// ```
/// let tokens = lm::Tokenizer::BasicEnglish.tokenize("It's \"late\"!");
/// assert_eq!(tokens.join(&b' '), b"it ' s late !");
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tokenizer {
    /// Splits at ASCII white space and NUL, and keeps case, as KenLM does.
    #[default]
    Words,
    /// torchtext's `basic_english`: lower case, `'.,()!?` as tokens of their own, `"` deleted,
    /// and `;`, `:`, `<br />` and Unicode's white space as separators.
    BasicEnglish,
    /// One token for each Unicode character or stray byte, and `<sp>` between words.
    Characters,
}

/// What [`Tokenizer::Characters`] puts between words. No character can be mistaken for it.
pub(crate) const SPACE_TOKEN: &[u8] = b"<sp>";

impl Tokenizer {
    /// Every tokenizer.
    pub const ALL: [Self; 3] = [Self::Words, Self::BasicEnglish, Self::Characters];

    /// The name that [`FromStr`] reads and [`Display`](fmt::Display) writes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Words => "words",
            Self::BasicEnglish => "basic_english",
            Self::Characters => "characters",
        }
    }

    /// The tokens of `text`.
    pub fn tokenize(self, text: impl AsRef<[u8]>) -> Vec<Vec<u8>> {
        let mut tokens = Vec::new();
        self.scan(text.as_ref(), |piece| {
            if let Piece::Word(word) = piece {
                tokens.push(word.bytes().to_vec());
            }
        });
        tokens
    }

    /// Text that reads back as `tokens`.
    pub fn join<'a>(self, tokens: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
        let tokens = tokens.into_iter();
        if self != Self::Characters {
            return tokens.collect::<Vec<_>>().join(&b' ');
        }
        tokens.flat_map(|token| if token == SPACE_TOKEN { b" " } else { token }).copied().collect()
    }

    pub(crate) fn word_ids(
        self,
        vocabulary: &Vocabulary,
        text: &[u8],
        markers: Markers,
    ) -> Vec<WordId> {
        let mut ids = Vec::new();
        words(&self.space_out(text, markers), |piece| {
            if let Piece::Word(word) = piece {
                ids.push(vocabulary.find(word));
            }
        });
        ids
    }

    /// Calls `each` with every token and every newline of `text`.
    #[inline(always)]
    pub(crate) fn scan(self, text: &[u8], each: impl FnMut(Piece)) {
        words(&self.space_out(text, Markers::Dropped), each);
    }

    /// `text` with white space between its tokens, for [`words`] to split.
    pub(crate) fn space_out(self, text: &[u8], markers: Markers) -> Cow<'_, [u8]> {
        match self {
            Self::Words => markers.apply(text.into()),
            Self::BasicEnglish => markers.apply(basic_english::normalize(text).into()),
            Self::Characters => spell_out(&Markers::Dropped.apply(text.into())).into(),
        }
    }
}

/// The words of `text`, without a byte-order mark that starts a line.
#[inline(always)]
pub(crate) fn words<'a>(text: &'a [u8], mut each: impl FnMut(Piece<'a>)) {
    split::<true>(
        text,
        #[inline(always)]
        |mut piece| {
            if let Piece::Word(word) = piece
                && word.starts_with(BYTE_ORDER_MARK)
            {
                // Files that were joined end to end have a mark at the start of each. Within a
                // line it is a character like any other, as it is in WikiText.
                let start = text.element_offset(&word.bytes()[0]).unwrap_or(0);
                let starts_line = text[..start].last().is_none_or(|&before| before == b'\n');
                let unmarked = word.bytes().strip_prefix(BYTE_ORDER_MARK).filter(|_| starts_line);
                let bytes = unmarked.unwrap_or(word.bytes());
                if bytes.is_empty() {
                    return;
                }
                piece = Piece::Word(Word::new(bytes));
            }
            each(piece);
        },
    );
}

/// `text` with a space after each character, and [`SPACE_TOKEN`] between its words.
fn spell_out(text: &[u8]) -> Vec<u8> {
    let mut spelt = Vec::with_capacity(3 * text.len());
    let mut in_line = false;
    words(text, |piece| {
        let Piece::Word(word) = piece else {
            in_line = false;
            return spelt.push(b'\n');
        };
        let mut push = |token: &[u8]| spelt.extend(token.iter().chain(b" "));
        if std::mem::replace(&mut in_line, true) {
            push(SPACE_TOKEN);
        }
        if word.bytes() == UNKNOWN {
            return push(UNKNOWN);
        }
        for chunk in word.bytes().utf8_chunks() {
            chunk.valid().split_inclusive(|_| true).for_each(|letter| push(letter.as_bytes()));
            chunk.invalid().chunks(1).for_each(&mut push);
        }
    });
    spelt
}

impl fmt::Display for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Tokenizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        crate::names::find("tokenizer", name, &Self::ALL, |tokenizer| tokenizer.name())
    }
}
