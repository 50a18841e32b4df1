//! The words of a KenLM model that keeps only their hashes.

use super::{END, START, UNKNOWN};

/// The entry that stands for a word with `hash`: its 16 hexadecimal digits.
pub(crate) fn placeholder(hash: u64) -> [u8; 16] {
    std::array::from_fn(|digit| b"0123456789abcdef"[(hash >> (60 - 4 * digit)) as usize & 15])
}

/// The entry for `word`, unless that is a special word, which is stored as it is.
pub(super) fn entry(word: &[u8]) -> Option<[u8; 16]> {
    (![UNKNOWN, START, END].contains(&word)).then(|| placeholder(murmur_hash(word)))
}

/// Austin Appleby's MurmurHash64A, with the seed 0.
pub(crate) fn murmur_hash(bytes: &[u8]) -> u64 {
    let multiply = |value: u64| value.wrapping_mul(0xc6a4_a793_5bd1_e995);
    let fold = |value: u64| value ^ value >> 47;
    let (blocks, tail) = bytes.as_chunks();
    let mut hash = blocks.iter().fold(multiply(bytes.len() as u64), |hash, &block| {
        multiply(hash ^ multiply(fold(multiply(u64::from_le_bytes(block)))))
    });
    if !tail.is_empty() {
        hash = multiply(hash ^ tail.iter().rfold(0, |rest, &byte| rest << 8 | u64::from(byte)));
    }
    fold(multiply(fold(hash)))
}
