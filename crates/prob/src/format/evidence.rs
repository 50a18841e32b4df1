//! Evidence as text: `VAR=STATE`, a JSON object, and UAI's evidence files.

use std::fmt;
use std::ops::Deref;
use std::path::Path;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;

use super::MAX_FILE_BYTES;
use super::cursor::{Cursor, Syntax};
use crate::{Error, FactorGraph, Result, StateIndex, StateKey, VarId, Warning};

/// Observations that were read from text, for [`Query::observe_all`](crate::Query::observe_all).
/// It dereferences to a slice of them.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    observations: Vec<(VarId, StateIndex)>,
    warnings: Vec<Warning>,
}

impl Evidence {
    /// Adds the observation `VAR=STATE` of a variable of `graph`.
    pub fn add(&mut self, graph: &FactorGraph, text: &str) -> Result<()> {
        let (id, state) = graph.assignment(text)?;
        self.observe(graph, id, state)
    }

    /// The doubts about it, such as a number far outside its variable's bins.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn observe(&mut self, graph: &FactorGraph, id: VarId, state: &str) -> Result<()> {
        let variable = &graph[id];
        self.observations.push((id, StateIndex(variable.state(state)?)));
        self.warnings.extend(state.measurement(variable).and_then(|x| variable.check_range(x)));
        Ok(())
    }
}

impl Deref for Evidence {
    type Target = [(VarId, StateIndex)];

    fn deref(&self) -> &Self::Target {
        &self.observations
    }
}

impl IntoIterator for Evidence {
    type Item = (VarId, StateIndex);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.observations.into_iter()
    }
}

impl FactorGraph {
    /// The variable and the state in `VAR=STATE`. Either name may hold a `=` of its own, as in
    /// `CO2Report=>=7.5`.
    pub fn observation(&self, text: &str) -> Result<(VarId, StateIndex)> {
        let (id, state) = self.assignment(text)?;
        Ok((id, StateIndex(self[id].state(state)?)))
    }

    /// The variable in `VAR=TEXT`, and the text.
    pub fn assignment<'a>(&self, text: &'a str) -> Result<(VarId, &'a str)> {
        let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let mut known =
            splits.clone().filter(|split| self.shared_variables().find(split.0).is_some());
        let (name, rest) = known.next_back().or_else(|| splits.next()).ok_or_else(|| {
            Error::query(format!("`{text:.80}` is no observation; write it as VAR=STATE"))
        })?;
        Ok((self.id(name)?, rest))
    }

    /// Reads a UAI evidence file, one `VAR=STATE` a line, or a JSON object in which `null` is
    /// unobserved.
    pub fn load_evidence(&self, path: impl AsRef<Path>) -> Result<Evidence> {
        self.parse_evidence(&credence_files::read_text(&path, MAX_FILE_BYTES)?, path)
    }

    /// The same from text. Errors give `source` as its file.
    pub fn parse_evidence(&self, text: &str, source: impl AsRef<Path>) -> Result<Evidence> {
        let (source, mut evidence) = (source.as_ref(), Evidence::default());
        let file = Cursor::new(text, source, Syntax::Bare);
        let fault = |problem: String| credence_files::Error::format(source, problem);
        if text.trim().is_empty() {
            evidence.warnings.push(Warning::EmptyEvidence(source.into()));
        } else if text.trim_start().starts_with('{') {
            let mut parser = serde_json::Deserializer::from_str(text);
            let entries =
                parser.deserialize_map(Entries).and_then(|all| parser.end().map(|()| all));
            let entries = entries.map_err(|error| fault(error.to_string()))?;
            for (name, state) in entries.into_iter().filter(|entry| !entry.1.is_null()) {
                let state = state.as_str().map_or_else(|| state.to_string(), Into::into);
                let observed = self.id(name).and_then(|id| evidence.observe(self, id, &state));
                observed.map_err(|error| fault(error.to_string()))?;
            }
        } else if text.contains(|c: char| c == '=' || c.is_alphabetic()) {
            let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
            let is_comment = |line: &str| line.starts_with('#') && self.assignment(line).is_err();
            for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !is_comment(line)) {
                evidence.add(self, line).map_err(|error| file.error_in_line(number, error))?;
            }
        } else {
            evidence.observations = self.uai_evidence(file)?;
        }
        Ok(evidence)
    }

    fn uai_evidence(&self, mut file: Cursor) -> Result<Vec<(VarId, StateIndex)>> {
        // Until 2014 the number of cases came first, which makes the count of numbers even.
        if file.text.split_whitespace().count().is_multiple_of(2) && file.number() != Some(1.0) {
            return Err(file.error(
                "expected one case: a count, and then that many pairs of a variable and a state",
            ));
        }
        let (variables, mut evidence) = (self.variables().len(), Vec::new());
        for _ in 0..file.count("the number of observations", variables)? {
            let id = VarId::at(file.count("a variable's index", variables - 1)?);
            evidence.push((id, StateIndex(file.count("a state's index", self.len_of(id) - 1)?)));
        }
        match file.peek() {
            None => Ok(evidence),
            Some(_) => Err(file.expected("the end of the file after the last observation")),
        }
    }

    /// Writes observations as a UAI evidence file.
    pub fn save_evidence(
        &self,
        path: impl AsRef<Path>,
        evidence: &[(VarId, impl StateKey)],
    ) -> Result<()> {
        let mut text = evidence.len().to_string();
        for (id, state) in evidence {
            text += &format!(" {} {}", id.index(), self[self.id(id)?].state(state)?);
        }
        Ok(credence_files::write(path, text + "\n")?)
    }
}

/// Every entry of an object. A map would keep only the last of a repeated key, and hide a conflict.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(
        self,
        mut object: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
