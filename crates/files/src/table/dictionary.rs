//! What each text in a column stands for, so that each is looked into only once.

use foldhash::HashMap;

/// A map from a column's texts to codes. Short texts are packed into a number, which needs no
/// allocation. The first of those are found by a scan, which beats hashing them.
#[derive(Debug, Clone, Default)]
pub struct Dictionary {
    short: Vec<(u64, u16)>,
    more_short: HashMap<u64, u16>,
    others: HashMap<Box<str>, u16>,
}

const SCANNED: usize = 8;

impl Dictionary {
    /// The code of `text`.
    #[inline]
    pub fn get(&self, text: &str) -> Option<u16> {
        let Some(key) = packed(text) else { return self.others.get(text).copied() };
        let scan = |found, entry: &(u64, u16)| if entry.0 == key { Some(entry.1) } else { found };
        self.short.iter().fold(None, scan).or_else(|| self.more_short.get(&key).copied())
    }

    /// Adds a text that it does not have.
    pub fn insert(&mut self, text: &str, code: u16) {
        match packed(text) {
            Some(key) if self.short.len() < SCANNED => self.short.push((key, code)),
            Some(key) => _ = self.more_short.insert(key, code),
            None => _ = self.others.insert(text.into(), code),
        }
    }

    /// How many texts it has.
    pub fn size(&self) -> usize {
        self.short.len() + self.more_short.len() + self.others.len()
    }
}

/// The bytes and the length of a text of up to seven bytes.
#[inline]
fn packed(text: &str) -> Option<u64> {
    let bytes = text.as_bytes();
    let (len, at) = (bytes.len(), |index: usize| u64::from(bytes[index]));
    let four = |part: Option<&[u8; 4]>| part.map_or(0, |&part| u64::from(u32::from_le_bytes(part)));
    let content = match len {
        0 => 0,
        1..4 => at(0) | at(len / 2) << 8 | at(len - 1) << 16,
        4..8 => four(bytes.first_chunk()) | four(bytes.last_chunk()) << (8 * (len - 4)),
        _ => return None,
    };
    Some(content | (len as u64) << 56)
}
