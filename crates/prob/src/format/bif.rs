//! The Bayesian Interchange Format, in the dialects of bnlearn and JavaBayes.

use std::borrow::Cow;
use std::io::{self, Write};

use super::cursor::Cursor;
use super::identifiers::Spelling;
use super::network::{Conditional, Network};
use super::properties::{self, Properties};
use super::write_list;
use crate::number::Shortest;
use crate::{FactorGraph, Format, MAX_STATES, Result, VarId};

pub(super) fn read(file: Cursor) -> Result<FactorGraph> {
    let mut reader = Reader { file, network: Network::default(), words: Vec::new() };
    while reader.file.peek().is_some() {
        if reader.file.keyword("variable") {
            reader.variable()?;
        } else if reader.file.keyword("probability") {
            reader.probability()?;
        } else if reader.file.keyword("network") {
            reader.file.words_until(b'{', &mut reader.words)?;
            reader.block("`property`", |_| Ok(false))?;
        } else if !reader.file.eat(b';') {
            return Err(reader.file.expected("`variable` or `probability`"));
        }
    }
    reader.network.finish(&reader.file)
}

pub(super) fn write(graph: &FactorGraph, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "network unknown {{\n}}")?;
    let spelling = Spelling::new(graph, Format::Bif);
    for id in graph.ids() {
        let (name, count, states) =
            (spelling.variable(id), graph.len_of(id), spelling.states(id).join(", "));
        writeln!(out, "variable {name} {{\n  type discrete [ {count} ] {{ {states} }};")?;
        for (key, value) in properties::of(graph, id, &spelling, Format::Bif) {
            writeln!(out, "  property {key} = {value};")?;
        }
        writeln!(out, "}}")?;
    }
    for (child, table) in graph.ids().filter_map(|id| Some((id, graph.conditional(id)?))) {
        let parents = table.parents();
        let bar = if parents.is_empty() { "" } else { " | " };
        write!(out, "probability ( {}{bar}", spelling.variable(child))?;
        write_list(out, parents.iter().map(|&id| spelling.variable(id)), ", ")?;
        writeln!(out, " ) {{")?;
        // The first parent varies fastest, as in bnlearn's files.
        let (width, strides) = (graph.len_of(child), crate::model::strides(table.lens()));
        for mut rest in 0..table.values().len() / width {
            let mut start = 0;
            let labels = parents.iter().zip(&strides).map(|(&id, stride)| {
                let state = rest % graph.len_of(id);
                (rest, start) = (rest / graph.len_of(id), start + state * stride);
                &spelling.states(id)[state]
            });
            let (open, close) = if parents.is_empty() { ("table", "") } else { ("(", ")") };
            write!(out, "  {open}")?;
            write_list(out, labels, ", ")?;
            write!(out, "{close} ")?;
            write_list(out, table.values()[start..][..width].iter().map(|&p| Shortest(p)), ", ")?;
            writeln!(out, ";")?;
        }
        writeln!(out, "}}")?;
    }
    Ok(())
}

/// The `count` unquoted names in `list`, some of which may hold commas of their own.
fn divide(list: &str, count: usize) -> Option<Vec<&str>> {
    let at = |separator| list.split(separator).map(str::trim).collect();
    [split_outside_brackets(list).collect(), at(", "), at(",")]
        .into_iter()
        .find(|names: &Vec<_>| names.len() == count)
}

/// Splits at the commas that lie in no interval, such as `(0,12.5]`, and in no parentheses.
fn split_outside_brackets(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let is_separator = move |c| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim)
}

struct Reader<'a> {
    file: Cursor<'a>,
    network: Network,
    words: Vec<Cow<'a, str>>,
}

impl<'a> Reader<'a> {
    /// Reads to the closing brace. `statement` returns whether it knew what came next.
    fn block(
        &mut self,
        known: &str,
        mut statement: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<()> {
        while !self.file.eat(b'}') {
            if statement(self)? || self.file.eat(b';') {
                continue;
            }
            if !self.file.keyword("property") {
                return Err(self.file.expected(format!("{known} or `}}`")));
            }
            self.file.skip_statement()?;
        }
        Ok(())
    }

    /// The text from `start` up to `end`, if it lies in one statement and has no quotes.
    ///
    /// bnlearn and pgmpy quote no name, not even one with spaces, commas or brackets. Where a list
    /// cannot be read word by word, it is divided again from this text.
    fn unquoted(&self, start: usize, end: char) -> Option<&'a str> {
        let rest = &self.file.text[start..];
        let (text, after) = rest.split_at(rest.find([end, '"', '{', '}'])?);
        after.starts_with(end).then_some(text)
    }

