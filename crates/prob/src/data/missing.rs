//! The texts that stand for a missing cell.

/// The usual ones, unless others are listed.
#[derive(Debug, Clone, Default)]
pub(super) struct Missing(Option<Vec<String>>);

impl Missing {
    /// These texts and the empty one.
    pub fn only(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Some(texts.into_iter().map(Into::into).chain([String::new()]).collect()))
    }

    pub fn is_listed(&self) -> bool {
        self.0.is_some()
    }

    pub fn has(&self, text: &str) -> bool {
        match &self.0 {
            Some(texts) => texts.iter().any(|listed| listed == text),
            None => credence_files::is_missing(text),
        }
    }
}
