//! ARPA, the text format in which n-gram toolkits exchange models.

mod entries;
mod lines;
mod read;
mod rows;
mod spilled;
mod write;

use std::path::Path;

pub(crate) use read::read;
pub(crate) use write::write;

use crate::info::Unseen;
use crate::{Error, Result};

/// Comments before `\data\` keep what ARPA has no place for. Other programs skip them.
const TOKENIZER_COMMENT: &str = "# tokenizer: ";
const NO_MARKERS_COMMENT: &str = "# sentence markers: none";

/// ARPA's custom for a word that is never predicted.
const NEVER: f32 = -99.0;

/// Whether the name asks for ARPA.
pub(crate) fn is_named(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    [".arpa", ".arpa.gz", ".arpa.zst"].iter().any(|end| name.ends_with(end))
}

/// Refuses a method that does not back off, unless it never has to.
pub(crate) fn check_method(method: &str, unseen: Unseen, order: usize) -> Result<()> {
    match (unseen, order) {
        (Unseen::BacksOff, _) | (Unseen::Uniform, 1) => Ok(()),
        _ => Err(Error::NotArpa { method: method.into() }),
    }
}
