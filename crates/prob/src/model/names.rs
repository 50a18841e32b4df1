//! A list of distinct names that can be searched.

use credence_files::{did_you_mean, find_name};
use foldhash::HashMap;

#[derive(Debug, Clone, Default)]
pub(crate) struct Names {
    list: Vec<String>,
    /// Empty until the list is too long to scan.
    index: HashMap<String, usize>,
}

const SCANNED: usize = 12;

impl Names {
    pub fn list(&self) -> &[String] {
        &self.list
    }

    /// Adds a name, or hands it back if it is there already.
    pub fn push(&mut self, name: String) -> Result<(), String> {
        if self.exactly(&name).is_some() {
            return Err(name);
        }
        self.list.push(name);
        if self.list.len() > SCANNED {
            let unindexed = self.index.len()..self.list.len();
            self.index.extend(unindexed.map(|at| (self.list[at].clone(), at)));
        }
        Ok(())
    }

    /// The position of `name`, or else of the only name that differs from it just in letter case
    /// and surrounding space.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exactly(name).or_else(|| find_name(name, &self.list))
    }

    /// The end of an error message about `name`.
    pub fn hint(&self, name: &str) -> String {
        did_you_mean(name, self.list.iter().map(String::as_str))
    }

    pub fn exactly(&self, name: &str) -> Option<usize> {
        match self.index.is_empty() {
            true => self.list.iter().position(|known| known == name),
            false => self.index.get(name).copied(),
        }
    }
}

/// The position of the only one of `labels` that is `text`, but for letter case.
pub(crate) fn find_label<'a>(
    text: &str,
    labels: impl Iterator<Item = &'a Option<String>>,
) -> Option<usize> {
    let is_text = |label: &String| find_name(text, &[label]).is_some();
    let mut found = labels.enumerate().filter(|(_, label)| label.as_ref().is_some_and(is_text));
    Some(found.next().filter(|_| found.next().is_none())?.0)
}
