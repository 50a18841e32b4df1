//! The tokenizers.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{
    BYTE_ORDER_MARK, Markers, Normalization, Piece, Subwords, any_script, basic_english, split,
};
use crate::vocabulary::{UNKNOWN, Word};
use crate::{Error, Result, Vocabulary, WordId};

/// How a line becomes tokens.
///
/// Each built-in one drops `<s>` and `</s>`, also where they touch a word, since the model adds its own
/// markers. Each keeps `<unk>` whole, as the unknown word. Bytes that are not UTF-8 stay as they are.
///
/// ```
/// let tokens = lm::Tokenizer::BasicEnglish.tokenize("It's \"late\"!");
/// assert_eq!(tokens.join(&b' '), b"it ' s late !");
/// let tokens = lm::Tokenizer::Text.tokenize("“Größe” 42: 東京");
/// assert_eq!(tokens.join(&b' '), "\" grösse \" 00 : 東 京".as_bytes());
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
    /// For raw text in any script. It applies NFKC, folds case, turns digits into `0` and typographic quotes
    /// and dashes into ASCII, and splits at Unicode's white space. Each punctuation mark is a token, and so is
    /// each character of a script that has no spaces.
    Text,
    /// The pieces of a SentencePiece model or a `tokenizer.json`.
    Subwords(Subwords),
}

/// The size of the largest file that can be a tokenizer.
pub const MAX_TOKENIZER_BYTES: u64 = 100_000_000;

/// What [`Tokenizer::Characters`] puts between words. No character can be mistaken for it.
pub(crate) const SPACE_TOKEN: &[u8] = b"<sp>";

impl Tokenizer {
    /// Every built-in tokenizer.
    pub const ALL: [Self; 4] = [Self::Words, Self::BasicEnglish, Self::Characters, Self::Text];

    /// Reads a SentencePiece model or a `tokenizer.json`, which may be compressed. A binary model that is
    /// trained with it holds a copy.
    pub fn from_file(path: impl AsRef<Path>, normalization: Option<Normalization>) -> Result<Self> {
        let (path, mut file) = (path.as_ref(), Vec::new());
        let read = credence_files::open(path)?.take(MAX_TOKENIZER_BYTES + 1).read_to_end(&mut file);
        if read.map_err(|cause| Error::read(path, cause))? as u64 > MAX_TOKENIZER_BYTES {
            return Err(Error::format(path, "it is past the limit of 100 MB for a tokenizer"));
        }
        let subwords = Subwords::new(file, normalization);
        subwords.map(Self::Subwords).map_err(|problem| Error::format(path, problem))
    }

    /// What a user's two settings ask for: the built-in tokenizer called `choice`, or else the one in
    /// [that file](Self::from_file). A normalisation needs a file.
    pub fn chosen(
        choice: Option<&Path>,
        normalization: Option<Normalization>,
    ) -> Result<Option<Self>> {
        let is_file = |path: &Path| path.exists() || path.to_string_lossy().contains(['.', '/']);
        match choice.map(|path| (path, path.to_string_lossy().parse())) {
            Some((path, Err(_))) if is_file(path) => Self::from_file(path, normalization).map(Some),
            Some((_, Err(error))) => Err(error),
            _ if normalization.is_some() => Err(Error::Setting(
                "a normalisation needs a SentencePiece model or a tokenizer.json as the tokenizer"
                    .into(),
            )),
            named => named.map(|(_, parsed)| parsed).transpose(),
        }
    }

    /// What is done to text before a subword tokenizer splits it.
    pub fn normalization(self) -> Option<Normalization> {
        if let Self::Subwords(subwords) = self { subwords.normalization() } else { None }
    }

    /// The name that [`FromStr`] reads, or else `sentencepiece` or `tokenizer.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Words => "words",
            Self::BasicEnglish => "basic_english",
            Self::Characters => "characters",
            Self::Text => "text",
            Self::Subwords(subwords) => subwords.name(),
        }
    }

    /// The tokens of `text`.
    pub fn tokenize(self, text: impl AsRef<[u8]>) -> Vec<Vec<u8>> {
        let mut tokens = Vec::new();
        words(&self.space_out_document(text.as_ref(), Markers::Dropped), |piece| {
            if let Piece::Word(word) = piece {
                tokens.push(word.bytes().to_vec());
            }
        });
        tokens
    }

    /// Text that reads back as `tokens`.
    pub fn join<'a>(self, tokens: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
        let tokens = tokens.into_iter();
        let spelt = |token: &'a [u8]| if token == SPACE_TOKEN { b" " } else { token };
        match self {
            Self::Characters => tokens.flat_map(spelt).copied().collect(),
            Self::Subwords(subwords) => subwords.join(tokens),
            _ => tokens.collect::<Vec<_>>().join(&b' '),
        }
    }

    pub(crate) fn word_ids(
        self,
        vocabulary: &Vocabulary,
        text: &[u8],
        markers: Markers,
    ) -> Vec<WordId> {
        let mut ids = Vec::new();
        words(&self.space_out_document(text, markers), |piece| {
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
            Self::Text => any_script::normalize(&Markers::Dropped.apply(text.into())).into(),
            Self::Subwords(subwords) => {
                Markers::Dropped.apply(subwords.space_out(text, false).into())
            }
        }
    }

    /// The same for one document, whose lines a [`Normalization`] joins.
    pub(crate) fn space_out_document(self, text: &[u8], markers: Markers) -> Cow<'_, [u8]> {
        match self {
            Self::Subwords(subwords) => {
                Markers::Dropped.apply(subwords.space_out(text, true).into())
            }
            _ => self.space_out(text, markers),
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
        match self {
            Self::Subwords(subwords) => subwords.fmt(f),
            _ => f.write_str(self.name()),
        }
    }
}

impl FromStr for Tokenizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        crate::names::find("tokenizer", name, &Self::ALL, |tokenizer| tokenizer.name())
    }
}
