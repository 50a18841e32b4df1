//! Fitting a method's free parameters to held-out text.
//!
//! The counts that bear on each held-out token are looked up once. Each parameter in turn is then
//! set by a search along its range, with the others fixed.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::Smoothing;
use super::evidence::Evidence;
use super::rule::{Rule, Sums, as_float};
use crate::info::Unseen;
use crate::parallel::pieces;
use crate::progress::Observer;
use crate::text::{Cut, Piece};
use crate::trie::NONE;
use crate::{Counts, Result, Stage, Text};

/// How many tokens from the start of a held-out text are used.
pub const MAX_TUNING_TOKENS: usize = 250_000;

const MAX_ROUNDS: usize = 10;
/// Tuning ends when a round gains less than this, in nats for each token.
const WORTHWHILE_GAIN: f64 = 1e-4;

pub(super) fn tune(
    evidence: &Evidence,
    method: Smoothing,
    text: &Text,
    parameters: &mut [Vec<f64>],
    observer: &Observer,
) -> Result<()> {
    let tokens = read(evidence.raw, text)?;
    let sightings = look_up(evidence, &tokens, method.unseen())?;
    let words = evidence.raw.vocabulary.predictable();
    let rule = |parameters: &[f64]| Rule::new(method, parameters, words);
    for round in 0..MAX_ROUNDS {
        observer.step(Stage::Tuning, round, MAX_ROUNDS);
        let mut gain = 0.0;
        let mut lower = vec![1.0 / words as f64; tokens.len()];
        for depth in 0..parameters.len() {
            // A token's final probability is `offset + slope × its probability at this order`.
            let mut above = vec![(0.0, 1.0); tokens.len()];
            for (sightings, parameters) in sightings.iter().zip(&*parameters).skip(depth + 1) {
                let rule = rule(parameters);
                for sighting in sightings {
                    let (own, free) = sighting.terms(&rule);
                    let (offset, slope) = &mut above[sighting.token as usize];
                    (*offset, *slope) = (own + free * *offset, free * *slope);
                }
            }
            let prob = |sighting: &Sighting, rule: &Rule| {
                let (own, free) = sighting.terms(rule);
                let (offset, slope) = above[sighting.token as usize];
                offset + slope * (own + free * lower[sighting.token as usize])
            };
            for index in 0..parameters[depth].len() {
                let mut trial = parameters[depth].clone();
                let (best, gained) = maximize(range(method, index), trial[index], |value| {
                    trial[index] = value;
                    let rule = rule(&trial);
                    ln_likelihood(&sightings[depth], |sighting| prob(sighting, &rule))
                });
                parameters[depth][index] = best;
                gain += gained;
            }
            let rule = rule(&parameters[depth]);
            for sighting in &sightings[depth] {
                let (own, free) = sighting.terms(&rule);
                let lower = &mut lower[sighting.token as usize];
                *lower = own + free * *lower;
            }
        }
        if gain < WORTHWHILE_GAIN * tokens.len() as f64 {
            break;
        }
    }
    Ok(())
}

/// A held-out token, with how many tokens of its sentence come before it.
#[derive(Clone, Copy)]
struct Token {
    key: u32,
    history: u32,
}

/// What one order's counts say about a token whose context was seen.
#[derive(Clone, Copy, Default)]
struct Sighting {
    token: u32,
    /// How many words follow the context once, twice, and more often.
    classes: [u32; 3],
    total: u64,
    count: u64,
}

impl Sighting {
    /// The token's own part of its probability, and the weight of the lower order.
    #[inline]
    fn terms(&self, rule: &Rule) -> (f64, f64) {
        let [once, twice, more] = self.classes.map(f64::from);
        let total = as_float(self.total);
        // From a count of 3 on, what the tunable methods take is linear in the count.
        let beyond_three =
            (total - once - 2.0 * twice - 3.0 * more) * (rule.taken(4) - rule.taken(3));
        let taken =
            once * rule.taken(1) + twice * rule.taken(2) + more * rule.taken(3) + beyond_three;
        let weights = rule.weights(Sums { total, words: once + twice + more, taken });
        (weights.scale * rule.kept(self.count), weights.free)
    }
}

