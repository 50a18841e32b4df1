//! The categories that a column had in training, and finding one as users write it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::OnceLock;

use credence_files::folded;
use serde::{Deserialize, Serialize};

/// Names in order, each with its share of the training rows.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Categories {
    pub known: Vec<(String, f32)>,
    #[serde(skip)]
    index: Index,
}

/// Finds a name in another letter case, or as `1.0` for `1`, where only one name is like that.
#[derive(Debug, Default)]
pub(super) struct Index(OnceLock<HashMap<String, Option<usize>>>);

impl Categories {
    /// The `most` commonest of the `names` that have a count.
    pub fn new(names: &[String], counts: &[usize], most: usize) -> Self {
        let counted = counts.iter().map(|&count| Reverse(count)).zip(names);
        let mut counted = Vec::from_iter(counted.filter(|&(Reverse(count), _)| count > 0));
        counted.sort_unstable();
        counted.truncate(most);
        counted.sort_unstable_by_key(|&(_, name)| name);
        let total = counted.iter().map(|(count, _)| count.0).sum::<usize>() as f32;
        let shares =
            counted.into_iter().map(|(count, name)| (name.clone(), count.0 as f32 / total));
        Self { known: shares.collect(), index: Index::default() }
    }

    /// The place of the name that is exactly `text`.
    pub fn exactly(&self, text: &str) -> Option<usize> {
        self.known.binary_search_by(|(name, _)| name.as_str().cmp(text)).ok()
    }

    /// The place of the name that `text` is another spelling of.
    pub fn alike(&self, text: &str) -> Option<usize> {
        self.index.find(text, self.known.iter().map(|(name, _)| name))
    }
}

impl Index {
    /// The place of `text` among the `names`, which must be the same in every call.
    pub fn find<'a>(&self, text: &str, names: impl Iterator<Item = &'a String>) -> Option<usize> {
        let places = self.0.get_or_init(|| {
            let mut places = HashMap::new();
            for (place, name) in names.enumerate() {
                places.entry(key(name)).and_modify(|found| *found = None).or_insert(Some(place));
            }
            places
        });
        *places.get(&key(text))?
    }
}

fn key(text: &str) -> String {
    match text.trim().replace(',', ".").parse::<f64>() {
        // An `f64` would lose the last digits of a long code.
        Ok(number) if number.abs() < 1e15 => (number + 0.0).to_string(),
        _ => folded(text).collect(),
    }
}
