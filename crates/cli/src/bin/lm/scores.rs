//! The rows that `lm score` writes, as CSV or as JSON Lines.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_cli::json_number;
use credence_files::{Output, TableWriter};
use lm::{Cutoffs, Document, Evaluation, Token};
use serde_json::Value;

/// What is asked for beside each document's usual figures.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub words: bool,
    pub id: Option<&'a str>,
    pub measures: bool,
    pub difference: bool,
    pub cutoffs: Option<Cutoffs>,
}

impl Columns<'_> {
    /// The further numbers, by name.
    fn numbers(self, pooled: &Evaluation) -> impl Iterator<Item = (&'static str, f64)> {
        let difference = pooled.cross_entropy_difference().unwrap_or(f64::NAN);
        let all = [
            self.measures.then(|| ("repetition", pooled.repetition())),
            self.measures.then(|| ("context_gain", pooled.context_gain())),
            self.difference.then_some(("cross_entropy_difference", difference)),
        ];
        all.into_iter().flatten()
    }

    fn bucket(self, pooled: &Evaluation) -> Option<&'static str> {
        self.cutoffs.map(|cutoffs| cutoffs.bucket(pooled.perplexity()).name())
    }
}

pub enum ScoreWriter<'a> {
    Table(TableWriter, Columns<'a>),
    Json(Output, PathBuf, Columns<'a>),
}

impl<'a> ScoreWriter<'a> {
    pub fn create(path: &Path, columns: Columns<'a>, json: bool) -> Result<Self> {
        if json {
            return Ok(Self::Json(Output::create(path)?, path.into(), columns));
        }
        let mut names = Vec::from_iter(["line"].into_iter().chain(columns.id.map(|_| "id")));
        if columns.words {
            names.extend(["token", "log10_prob", "ngram_length", "unknown"]);
        } else {
            names.extend(["perplexity", "log10_prob", "tokens", "unknown", "unknown_share"]);
            names.extend(columns.numbers(&Evaluation::default()).map(|(name, _)| name));
            names.extend(columns.cutoffs.map(|_| "bucket"));
        }
        Ok(Self::Table(TableWriter::create(path, names)?, columns))
    }

    pub fn write(&mut self, document: &Document) -> Result<()> {
        let (Self::Table(_, columns) | Self::Json(.., columns)) = self;
        let id = columns.id.map(|name| document.field(name)).transpose()?;
        Ok(match self {
            Self::Table(table, columns) => write_rows(table, document, id, *columns),
            Self::Json(out, path, columns) => write_json(out, document, id, *columns)
                .map_err(|cause| credence_files::Error::write(path, cause)),
        }?)
    }

    pub fn commit(self) -> credence_files::Result<()> {
        match self {
            Self::Table(table, _) => table.commit(),
            Self::Json(output, ..) => output.commit(),
        }
    }
}

fn write_rows(
    table: &mut TableWriter,
    document: &Document,
    id: Option<Value>,
    columns: Columns,
) -> credence_files::Result<()> {
    let count = |table: &mut TableWriter, count: u64| table.text(itoa::Buffer::new().format(count));
    let id = id.map(|id| match id {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    });
    let start_row = |table: &mut TableWriter| {
        count(table, document.line);
        id.iter().for_each(|id| table.text(id));
    };
    if !columns.words {
        let pooled = &document.evaluation;
        start_row(table);
        // In the model's own precision, where that has the range.
        match pooled.perplexity() as f32 {
            f32::INFINITY => table.number(pooled.perplexity()),
            short => table.number(short),
        }
        table.number(pooled.log10_prob() as f32);
        count(table, pooled.tokens());
        count(table, pooled.unknown_words());
        table.number(pooled.unknown_share() as f32);
        columns.numbers(pooled).for_each(|(_, number)| table.number(number as f32));
        columns.bucket(pooled).into_iter().for_each(|bucket| table.text(bucket));
        return table.end_row();
    }
    document.for_each_token(|Token { text, log10_prob, score }| {
        start_row(table);
        table.text(&String::from_utf8_lossy(text));
        table.number(log10_prob);
        count(table, score.ngram_length() as u64);
        count(table, score.is_unknown().into());
        table.end_row()
    })
}

fn write_json(
    out: &mut impl Write,
    document: &Document,
    id: Option<Value>,
    columns: Columns,
) -> io::Result<()> {
    let pooled = &document.evaluation;
    let usual = [
        ("tokens", pooled.tokens().into()),
        ("unknown", pooled.unknown_words().into()),
        ("unknown_share", json_number(pooled.unknown_share())),
        ("log10_prob", json_number(pooled.log10_prob())),
        ("perplexity", json_number(pooled.perplexity())),
    ];
    let numbers = columns.numbers(pooled).map(|(name, number)| (name, json_number(number)));
    let bucket = columns.bucket(pooled).map(|bucket| ("bucket", bucket.into()));
    // Building an object for each line would take longer than scoring it.
    write!(out, "{{\"line\":{}", document.line)?;
    for (key, value) in
        id.map(|id| ("id", id)).into_iter().chain(usual).chain(numbers).chain(bucket)
    {
        [",\"", key, "\":"].iter().try_for_each(|part| out.write_all(part.as_bytes()))?;
        serde_json::to_writer(&mut *out, &value)?;
    }
    if columns.words {
        out.write_all(b",\"words\":[")?;
        let mut separator = "";
        document.for_each_token(|Token { text, log10_prob, score }| {
            write!(out, "{}{{\"token\":", std::mem::replace(&mut separator, ","))?;
            serde_json::to_writer(&mut *out, &String::from_utf8_lossy(text))?;
            let (log10_prob, length) = (json_number(log10_prob.into()), score.ngram_length());
            write!(out, ",\"log10_prob\":{log10_prob},\"ngram_length\":{length}")?;
            write!(out, ",\"unknown\":{}}}", score.is_unknown())
        })?;
        out.write_all(b"]")?;
    }
    out.write_all(b"}\n")
}
