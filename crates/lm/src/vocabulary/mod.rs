//! The words that a model knows, and their ids.

pub(crate) mod hashed;
mod keys;
mod lexicon;
mod word;

use std::fmt;

use bytes::Bytes;

pub(crate) use keys::Keys;
pub(crate) use lexicon::Lexicon;
pub use lexicon::MAX_WORDS;
pub(crate) use word::Word;

use crate::Result;
use crate::error::{excerpt, require};

pub(crate) const UNKNOWN: &[u8] = b"<unk>";
pub(crate) const START: &[u8] = b"<s>";
pub(crate) const END: &[u8] = b"</s>";

/// A word's number in one [`Vocabulary`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct WordId(pub u32);

impl WordId {
    /// The id of `<unk>`, which stands for every word outside the vocabulary.
    pub const UNKNOWN: Self = Self(0);
}

/// `<unk>` at 0, then the words, then `</s>` and `<s>` if the model has sentence markers.
///
/// Training orders the words by falling count, and ties by their bytes, which for UTF-8 is the
/// order of code points. A model read from ARPA keeps the order of the file.
#[derive(Clone)]
pub struct Vocabulary {
    pub(crate) lexicon: Lexicon<Bytes>,
    pub(crate) keys: Keys,
    markers: bool,
    /// Whether the lexicon holds [placeholders](hashed::placeholder) in place of words.
    is_hashed: bool,
}

impl Vocabulary {
    /// A vocabulary for a [model of your own](crate::LanguageModel), in which `words` get the ids from
    /// 1 up. Fails if one is repeated, or is a special word that is added anyway.
    pub fn from_words(
        words: impl IntoIterator<Item: AsRef<[u8]>>,
        sentence_markers: bool,
    ) -> Result<Self> {
        let mut lexicon = Lexicon::with_room(0);
        let mut add = |word: &[u8]| {
            let is_new = lexicon.len() == lexicon.intern(Word::new(word))? as usize;
            require(is_new, || format!("the vocabulary would have {} twice", excerpt(word)))
        };
        add(UNKNOWN)?;
        words.into_iter().try_for_each(|word| add(word.as_ref()))?;
        if sentence_markers {
            [END, START].into_iter().try_for_each(add)?;
        }
        Ok(Self::new(lexicon.freeze(), sentence_markers))
    }

    /// How many ids there are, with `<unk>` and the markers.
    #[expect(clippy::len_without_is_empty, reason = "there is always `<unk>`")]
    #[inline]
    pub fn len(&self) -> usize {
        self.lexicon.len()
    }

    /// The id of `word`, or [`WordId::UNKNOWN`].
    pub fn id(&self, word: impl AsRef<[u8]>) -> WordId {
        self.find(Word::new(word.as_ref()))
    }

    /// The word with `id`. An id that is out of range is `<unk>`.
    #[inline]
    pub fn word(&self, id: WordId) -> &[u8] {
        self.lexicon.word(self.known(id).0).bytes()
    }

    /// Every word, in the order of the ids.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (WordId, &[u8])> {
        (0..self.len() as u32).map(|id| (WordId(id), self.word(WordId(id))))
    }

    /// The id of `<s>`, if the model has sentence markers.
    #[inline]
    pub fn start_marker(&self) -> Option<WordId> {
        self.markers.then(|| WordId(self.len() as u32 - 1))
    }

    /// The id of `</s>`, if the model has sentence markers.
    #[inline]
    pub fn end_marker(&self) -> Option<WordId> {
        self.markers.then(|| WordId(self.len() as u32 - 2))
    }

    /// Whether the words can be listed. KenLM's `build_binary -v` keeps only their hashes, which then
    /// stand in for them, in hexadecimal. Words are still looked up as usual.
    pub fn has_words(&self) -> bool {
        !self.is_hashed
    }

    /// How many words can come next: all but `<s>`. Their ids are those below this number.
    pub fn predictable(&self) -> usize {
        self.len() - usize::from(self.markers)
    }

    /// `lexicon` starts with `<unk>` and, with `markers`, ends in `</s>` and `<s>`.
    pub(crate) fn new(lexicon: Lexicon<Bytes>, markers: bool) -> Self {
        Self { keys: Keys::new(lexicon.len()), lexicon, markers, is_hashed: false }
    }

    pub(crate) fn of_hashes(lexicon: Lexicon<Bytes>) -> Self {
        Self { is_hashed: true, ..Self::new(lexicon, true) }
    }

    #[inline(always)]
    pub(crate) fn find(&self, word: Word) -> WordId {
        if self.is_hashed {
            return self.find_hashed(word);
        }
        WordId(self.lexicon.find(word).unwrap_or(0))
    }

    /// Calls `each` with the index and the id of each of `words`.
    #[inline]
    pub(crate) fn find_all(&self, words: &[Word], mut each: impl FnMut(usize, WordId)) {
        if self.is_hashed {
            return (0..).zip(words).for_each(|(index, &word)| each(index, self.find_hashed(word)));
        }
        self.lexicon
            .find_all(words, |index, number| each(index, self.known(WordId(number.unwrap_or(0)))));
    }

    #[inline(never)]
    fn find_hashed(&self, word: Word) -> WordId {
        let entry = hashed::entry(word.bytes());
        WordId(
            self.lexicon.find(entry.as_ref().map_or(word, |entry| Word::new(entry))).unwrap_or(0),
        )
    }

    /// The key of `id`, or of `<unk>` if that is out of range.
    #[inline(always)]
    pub(crate) fn key(&self, id: WordId) -> u32 {
        self.keys.key(self.known(id))
    }

    #[inline(always)]
    pub(crate) fn known(&self, id: WordId) -> WordId {
        if (id.0 as usize) < self.len() { id } else { WordId::UNKNOWN }
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Vocabulary").field("len", &self.len()).finish_non_exhaustive()
    }
}
