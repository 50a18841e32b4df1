//! Tables that go out, as the kind of frame that came in.

use numpy::IntoPyArray;
use numpy::datetime::{Datetime, units};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

/// One column of results. NaN is missing.
pub enum Values {
    Numbers(Vec<f64>),
    Counts(Vec<i64>),
    /// Seconds since 1970 began.
    Times(Vec<f64>),
    Texts(Vec<Option<String>>),
    /// The index of each row's name, and the names.
    Categories(Vec<i32>, Vec<String>),
}

pub type Frame = Vec<(String, Values)>;

/// A frame of the same kind as `like`. The first `keys` columns get their types in `like`, and
/// with `same_rows` so does a pandas index.
pub fn build<'py>(
    frame: Frame,
    like: &Bound<'py, PyAny>,
    keys: usize,
    same_rows: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = like.py();
    let convert = |(name, values)| {
        let values = match values {
            Values::Numbers(numbers) => numbers.into_pyarray(py).into_any(),
            Values::Counts(counts) => counts.into_pyarray(py).into_any(),
            Values::Times(seconds) => {
                Vec::from_iter(seconds.into_iter().map(instant)).into_pyarray(py).into_any()
            }
            Values::Texts(texts) => texts.into_bound_py_any(py)?,
            Values::Categories(codes, names) => {
                (codes.into_pyarray(py), names).into_bound_py_any(py)?
            }
        };
        Ok((name, values))
    };
    let columns = frame.into_iter().map(convert).collect::<PyResult<Vec<(String, _)>>>()?;
    py.import("credence._frames")?.call_method1("build", (columns, like, keys, same_rows))
}

/// The name of the kind of frame that `data` is, which [`build`] takes in its place.
pub fn kind_of(data: &Bound<PyAny>) -> PyResult<Option<String>> {
    data.py().import("credence._frames")?.call_method1("kind_of", (data,))?.extract()
}

fn instant(seconds: f64) -> Datetime<units::Milliseconds> {
    const NOT_A_TIME: i64 = i64::MIN;
    if seconds.is_nan() { NOT_A_TIME } else { (seconds * 1e3).round() as i64 }.into()
}
