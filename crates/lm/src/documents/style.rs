//! Noticing documents that are tokenised otherwise than a model's training text.

use crate::{Evaluation, LanguageModel, Warning, WordId};

/// The start of the documents.
#[derive(Debug, Default)]
pub(super) struct Sample(Vec<u8>);

const SAMPLE_BYTES: usize = 1 << 14;
const FEWEST_TOKENS: usize = 100;
const SAMPLED_WORDS: usize = 1000;

type Test = fn(&[u8]) -> bool;

/// The kinds of token that tokenizers make or remove.
const KINDS: [(&str, Test); 4] = [
    ("subword pieces", |token| {
        ["▁", "Ġ", "##"].iter().any(|mark| token.starts_with(mark.as_bytes()))
    }),
    ("words with punctuation attached", |token| {
        matches!(token, [.., b'a'..=b'z', b'a'..=b'z', b'a'..=b'z', b',' | b'.' | b';'])
    }),
    ("small letters", |token| token.first().is_some_and(u8::is_ascii_lowercase)),
    ("capital letters", |token| token.first().is_some_and(u8::is_ascii_uppercase)),
];

impl Sample {
    pub fn extend<'a>(&mut self, documents: impl IntoIterator<Item = &'a [u8]>) {
        for document in documents {
            let room = SAMPLE_BYTES.saturating_sub(self.0.len());
            if room == 0 {
                return;
            }
            self.0.extend(document.iter().take(room).chain(b"\n"));
        }
    }

    /// A warning if many words of `all` are unknown, and one kind of token is common on one side and next to
    /// absent on the other.
    pub fn compare(&self, model: &impl LanguageModel, all: &Evaluation) -> Option<Warning> {
        let vocabulary = model.vocabulary();
        (all.unknown_share() > 0.05 && vocabulary.has_words()).then_some(())?;
        let tokens = model.tokenizer().tokenize(&self.0);
        let tokens = Vec::from_iter(tokens.iter().map(Vec::as_slice));
        let ids = (0..vocabulary.len() as u32).step_by(vocabulary.len().div_ceil(SAMPLED_WORDS));
        let words = Vec::from_iter(ids.map(|id| vocabulary.word(WordId(id))));
        (tokens.len().min(words.len()) >= FEWEST_TOKENS).then_some(())?;
        KINDS.into_iter().find_map(|(kind, test)| {
            let share = |all: &[&[u8]]| {
                all.iter().filter(|one| test(one)).count() as f64 / all.len() as f64
            };
            let (in_text, in_model) = (share(&tokens), share(&words));
            let differs = in_text.max(in_model) > 0.03
                && in_text.min(in_model) < in_text.max(in_model) / 30.0;
            differs.then_some(Warning::OtherTokenization {
                tokens: kind,
                in_model: in_model > in_text,
            })
        })
    }
}
