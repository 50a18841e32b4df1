//! The scrambled word ids by which n-grams are sorted.

use super::WordId;

/// A one-to-one map between the ids of `V` words and keys below `V`: `key = id × A mod V`, with
/// `A` near `V` over the golden ratio.
///
/// Frequent words have low ids, but their keys are spread evenly. So a list that is sorted by key
/// is a hash table already, in which a key's value says where to look.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Keys {
    words: u64,
    /// `A / V`, `A⁻¹ / V` and `1 / V`, in units of 2⁻⁶⁴.
    forward: u64,
    backward: u64,
    step: u64,
}

impl Keys {
    pub fn new(words: usize) -> Self {
        let words = words.max(1) as u64;
        let golden = (words * 0x9e37_79b9) >> 32;
        let (multiplier, inverse) = (golden..)
            .find_map(|multiplier| Some((multiplier, inverse(multiplier, words)?)))
            .expect("V + 1 has an inverse");
        let fraction = |top: u64| (u128::from(top % words) << 64).div_ceil(words.into()) as u64;
        Self {
            words,
            forward: fraction(multiplier),
            backward: fraction(inverse),
            step: u64::MAX / words,
        }
    }

    #[inline(always)]
    pub fn key(self, id: WordId) -> u32 {
        self.multiply(id.0, self.forward)
    }

    #[inline(always)]
    pub fn id(self, key: u32) -> WordId {
        WordId(self.multiply(key, self.backward))
    }

    /// `key / V` in units of 2⁻³².
    #[inline(always)]
    pub fn fraction(self, key: u32) -> u32 {
        (u64::from(key).wrapping_mul(self.step) >> 32) as u32
    }

    /// The remainder, read off the fractional part of the quotient (Lemire et al., 2019).
    #[inline(always)]
    fn multiply(self, value: u32, fraction: u64) -> u32 {
        ((u128::from(fraction.wrapping_mul(value.into())) * u128::from(self.words)) >> 64) as u32
    }
}

/// The inverse of `value` modulo `modulus`, by Euclid's algorithm, if there is one.
fn inverse(value: u64, modulus: u64) -> Option<u64> {
    let (mut old, mut new) = ((modulus as i64, 0), (value as i64, 1));
    while new.0 != 0 {
        let quotient = old.0 / new.0;
        (old, new) = (new, (old.0 - quotient * new.0, old.1 - quotient * new.1));
    }
    (old.0 == 1).then(|| i64::rem_euclid(old.1, modulus as i64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_a_permutation_of_the_ids() {
        for words in (1..300).chain([65_535, 65_536, 1_000_003, 1 << 30]) {
            let keys = Keys::new(words);
            for id in (0..words as u32).rev().step_by(words / 1000 + 1).map(WordId) {
                assert!((keys.key(id) as usize) < words);
                assert_eq!(keys.id(keys.key(id)), id, "{words} words");
            }
        }
    }
}
