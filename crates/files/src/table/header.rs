//! What is known of a table before its rows are read, and the messages that point into it.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::dialect::Dialect;
use super::number::{NumberFormat, Shown};
use crate::{Error, Result, did_you_mean, find_name};

#[derive(Debug, Clone)]
pub(super) struct Header {
    pub path: PathBuf,
    /// Its line in a text file. Without one, rows are numbered in place of lines.
    pub line: Option<u64>,
    pub names: Vec<String>,
    /// Where each column lies in a record.
    pub positions: Vec<usize>,
    /// Whether the names may in truth be a row of data.
    pub is_doubtful: bool,
    pub dialect: Dialect,
    pub formats: Vec<NumberFormat>,
    /// What each column's first rows show of the decimal marks.
    pub shown: Vec<Shown>,
    /// The columns that the format itself declares to be categories.
    pub categorical: Vec<usize>,
}

impl Header {
    /// For a format that keeps its names apart from its rows, and whose numbers have a point.
    pub fn typed(path: &Path, names: Vec<String>, dialect: Dialect) -> Self {
        Self {
            path: path.into(),
            line: None,
            positions: (0..names.len()).collect(),
            is_doubtful: false,
            dialect,
            formats: vec![NumberFormat::new(None, dialect.decimal); names.len()],
            shown: vec![Shown::default(); names.len()],
            categorical: Vec::new(),
            names,
        }
    }

    pub fn check(&self) -> Result<()> {
        let mut seen = HashSet::new();
        let problem = match self.names.iter().find(|&name| !seen.insert(name)) {
            None if self.names.is_empty() => "it has no columns".into(),
            None => return Ok(()),
            Some(name) if self.is_doubtful => {
                format!("two columns are named `{name:.80}`; rename one, or {ADD_A_HEADER}")
            }
            Some(name) => format!("two columns are named `{name:.80}`; rename one"),
        };
        Err(self.error(problem))
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        find_name(name, &self.names).ok_or_else(|| {
            let hint = did_you_mean(name, self.names.iter().map(String::as_str));
            self.error(format!("the header has no column `{name}`{hint}"))
        })
    }

    /// A fault in the header itself.
    pub fn error(&self, problem: String) -> Error {
        match self.line {
            Some(line) => Error::at_line(&self.path, line, problem),
            None => Error::format(&self.path, problem),
        }
    }

    pub fn row_error(&self, line: u64, problem: impl Display) -> Error {
        match self.line {
            Some(_) => Error::at_line(&self.path, line, problem.to_string()),
            None => Error::format(&self.path, format!("row {line}: {problem}")),
        }
    }

    pub fn cell_error(&self, line: u64, column: usize, text: &str, problem: impl Display) -> Error {
        let cell = if text.is_empty() { "the empty cell".into() } else { format!("`{text:.80}`") };
        self.row_error(line, format_args!("{cell} in column `{}` {problem}", self.names[column]))
    }
}

pub(super) const ADD_A_HEADER: &str = "if this row is data, add a header above it";
