//! The Viterbi search of a SentencePiece unigram model (Kudo, 2018).
//!
//! Published models depend on two details that the libraries do not keep: an unknown piece has its own
//! spelling, and rounding to f32 along the whole line settles ties, which runs of zeros are full of.

use sentencepiece_rs::{PieceType, SentencePieceModel};

use crate::Result;
use crate::vocabulary::{Lexicon, Word};

const SPACE: &str = "▁";
/// Rounding cannot undo such a lead while a line's score is above the second number.
const CLEAR_LEAD: f32 = 0.5;
const LOWEST_EXACT_SCORE: f32 = -1e5;

pub(super) struct Unigram {
    /// Every prefix of every piece.
    prefixes: Lexicon<Vec<u8>>,
    /// The log probability of each, or -inf if it is no piece itself.
    scores: Vec<f32>,
    /// Whether each is a piece that clearly beats all other ways to split it. Such a word needs no search.
    is_clear: Vec<bool>,
    unknown_score: f32,
    /// Whether an unknown character becomes its bytes.
    has_bytes: bool,
}

/// The last step of the best path to some place in the line.
#[derive(Clone, Copy)]
struct Step {
    score: f32,
    start: u32,
    is_unknown: bool,
}

impl Unigram {
    pub fn new(model: &SentencePieceModel) -> Result<Self> {
        let (mut prefixes, mut scores) = (Lexicon::with_room(8 * model.vocab_size()), Vec::new());
        let mut lowest = 0f32;
        for piece in model.pieces() {
            let score = match piece.kind {
                PieceType::Normal => piece.score,
                PieceType::UserDefined => 0.1 * (piece.piece.len() - 1) as f32,
                _ => continue,
            };
            lowest = lowest.min(score);
            for end in (1..=piece.piece.len()).filter(|&end| piece.piece.is_char_boundary(end)) {
                let number = prefixes.intern(Word::new(&piece.piece.as_bytes()[..end]))?;
                scores.resize(prefixes.len(), f32::NEG_INFINITY);
                if end == piece.piece.len() {
                    scores[number as usize] = score;
                }
            }
        }
        let has_bytes = model.pieces().iter().any(|piece| piece.kind == PieceType::Byte);
        let mut unigram = Self {
            prefixes,
            scores,
            is_clear: Vec::new(),
            unknown_score: lowest - 10.0,
            has_bytes,
        };
        if !model.pieces().iter().any(|piece| piece.piece.rfind(SPACE).is_some_and(|at| at > 0)) {
            unigram.is_clear =
                (0..unigram.scores.len()).map(|number| unigram.beats_its_parts(number)).collect();
        }
        Ok(unigram)
    }

    /// Hands `add` the pieces of a normalised line of UTF-8.
    pub fn split(&self, line: &[u8], mut add: impl FnMut(&[u8])) {
        let steps = self.best_steps(line);
        let mut ends = Vec::from_iter(std::iter::successors(Some(line.len()), |&end| {
            (end > 0).then(|| steps[end].start as usize)
        }));
        ends.reverse();
        let is_fused = |a: &usize, b: &usize| steps[*a].is_unknown && steps[*b].is_unknown;
        for fused in ends[1..].chunk_by(is_fused) {
            let (first, end) = (steps[fused[0]], fused[fused.len() - 1]);
            let piece = &line[first.start as usize..end];
            if first.is_unknown && self.has_bytes {
                piece.iter().for_each(|byte| add(format!("<0x{byte:02X}>").as_bytes()));
            } else {
                add(piece);
            }
        }
    }

    fn beats_its_parts(&mut self, number: usize) -> bool {
        let score = std::mem::replace(&mut self.scores[number], f32::NEG_INFINITY);
        let piece = self.prefixes.word(number as u32).bytes();
        let is_clear =
            score.is_finite() && score > self.best_steps(piece)[piece.len()].score + CLEAR_LEAD;
        self.scores[number] = score;
        is_clear
    }

    /// The end and the score of the word at `start`, if it [needs no search](Self::is_clear).
    #[inline(always)]
    fn clear_word(&self, line: &[u8], start: usize) -> Option<(usize, f32)> {
        let rest = line[start..].strip_prefix(SPACE.as_bytes())?;
        let length =
            rest.iter().position(|&byte| byte == SPACE.as_bytes()[0]).unwrap_or(rest.len());
        (length == rest.len() || rest[length..].starts_with(SPACE.as_bytes())).then_some(())?;
        let end = start + SPACE.len() + length;
        let number = self.prefixes.find(Word::at(line, start..end))? as usize;
        self.is_clear.get(number)?.then(|| (end, self.scores[number]))
    }

    fn best_steps(&self, line: &[u8]) -> Vec<Step> {
        let after = |start: usize| start + line[start].leading_ones().max(1) as usize;
        let mut steps =
            vec![Step { score: f32::NEG_INFINITY, start: 0, is_unknown: false }; line.len() + 1];
        steps[0].score = 0.0;
        let mut start = 0;
        while start < line.len() {
            let (so_far, next) = (steps[start].score, after(start));
            let mut offer = |end: usize, score: f32, is_unknown| {
                let step = Step { score: so_far + score, start: start as u32, is_unknown };
                steps[end] = std::hint::select_unpredictable(
                    step.score > steps[end].score,
                    step,
                    steps[end],
                );
            };
            if let Some((end, score)) =
                self.clear_word(line, start).filter(|_| so_far > LOWEST_EXACT_SCORE)
            {
                offer(end, score, false);
                start = end;
                continue;
            }
            let (mut end, mut is_known) = (next, false);
            while let Some(number) = self.prefixes.find(Word::at(line, start..end)) {
                let score = self.scores[number as usize];
                is_known |= (end == next) & (score > f32::NEG_INFINITY);
                offer(end, score, false);
                if end == line.len() {
                    break;
                }
                end = after(end);
            }
            if !is_known {
                offer(next, self.unknown_score, true);
            }
            start = next;
        }
        steps
    }
}
