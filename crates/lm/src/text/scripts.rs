//! Noticing text in a script that puts no spaces between words.

use std::ops::AddAssign;

/// Of a sample of a text, how many bytes there are and how many lie in unsegmented phrases.
#[derive(Clone, Copy, Default)]
pub(crate) struct Segmentation {
    bytes: usize,
    in_phrases: usize,
}

impl Segmentation {
    /// Samples the start of one block.
    pub fn of(block: &[u8]) -> Self {
        let sample = &block[..block.len().min(2048)];
        let words = sample.split(u8::is_ascii_whitespace).filter(|word| !word.is_ascii());
        let in_phrases = words.filter(|word| is_phrase(word)).map(<[u8]>::len).sum();
        Self { bytes: sample.len(), in_phrases }
    }

    /// Whether splitting at spaces would leave much of the text in whole phrases.
    pub fn is_lacking(self) -> bool {
        self.in_phrases * 3 > self.bytes
    }
}

impl AddAssign for Segmentation {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.in_phrases += other.in_phrases;
    }
}

/// Whether `word` is longer than nearly all single words of its script: over five Chinese characters,
/// seven kana, or fifteen letters and marks of Thai, Lao, Tibetan, Burmese or Khmer.
fn is_phrase(word: &[u8]) -> bool {
    let weight = |c| match c {
        '\u{3000}'..='\u{303f}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff1f}' => 6,
        '\u{3040}'..='\u{30ff}' => 4,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => 2,
        _ => 0,
    };
    word.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).map(weight).sum::<u32>() > 30
}

/// Whether `letter` belongs to a script that puts no spaces between words: Chinese, Japanese, Yi, and those of
/// Southeast Asia. Tibetan is not among them, since it has a mark between syllables.
pub(super) fn is_unspaced(letter: char) -> bool {
    matches!(
        letter,
        '\u{e00}'..='\u{eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{1950}'..='\u{1b7f}'
            | '\u{3000}'..='\u{312f}'
            | '\u{31f0}'..='\u{a4cf}'
            | '\u{a980}'..='\u{a9ff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}'
    )
}
