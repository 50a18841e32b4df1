//! Files of a graph with no numbers: DOT, lists of arcs, and bnlearn's model string.

use std::path::Path;

use credence_files::{TableReader, TableSource, TableWriter};

use super::cursor::{Cursor, Syntax};
use super::{MAX_FILE_BYTES, dot};
use crate::structure::topological_order;
use crate::{Error, FactorGraph, Result, Structure};

/// The most links in a file, since a few lines of DOT can ask for any number.
const MAX_LINKS: usize = 1_000_000;

/// What a file holds that may or may not have numbers.
#[derive(Debug, Clone)]
pub enum GraphFile {
    /// A model in any [`Format`](crate::Format).
    Model(FactorGraph),
    /// Nodes and links alone.
    Structure(Structure),
}

impl GraphFile {
    /// Reads a file as [`FactorGraph::load`] or [`Structure::load`] does, as its content shows.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::read(&credence_files::read_text(path, MAX_FILE_BYTES)?, path)
    }

    /// The graph, in which a learnt network's [open arcs](FactorGraph::open_arcs) are undirected.
    pub fn into_causal_structure(self) -> Structure {
        match self {
            Self::Model(graph) => graph.causal_structure(),
            Self::Structure(structure) => structure,
        }
    }

    fn into_structure(self) -> Structure {
        match self {
            Self::Model(graph) => graph.structure(),
            Self::Structure(structure) => structure,
        }
    }

    fn read(text: &str, path: &Path) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let mut file = Cursor::new(text, path, Syntax::Dot);
        let rest = &text[file.position()..];
        let first_line = rest.split(['\n', '\r']).next().unwrap_or_default();
        // A node may be called `class` or `network`, as a model starts.
        let is_list = !first_line.contains('{')
            && !first_line.starts_with(['<', '%'])
            && first_line.contains([',', '>']);
        let mut start = file.clone();
        let is_dot =
            ["strict", "digraph", "graph", "dag", "pdag"].iter().any(|it| start.keyword(it));
        let structure = if is_dot && rest.contains('{') {
            dot::read(file)
        } else if rest.trim_start_matches("[1] ").trim_start_matches('"').starts_with('[') {
            model_string(file)
        } else if rest.is_empty() || (!is_list && super::reader_of(text, path).is_ok()) {
            return super::read(text, path).map(Self::Model);
        } else if ["->", "<-", " -- ", "→"].iter().any(|sign| rest.contains(sign)) {
            arrows(&file)
        } else {
            table(&file)
        };
        structure.map(Self::Structure)
    }
}

impl Structure {
    /// Reads a graph in any of these forms, which its content shows:
    ///
    /// - DOT, or dagitty's dialect of it;
    /// - lines such as `a -> b -> c`, `a -- b`, or a name alone;
    /// - a table of parents and children, with or without a header such as `from,to`;
    /// - bnlearn's model string, `[a][b|a][c|a:b]`;
    /// - a model, whose numbers are dropped.
    ///
    /// Arcs both ways between two nodes are one undirected edge, as bnlearn has it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        GraphFile::load(path).map(GraphFile::into_structure)
    }

    /// The same from text.
    pub fn parse(text: &str) -> Result<Self> {
        GraphFile::read(text, Path::new("the graph")).map(GraphFile::into_structure)
    }

    /// Writes DOT for a name that ends in `.dot` or `.gv` and for `-`, a picture for `.svg`, and a
    /// table `from,to` for `.csv` or `.tsv`. That has a row with no `to` for a node with no links.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let plain = credence_files::without_compression(path);
        match plain.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
            Some("dot" | "gv") | None => Ok(credence_files::write(path, self.to_dot())?),
            Some("svg") => Ok(credence_files::write(path, self.to_svg()?)?),
            Some("csv" | "tsv") => {
                let mut table = TableWriter::create(path, ["from", "to"])?;
                let both_ways =
                    self.edges().into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
                let alone = self
                    .nodes()
                    .iter()
                    .enumerate()
                    .filter(|it| self.links.adjacent(it.0).next().is_none());
                for (from, to) in
                    self.arcs().into_iter().chain(both_ways).chain(alone.map(|it| (&it.1[..], "")))
                {
                    table.text(from);
                    table.text(to);
                    table.end_row()?;
                }
                Ok(table.commit()?)
            }
            Some(_) => Err(Error::Unknown {
                what: format!("`{}` names no format for a graph", path.display()),
                hint: "; end it in .dot, .csv or .svg".into(),
            }),
        }
    }
}

