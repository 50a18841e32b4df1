//! `credence.lm`.

mod documents;
mod making;
mod model;

use std::path::PathBuf;

use lm::Tokenizer;
use pyo3::prelude::*;

use crate::error::Result;
use crate::table::parsed;

/// N-gram language models: training, scoring, filtering and sampling.
#[pymodule(name = "lm", module = "credence")]
pub mod module {
    #[pymodule_export]
    use super::documents::Filter;
    #[pymodule_export]
    use super::making::{convert, mix, train};
    #[pymodule_export]
    use super::model::{Model, State};
}

/// The tokenizer that the arguments `tokenizer` and `normalize` ask for.
fn chosen(tokenizer: Option<PathBuf>, normalize: Option<&str>) -> Result<Option<Tokenizer>> {
    Ok(Tokenizer::chosen(tokenizer.as_deref(), parsed(normalize)?)?)
}
