//! Microsoft's DSC, as MSBN and bnlearn write it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::cursor::Cursor;
use super::network::Network;
use super::properties::Properties;
use crate::{FactorGraph, MAX_STATES, NoisyMax, Result, VarId};

pub(super) fn read(mut file: Cursor) -> Result<FactorGraph> {
    // Such as `belief network "name"`.
    file.word()?;
    if !file.keyword("network") {
        return Err(file.expected("`network`"));
    } else if file.peek() == Some(b'"') {
        file.word()?;
    }
    let mut reader = Reader { file, network: Network::default() };
    while reader.file.peek().is_some() {
        if reader.file.keyword("node") {
            reader.node()?;
        } else if reader.file.keyword("probability") {
            reader.probability()?;
        } else if !reader.skip_network_name() {
            reader.skip_block()?;
        }
    }
    reader.network.finish(&reader.file)
}

struct Reader<'a> {
    file: Cursor<'a>,
    network: Network,
}

/// One row of a table: where it stands, the states of the parents, and its numbers.
type Row = (usize, Vec<usize>, Vec<f64>);

impl<'a> Reader<'a> {
    /// Passes a word that stands alone before a node, as an unquoted name of the network does.
    fn skip_network_name(&mut self) -> bool {
        let mut after = self.file.clone();
        let is_name = after.word().is_ok() && after.clone().keyword("node");
        self.file.at = if is_name { after.at } else { self.file.at };
        is_name
    }

    /// Passes a block such as `properties { … }`, perhaps with a name. More words may hide a node.
    fn skip_block(&mut self) -> Result<()> {
        let mut after = self.file.clone();
        for _ in 0..3 {
            if matches!(after.peek(), Some(b'{' | b';')) {
                return self.file.skip_declaration();
            }
            _ = after.word();
        }
        Err(self.file.expected("`node` or `probability`"))
    }

    /// Passes what joins a key to its value, if that comes next.
    fn sign(&mut self) {
        _ = self.file.eat(b':') || self.file.eat(b'=') || self.file.keyword("is");
    }

    fn node(&mut self) -> Result<()> {
        let (at, mut name) = (self.file.position(), self.file.word()?);
        // bnlearn quotes no name, not even one with spaces.
        let line = self.file.text[at..].split(['\n', '\r']).next().unwrap_or_default();
        if let Some((bare, _)) = line.split_once('{').filter(|it| !it.0.contains(['"', '/'])) {
            (name, self.file.at) = (bare.trim().into(), at + bare.len());
        }
        self.file.expect(b'{')?;
        let (mut states, mut properties) = (Vec::new(), Properties::default());
        while !self.file.eat(b'}') {
            if self.file.keyword("type") {
                self.sign();
                states = self.states()?;
            } else if self.file.keyword("name") {
                self.sign();
                properties.annotation.label = Some(self.file.word()?.into());
            } else if self.file.keyword("position") {
                self.sign();
                properties.annotation.position = self.file.clone().point();
                self.file.skip_declaration()?;
            } else {
                self.file.skip_declaration()?;
            }
        }
        self.network.declare(&self.file, at, &name, &states, properties).map(drop)
    }

