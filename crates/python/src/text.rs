//! Text that comes in: strings, bytes, iterables of them, and files.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::Mmap;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};

use crate::With;
use crate::error::{Result, value_error};
use crate::work::Job;

/// The bytes of a `str`, in UTF-8, or of a `bytes`.
#[inline]
pub fn bytes_of<'a>(text: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    if let Ok(text) = text.cast_exact::<PyString>().or_else(|_| text.cast::<PyString>()) {
        Ok(text.to_str()?.as_bytes())
    } else if let Ok(bytes) = text.cast::<PyBytes>() {
        Ok(bytes.as_bytes())
    } else {
        Err(PyTypeError::new_err(format!(
            "text is a str or bytes, not {}",
            text.get_type().name()?
        )))
    }
}

/// One of many texts, which other threads may read. None and NaN are empty.
pub enum Document {
    Str(PyBackedStr),
    Bytes(PyBackedBytes),
    Missing,
}

impl FromPyObject<'_, '_> for Document {
    type Error = PyErr;

    fn extract(text: Borrowed<PyAny>) -> PyResult<Self> {
        if text.is_instance_of::<PyString>() {
            return text.extract().map(Self::Str);
        } else if text.is_instance_of::<PyBytes>() {
            return Ok(Self::Bytes(text.extract()?));
        }
        let frames = text.py().import("credence._frames")?;
        match frames.call_method1("is_null", (text,))?.is_truthy()? {
            true => Ok(Self::Missing),
            false => bytes_of(&text).map(|_| Self::Missing),
        }
    }
}

impl AsRef<[u8]> for Document {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Str(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
            Self::Missing => &[],
        }
    }
}

/// Lines to train on or to evaluate.
pub enum Corpus {
    Files(Vec<PathBuf>),
    /// An iterable may be longer than memory, so its lines go to a temporary file.
    Lines(Mmap),
}

/// How the records of files are read.
pub struct Reading {
    pub field: Option<String>,
    pub bad_records: Option<PathBuf>,
}

impl Corpus {
    /// Runs `work` on the text, and then finishes the file of bad records.
    pub fn read<T>(
        &self,
        job: &Arc<Job>,
        Reading { field, bad_records }: Reading,
        work: impl FnOnce(&lm::Text) -> lm::Result<T>,
    ) -> Result<T> {
        let pile = bad_records.map(lm::BadRecords::create).transpose()?;
        let done = work(
            &self.text(job).with(field, lm::Text::field).with(pile.as_ref(), lm::Text::set_aside),
        )?;
        job.warn(pile.map(|pile| pile.commit()).transpose()?.flatten());
        Ok(done)
    }

    /// From a path, a list of `pathlib.Path`s, or an iterable of lines.
    pub fn of(text: &Bound<PyAny>) -> Result<Self> {
        if let Ok(path) = text.extract() {
            return Ok(Self::Files(vec![path]));
        }
        if (text.is_instance_of::<PyList>() || text.is_instance_of::<PyTuple>())
            && let Ok(first) = text.get_item(0)
            && let Ok(path) = first.extract::<PathBuf>()
            && first.is_instance_of::<PyString>()
            && path.is_file()
            && text.extract::<Vec<PathBuf>>().is_ok_and(|all| all.iter().all(|path| path.is_file()))
        {
            return Err(value_error(format!(
                "the strings of a list are lines of text, but these name files, such as {}; give \
                 files as pathlib.Path",
                path.display()
            )));
        }
        let (mut files, mut lines) = (Vec::new(), BufWriter::new(tempfile::tempfile()?));
        let mut has_lines = false;
        for item in text.try_iter()? {
            let item = item?;
            text.py().check_signals()?;
            if !item.is_instance_of::<PyString>() && item.hasattr("__fspath__")? {
                files.push(item.extract()?);
                continue;
            }
            has_lines = true;
            lines.write_all(item.extract::<Document>()?.as_ref())?;
            lines.write_all(b"\n")?;
        }
        match (files.is_empty(), has_lines) {
            // SAFETY: the file has no name, so nothing else can change it.
            (true, _) => Ok(Self::Lines(unsafe {
                Mmap::map(&lines.into_inner().map_err(std::io::Error::from)?)
            }?)),
            (false, false) => Ok(Self::Files(files)),
            (false, true) => Err(value_error("the text mixes files with lines; give one kind")),
        }
    }

    /// The text, reporting to `job` and stopping with it.
    pub fn text(&self, job: &Arc<Job>) -> lm::Text<'_> {
        let text = match self {
            Self::Files(paths) => lm::Text::files(paths),
            Self::Lines(lines) => lm::Text::new(lines),
        };
        text.stop_flag(job.stop.clone()).on_progress(reporter(job))
    }
}

pub fn reporter(job: &Arc<Job>) -> impl Fn(lm::Progress) + Send + Sync + 'static {
    let job = job.clone();
    move |lm::Progress { stage, done, total }| {
        job.begin(&format!("{stage:?}").to_lowercase());
        job.advance(done, total);
    }
}
