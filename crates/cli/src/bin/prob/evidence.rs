//! `--evidence-file`, which takes a JSON object beside the library's forms.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use credence_files::{input_name, read_text};
use prob::{FactorGraph, MAX_FILE_BYTES, VarId};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;

pub fn read(graph: &FactorGraph, path: &Path) -> Result<Vec<(VarId, usize)>> {
    let text = read_text(path, MAX_FILE_BYTES)?;
    if text.trim().is_empty() {
        eprintln!("warning: {} is empty, so it observes nothing", input_name(path));
    }
    if !text.trim_start().starts_with('{') {
        return Ok(graph.parse_evidence(&text, path)?);
    }
    from_json(graph, &text).with_context(|| input_name(path).to_string())
}

fn from_json(graph: &FactorGraph, text: &str) -> Result<Vec<(VarId, usize)>> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let entries = parser.deserialize_map(Entries)?;
    parser.end()?;
    let observation = |(name, state): (String, Value)| {
        let id = graph.id(name)?;
        Ok((id, graph[id].state(state.as_str().map_or_else(|| state.to_string(), Into::into))?))
    };
    entries.into_iter().filter(|entry| !entry.1.is_null()).map(observation).collect()
}

/// Every entry of an object. A map would keep only the last of a repeated key, and hide a conflict.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
