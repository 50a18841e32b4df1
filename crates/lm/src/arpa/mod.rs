//! ARPA, the text format in which n-gram toolkits exchange models.

mod entries;
mod lines;
mod read;
mod write;

use std::path::Path;

pub(crate) use read::{ample_bytes, read};
pub(crate) use write::write;

use crate::info::Unseen;
use crate::{Error, Result, Tokenizer};

/// ARPA has no place for the tokenizer, and some readers allow no comment. So one other than the
/// default is listed as a unigram that is never predicted, such as `<tokenizer:characters>`. A
/// subword tokenizer is too large for that.
pub(crate) fn tokenizer_word(tokenizer: Tokenizer) -> Option<String> {
    let is_listed = !matches!(tokenizer, Tokenizer::Words | Tokenizer::Subwords(_));
    is_listed.then(|| format!("<tokenizer:{tokenizer}>"))
}

/// Release 0.2.0 wrote these comments before `\data\`.
const TOKENIZER_COMMENT: &str = "# tokenizer: ";
const NO_MARKERS_COMMENT: &str = "# sentence markers: none";

/// ARPA's custom for a word that is never predicted.
pub(crate) const NEVER: f32 = -99.0;

/// Whether the name asks for ARPA.
pub(crate) fn is_named(path: &Path) -> bool {
    credence_files::without_compression(path).to_string_lossy().to_lowercase().ends_with(".arpa")
}

/// Refuses a method that does not back off, unless it never has to.
pub(crate) fn check_method(method: &str, unseen: Unseen, order: usize) -> Result<()> {
    match (unseen, order) {
        (Unseen::BacksOff, _) | (Unseen::Uniform, 1) => Ok(()),
        _ => Err(Error::NotArpa { method: method.into() }),
    }
}
