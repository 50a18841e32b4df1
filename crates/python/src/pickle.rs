//! Pickling a model as its own file, which every later version opens.

use std::path::Path;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::error::Result;
use crate::work::run;

/// What `__reduce__` gives: the class's `_from_bytes`, and its argument.
pub type Reduced<'py> = (Bound<'py, PyAny>, (Bound<'py, PyBytes>,));

/// Pickles `object` as the file that `save` writes.
pub fn reduce<'py>(
    object: &Bound<'py, PyAny>,
    save: impl FnOnce(&Path) -> Result<()> + Send + 'static,
) -> Result<Reduced<'py>> {
    let bytes = run(object.py(), "pickling", |_| {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("pickle");
        save(&path)?;
        Ok(std::fs::read(path)?)
    })?;
    Ok((object.get_type().getattr("_from_bytes")?, (PyBytes::new(object.py(), &bytes),)))
}

/// Opens such a file's `bytes` with `load`.
pub fn restore<T: Send + 'static>(
    py: Python,
    bytes: PyBackedBytes,
    load: impl FnOnce(&Path) -> Result<T> + Send + 'static,
) -> Result<T> {
    run(py, "unpickling", move |_| {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, &*bytes)?;
        load(file.path())
    })
}
