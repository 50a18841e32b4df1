//! Writing documents back, each to one of several files, and perhaps with fields added.

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};

use credence_files::Output;
use serde::de::IgnoredAny;

use super::Document;
use crate::error::require;
use crate::text::{Block, Cut, Form, json};
use crate::{Error, Result, Text, parquet};

/// A field to add to a record.
pub(crate) type Added<'a> = (&'a str, Value);

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Number(f64),
    Label(&'static str),
}

impl Value {
    /// NaN is missing. JSON has no infinity, so the largest number stands for it.
    pub fn number(&self) -> Option<f64> {
        let Self::Number(number) = *self else { return None };
        (!number.is_nan()).then(|| number.clamp(f64::MIN, f64::MAX))
    }

    pub fn label(&self) -> Option<&'static str> {
        if let Self::Label(label) = self { Some(label) } else { None }
    }
}

/// The files among which documents are dealt out.
pub(super) struct Piles(Vec<Pile>);

enum Pile {
    Nowhere,
    Lines {
        output: Box<Output>,
        path: PathBuf,
        /// Whether the last record ended its file without a newline.
        line_is_open: bool,
    },
    Parquet(Box<parquet::Writer>),
}

impl Piles {
    /// The files for the documents of `text`, with fields such as `added`. A name that ends in `.parquet` gets that
    /// format, and any other gets lines.
    pub fn create<'a>(
        text: &Text,
        paths: impl IntoIterator<Item = Option<&'a Path>>,
        added: &[Added],
    ) -> Result<Self> {
        let is_parquet =
            |path: &Path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("parquet"));
        let pile = |path: Option<&Path>| {
            let Some(path) = path else { return Ok(Pile::Nowhere) };
            text.protect_from(path)?;
            if !is_parquet(path) {
                require(!is_parquet(&credence_files::without_compression(path)), || {
                    format!("Parquet compresses itself; end {} in .parquet", path.display())
                })?;
                let output = Output::create(path)?.into();
                return Ok(Pile::Lines { output, path: path.into(), line_is_open: false });
            }
            // Even an input with no rows hands on its columns.
            let mut writer = parquet::Writer::create(path)?;
            if let Some(text) = text.for_first_pass()
                && let Some(Ok(Block { form: Form::Parquet(rows), .. })) =
                    text.blocks_of_any_form(Cut::Lines).next()
            {
                writer.add_row(&rows, None, added)?;
            }
            Ok(Pile::Parquet(writer.into()))
        };
        paths.into_iter().map(pile).collect::<Result<_>>().map(Self)
    }

    /// Writes `document` to the pile with the index `chosen`.
    pub fn add(&mut self, chosen: usize, document: &Document, added: &[Added]) -> Result<()> {
        if let Some((name, _)) = added.iter().find(|(name, _)| has_field(document, name)) {
            return Err(document.error(format!(
                "the record has a field `{name}` already; choose a prefix for the new fields"
            )));
        }
        for (index, pile) in self.0.iter_mut().enumerate() {
            match (pile, &document.block.form) {
                (Pile::Parquet(writer), Form::Parquet(rows)) => {
                    writer.add_row(rows, (index == chosen).then_some(document.row()), added)?;
                }
                (Pile::Parquet(writer), _) if index == chosen => {
                    let record = json::for_table(&as_json(document, added)?);
                    writer.add_json(&record.map_err(|problem| document.error(problem))?)?;
                }
                (Pile::Lines { output, path, line_is_open }, form) if index == chosen => {
                    let line: Cow<[u8]> = match form {
                        Form::Lines | Form::Json if added.is_empty() => document.record.into(),
                        _ => [as_json(document, added)?, b"\n".into()].concat().into(),
                    };
                    let was_open = std::mem::replace(line_is_open, !line.ends_with(b"\n"));
                    let written = output.write_all(if was_open { b"\n" } else { b"" });
                    written
                        .and_then(|()| output.write_all(&line))
                        .map_err(|cause| Error::write(path, cause))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        self.0.into_iter().try_for_each(|pile| match pile {
            Pile::Nowhere => Ok(()),
            Pile::Lines { output, .. } => Ok(output.commit()?),
            Pile::Parquet(writer) => writer.commit(),
        })
    }
}

fn has_field(document: &Document, name: &str) -> bool {
    match &document.block.form {
        Form::Lines => false,
        Form::Parquet(rows) => rows.has_column(name),
        // Searching is much faster than parsing.
        Form::Json => {
            memchr::memmem::find(document.record, name.as_bytes()).is_some()
                && json::value::<IgnoredAny>(document.record, name).is_ok()
        }
    }
}

/// The record as a JSON object, with no line end. One that is JSON already keeps its bytes.
fn as_json(document: &Document, added: &[Added]) -> Result<Vec<u8>> {
    let mut object = match &document.block.form {
        Form::Json => json::trimmed(document.record).to_vec(),
        Form::Parquet(rows) => {
            rows.json(document.row(), None).map_err(|problem| document.error(problem))?
        }
        Form::Lines => {
            let line = str::from_utf8(document.record);
            let line =
                line.map_err(|_| document.error("it is not UTF-8, which JSON and Parquet need"))?;
            let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            serde_json::json!({"text": line}).to_string().into()
        }
    };
    object.truncate(object.trim_ascii_end().len());
    // A blank line stays blank.
    if object.pop().is_some() {
        for (name, value) in added {
            let (name, value) = (
                serde_json::json!(name),
                value.label().map_or(value.number().into(), serde_json::Value::from),
            );
            object.extend(format!(",{name}:{value}").bytes());
        }
        object.push(b'}');
    }
    Ok(object)
}
