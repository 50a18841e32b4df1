//! One column's cells as text, with repeated texts stored once.

use super::Dictionary;

/// How many different texts are looked up. Beyond that a column is mostly measurements or names,
/// for which hashing costs more than it saves.
const LISTED: usize = 1024;

/// The first different texts each have an *entry*, and after those each further row has its own.
/// Work on a column is done once for each entry, and then [spread](Self::spread) over the rows.
#[derive(Debug, Clone, Default)]
pub(super) struct Cells {
    /// The entries end to end, and where each one ends.
    text: String,
    ends: Vec<usize>,
    /// The entries of the first rows.
    codes: Vec<u16>,
}

impl Cells {
    /// The `dictionary` serves this column alone.
    #[inline]
    pub fn push(&mut self, text: &str, dictionary: &mut Dictionary) {
        if self.ends.len() < LISTED {
            if let Some(code) = dictionary.get(text) {
                return self.codes.push(code);
            }
            dictionary.insert(text, self.ends.len() as u16);
            self.codes.push(self.ends.len() as u16);
        }
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    pub fn rows(&self) -> usize {
        self.codes.len() + self.ends.len().saturating_sub(LISTED)
    }

    #[inline]
    pub fn get(&self, row: usize) -> &str {
        let listed = self.codes.get(row).map(|&code| code.into());
        self.entry(listed.unwrap_or_else(|| LISTED + row - self.codes.len()))
    }

    #[inline]
    pub fn entry(&self, entry: usize) -> &str {
        let start = entry.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[entry]]
    }

    /// In the order in which they first occur.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.ends.len()).map(|entry| self.entry(entry))
    }

    pub fn first_row(&self, entry: usize) -> usize {
        let listed = self.codes.iter().position(|&code| usize::from(code) == entry);
        listed.unwrap_or_else(|| self.codes.len() + entry - LISTED)
    }

    /// From a value for each entry to one for each row.
    pub fn spread<T: Copy>(&self, values: &[T]) -> Vec<T> {
        let listed = self.codes.iter().map(|&code| values[usize::from(code)]);
        listed.chain(values.iter().skip(LISTED).copied()).collect()
    }
}
