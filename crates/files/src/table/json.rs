//! JSON Lines, in which each object is a row.

use std::fmt::Write;
use std::io::{BufRead, Read};
use std::path::Path;

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::Dialect;
use super::feed::Feed;
use super::header::Header;
use super::records::{MAX_ROW_BYTES, Record};
use super::source::{Opened, Rows};
use crate::{Error, Result, without_non_finite};

/// The columns are the keys in this many first lines.
const HEADER_LINES: usize = 400;

struct JsonLines {
    feed: Feed,
    names: Vec<String>,
    line: u64,
    bytes: Vec<u8>,
}

/// `head` is the start of the `feed`.
pub(super) fn open(feed: Feed, head: &[u8], path: &Path, dialect: Dialect) -> Result<Opened> {
    let (mut names, mut seen) = (Vec::new(), HashSet::default());
    for (line, bytes) in (1..).zip(head.split(|&byte| byte == b'\n')).take(HEADER_LINES) {
        let keys = object(bytes, line, path)?.into_iter().flatten().map(|(key, _)| key);
        names.extend(keys.filter(|key| seen.insert(key.clone())));
    }
    let header = Header { line: Some(1), ..Header::typed(path, names.clone(), dialect) };
    Ok((header, Box::new(JsonLines { feed, names, line: 0, bytes: Vec::new() })))
}

impl Rows for JsonLines {
    fn next(&mut self, record: &mut Record, path: &Path) -> Result<bool> {
        let object = loop {
            self.bytes.clear();
            self.line += 1;
            let mut line = self.feed.by_ref().take(MAX_ROW_BYTES as u64);
            match line.read_until(b'\n', &mut self.bytes).map_err(|it| Error::read(path, it))? {
                0 => return Ok(false),
                MAX_ROW_BYTES => {
                    return Err(Error::at_line(
                        path,
                        self.line,
                        "the row is over the limit of 64 MiB",
                    ));
                }
                _ if let Some(object) = object(&self.bytes, self.line, path)? => break object,
                _ => {}
            }
        };
        record.start(self.line);
        let mut found = 0;
        for name in &self.names {
            record.push(|text| match object.get(name).inspect(|_| found += 1) {
                None | Some(Value::Null) => {}
                Some(Value::String(string)) => text.push_str(string),
                Some(other) => _ = write!(text, "{other}"),
            });
        }
        match object.keys().find(|key| found < object.len() && !self.names.contains(key)) {
            None => Ok(true),
            Some(key) => {
                let problem = format!(
                    "the key `{key:.80}` is in none of the first lines; add it there, as null"
                );
                Err(Error::at_line(path, self.line, problem))
            }
        }
    }

    fn is_paused(&mut self) -> bool {
        self.feed.is_paused()
    }
}

/// `None` for a blank line.
fn object(bytes: &[u8], line: u64, path: &Path) -> Result<Option<Map<String, Value>>> {
    if bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    let parsed = serde_json::from_slice(bytes);
    parsed.or_else(|_| serde_json::from_slice(&without_non_finite(bytes))).map(Some).map_err(
        |fault| {
            let problem = format!("it is not a JSON object, from character {} on", fault.column());
            Error::at_line(path, line, problem)
        },
    )
}
