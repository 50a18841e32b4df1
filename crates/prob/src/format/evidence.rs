//! Evidence as text: `VAR=STATE`, and UAI's evidence files.

use std::path::Path;

use super::MAX_FILE_BYTES;
use super::cursor::{Cursor, Syntax};
use crate::{Error, FactorGraph, Result, VarId};

impl FactorGraph {
    /// The variable and the state's index in `VAR=STATE`. Either name may hold a `=` of its own, as
    /// in `CO2Report=>=7.5`.
    pub fn observation(&self, text: &str) -> Result<(VarId, usize)> {
        let (id, state) = self.assignment(text)?;
        Ok((id, self[id].state(state)?))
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

    /// Reads observations for [`Query::observe_all`](crate::Query::observe_all): a UAI evidence
    /// file, or one `VAR=STATE` a line.
    pub fn load_evidence(&self, path: impl AsRef<Path>) -> Result<Vec<(VarId, usize)>> {
        self.parse_evidence(&credence_files::read_text(&path, MAX_FILE_BYTES)?, path)
    }

    /// The same from text. Errors give `source` as its file.
    pub fn parse_evidence(
        &self,
        text: &str,
        source: impl AsRef<Path>,
    ) -> Result<Vec<(VarId, usize)>> {
        let mut file = Cursor::new(text, source.as_ref(), Syntax::Bare);
        if text.contains(|c: char| c == '=' || c.is_alphabetic()) {
            let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
            let observe = |(line, number)| {
                self.observation(line).map_err(|error| file.error_in_line(number, error))
            };
            let is_comment = |line: &str| line.starts_with('#') && self.assignment(line).is_err();
            return lines
                .filter(|(line, _)| !line.is_empty() && !is_comment(line))
                .map(observe)
                .collect();
        }
        // Until 2014 the number of cases came first, which makes the count of numbers even.
        let numbers = text.split_whitespace().count();
        if numbers == 0 {
            return Ok(Vec::new());
        } else if numbers.is_multiple_of(2) && file.number() != Some(1.0) {
            return Err(file.error(
                "expected one case: a count, and then that many pairs of a variable and a state",
            ));
        }
        let (variables, mut evidence) = (self.variables().len(), Vec::new());
        for _ in 0..file.count("the number of observations", variables)? {
            let id = VarId::at(file.count("a variable's index", variables - 1)?);
            evidence.push((id, file.count("a state's index", self.len_of(id) - 1)?));
        }
        match file.peek() {
            None => Ok(evidence),
            Some(_) => Err(file.expected("the end of the file after the last observation")),
        }
    }

    /// Writes observations as a UAI evidence file.
    pub fn save_evidence(&self, path: impl AsRef<Path>, evidence: &[(VarId, usize)]) -> Result<()> {
        let mut text = evidence.len().to_string();
        for &(id, state) in evidence {
            text += &format!(" {} {}", id.index(), self[self.id(id)?].state(state)?);
        }
        Ok(credence_files::write(path, text + "\n")?)
    }
}
