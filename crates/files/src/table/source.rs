//! Where a table comes from, and what the user says about how it is written.

use std::io::{BufRead, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Table;
use super::delimited;
use super::dialect::Dialect;
use super::feed::Feed;
use super::header::Header;
use super::records::Record;
use crate::text::decoded;
use crate::{Error, Input, Result, is_archive, open};

/// What every call that reads a table takes: a path, `-` for standard input, a [`Table`] in memory,
/// or a [`TableSource`].
pub trait AsTable {
    /// The table, to which a [dialect](TableSource::dialect) can be added.
    fn source(&self) -> TableSource;
}

/// A table to be read, with what the user has said about how it is written.
///
/// ```
/// use credence_files::{DecimalMark, Dialect, Table, TableSource};
///
/// let source = TableSource::bytes("area\trent\n57\t684\n112\t1.344\n");
/// let dialect = Dialect { decimal: Some(DecimalMark::Comma), ..Dialect::default() };
/// let table = Table::read(source.dialect(dialect), &Default::default())?;
/// assert_eq!(table.numbers(table.find("rent")?)?, [684.0, 1344.0]);
/// # Ok::<(), credence_files::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TableSource {
    origin: Origin,
    dialect: Dialect,
}

#[derive(Debug, Clone)]
enum Origin {
    Path(PathBuf),
    Bytes(Arc<[u8]>),
    Table(Box<Table>),
    #[cfg(feature = "arrow")]
    Arrow(arrow_schema::SchemaRef, Vec<arrow_array::RecordBatch>),
}

/// What messages call a table that is no file.
pub(super) const IN_MEMORY: &str = "the table";

/// The rows of a table in any format, with their cells as text.
pub(super) trait Rows: Send {
    /// Reads the next row, and returns whether there was one.
    fn next(&mut self, record: &mut Record, path: &Path) -> Result<bool>;

    /// Whether the next row has yet to arrive through a pipe.
    fn is_paused(&mut self) -> bool {
        false
    }
}

pub(super) type Opened = (Header, Box<dyn Rows>);

impl TableSource {
    /// The content of a file, in any format that a file may have.
    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::new(Origin::Bytes(bytes.as_ref().into()))
    }

    /// Arrow's record batches, which have this `schema`. A dictionary array holds categories, even
    /// if its values are numbers.
    #[cfg(feature = "arrow")]
    pub fn arrow(
        schema: arrow_schema::SchemaRef,
        batches: impl IntoIterator<Item = arrow_array::RecordBatch>,
    ) -> Self {
        Self::new(Origin::Arrow(schema, batches.into_iter().collect()))
    }

    /// Settles what the table itself may leave open.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// The file, or else a name for messages.
    pub fn path(&self) -> &Path {
        if let Origin::Path(path) = &self.origin { path } else { Path::new(IN_MEMORY) }
    }

    fn new(origin: Origin) -> Self {
        Self { origin, dialect: Dialect::default() }
    }

    /// If it `is_live`, a pipe's layout is judged from the rows that come before its first pause.
    pub(super) fn open(self, is_live: bool) -> Result<Opened> {
        let (path, dialect) = (&self.path().to_owned(), self.dialect);
        let failed = |cause| Error::read(path, cause);
        let is_file = matches!(self.origin, Origin::Path(_)) && path != "-" && path.is_file();
        let is_pipe = matches!(self.origin, Origin::Path(_)) && !is_file;
        let mut input = match self.origin {
            Origin::Path(_) => open(path)?,
            Origin::Bytes(bytes) => crate::unpack(Cursor::new(bytes)).map_err(failed)?,
            Origin::Table(table) => return Ok(table.into_rows(dialect)),
            #[cfg(feature = "arrow")]
            Origin::Arrow(schema, batches) => {
                if batches.iter().any(|batch| batch.schema_ref().fields() != schema.fields()) {
                    return Err(Error::format(path, "a batch has other fields than the schema"));
                }
                return Ok(super::arrow::open(&schema, batches.into_iter().map(Ok), path, dialect));
            }
        };
        let mut start = Vec::new();
        input.by_ref().take(512).read_until(b'\n', &mut start).map_err(failed)?;
        let input: Input = Box::new(Cursor::new(start.clone()).chain(input));
        if crate::is_parquet(&start) {
            #[cfg(feature = "parquet")]
            return super::parquet::open(is_file.then_some(path), input, path, dialect);
            #[cfg(not(feature = "parquet"))]
            return Err(needs_feature(path, "parquet"));
        } else if start.starts_with(b"PK\x03\x04") {
            #[cfg(feature = "xlsx")]
            return super::xlsx::open(input, path, dialect);
            #[cfg(not(feature = "xlsx"))]
            return Err(needs_feature(path, "xlsx"));
        } else if is_archive(&start) || start.starts_with(b"\xd0\xcf\x11\xe0") {
            let problem = "it is an archive or an old workbook; unpack it, or save it as CSV";
            return Err(Error::format(path, problem));
        }
        let mut feed = Feed::new(decoded(input), is_live && is_pipe);
        let head = feed.head().map_err(failed)?;
        match head.trim_ascii_start() {
            start if start[..start.len().min(8)].contains(&0) => {
                Err(Error::format(path, "it is not a text table; save it as CSV in UTF-8"))
            }
            [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => {
                Err(Error::format(path, "it is a JSON array; save it with one object on each line"))
            }
            [b'{', rest @ ..] if rest.trim_ascii_start().starts_with(b"\"") => {
                #[cfg(feature = "json")]
                return super::json::open(feed, &head, path, dialect);
                #[cfg(not(feature = "json"))]
                Err(needs_feature(path, "json"))
            }
            _ => delimited::open(feed, &head, path, dialect),
        }
    }
}

impl<P: AsRef<Path>> AsTable for P {
    fn source(&self) -> TableSource {
        TableSource::new(Origin::Path(self.as_ref().into()))
    }
}

impl AsTable for Table {
    fn source(&self) -> TableSource {
        TableSource::new(Origin::Table(Box::new(self.clone())))
    }
}

impl AsTable for &Table {
    fn source(&self) -> TableSource {
        Table::source(self)
    }
}

impl AsTable for TableSource {
    fn source(&self) -> TableSource {
        self.clone()
    }
}

impl AsTable for &TableSource {
    fn source(&self) -> TableSource {
        TableSource::clone(self)
    }
}

#[cfg(not(all(feature = "json", feature = "parquet", feature = "xlsx")))]
fn needs_feature(path: &Path, feature: &str) -> Error {
    Error::format(
        path,
        format!(
            "its format needs the feature `{feature}` of credence-files; turn that on, or save it as CSV"
        ),
    )
}
