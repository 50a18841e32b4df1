//! The one pass over the text, which finds the vocabulary and turns words into keys.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Part, Plan, Tokens};
use crate::parallel::{in_order, pieces};
use crate::storage::{Budget, Buffer, Column};
use crate::text::{Block, Cut, Piece, SPACE_TOKEN, Segmentation};
use crate::trie::{NONE, READ_AHEAD};
use crate::vocabulary::{END, Keys, Lexicon, START, UNKNOWN, Word};
use crate::{Error, Result, Stage, Text, Tokenizer, Vocabulary, WordId};

/// Which words the vocabulary keeps. The rest become `<unk>`.
#[derive(Debug, Clone, Default)]
pub(crate) struct WordLimits {
    pub size: Option<usize>,
    pub min_count: u64,
    pub list: Option<Vec<Vec<u8>>>,
}

pub(super) struct Encoded {
    pub vocabulary: Vocabulary,
    /// The words as their keys.
    pub tokens: Tokens,
    pub words: u64,
    pub sentences: u64,
}

pub(super) fn encode(text: &Text, plan: &Plan, budget: &Arc<Budget>) -> Result<Encoded> {
    let words = Column::new(budget, text.size().unwrap_or(0) as usize / 4)?;
    let mut corpus = Corpus::new(Tokens { words, stride: 1, weights: None }, plan, budget)?;
    let mut segmentation = Segmentation::default();
    in_order(
        budget.threads_holding(BLOCK_WORK_BYTES),
        text.blocks(Cut::Words),
        |block| Numbered::new(block?, plan.tokenizer),
        |numbered| {
            segmentation += numbered.segmentation;
            corpus.add(numbered)
        },
    )?;
    if corpus.sentences == 0 {
        return Err(text.empty("train on"));
    } else if plan.requires_spaces && segmentation.is_lacking() {
        return Err(Error::Unsegmented { name: text.name() });
    }
    corpus.finish()
}

pub(super) fn encode_parts(parts: &[Part], plan: &Plan, budget: &Arc<Budget>) -> Result<Encoded> {
    parts.iter().try_for_each(|part| part.check(plan))?;
    let tokens = Tokens { words: Column::new(budget, 0)?, stride: plan.order, weights: None };
    let mut corpus = Corpus::new(tokens, plan, budget)?;
    let mut weights = Column::new(budget, 0)?;
    for (index, part) in parts.iter().enumerate() {
        plan.observer.step(Stage::Gathering, index, parts.len());
        let mut reader = part.reader()?;
        let numbers = reader.words(|word| {
            corpus.hold_vocabulary()?;
            corpus.number(Word::new(word))
        })?;
        reader.ngrams(&numbers, |ngrams, counts| {
            corpus.numbers.words.append(ngrams)?;
            weights.append(counts)
        })?;
        corpus.words += part.words();
        corpus.sentences += part.sentences();
    }
    if corpus.sentences == 0 {
        let name = format!("the text of {} parts", parts.len());
        return Err(Error::EmptyText { name, purpose: "train on" });
    }
    corpus.numbers.weights = Some(weights);
    corpus.finish()
}

/// About what a block and its [`Numbered`] take.
const BLOCK_WORK_BYTES: usize = 2 << 20;

/// The numbers that the special words have until the vocabulary is ranked.
const SPECIAL: [&[u8]; 3] = [UNKNOWN, END, START];
const END_NUMBER: u32 = 1;
const START_NUMBER: u32 = 2;

/// A block whose words are numbered on their own, so that only its different words have to be
/// looked up in the shared lexicon, by one thread.
struct Numbered {
    lexicon: Lexicon<Vec<u8>>,
    /// [`NONE`] ends a line.
    numbers: Vec<u32>,
    segmentation: Segmentation,
}

