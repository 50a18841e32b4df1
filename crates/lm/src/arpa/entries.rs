//! Parsing the entries of one ARPA section.

use crate::error::excerpt;
use crate::text::{Block, Piece, split};
use crate::vocabulary::Word;
use crate::{Error, Result};

/// The entries of a block. Tabs and spaces are alike, and a missing backoff is 0.
pub(super) struct Entries<'a> {
    block: &'a Block<'a>,
    /// `order` words for each entry.
    pub words: Vec<Word<'a>>,
    /// Each entry's log10 probability and backoff.
    pub weights: Vec<[f32; 2]>,
}

/// IRSTLM writes log probabilities a rounding error above zero.
const ROUNDING: f32 = 1e-3;

impl<'a> Entries<'a> {
    pub fn parse(block: &'a Block<'a>, order: usize) -> Result<Self> {
        let expected = block.bytes.len() / (12 + 4 * order);
        let mut words = Vec::with_capacity(expected * order);
        let mut numbers = Vec::with_capacity(expected);
        let zero = Word::new(b"0");
        let (mut field, mut misshapen) = (0, None);
        let mut add = |piece| match piece {
            Piece::Word(word) => {
                match field {
                    0 => numbers.push([word, zero]),
                    _ if field <= order => words.push(word),
                    _ => numbers.last_mut().into_iter().for_each(|[_, backoff]| *backoff = word),
                }
                field += 1;
            }
            Piece::LineEnd => {
                if field != 0 && !(order + 1..=order + 2).contains(&field) {
                    misshapen.get_or_insert(numbers.len() - 1);
                }
                field = 0;
            }
        };
        split::<false>(&block.bytes, &mut add);
        add(Piece::LineEnd);

        let mut entries = Self { block, words, weights: Vec::with_capacity(numbers.len()) };
        if let Some(entry) = misshapen {
            let shape = format!("a log probability, {order} words and perhaps a backoff");
            return Err(entries.error(entry, format!("is not {shape}; is the file cut short?")));
        }
        let mut recent = Recent::new(zero);
        for (entry, [prob, backoff]) in numbers.into_iter().enumerate() {
            match (recent.number(prob), recent.number(backoff)) {
                (prob, backoff) if prob <= ROUNDING && backoff < f32::INFINITY => {
                    entries.weights.push([if prob > 0.0 { 0.0 } else { prob }, backoff]);
                }
                (prob, _) if prob <= ROUNDING => {
                    return Err(entries
                        .error(entry, format!("has no valid backoff after its {order} words")));
                }
                _ => {
                    return Err(entries
                        .error(entry, "does not start with a log10 probability of at most 0"));
                }
            }
        }
        Ok(entries)
    }

    /// An error that quotes an entry's line, followed by `problem`.
    #[cold]
    pub fn error(&self, entry: usize, problem: impl AsRef<str>) -> Error {
        let mut lines = self
            .block
            .lines()
            .filter(|(_, line)| line.iter().any(|byte| !b"\0\t\r\n ".contains(byte)));
        let (number, line) = lines.nth(entry).unwrap_or((self.block.first_line, b""));
        Error::line(self.block.path, number, format!("{} {}", excerpt(line), problem.as_ref()))
    }
}

/// Most n-grams are seen once and share their weights with many others, so recent ones are kept.
struct Recent<'a>([(Word<'a>, f32); 256]);

impl<'a> Recent<'a> {
    fn new(zero: Word<'a>) -> Self {
        Self([(zero, 0.0); 256])
    }

    /// NaN for what is not a number.
    #[inline(always)]
    fn number(&mut self, text: Word<'a>) -> f32 {
        let entry = &mut self.0[(text.hash() >> 56) as usize];
        if entry.0 != text {
            *entry = (text, fast_float2::parse(text.bytes()).unwrap_or(f32::NAN));
        }
        entry.1
    }
}
