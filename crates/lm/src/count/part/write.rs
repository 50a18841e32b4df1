//! Writing a part.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use credence_files::Output;

use super::{Header, MAX_BATCH, PREAMBLE, Part, Settings};
use crate::count::Plan;
use crate::parallel::{in_order, pieces};
use crate::trie::{self, NONE, READ_AHEAD};
use crate::{Counts, Error, Result, Stage};

/// Writes the counts of a shard, or `None` for a shard without words.
pub(crate) fn write(
    counts: Option<&Counts>,
    plan: &Plan,
    mut output: Output,
    path: &Path,
) -> Result<Part> {
    let (vocabulary, words, sentences) =
        counts.map_or((0, 0, 0), |all| (all.vocabulary.len(), all.words, all.sentences));
    let header = Header { settings: Settings::of(plan), vocabulary, words, sentences };
    let failed = |cause| Error::write(path, cause);
    output.write_all(&PREAMBLE.encode(&header)).map_err(failed)?;
    let mut checksum = crc32fast::Hasher::new();
    let mut put = |bytes: &[u8]| {
        checksum.update(bytes);
        output.write_all(bytes).map_err(failed)
    };
    if let Some(counts) = counts {
        let vocabulary = &counts.vocabulary;
        for key in 0..vocabulary.len() as u32 {
            put(vocabulary.word(vocabulary.keys.id(key)))?;
            put(b"\n")?;
        }
        for (depth, level) in counts.levels.iter().enumerate() {
            plan.observer.step(Stage::Writing, depth, plan.order);
            let batch = |ngrams| batch(counts, depth, ngrams);
            let batches = pieces(0..level.len(), MAX_BATCH / 2);
            in_order(counts.budget.threads(), batches, batch, |bytes| put(&bytes))?;
        }
    }
    put(&0u32.to_le_bytes())?;
    output.write_all(&checksum.finalize().to_le_bytes()).map_err(failed)?;
    output.commit()?;
    Ok(Part { path: path.into(), header })
}

/// The batch of those `ngrams` that are ever the longest at their place, or nothing if none is.
fn batch(counts: &Counts, depth: usize, ngrams: Range<usize>) -> Result<Vec<u8>> {
    let ends = times_longest(counts, depth, ngrams.clone())?;
    let levels = counts.levels[..=depth].iter().map(|level| &**level);
    let keys = trie::spell(levels, ngrams, |key| key)?;
    let listed = || keys.chunks_exact(depth + 1).zip(&ends).filter(|(_, count)| **count > 0);
    let size = listed().count();
    if size == 0 {
        return Ok(Vec::new());
    }
    let mut bytes = Vec::with_capacity(4 + size * (4 * counts.order() + 8));
    bytes.extend((size as u32).to_le_bytes());
    for (keys, _) in listed() {
        for place in 0..counts.order() {
            bytes.extend(keys.get(place).unwrap_or(&NONE).to_le_bytes());
        }
    }
    listed().for_each(|(_, count)| bytes.extend(count.to_le_bytes()));
    Ok(bytes)
}

/// How often each of `ngrams` occurs without starting a longer one.
fn times_longest(counts: &Counts, depth: usize, ngrams: Range<usize>) -> Result<Vec<u64>> {
    let mut times = counts.counts[depth].read(ngrams.clone())?.into_owned();
    if let Some(longer) = counts.levels.get(depth + 1) {
        let starts = longer.starts.read(ngrams.start..ngrams.end + 1)?;
        let mut longer_counts = counts.counts[depth + 1].reader(READ_AHEAD);
        for (times, &[start, end]) in times.iter_mut().zip(starts.array_windows()) {
            for child in start..end {
                *times -= longer_counts.get(child as usize)?;
            }
        }
    }
    Ok(times)
}