impl Numbered {
    fn new(block: Block, tokenizer: Tokenizer) -> Result<Self> {
        let mut lexicon = Lexicon::with_room((block.bytes.len() / 16).min(1 << 16));
        let mut numbers = Vec::with_capacity(block.bytes.len() / 4);
        let mut failure = Ok(());
        tokenizer.scan(
            &block.bytes,
            #[inline(always)]
            |piece| match piece {
                Piece::Word(word) => match lexicon.intern(word) {
                    Ok(number) => numbers.push(number),
                    Err(error) => failure = Err(error),
                },
                Piece::LineEnd => numbers.push(NONE),
            },
        );
        if block.ends_line {
            numbers.push(NONE);
        }
        failure.map(|()| Self { lexicon, numbers, segmentation: Segmentation::of(&block.bytes) })
    }
}

/// The text so far, with words numbered in the order of their first appearance.
struct Corpus<'a> {
    plan: &'a Plan,
    budget: &'a Arc<Budget>,
    lexicon: Lexicon<Vec<u8>>,
    numbers: Tokens,
    /// Whether the last line has words and has not ended.
    in_sentence: bool,
    words: u64,
    sentences: u64,
}

impl<'a> Corpus<'a> {
    fn new(numbers: Tokens, plan: &'a Plan, budget: &'a Arc<Budget>) -> Result<Self> {
        let mut lexicon = Lexicon::with_room(1 << 10);
        let listed = plan.limits.list.iter().flatten().map(Vec::as_slice);
        for word in SPECIAL.into_iter().chain(listed) {
            lexicon.intern(Word::new(word))?;
        }
        Ok(Self { plan, budget, lexicon, numbers, in_sentence: false, words: 0, sentences: 0 })
    }

    fn add(&mut self, block: Numbered) -> Result<()> {
        let mut shared = Vec::with_capacity(block.lexicon.len());
        for batch in pieces(0..block.lexicon.len(), 64) {
            let words = batch.map(|number| block.lexicon.word(number as u32));
            words.clone().for_each(|word| self.lexicon.prefetch(word.hash()));
            for word in words {
                shared.push(self.number(word)?);
            }
        }
        self.hold_vocabulary()?;

        let mut numbers = Vec::with_capacity(block.numbers.len() * 5 / 4);
        let cut_between_words =
            self.in_sentence && block.numbers.first().is_some_and(|&n| n != NONE);
        if cut_between_words && self.plan.tokenizer == Tokenizer::Characters {
            numbers.push(self.number(Word::new(SPACE_TOKEN))?);
            self.words += 1;
        }
        let markers = self.plan.sentence_markers;
        for line in block.numbers.split_inclusive(|&number| number == NONE) {
            let words = line.strip_suffix(&[NONE]).unwrap_or(line);
            if !words.is_empty() && !std::mem::replace(&mut self.in_sentence, true) {
                numbers.extend(markers.then_some(START_NUMBER));
                self.sentences += 1;
            }
            numbers.extend(words.iter().map(|&number| shared[number as usize]));
            self.words += words.len() as u64;
            if words.len() < line.len() && std::mem::take(&mut self.in_sentence) {
                numbers.extend(markers.then_some(END_NUMBER));
                numbers.push(NONE);
            }
        }
        self.numbers.words.append(&numbers)
    }

    /// The most is held while ranking, when a count and a rank take the table's place.
    fn hold_vocabulary(&self) -> Result<()> {
        let (words, table) = (self.lexicon.len(), self.lexicon.slots.len());
        let held = self.lexicon.size_in_bytes() - table + table.max(12 * words);
        self.budget.hold_vocabulary(words, held)
    }

    fn number(&mut self, word: Word) -> Result<u32> {
        match self.plan.limits.list {
            Some(_) => Ok(self.lexicon.find(word).unwrap_or(WordId::UNKNOWN.0)),
            None => self.lexicon.intern(word),
        }
    }

