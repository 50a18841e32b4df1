//! KenLM's hash tables with linear probing, which hold only a 64-bit hash of each n-gram.

use bytes::Bytes;

use super::Reader;
use super::vocabulary::Hashes;
use crate::Result;
use crate::model::Tables;
use crate::model::lookup::{Entry, Index, List, Lookup};
use crate::storage::prefetch;

#[derive(Clone)]
pub(in crate::model) struct Probing {
    unigrams: Bytes,
    /// The size of a log10 probability, a backoff, and perhaps a rest cost, which we do not use.
    weights_bytes: usize,
    /// From the bigrams up.
    tables: Vec<HashTable>,
}

/// Buckets of a u64 hash, which is 0 in an empty one, and what belongs to it.
#[derive(Clone)]
pub(super) struct HashTable {
    pub bytes: Bytes,
    pub bucket_bytes: usize,
    buckets: u64,
}

const HASH_BYTES: usize = 8;

pub(super) fn read(
    reader: &mut Reader,
    counts: &[u64],
    multiplier: f32,
    has_rest_costs: bool,
) -> Result<(Hashes, Tables)> {
    let table = |reader: &mut Reader, entries: u64, value_bytes: usize| {
        // KenLM multiplies in f32, which rounds large counts.
        let buckets = ((multiplier * entries as f32) as u64).max(entries + 1);
        let bucket_bytes = HASH_BYTES + value_bytes;
        let bytes = reader.take(buckets.saturating_mul(bucket_bytes as u64));
        bytes.map(|bytes| HashTable { bytes, bucket_bytes, buckets })
    };
    let (version, words) = (reader.number(4)?, reader.number(4)?);
    // The count leaves out an `<unk>` that the ARPA file lacked.
    if version != 0 || !(1..=counts[0] + 1).contains(&words) {
        return Err(reader.damaged("its vocabulary disagrees with its header"));
    }
    let hashes = Hashes::Table(table(reader, counts[0], 4)?, words as usize);
    let weights_bytes = if has_rest_costs { 12 } else { 8 };
    let unigrams = reader.take((counts[0] + 1) * weights_bytes as u64)?;
    let tables = (1..counts.len()).map(|depth| {
        table(reader, counts[depth], if depth + 1 == counts.len() { 4 } else { weights_bytes })
    });
    let tables = tables.collect::<Result<_>>()?;
    Ok((hashes, Tables::Probing(Probing { unigrams, weights_bytes, tables })))
}

impl Probing {
    /// Starts to fetch the buckets of all the n-grams that end in `key`.
    #[inline(always)]
    pub fn prefetch_suffixes(&self, key: u32, history: &[u32]) {
        let mut hash = key.into();
        for (table, &key) in self.tables.iter().zip(history) {
            hash = combine(hash, key);
            prefetch(&table.bytes, table.home(hash));
        }
    }
}

/// The hash of an n-gram, from that of its suffix and its first word.
#[inline(always)]
fn combine(suffix: u64, key: u32) -> u64 {
    suffix.wrapping_mul(8_978_948_897_894_561_157)
        ^ u64::from(key.wrapping_add(1)).wrapping_mul(17_894_857_484_156_487_943)
}

/// The entry whose weights start at `bytes[start]`. The sign of its probability says whether it is a leaf.
#[inline(always)]
fn entry(bytes: &[u8], start: usize, link: u64, at: u32) -> Entry {
    let float = |start: usize| {
        let bytes = bytes.get(start..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0.0, |&bytes| f32::from_le_bytes(bytes))
    };
    let (prob, log10_backoff) = (float(start), float(start + 4));
    Entry { link, log10_prob: -prob.abs(), log10_backoff, at, is_leaf: prob.is_sign_negative() }
}

impl HashTable {
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash % self.buckets) as usize * self.bucket_bytes
    }

    /// Where the search for `hash` ends, and whether it is there. Even a damaged table with no empty
    /// bucket is passed only once.
    #[inline(always)]
    fn probe(&self, hash: u64, home: usize) -> (usize, bool) {
        let (bytes, mut start) = (&self.bytes[..], home);
        loop {
            let stored = bytes[start..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            // One test for both ends of a search, since neither alone can be predicted.
            if (stored ^ hash).min(stored) == 0 {
                return (start, stored == hash);
            }
            start += self.bucket_bytes;
            if start == bytes.len() {
                start = 0;
            }
            if start == home {
                return (start, false);
            }
        }
    }
}

impl Index for Probing {
    #[inline(always)]
    fn unigram(&self, key: u32, at: u32) -> Entry {
        entry(&self.unigrams, key as usize * self.weights_bytes, key.into(), at)
    }

    #[inline(always)]
    fn prefetch_unigram(&self, key: u32) {
        prefetch(&self.unigrams, key as usize * self.weights_bytes);
    }

    #[inline(always)]
    fn find(&self, depth: usize, Lookup { link, key, at }: Lookup) -> Option<Entry> {
        let (table, hash) = (&self.tables[depth - 1], combine(link, key));
        let (start, is_found) = table.probe(hash, table.home(hash));
        is_found.then(|| entry(&table.bytes, start + HASH_BYTES, hash, at))
    }

    fn find_all(&self, depth: usize, lookups: &[Lookup], found: &mut List<Entry>) {
        let table = &self.tables[depth - 1];
        let homes = Vec::from_iter(lookups.iter().map(|lookup| {
            let hash = combine(lookup.link, lookup.key);
            let home = table.home(hash);
            prefetch(&table.bytes, home);
            prefetch(&table.bytes, home + 48);
            (hash, home)
        }));
        for ((hash, home), lookup) in homes.into_iter().zip(lookups) {
            let (start, is_found) = table.probe(hash, home);
            found.push_if(entry(&table.bytes, start + HASH_BYTES, hash, lookup.at), is_found);
        }
    }
}
