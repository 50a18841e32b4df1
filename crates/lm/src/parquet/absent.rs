//! What takes the place of this folder without the feature `parquet`.

use std::path::Path;

use credence_files::Input;

use crate::documents::Added;
use crate::{Error, Result};

fn refuse<T>(path: &Path) -> Result<T> {
    Err(Error::format(path, "Parquet needs the feature `parquet` of the crate `lm`"))
}

pub(crate) fn read(path: &Path, _input: Input) -> Result<std::iter::Empty<Result<Rows>>> {
    refuse(path)
}

#[derive(Clone)]
pub(crate) enum Rows {}

impl Rows {
    pub fn len(&self) -> usize {
        match *self {}
    }

    pub fn size_in_bytes(&self) -> usize {
        match *self {}
    }

    pub fn has_column(&self, _name: &str) -> bool {
        match *self {}
    }

    pub fn texts(&self, _field: &str) -> std::result::Result<Vec<Vec<u8>>, String> {
        match *self {}
    }

    pub fn json(&self, _row: usize, _field: Option<&str>) -> std::result::Result<Vec<u8>, String> {
        match *self {}
    }
}

pub(crate) enum Writer {}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        refuse(path)
    }

    pub fn add_row(&mut self, _rows: &Rows, _row: Option<usize>, _added: &[Added]) -> Result<()> {
        match *self {}
    }

    pub fn add_json(&mut self, _line: &[u8]) -> Result<()> {
        match *self {}
    }

    pub fn commit(self) -> Result<()> {
        match self {}
    }
}