    fn finish(mut self) -> Result<Encoded> {
        self.lexicon.slots = Vec::new();
        let ranked = self.rank()?;
        let (scramble, keys) = (Keys::new(ranked.len()), &mut self.numbers.words);
        // What is not ranked keeps key 0, which is that of `<unk>`.
        let mut key_of = Buffer::<u32>::zeroed(self.lexicon.len())?;
        for (id, &number) in (0..).zip(&ranked) {
            key_of[number as usize] = scramble.key(WordId(id));
        }
        for piece in pieces(0..keys.len(), self.budget.piece_items()) {
            let key_of = &key_of[..];
            let key = |&number: &u32| key_of.get(number as usize).copied().unwrap_or(NONE);
            let changed: Vec<_> = keys.read(piece.clone())?.iter().map(key).collect();
            keys.write(piece.start, &changed)?;
        }
        drop(key_of);

        let kept = reorder(self.lexicon, ranked, self.budget)?;
        let vocabulary = Vocabulary::new(kept.freeze(), self.plan.sentence_markers);
        self.budget.hold_vocabulary(vocabulary.len(), vocabulary.lexicon.size_in_bytes())?;
        Ok(Encoded {
            vocabulary,
            tokens: self.numbers,
            words: self.words,
            sentences: self.sentences,
        })
    }

    /// The numbers of the words that are kept, in the order of their ids.
    fn rank(&self) -> Result<Vec<u32>> {
        let mut counts = Buffer::<u64>::zeroed(self.lexicon.len())?;
        let counts = &mut counts[..];
        let Tokens { words, stride, weights } = &self.numbers;
        for piece in pieces(0..self.numbers.starts(), self.budget.piece_items()) {
            let numbers = words.read(piece.start * stride..piece.end * stride)?;
            let weights = weights.as_ref().map(|weights| weights.read(piece)).transpose()?;
            for (start, &number) in numbers.iter().step_by(*stride).enumerate() {
                if let Some(count) = counts.get_mut(number as usize) {
                    *count += weights.as_ref().map_or(1, |weights| weights[start]);
                }
            }
        }
        let limits = &self.plan.limits;
        let mut ranked = Vec::with_capacity(counts.len());
        ranked.push(WordId::UNKNOWN.0);
        let ordinary = SPECIAL.len() as u32..counts.len() as u32;
        ranked.extend(ordinary.filter(|&number| counts[number as usize] >= limits.min_count));

        // Most comparisons are settled by one number: the count, then a word's first bytes.
        let longest = counts.iter().max().map_or(0, |count| count.leading_zeros());
        let count_bits = u64::BITS - longest;
        for (number, count) in (0..).zip(counts.iter_mut()) {
            let start = self.lexicon.word(number).sort_key() >> count_bits;
            *count = *count << longest | (!start & u64::MAX >> count_bits);
        }
        let word = |number: u32| self.lexicon.word(number).bytes();
        ranked[1..].par_sort_unstable_by(|&a, &b| {
            let rank = |number: u32| Reverse(counts[number as usize]);
            rank(a).cmp(&rank(b)).then_with(|| word(a).cmp(word(b)))
        });
        ranked.truncate(limits.size.map_or(usize::MAX, |size| size.saturating_add(1)));
        if self.plan.sentence_markers {
            ranked.extend([END_NUMBER, START_NUMBER]);
        }
        Ok(ranked)
    }
}

/// The words of `lexicon` that are `ranked`, in that order and without a table. They pass through
/// a column, so that under a tight cap two copies are never in memory together.
fn reorder(
    lexicon: Lexicon<Vec<u8>>,
    ranked: Vec<u32>,
    budget: &Arc<Budget>,
) -> Result<Lexicon<Vec<u8>>> {
    let mut bytes = Column::new(budget, lexicon.bytes.len())?;
    let mut starts = Vec::with_capacity(4 * (ranked.len() + 1));
    starts.extend(0u32.to_le_bytes());
    for numbers in ranked.chunks(READ_AHEAD) {
        let mut words = Vec::new();
        numbers.iter().for_each(|&number| lexicon.prefetch_start(number));
        numbers.iter().for_each(|&number| lexicon.prefetch_word(number));
        for &number in numbers {
            words.extend_from_slice(lexicon.word(number).bytes());
            starts.extend(((bytes.len() + words.len()) as u32).to_le_bytes());
        }
        bytes.append(&words)?;
    }
    drop((lexicon, ranked));
    Ok(Lexicon { bytes: bytes.read(0..bytes.len())?.into_owned(), starts, slots: Vec::new() })
}