fn read(counts: &Counts, text: &Text) -> Result<Vec<Token>> {
    let vocabulary = &counts.vocabulary;
    let mut tokens = Vec::new();
    let mut history = 0;
    for block in text.blocks(Cut::Words) {
        let block = block?;
        let mut add = |piece: Piece| {
            let ids = match piece {
                Piece::Word(word) if history == 0 => {
                    [vocabulary.start_marker(), Some(vocabulary.find(word))]
                }
                Piece::Word(word) => [None, Some(vocabulary.find(word))],
                Piece::LineEnd => [None, vocabulary.end_marker().filter(|_| history > 0)],
            };
            for id in ids.into_iter().flatten() {
                tokens.push(Token { key: vocabulary.key(id), history });
                history += 1;
            }
            if matches!(piece, Piece::LineEnd) {
                history = 0;
            }
        };
        counts.tokenizer.scan(&block.bytes, &mut add);
        if block.ends_line {
            add(Piece::LineEnd);
        }
        if tokens.len() >= MAX_TUNING_TOKENS {
            break;
        }
    }
    tokens.truncate(MAX_TUNING_TOKENS);
    if tokens.is_empty() { Err(text.empty("tune on")) } else { Ok(tokens) }
}

/// For each order, the sightings that enter a scored token's probability.
fn look_up(evidence: &Evidence, tokens: &[Token], unseen: Unseen) -> Result<Vec<Vec<Sighting>>> {
    let counts = evidence.raw;
    let first_is_scored = counts.order() == 1 && evidence.start_marker().is_none();
    let mut all = Vec::new();
    // The index of each token's context in the level below. At first that is the root.
    let mut contexts = vec![0; tokens.len()];
    for (depth, level) in counts.levels.iter().enumerate() {
        let mut by_context: Vec<usize> =
            (0..tokens.len()).filter(|&at| contexts[at] != NONE).collect();
        by_context.sort_unstable_by_key(|&at| contexts[at]);
        let mut longer = vec![NONE; tokens.len()];
        let mut sightings = Vec::new();
        for group in by_context.chunk_by(|&a, &b| contexts[a] == contexts[b]) {
            let context = contexts[group[0]] as usize;
            let mut shared = Sighting::default();
            for piece in pieces(level.children(context..context + 1)?, counts.budget.piece_items())
            {
                for &count in evidence.counts(depth, piece)?.iter().filter(|&&count| count > 0) {
                    shared.classes[count.min(3) as usize - 1] += 1;
                    shared.total += count;
                }
            }
            for &at in group.iter().filter(|_| shared.total > 0) {
                let Token { key, history } = tokens[at];
                let mut sighting = Sighting { token: at as u32, ..shared };
                if let Some(index) = level.child(context, key)? {
                    sighting.count = evidence.counts(depth, index..index + 1)?[0];
                    if tokens.get(at + 1).is_some_and(|next| next.history > 0) {
                        longer[at + 1] = index as u32;
                    }
                }
                let is_longest = depth == (history as usize).min(counts.order() - 1);
                if (history > 0 || first_is_scored) && (unseen == Unseen::BacksOff || is_longest) {
                    sightings.push(sighting);
                }
            }
        }
        sightings.sort_unstable_by_key(|sighting| sighting.token);
        all.push(sightings);
        contexts = longer;
    }
    Ok(all)
}

/// The values that the parameter with `index` may take.
fn range(method: Smoothing, index: usize) -> RangeInclusive<f64> {
    match method {
        Smoothing::Lidstone(_) => 1e-8..=10.0,
        Smoothing::JelinekMercer(_) => 1e-4..=0.9999,
        _ => 1e-3..=(index + 1) as f64,
    }
}

fn ln_likelihood(sightings: &[Sighting], prob: impl Fn(&Sighting) -> f64 + Sync) -> f64 {
    // A product of four saves three logarithms and is far from underflow. The parts are fixed, so
    // the sum is the same on any number of threads.
    let ln_of_four = |four: &[Sighting]| four.iter().map(&prob).product::<f64>().ln();
    let parts = sightings.par_chunks(1 << 13).map(|part| part.chunks(4).map(ln_of_four).sum());
    parts.collect::<Vec<f64>>().iter().sum()
}

/// Golden-section search on a logarithmic scale. Returns the best value and its gain over `start`.
fn maximize(
    range: RangeInclusive<f64>,
    start: f64,
    mut objective: impl FnMut(f64) -> f64,
) -> (f64, f64) {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let before = objective(start);
    let mut try_at = |at: f64| (at, objective(at.exp()));
    let (mut far, mut near) = (range.start().ln(), range.end().ln());
    let mut best = try_at(far + GOLDEN * (near - far));
    while (near - far).abs() > 2e-3 {
        let other = try_at(near + GOLDEN * (far - near));
        if other.1 > best.1 {
            (near, best) = (best.0, other);
        } else {
            (far, near) = (near, other.0);
        }
    }
    if best.1 > before { (best.0.exp(), best.1 - before) } else { (start, 0.0) }
}