/// How a file joins two nodes.
#[derive(Clone, Copy)]
pub(super) enum Link {
    Forward,
    Backward,
    Undirected,
    /// They share a hidden cause.
    Bidirected,
}

impl Link {
    /// The sign at the start of `text`, if there is one.
    pub fn starting(text: &str) -> Option<(&'static str, Self)> {
        use Link::{Backward, Bidirected, Forward, Undirected};
        let signs = [
            ("<->", Bidirected),
            ("-->", Forward),
            ("->", Forward),
            ("→", Forward),
            ("<--", Backward),
            ("<-", Backward),
            ("--", Undirected),
        ];
        signs.into_iter().find(|sign| text.starts_with(sign.0))
    }
}

/// A graph while it is being read, which may still have a cycle.
#[derive(Default)]
pub(super) struct Links {
    pub structure: Structure,
    count: usize,
}

impl Links {
    pub fn add(
        &mut self,
        file: &Cursor,
        at: usize,
        from: usize,
        to: usize,
        link: Link,
    ) -> Result<()> {
        self.join(from, to, link).map_err(|error| file.error_at(at, error))
    }

    pub fn finish(self, file: &Cursor) -> Result<Structure> {
        let fault = |problem: String| credence_files::Error::format(file.path, problem).into();
        match topological_order(&self.structure.links.parent_lists()) {
            Ok(order) if order.is_empty() => Err(fault("the graph has no nodes".into())),
            Ok(_) => Ok(self.structure),
            Err(cycle) => Err(fault(self.structure.cycle(&cycle).to_string())),
        }
    }

    fn join(&mut self, from: usize, to: usize, link: Link) -> Result<()> {
        self.count += 1;
        if from == to {
            return Err(self.structure.cycle(&[from, to]));
        } else if self.count > MAX_LINKS {
            return Err(Error::model(format!("the graph is over the limit of {MAX_LINKS} links")));
        }
        let links = &mut self.structure.links;
        match link {
            Link::Backward => return self.join(to, from, Link::Forward),
            Link::Forward if !links.has_arc(to, from) && !links.has_edge(from, to) => {
                links.direct(from, to)
            }
            Link::Forward | Link::Undirected => links.connect(from, to),
            Link::Bidirected => {
                return Err(Error::model(
                    "`<->` is not supported; add the hidden common cause as a node",
                ));
            }
        }
        Ok(())
    }
}

/// `[a][b|a][c|a:b]`, which R prints after `[1]` and in quotes, and may wrap.
fn model_string(mut file: Cursor) -> Result<Structure> {
    let mut links = Links::default();
    if file.text[file.at..].starts_with("[1] ") {
        file.at += 3;
    }
    file.eat(b'"');
    while file.eat(b'[') {
        let (at, rest) = (file.at, &file.text[file.at..]);
        let (family, _) =
            rest.split_once(']').ok_or_else(|| file.error("a `[` opens here and never closes"))?;
        if family.starts_with('(') || family.ends_with(',') {
            return Err(file.error("this looks like a printed list; save the arcs as a table with the columns `from` and `to`"));
        }
        let (child, parents) = family.split_once('|').unwrap_or((family, ""));
        let node = |links: &mut Links, name: &str| {
            links.structure.node(name.trim()).map_err(|error| file.error(error))
        };
        let child = node(&mut links, child)?;
        for parent in parents.split(':').filter(|_| !parents.is_empty()) {
            let parent = node(&mut links, parent)?;
            if links.structure.links.has_arc(child, parent) {
                return Err(file.error(links.structure.cycle(&[child, parent, child])));
            }
            links.add(&file, at, parent, child, Link::Forward)?;
        }
        file.at += family.len() + 1;
    }
    file.eat(b'"');
    if file.peek().is_some() {
        return Err(file.expected("`[`"));
    }
    links.finish(&file)
}

