//! Writing ARPA.
//!
//! IRSTLM needs each order sorted by the words' places among the unigrams. The trie's own order is
//! that, with the unigrams in the order of their keys. pyctcdecode passes over a unigram that has no
//! backoff, so even one of 0 is written.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use credence_files::Compression;

use super::{NEVER, check_method, tokenizer_word};
use crate::parallel::{in_order, pieces};
use crate::vocabulary::Word;
use crate::{Error, Estimate, Result, Stage, trie};

/// Lines are formatted this many at a time, few enough to be written from the cache.
const LINES: usize = 1 << 13;

pub(crate) fn write(
    model: &Estimate,
    output: &mut (dyn Write + Send),
    compression: Compression,
    path: &Path,
) -> Result<()> {
    let Estimate { info, layers, budget, observer, .. } = model;
    check_method(info.smoothing.as_deref().unwrap_or("this method"), info.unseen, info.order())?;
    let failed = |cause| Error::write(path, cause);
    let pack = |text: Vec<u8>| compression.pack(text).map_err(failed);
    let mut put = |packed: Vec<u8>| output.write_all(&packed).map_err(failed);
    let unpredicted = unpredicted(model);
    put(pack(header(model, unpredicted.len()).into())?)?;
    let (mut done, total) = (0, info.ngrams.iter().sum::<u64>() as usize);
    for (depth, layer) in layers.iter().enumerate() {
        put(pack(format!("\n\\{}-grams:\n", depth + 1).into())?)?;
        in_order(
            budget.threads(),
            pieces(0..layer.level.len(), LINES),
            |ngrams| Ok((ngrams.len(), pack(format(model, depth, ngrams)?)?)),
            |(lines, packed)| {
                done += lines;
                observer.step(Stage::Writing, done, total);
                put(packed)
            },
        )?;
        if depth == 0 {
            put(pack(unpredicted.concat().into())?)?;
        }
    }
    put(pack(b"\n\\end\\\n".into())?)
}

fn header(Estimate { info, .. }: &Estimate, more_unigrams: usize) -> String {
    let mut ngrams = info.ngrams.clone();
    ngrams[0] += more_unigrams as u64;
    let counts = (1..).zip(ngrams).map(|(order, count)| format!("ngram {order}={count}\n"));
    format!("\\data\\\n{}", counts.collect::<String>())
}

/// The lines of the unigrams that are no words of the model.
fn unpredicted(Estimate { info, .. }: &Estimate) -> Vec<String> {
    // Other programs refuse a model that lacks the markers.
    let markers = ["</s>", "<s>"].into_iter().filter(|_| !info.sentence_markers).map(Into::into);
    markers.chain(tokenizer_word(info.tokenizer)).map(|word| format!("{NEVER}\t{word}\n")).collect()
}

fn format(model: &Estimate, depth: usize, ngrams: Range<usize>) -> Result<Vec<u8>> {
    let Estimate { vocabulary, layers, .. } = model;
    let (layer, order) = (&layers[depth], depth + 1);
    let levels = layers[..order].iter().map(|layer| &*layer.level);
    let ids = trie::spell(levels, ngrams.clone(), |key| {
        let id = vocabulary.keys.id(key);
        vocabulary.lexicon.prefetch_start(id.0);
        id
    })?;
    let (probs, backoffs) =
        (layer.log10_probs.read(ngrams.clone())?, layer.backoffs(ngrams.clone())?);
    let mut lines = Lines::new(ngrams.len());
    for (index, ngram) in ids.chunks_exact(order).enumerate() {
        if let Some(ahead) = ids.get((index + 8) * order..(index + 9) * order) {
            ahead.iter().for_each(|id| vocabulary.lexicon.prefetch_word(id.0));
        }
        let words = ngram.iter().map(|id| vocabulary.lexicon.word(id.0));
        lines.add(probs[index], words, backoffs.get(index).copied());
    }
    lines.bytes.truncate(lines.len);
    Ok(lines.bytes)
}

/// Formatted lines. Short pieces are copied 16 bytes at a time, over the spare end of the last.
struct Lines {
    bytes: Vec<u8>,
    len: usize,
    numbers: Numbers,
}

impl Lines {
    fn new(count: usize) -> Self {
        Self { bytes: vec![0; 48 * count], len: 0, numbers: Numbers::new() }
    }

    #[inline(always)]
    fn add<'a>(
        &mut self,
        log10_prob: f32,
        words: impl Iterator<Item = Word<'a>>,
        log10_backoff: Option<f32>,
    ) {
        // An added context is above 0 if its file's backoffs were unsound, and no reader takes that.
        self.put_number(if log10_prob > 0.0 { 0.0 } else { log10_prob }, b'\t');
        for word in words {
            match word.short() {
                Some(head) => self.put(head, word.bytes().len(), b' '),
                None => {
                    word.bytes().iter().chain(b" ").for_each(|&byte| self.put([0; 16], 0, byte))
                }
            }
        }
        self.bytes[self.len - 1] = if log10_backoff.is_some() { b'\t' } else { b'\n' };
        if let Some(log10_backoff) = log10_backoff {
            // Adding 0 makes -0 plain 0.
            self.put_number(log10_backoff + 0.0, b'\n');
        }
    }

    #[inline(always)]
    fn put_number(&mut self, number: f32, then: u8) {
        let (text, len) = self.numbers.text(number);
        self.put(text, len, then);
    }

    #[inline(always)]
    fn put(&mut self, text: [u8; 16], len: usize, then: u8) {
        if self.bytes.len() < self.len + 32 {
            self.bytes.resize(self.len + self.len / 4 + 32, 0);
        }
        let room = &mut self.bytes[self.len..self.len + 32];
        room[..16].copy_from_slice(&text);
        room[len % 32] = then;
        self.len += len + 1;
    }
}

/// The shortest text that reads back as each number. Most n-grams are seen once and share their
/// weights with many others, so recent texts are kept.
struct Numbers {
    recent: [(u32, u8, [u8; 16]); 256],
}

impl Numbers {
    fn new() -> Self {
        Self { recent: [(0, 1, [b'0'; 16]); 256] }
    }

    #[inline(always)]
    fn text(&mut self, number: f32) -> ([u8; 16], usize) {
        let entry = &mut self.recent[(number.to_bits().wrapping_mul(0x9e37_79b9) >> 24) as usize];
        if entry.0 != number.to_bits() {
            let mut buffer = zmij::Buffer::new();
            let text = if number == 0.0 { "0" } else { buffer.format(number) }.as_bytes();
            let exponential;
            let text = if text.len() <= 16 {
                text
            } else {
                exponential = format!("{number:e}");
                exponential.as_bytes()
            };
            entry.2[..text.len()].copy_from_slice(text);
            (entry.0, entry.1) = (number.to_bits(), text.len() as u8);
        }
        (entry.2, entry.1.into())
    }
}
