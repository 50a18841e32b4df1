//! The libraries' errors and warnings, as Python's.

use std::ffi::CString;
use std::fmt::Display;
use std::io;

use pyo3::exceptions::{
    PyFloatingPointError, PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError,
};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(credence, DataWarning);
import_exception!(credence, ImpossibleEvidenceError);

pub type Result<T> = std::result::Result<T, Error>;

/// An exception. It can be made without the GIL.
pub struct Error(PyErr);

pub fn value_error(message: impl Display) -> Error {
    Error(PyValueError::new_err(message.to_string()))
}

/// Issues each of `warnings`, which may raise if the user has made warnings errors.
pub fn warn(py: Python, warnings: impl IntoIterator<Item: Display>) -> PyResult<()> {
    warnings.into_iter().try_for_each(|warning| {
        let message = CString::new(credence_files::escaped(&warning.to_string()).as_bytes())?;
        PyErr::warn(py, &py.get_type::<DataWarning>(), &message, 1)
    })
}

fn of_file(error: &credence_files::Error) -> Error {
    use credence_files::Error::{Read, Write};
    let (Read { path, cause } | Write { path, cause }) = error else { return value_error(error) };
    Error(match cause.raw_os_error() {
        // Given a number, Python picks the subclass, such as FileNotFoundError.
        Some(number) => {
            let text = cause.to_string().replace(&format!(" (os error {number})"), "");
            PyOSError::new_err((number, text, path.clone().into_os_string()))
        }
        None => io::Error::new(cause.kind(), error.to_string()).into(),
    })
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self(error.into())
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        value_error(error)
    }
}

impl From<credence_files::Error> for Error {
    fn from(error: credence_files::Error) -> Self {
        of_file(&error)
    }
}

impl From<prob::Error> for Error {
    fn from(error: prob::Error) -> Self {
        use prob::{Error as E, Remedy};
        match &error {
            E::File(file) => of_file(file),
            E::Impossible { .. } => Self(ImpossibleEvidenceError::new_err(error.to_string())),
            E::TooLarge { .. } => {
                Self(PyMemoryError::new_err(format!("{error} (memory=, method=)")))
            }
            E::Cancelled => Self(PyKeyboardInterrupt::new_err(())),
            E::NotIdentified { .. } => value_error(format!("{error} (confirm_arc, require=)")),
            E::Column { remedy: Remedy::Ignore, .. } => value_error(format!("{error} (ignore=)")),
            E::Column { remedy: Remedy::Weights, .. } => {
                value_error(format!("{error} (weights=COLUMN, or weights=False)"))
            }
            _ => value_error(error),
        }
    }
}

impl From<lm::Error> for Error {
    fn from(error: lm::Error) -> Self {
        use lm::Error as E;
        match &error {
            E::File(file) => of_file(file),
            E::Overwritten { .. } | E::Spill { .. } => Self(PyOSError::new_err(error.to_string())),
            E::Memory { .. } => Self(PyMemoryError::new_err(error.to_string())),
            E::Cancelled => Self(PyKeyboardInterrupt::new_err(())),
            E::Unsegmented { .. } => {
                value_error(format!("{error} (tokenizer=\"text\", or tokenizer=\"characters\")"))
            }
            _ => value_error(error),
        }
    }
}

impl From<nn::Error> for Error {
    fn from(error: nn::Error) -> Self {
        match error {
            nn::Error::File(file) => file.into(),
            nn::Error::Diverged { .. } => Self(PyFloatingPointError::new_err(error.to_string())),
            _ => value_error(error),
        }
    }
}

impl From<cnp::Error> for Error {
    fn from(error: cnp::Error) -> Self {
        match error {
            cnp::Error::File(file) => file.into(),
            cnp::Error::Nn(error) => error.into(),
            _ => value_error(error),
        }
    }
}