/// Lines of names with arrows between them. Commas make lists, unless they are in quotes.
fn arrows(file: &Cursor) -> Result<Structure> {
    let (mut links, mut at) = (Links::default(), 0);
    let lines = file.text.split_inclusive(['\n', '\r']).flat_map(|line| {
        let start = at;
        at += line.len();
        statements(line).map(move |statement| (start, statement))
    });
    for (start, statement) in lines {
        let (mut rest, mut before) = (statement, None::<(Vec<usize>, Link)>);
        loop {
            let sign = outside_quotes(rest).find_map(|at| Some((at, Link::starting(&rest[at..])?)));
            let list = &rest[..sign.map_or(rest.len(), |sign| sign.0)];
            let (commas, mut from) =
                (outside_quotes(list).filter(|&at| list[at..].starts_with(',')), 0);
            let nodes = commas.chain([list.len()]).map(|end| {
                let name = list[std::mem::replace(&mut from, end + 1)..end].trim();
                links.structure.node(name.trim_matches('"'))
            });
            let nodes =
                nodes.collect::<Result<Vec<_>>>().map_err(|error| file.error_at(start, error))?;
            if let Some((earlier, link)) = &before {
                for &from in earlier {
                    nodes.iter().try_for_each(|&to| links.add(file, start, from, to, *link))?;
                }
            }
            let Some((at, (sign, link))) = sign else { break };
            (rest, before) = (&rest[at + sign.len()..], Some((nodes, link)));
        }
    }
    // In a typed list, `Age` beside `age` is a slip that would cut the graph in two.
    if let Some([one, other]) = credence_files::lookalikes(links.structure.nodes()) {
        let problem = format!(
            "it has both `{one}` and `{other}`; spell them alike or, if they differ, write DOT"
        );
        return Err(credence_files::Error::format(file.path, problem).into());
    }
    links.finish(file)
}

/// What lies between the semicolons of a line, up to any comment.
fn statements(line: &str) -> impl Iterator<Item = &str> {
    let is_comment = |&at: &usize| {
        let follows_space = line[..at].chars().next_back().is_none_or(char::is_whitespace);
        line[at..].starts_with("//") || (line[at..].starts_with('#') && follows_space)
    };
    let (line, mut from) =
        (&line[..outside_quotes(line).find(is_comment).unwrap_or(line.len())], 0);
    let ends =
        outside_quotes(line).filter(move |&at| line[at..].starts_with(';')).chain([line.len()]);
    let parts = ends.map(move |end| &line[std::mem::replace(&mut from, end + 1)..end]);
    parts.map(|part| part.trim().trim_end_matches(',')).filter(|part| !part.is_empty())
}

/// The positions of the characters that no quotes enclose.
fn outside_quotes(text: &str) -> impl Iterator<Item = usize> {
    let mut is_quoted = false;
    text.char_indices().filter_map(move |(at, c)| {
        is_quoted ^= c == '"';
        (!is_quoted).then_some(at)
    })
}

/// A row for each arc.
fn table(file: &Cursor) -> Result<Structure> {
    const HEADERS: [[&str; 2]; 8] = [
        ["src", "dst"],
        ["from node", "to node"],
        ["from_node", "to_node"],
        ["from", "to"],
        ["parent", "child"],
        ["source", "target"],
        ["cause", "effect"],
        ["tail", "head"],
    ];
    let fault = |problem: &dyn std::fmt::Display| {
        Error::from(credence_files::Error::format(file.path, problem.to_string()))
    };
    let mut table =
        TableReader::open(TableSource::bytes(file.text)).map_err(|error| fault(&error))?;
    let named = HEADERS
        .iter()
        .find_map(|[from, to]| Some([table.column(from).ok()?, table.column(to).ok()?]));
    if table.column("strength").is_ok() && table.column("direction").is_ok() {
        return Err(fault(
            &"it holds the strengths of arcs both ways, and no graph; give the averaged network",
        ));
    }
    if table.columns()[0].starts_with(['[', '(']) {
        return Err(fault(
            &"it looks like a printed list; save the arcs as a table with the columns `from` and `to`",
        ));
    }
    let mut links = Links::default();
    let mut add = |from: &str, to: &str| match to {
        "" => links.structure.add_node(from),
        _ => links
            .structure
            .ends(from, to)
            .and_then(|(from, to)| links.join(from, to, Link::Forward)),
    };
    match (named, table.columns()) {
        (Some(_), _) => {}
        (None, [from, to]) => add(from, to).map_err(|error| fault(&error))?,
        _ => {
            return Err(fault(
                &"it is neither a model nor a graph; write DOT, lines such as `a -> b`, the \
                               columns `from` and `to`, or a model string such as `[a][b|a]`",
            ));
        }
    }
    let [from, to] = named.unwrap_or([0, 1]);
    while let Some(row) = table.next_row().map_err(|error| fault(&error))? {
        add(row.text(from), row.text(to))
            .map_err(|error| file.error_in_line(row.line() as usize, error))?;
    }
    links.finish(file)
}
