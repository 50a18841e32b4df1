//! Fitting a method's free parameters to held-out text.
//!
//! The counts that bear on each held-out token are looked up once. Each parameter in turn is then
//! set by a search along its range, with the others fixed. Only one order's counts need be in
//! memory at a time.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::Smoothing;
use super::evidence::Evidence;
use super::rule::{Rule, Sums, as_float};
use crate::info::Unseen;
use crate::parallel::pieces;
use crate::progress::Observer;
use crate::storage::{Buffer, Column};
use crate::text::{Cut, Piece};
use crate::trie::{NONE, READ_AHEAD};
use crate::{Counts, Result, Stage, Text};

/// How many tokens from the start of a held-out text are used.
pub const MAX_TUNING_TOKENS: usize = 250_000;

/// The most that any step holds for each token.
const TOKEN_BYTES: usize = 56;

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
    let budget = &evidence.raw.budget;
    budget.require(tokens.len() * TOKEN_BYTES, "tuning")?;
    let (token_count, all) = (tokens.len(), look_up(evidence, tokens, method.unseen())?);
    let words = evidence.raw.vocabulary.predictable();
    let rule = |parameters: &[f64]| Rule::new(method, parameters, words);
    let (mut lower, mut above) =
        (Buffer::<f64>::zeroed(token_count)?, Buffer::<[f64; 2]>::zeroed(token_count)?);
    let (lower, above) = (&mut lower[..], &mut above[..]);
    for round in 0..MAX_ROUNDS {
        observer.step(Stage::Tuning, round, MAX_ROUNDS);
        let mut gain = 0.0;
        lower.fill(1.0 / words as f64);
        for depth in 0..parameters.len() {
            evidence.raw.budget.stop.check()?;
            // A token's final probability is `offset + slope × its probability at this order`.
            above.fill([0.0, 1.0]);
            for (sightings, parameters) in all.iter().zip(&*parameters).skip(depth + 1) {
                let rule = rule(parameters);
                for piece in pieces(0..sightings.len(), READ_AHEAD) {
                    for sighting in sightings.read(piece)?.iter() {
                        let (own, free) = sighting.terms(&rule);
                        let [offset, slope] = &mut above[sighting.token as usize];
                        (*offset, *slope) = (own + free * *offset, free * *slope);
                    }
                }
            }
            let sightings = all[depth].load(0..all[depth].len())?;
            let prob = |sighting: &Sighting, rule: &Rule| {
                let (own, free) = sighting.terms(rule);
                let [offset, slope] = above[sighting.token as usize];
                offset + slope * (own + free * lower[sighting.token as usize])
            };
            for index in 0..parameters[depth].len() {
                let mut trial = parameters[depth].clone();
                let (best, gained) = maximize(range(method, index), trial[index], |value| {
                    trial[index] = value;
                    let rule = rule(&trial);
                    ln_likelihood(&sightings, |sighting| prob(sighting, &rule))
                });
                parameters[depth][index] = best;
                gain += gained;
            }
            let rule = rule(&parameters[depth]);
            for sighting in sightings.iter() {
                let (own, free) = sighting.terms(&rule);
                let lower = &mut lower[sighting.token as usize];
                *lower = own + free * *lower;
            }
        }
        if gain < WORTHWHILE_GAIN * token_count as f64 {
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
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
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
fn look_up(
    evidence: &Evidence,
    tokens: Vec<Token>,
    unseen: Unseen,
) -> Result<Vec<Column<Sighting>>> {
    let counts = evidence.raw;
    let first_is_scored = counts.order() == 1 && evidence.start_marker().is_none();
    let mut all = Vec::new();
    // The index of each token's context in the level below. At first that is the root.
    let mut contexts = vec![0; tokens.len()];
    for depth in 0..counts.order() {
        let sightings = sight(evidence, depth, &tokens, &mut contexts)?;
        let enters = |sighting: &&Sighting| {
            let history = tokens[sighting.token as usize].history as usize;
            let is_longest = depth == history.min(counts.order() - 1);
            sighting.total > 0
                && (history > 0 || first_is_scored)
                && (unseen == Unseen::BacksOff || is_longest)
        };
        let mut column = Column::new(&counts.budget, sightings.iter().filter(enters).count())?;
        for piece in sightings.chunks(READ_AHEAD) {
            column.append(&piece.iter().filter(enters).copied().collect::<Vec<_>>())?;
        }
        all.push(column);
    }
    Ok(all)
}

/// Each token's sighting at `depth`, whose total is 0 if its context was not seen. `contexts` then
/// become those of the next order. The level is passed through once, since it may lie on disk.
fn sight(
    evidence: &Evidence,
    depth: usize,
    tokens: &[Token],
    contexts: &mut Vec<u32>,
) -> Result<Buffer<Sighting>> {
    const WINDOW: usize = 512;
    let level = &evidence.raw.levels[depth];
    let context = |at: u32| contexts[at as usize];
    let mut sorted: Vec<_> = (0..tokens.len() as u32).filter(|&at| context(at) != NONE).collect();
    sorted.sort_unstable_by_key(|&at| (context(at), tokens[at as usize].key));
    let (mut sightings, mut longer) =
        (Buffer::<Sighting>::zeroed(tokens.len())?, vec![NONE; tokens.len()]);
    let (mut starts, mut keys) = (level.starts.reader(WINDOW), level.keys.reader(WINDOW));
    let (mut window, mut counts) = (0..0, evidence.counts(depth, 0..0)?);
    for group in sorted.chunk_by(|&a, &b| context(a) == context(b)) {
        let (parent, mut shared) = (context(group[0]) as usize, Sighting::default());
        let mut waiting = group.iter().map(|&at| at as usize).peekable();
        for index in starts.get(parent)? as usize..starts.get(parent + 1)? as usize {
            if !window.contains(&index) {
                window = index..level.len().min(index + WINDOW);
                counts = evidence.counts(depth, window.clone())?;
            }
            let (key, count) = (keys.get(index)?, counts[index - window.start]);
            shared.classes[count.clamp(1, 3) as usize - 1] += u32::from(count > 0);
            shared.total += count;
            while let Some(at) = waiting.next_if(|&at| tokens[at].key <= key) {
                if tokens[at].key == key {
                    sightings[at].count = count;
                    if tokens.get(at + 1).is_some_and(|next| next.history > 0) {
                        longer[at + 1] = index as u32;
                    }
                }
            }
        }
        for &token in group {
            let sighting = &mut sightings[token as usize];
            *sighting = Sighting { token, count: sighting.count, ..shared };
        }
    }
    *contexts = longer;
    Ok(sightings)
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
