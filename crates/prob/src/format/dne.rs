//! Netica's DNE, for nature nodes that are discrete or discretized.

use std::borrow::Cow;

use foldhash::HashMap;

use super::MAX_ALL_STATES;
use super::cursor::Cursor;
use super::network::{Conditional, Network};
use super::properties::Properties;
use crate::model::bins;
use crate::number::Shortest;
use crate::{Annotation, FactorGraph, MAX_STATES, Result};

pub(super) fn read(mut file: Cursor) -> Result<FactorGraph> {
    file.words_until(b'{', &mut Vec::new())?;
    let (mut network, mut nodes, mut classes) =
        (Network::default(), Vec::new(), HashMap::default());
    let mut all_states = 0;
    while !file.eat(b'}') {
        let is_class = file.keyword("define");
        if !file.keyword("node") && !file.keyword("param") {
            file.skip_declaration()?;
            continue;
        }
        let node = Node::read(&mut file, &classes)?;
        if is_class {
            classes.insert(node.name.clone(), node);
        } else if !node.kind.eq_ignore_ascii_case("CONSTANT") {
            // Constants are titles, and the parameters of equations.
            all_states += node.declare(&file, &mut network)?;
            if all_states > MAX_ALL_STATES {
                return Err(
                    file.error(format!("the nodes have over {MAX_ALL_STATES} states in all"))
                );
            }
            nodes.push(node);
        }
    }
    if file.keyword("bnet") || (file.eat(b';') && file.keyword("bnet")) {
        return Err(file.error("a second network starts here; save each in a file of its own"));
    }
    nodes.iter().try_for_each(|node| node.define(file.clone(), &mut network))?;
    network.finish(&file)
}

/// A node's fields. Its lists are kept as their places in the file, since a table can be read only
/// once all parents are known.
#[derive(Clone, Default)]
struct Node<'a> {
    at: usize,
    name: Cow<'a, str>,
    kind: Cow<'a, str>,
    is_continuous: bool,
    has_equation: bool,
    count: usize,
    states: Option<usize>,
    titles: Option<usize>,
    levels: Option<usize>,
    parents: Option<usize>,
    probabilities: Option<usize>,
    function: Option<usize>,
    annotation: Annotation,
}

impl<'a> Node<'a> {
    fn read(file: &mut Cursor<'a>, classes: &HashMap<Cow<'a, str>, Self>) -> Result<Self> {
        let (at, name) = (file.position(), file.word()?);
        let mut node = Self { kind: "NATURE".into(), ..Self::default() };
        if file.eat(b'(') {
            let class = file.word()?;
            node = classes
                .get(&class)
                .cloned()
                .ok_or_else(|| file.error(format!("there is no class `{class}`")))?;
            file.expect(b')')?;
        }
        (node.at, node.name) = (at, name);
        file.expect(b'{')?;
        while !file.eat(b'}') {
            if file.keyword("visual") {
                node.visual(file)?;
                continue;
            }
            let mut value = file.clone();
            file.skip_declaration()?;
            let Some(key) = value.word().ok().filter(|_| value.eat(b'=')) else { continue };
            let place = Some(value.position());
            match &*key.to_ascii_lowercase() {
                "kind" => node.kind = value.word()?,
                "discrete" => node.is_continuous = value.keyword("FALSE"),
                "equation" => node.has_equation = true,
                "numstates" => node.count = value.count("the number of states", MAX_STATES)?,
                "states" => node.states = place,
                "statetitles" => node.titles = place,
                "levels" => node.levels = place,
                "parents" => node.parents = place,
                "probs" => node.probabilities = place,
                "functable" => node.function = place,
                "title" => node.annotation.label = Some(value.word()?.into()),
                "comment" => node.annotation.comment = Some(value.word()?.into()),
                "delays" if words(&value, place)?.iter().any(|delay| delay != "0") => {
                    return Err(value.error(format!(
                        "`{}` has time delays, which are not supported; have Netica expand the network", node.name
                    )));
                }
                _ => {}
            }
        }
        Ok(node)
    }

    fn visual(&mut self, file: &mut Cursor) -> Result<()> {
        file.words_until(b'{', &mut Vec::new())?;
        while !file.eat(b'}') {
            let mut value = file.clone();
            file.skip_declaration()?;
            if value.keyword("center") && value.eat(b'=') {
                self.annotation.position = value.point();
            }
        }
        Ok(())
    }

