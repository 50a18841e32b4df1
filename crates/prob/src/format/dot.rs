//! The nodes and edges of Graphviz's DOT, and of dagitty's dialect of it.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::structure::{Link, Links};
use crate::{Result, Structure};

pub(super) fn read(mut file: Cursor) -> Result<Structure> {
    file.words_until(b'{', &mut Vec::new())?;
    let mut reader = Reader { file, links: Links::default(), depth: 0 };
    reader.block(None)?;
    if reader.file.peek().is_some() {
        return Err(reader.file.expected("the end of the file after the graph"));
    }
    let structure = reader.links.finish(&reader.file)?;
    Ok(named_by_labels(&structure).unwrap_or(structure))
}

/// Programs number their nodes, as in `n7 [label="smoke"]`, and then the labels are the names.
fn named_by_labels(numbered: &Structure) -> Option<Structure> {
    let mut named = Structure::new();
    for (name, label) in numbered.nodes().iter().zip(&numbered.labels) {
        name.trim_start_matches(['n', 'N']).parse::<u64>().ok()?;
        named.add_node(label.as_ref()?).ok()?;
    }
    named.links = numbered.links.clone();
    (named.nodes().len() == numbered.nodes().len()).then_some(named)
}

struct Reader<'a> {
    file: Cursor<'a>,
    links: Links,
    depth: usize,
}

#[derive(Default)]
struct Attributes<'a> {
    label: Option<Cow<'a, str>>,
    direction: Option<Link>,
    /// An invisible edge only steers the layout.
    is_invisible: bool,
    /// dagitty's mark of a node that cannot be observed.
    is_latent: bool,
}

impl<'a> Reader<'a> {
    /// Reads statements up to the closing brace, and returns the nodes that they name. `direction` is
    /// the default for edges.
    fn block(&mut self, mut direction: Option<Link>) -> Result<Vec<usize>> {
        const DEEPEST: usize = 100;
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(self.file.error(format!("subgraphs are nested over {DEEPEST} deep")));
        }
        let mut nodes = Vec::new();
        while !self.file.eat(b'}') {
            let (start, is_quoted) = (self.file.position(), self.file.peek() == Some(b'"'));
            let word = self.name().unwrap_or_default().to_lowercase();
            if !is_quoted && matches!(&*word, "graph" | "node" | "edge") {
                direction = self.attributes()?.direction.filter(|_| word == "edge").or(direction);
            } else if !word.is_empty() && self.file.eat(b'=') {
                self.name()?;
            } else {
                self.file.at = start;
                if !self.file.eat(b';') {
                    nodes.extend(self.chain(direction)?);
                }
            }
        }
        self.depth -= 1;
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    /// Reads nodes or groups of them, joined by edges, and returns them all.
    fn chain(&mut self, direction: Option<Link>) -> Result<Vec<usize>> {
        let (at, mut groups, mut signs) =
            (self.file.position(), vec![self.group(direction)?], Vec::new());
        while let Some((sign, link)) = Link::starting(&self.file.text[self.file.position()..]) {
            self.file.at += sign.len();
            signs.push(link);
            groups.push(self.group(direction)?);
        }
        let attributes = self.attributes()?;
        if let (true, [nodes]) = (attributes.is_latent, &groups[..]) {
            self.links.structure.latent.extend(nodes);
        }
        if let (Some(label), [nodes]) = (attributes.label, &groups[..]) {
            let label = html_escape::decode_html_entities(&label);
            nodes
                .iter()
                .for_each(|&node| self.links.structure.labels[node] = Some(label.to_string()));
        }
        for (ends, sign) in groups.windows(2).zip(signs).filter(|_| !attributes.is_invisible) {
            let link = attributes.direction.or(direction).unwrap_or(sign);
            for &from in &ends[0] {
                ends[1]
                    .iter()
                    .try_for_each(|&to| self.links.add(&self.file, at, from, to, link))?;
            }
        }
        Ok(groups.concat())
    }

    fn group(&mut self, direction: Option<Link>) -> Result<Vec<usize>> {
        if self.file.keyword("subgraph") && self.file.peek() != Some(b'{') {
            self.name()?;
        }
        if self.file.eat(b'{') {
            return self.block(direction);
        }
        let mut nodes = Vec::new();
        loop {
            let name = self.name()?;
            nodes.push(self.links.structure.node(&name).map_err(|error| self.file.error(error))?);
            // Its ports.
            while self.file.text[self.file.at..].starts_with(':') {
                self.file.at += 1;
                self.name()?;
            }
            if !self.file.text[self.file.at..].trim_start().starts_with(',') {
                return Ok(nodes);
            }
        }
    }

    fn attributes(&mut self) -> Result<Attributes<'a>> {
        let mut found = Attributes::default();
        while self.file.eat(b'[') {
            while !self.file.eat(b']') {
                let key = self.name()?;
                let value = if self.file.eat(b'=') { self.name()? } else { "".into() };
                self.file.eat(b';');
                match (&*key, &*value) {
                    ("label", "" | "\\N") => {}
                    ("label", _) => found.label = Some(value),
                    ("dir", "forward") => found.direction = Some(Link::Forward),
                    ("dir", "back") => found.direction = Some(Link::Backward),
                    ("dir", "none" | "both") | ("arrowhead", "none") => {
                        found.direction = Some(Link::Undirected)
                    }
                    ("latent" | "unobserved", "") => found.is_latent = true,
                    ("style", "invis") => found.is_invisible = true,
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    /// A bare word, a number or a quoted text. An HTML label is passed over, and gives no text.
    fn name(&mut self) -> Result<Cow<'a, str>> {
        let (first, rest) = (self.file.peek(), &self.file.text[self.file.at..]);
        let mut depth = 0;
        let len = match first {
            Some(b'"') => return self.file.word(),
            Some(b'<') => {
                let end = rest.find(|c| {
                    depth += i32::from(c == '<') - i32::from(c == '>');
                    depth == 0
                });
                self.file.at +=
                    1 + end.ok_or_else(|| self.file.error("a `<` opens here and never closes"))?;
                return Ok("".into());
            }
            _ => rest.char_indices().find(|&(at, c)| {
                let is_hyphen = c == '-' && Link::starting(&rest[at..]).is_none();
                !(c.is_alphanumeric() || matches!(c, '_' | '.') || is_hyphen)
            }),
        };
        match len.map_or(rest.len(), |end| end.0) {
            0 => Err(self.file.expected("a name")),
            len => {
                self.file.at += len;
                Ok(rest[..len].into())
            }
        }
    }
}