    fn states(&mut self) -> Result<Vec<Cow<'a, str>>> {
        if !self.file.keyword("discrete") {
            return Err(self.file.expected("`discrete`, the only type that is supported"));
        }
        self.file.expect(b'[')?;
        let count = self.file.count("the number of states", MAX_STATES)?;
        self.file.expect(b']')?;
        self.sign();
        let (at, mut states) = (self.file.position(), Vec::new());
        self.file.expect(b'{')?;
        self.file.words_until(b'}', &mut states)?;
        if states.len() != count {
            return Err(self
                .file
                .error_at(at, format!("expected {count} states, but found {}", states.len())));
        }
        Ok(states)
    }

    fn probability(&mut self) -> Result<()> {
        let at = self.file.position();
        self.file.expect(b'(')?;
        let start = self.file.at;
        let list = self.file.text[start..]
            .split('{')
            .next()
            .and_then(|it| it.trim_end().strip_suffix(')'));
        let list =
            list.ok_or_else(|| self.file.expected("a node and its parents, and then `) {`"))?;
        let names = list.split(['|', ',']).map(|name| name.trim().trim_matches('"'));
        let family = Vec::from_iter(names.filter(|name| !name.is_empty()).map(Cow::from));
        self.file.at = start + list.len() + 1;
        let (child, parents) = self.network.family(&self.file, at, &family)?;
        self.file.expect(b'{')?;

        let (mut rows, mut default, mut is_noisy) = (Vec::new(), None, false);
        while !self.file.eat(b'}') {
            let at = self.file.position();
            if self.file.keyword("function") {
                self.sign();
                is_noisy = self.file.keyword("max");
                if !is_noisy {
                    return Err(self.file.expected("`max`, the only function that is supported"));
                }
            } else if self.file.keyword("default") {
                default = Some((at, self.numbers(child)?));
            } else if !self.file.eat(b';') {
                rows.push((at, self.labels(&parents)?, self.numbers(child)?));
            }
        }
        if is_noisy {
            let noisy = self.noisy_max(at, child, parents, rows)?;
            return self.network.add_noisy(&self.file, at, child, noisy);
        }
        let mut table = self.network.start(&self.file, at, &family)?;
        let (lens, mut given) = (self.network.graph.lens(&parents), table.unfilled_rows());
        for (at, states, numbers) in rows {
            let row = states.iter().zip(&lens).fold(0, |row, (state, len)| row * len + state);
            self.network.set_row(&self.file, at, &mut table, &mut given, row, numbers.iter())?;
        }
        self.network.add_with_default(&self.file, table, given, default)
    }

    /// The index of each parent's state.
    fn labels(&mut self, parents: &[VarId]) -> Result<Vec<usize>> {
        if !self.file.eat(b'(') {
            return if parents.is_empty() {
                Ok(Vec::new())
            } else {
                Err(self.file.expected("`(`"))
            };
        }
        let mut states = Vec::new();
        for parent in parents.iter().map(|&id| &self.network.graph[id]) {
            states.push(match self.file.peek() {
                Some(b'0'..=b'9') => self.file.count("the index of a state", parent.len() - 1)?,
                _ => parent
                    .named_state(&self.file.word()?)
                    .map_err(|error| self.file.error(error))?,
            });
        }
        self.file.expect(b')').map(|()| states)
    }

    fn numbers(&mut self, child: VarId) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        self.sign();
        self.file.probabilities(self.network.graph.len_of(child), &mut numbers).map(|()| numbers)
    }

    /// Every first state is the normal one. The row with all parents normal is the leak, and each
    /// other row is what one parent does alone.
    fn noisy_max(
        &self,
        at: usize,
        child: VarId,
        parents: Vec<VarId>,
        rows: Vec<Row>,
    ) -> Result<NoisyMax> {
        let (graph, mut given) = (&self.network.graph, BTreeMap::new());
        for (at, states, numbers) in rows {
            let mut active = states.into_iter().enumerate().filter(|(_, state)| *state > 0);
            if given.insert(active.next(), numbers).is_some() || active.next().is_some() {
                let problem = "a noisy-MAX takes one row for each abnormal state, with the other parents normal";
                return Err(self.file.error_at(at, problem));
            }
        }
        let mut noisy = NoisyMax {
            leak: vec![0.0; graph.len_of(child)],
            parents,
            effects: Vec::new(),
            absent_last: false,
        };
        let none = noisy.no_effect();
        let missing = |parents: &[VarId], state| {
            self.file.error_at(
                at,
                format!("{} of the noisy-MAX is missing", graph.row_name(child, parents, state)),
            )
        };
        noisy.leak = given.remove(&None).ok_or_else(|| missing(&noisy.parents, 0))?;
        for (index, &parent) in noisy.parents.iter().enumerate() {
            let mut effect = none.clone();
            for state in 1..graph.len_of(parent) {
                effect.extend(
                    given.remove(&Some((index, state))).ok_or_else(|| missing(&[parent], state))?,
                );
            }
            noisy.effects.push(effect);
        }
        Ok(noisy)
    }
}
