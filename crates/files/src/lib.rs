//! The files that several Credence crates read and write.
//!
//! Input may be compressed or come from standard input, and output replaces a file only once it
//! is whole:
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("notes.txt.gz");
//! credence_files::write(&path, b"tide tables")?;
//! assert_eq!(credence_files::read(&path)?, b"tide tables");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod idx;
mod input;
mod names;
mod output;

pub use error::{Error, Result};
pub use idx::{Idx, LabelledImages, Split};
pub use input::{Input, open, read, unpack};
pub use names::{did_you_mean, nearest};
pub use output::{Output, write};