    /// Reads `count` names up to `close`, word by word or else as `divide` finds them.
    fn names(
        &mut self,
        count: usize,
        close: u8,
        what: &str,
        divide: impl FnOnce(&Self, usize) -> Option<(Vec<&'a str>, usize)>,
    ) -> Result<()> {
        let start = self.file.at;
        let read = self.file.words_until(close, &mut self.words);
        if read.is_ok() && self.words.len() == count {
            return Ok(());
        }
        let Some((names, length)) = divide(self, start) else {
            let problem = format!("expected {count} {what}, but found {}", self.words.len());
            return read.and(Err(self.file.error_at(start, problem)));
        };
        self.words = names.into_iter().map(Cow::from).collect();
        self.file.at = start + length + 1;
        Ok(())
    }

    /// Reads the `count` states of a variable, and the closing brace.
    fn states(&mut self, count: usize) -> Result<()> {
        self.names(count, b'}', "states", |reader, start| {
            let list = reader.unquoted(start, '}')?;
            Some((divide(list, count)?, list.len()))
        })
    }

    /// Reads a state of each of `parents`, and the closing parenthesis.
    fn labels(&mut self, parents: &[VarId]) -> Result<()> {
        self.names(parents.len(), b')', "states, one for each parent", |reader, start| {
            let rest = &reader.file.text[start..];
            let row = &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
            let (mut labels, mut left) = (Vec::new(), row);
            for (index, &id) in parents.iter().enumerate() {
                let end = if index + 1 == parents.len() { ')' } else { ',' };
                let mut lengths = left.match_indices(end).map(|found| found.0);
                let parent = &reader.network.graph[id];
                let length =
                    lengths.find(|&length| parent.find(left[..length].trim()).is_some())?;
                labels.push(left[..length].trim());
                left = &left[length + 1..];
            }
            Some((labels, (row.len() - left.len()).checked_sub(1)?))
        })
    }

    /// Reads a table's child and parents, and the closing parenthesis.
    fn family(&mut self) -> Result<()> {
        let start = self.file.at;
        let is_declared = |name: &&str| self.network.graph.shared_variables().find(name).is_some();
        if let Some(list) =
            self.unquoted(start, '{').and_then(|text| text.trim_end().strip_suffix(')'))
        {
            let (child, parents) = list.split_once('|').unwrap_or((list, ""));
            let names = [child.trim()].into_iter().chain(split_outside_brackets(parents));
            let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
            if names.iter().all(is_declared) {
                self.words = names.into_iter().map(Cow::from).collect();
                self.file.at = start + list.len() + 1;
                return Ok(());
            }
        }
        let child = self.file.word()?;
        self.file.eat(b'|');
        self.file.words_until(b')', &mut self.words)?;
        self.words.insert(0, child);
        Ok(())
    }

    fn variable(&mut self) -> Result<()> {
        let (at, mut name) = (self.file.position(), self.file.word()?);
        if self.file.peek() != Some(b'{')
            && let Some(bare) = self.unquoted(at, '{').filter(|bare| !bare.trim().contains('\n'))
        {
            (name, self.file.at) = (bare.trim().into(), at + bare.len());
        }
        self.file.expect(b'{')?;
        self.words.clear();
        let mut properties = Properties::default();
        self.block("`type`", |reader| {
            if reader.file.keyword("property") {
                let start = reader.file.at;
                reader.file.skip_statement()?;
                properties.read_assignment(&reader.file.text[start..reader.file.at - 1]);
                return Ok(true);
            }
            if !reader.file.keyword("type") {
                return Ok(false);
            }
            if !reader.file.keyword("discrete") {
                return Err(reader.file.expected("`discrete`, the only type that is supported"));
            }
            reader.file.expect(b'[')?;
            let count = reader.file.count("the number of states", MAX_STATES)?;
            reader.file.expect(b']')?;
            reader.file.expect(b'{')?;
            reader.states(count).map(|()| true)
        })?;
        self.network.declare(&self.file, at, &name, &self.words, properties).map(drop)
    }

    fn probability(&mut self) -> Result<()> {
        let at = self.file.position();
        self.file.expect(b'(')?;
        self.family()?;
        let mut table = self.network.start(&self.file, at, &self.words)?;
        self.file.expect(b'{')?;

        let (width, rows) = (table.width, table.size / table.width);
        let (mut given, mut default, mut numbers) = (table.unfilled_rows(), None, Vec::new());
        let mut states = vec![0; table.parents.len()];
        self.block("a row, `table`, `default`", |reader| {
            let at = reader.file.position();
            let covered = if reader.file.eat(b'(') {
                let row = reader.row(&table, &mut states)?;
                row..row + 1
            } else if reader.file.keyword("table") {
                0..rows
            } else if reader.file.keyword("default") {
                reader.file.probabilities(width, &mut numbers)?;
                default = Some((at, numbers.clone()));
                return Ok(true);
            } else {
                return Ok(false);
            };
            reader.file.probabilities(covered.len() * width, &mut numbers)?;
            for (offset, row) in covered.clone().enumerate() {
                // In a whole table the child varies slowest.
                let numbers = numbers[offset..].iter().step_by(covered.len());
                reader.network.set_row(&reader.file, at, &mut table, &mut given, row, numbers)?;
            }
            Ok(true)
        })?;
        self.network.add_with_default(&self.file, table, given, default)
    }

    /// The index of the row whose labels come next. `states` are those of the row before.
    fn row(&mut self, table: &Conditional, states: &mut [usize]) -> Result<usize> {
        self.labels(&table.parents)?;
        let mut row = 0;
        for ((&id, label), state) in table.parents.iter().zip(&self.words).zip(states) {
            let parent = &self.network.graph[id];
            let names = parent.states();
            // Rows mostly come in order, which saves the search.
            *state = match [*state, *state + 1]
                .into_iter()
                .find(|&at| names.get(at).is_some_and(|name| name == label))
            {
                Some(state) => state,
                None => parent.named_state(label).map_err(|error| self.file.error(error))?,
            };
            row = row * names.len() + *state;
        }
        Ok(row)
    }
}