    /// Returns the number of its states.
    fn declare(&self, file: &Cursor, network: &mut Network) -> Result<usize> {
        let refuse =
            |problem: &str| Err(file.error_at(self.at, format!("`{}` {problem}", self.name)));
        match &*self.kind.to_ascii_lowercase() {
            "nature" | "assume" => {}
            "disconnected" => {
                return refuse(
                    "stands for a disconnected link, so this is a fragment; connect it to its network in Netica",
                );
            }
            kind => {
                return refuse(&format!("is a {kind} node, and only nature nodes are supported"));
            }
        }
        let (mut states, titles, levels) =
            (words(file, self.states)?, words(file, self.titles)?, self.levels(file)?);
        if states.is_empty() && !self.is_continuous {
            states.clone_from(&titles);
        }
        if states.is_empty() {
            states = match (self.is_continuous, &levels[..]) {
                (true, [] | [_]) => {
                    return refuse(
                        "is continuous, which is not supported; have Netica discretize it",
                    );
                }
                (true, edges) => edges
                    .windows(2)
                    .map(|it| bins::name(it[0].min(it[1]), it[0].max(it[1])).into())
                    .collect(),
                (false, []) => (0..self.count).map(|index| index.to_string().into()).collect(),
                (false, points) => {
                    points.iter().map(|&point| Shortest(point).to_string().into()).collect()
                }
            };
        }
        if self.has_equation && self.probabilities.or(self.function).is_none() {
            return refuse(
                "has an equation and no table; have Netica convert its equations to tables, and save it again",
            );
        }
        let mut properties = Properties::default();
        properties.annotation = self.annotation.clone();
        if titles.len() == states.len() {
            properties.state_labels = states
                .iter()
                .zip(titles)
                .map(|(state, title)| (state.to_string(), title.into()))
                .collect();
        }
        network.declare(file, self.at, &self.name, &states, properties).map(|_| states.len())
    }

    fn define(&self, mut file: Cursor<'a>, network: &mut Network) -> Result<()> {
        let family = [vec![self.name.clone()], words(&file, self.parents)?].concat();
        let mut table = network.start(&file, self.at, &family)?;
        if let Some(at) = self.probabilities {
            file.at = at;
            read_probabilities(&mut file, network, &mut table)?;
        } else if let Some(at) = self.function {
            let (variable, levels) = (&network.graph[table.child], self.levels(&file)?);
            let state = |word: &Cow<str>| match (word.strip_prefix('#'), word.parse::<f64>()) {
                (Some(index), _) => {
                    variable.state(crate::StateIndex(index.parse().unwrap_or(usize::MAX)))
                }
                (_, Ok(value)) if !levels.is_empty() => {
                    let found =
                        self.level_of(value, &levels).filter(|&state| state < variable.len());
                    found.map_or_else(|| variable.named_state(word), Ok)
                }
                _ => variable.named_state(word),
            };
            let states = words(&file, self.function)?.iter().map(state).collect::<Result<Vec<_>>>();
            network.set_function(
                &file,
                &mut table,
                &states.map_err(|error| file.error_at(at, error))?,
            )?;
        } else {
            table.values = vec![1.0 / table.width as f64; table.size];
        }
        network.add(table);
        Ok(())
    }

    fn levels(&self, file: &Cursor) -> Result<Vec<f64>> {
        let number = |word: &Cow<str>| {
            let problem = || file.error_at(self.at, format!("the level `{word}` is not a number"));
            word.parse().ok().filter(|level: &f64| !level.is_nan()).ok_or_else(problem)
        };
        words(file, self.levels)?.iter().map(number).collect()
    }

    /// The state that stands for a number. An interval holds its lower end, and the highest one both.
    fn level_of(&self, value: f64, levels: &[f64]) -> Option<usize> {
        if !self.is_continuous {
            return levels.iter().position(|&level| level == value);
        }
        let bins = || levels.windows(2).map(|it| (it[0].min(it[1]), it[0].max(it[1])));
        let inside = bins()
            .position(|(low, high)| (low..high).contains(&value) || (low, high) == (value, value));
        inside.or_else(|| bins().position(|(_, high)| high == value))
    }
}

/// The words of the list that starts `at`, whose parentheses carry no meaning.
fn words<'a>(file: &Cursor<'a>, at: Option<usize>) -> Result<Vec<Cow<'a, str>>> {
    let (mut file, mut words) = (file.clone(), Vec::new());
    let Some(at) = at else { return Ok(words) };
    file.at = at;
    while !file.eat(b';') {
        if !file.eat(b'(') && !file.eat(b')') {
            words.push(file.word()?);
        }
    }
    Ok(words)
}

/// A row that is undefined (`@undef` or `*`) or impossible (`@imposs`) is uniform.
fn read_probabilities(file: &mut Cursor, network: &Network, table: &mut Conditional) -> Result<()> {
    while !file.eat(b';') {
        if file.eat(b'(') || file.eat(b')') {
            continue;
        }
        let is_undefined = file.keyword("@undef") || file.keyword("@imposs") || file.eat(b'*');
        let value = if is_undefined { Some(1.0 / table.width as f64) } else { file.number() };
        table.values.push(value.ok_or_else(|| file.expected("a probability or `;`"))?);
        let filled = table.values.len();
        if filled.is_multiple_of(table.width) && filled <= table.size {
            network.normalise(file, file.at, table, filled / table.width - 1)?;
        }
    }
    network.check_size(file, table)
}
