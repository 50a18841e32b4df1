//! XMLBIF 0.3.

use std::borrow::Cow;
use std::io::{self, Write};

use roxmltree::{Document, Node, ParsingOptions};

use super::cursor::Cursor;
use super::network::Network;
use super::properties::{self, Properties};
use super::write_rows;
use crate::{FactorGraph, Result};

pub(super) fn read(mut file: Cursor) -> Result<FactorGraph> {
    check_depth(&file)?;
    // XML allows nothing before its declaration, but editors leave blank lines there.
    let (start, text) = (file.position(), file.text);
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text[start..], options).map_err(|error| {
        let line = error.pos().row as usize + text[..start].matches('\n').count();
        file.error_in_line(line, format!("the XML is damaged: {error}"))
    })?;
    let at = |node: Node| start + node.range().start;
    let roots: Vec<_> = named(document.root_element(), "NETWORK").collect();
    let [root] = roots[..] else {
        return Err(file.error(format!("XMLBIF has one NETWORK, and this XML has {}", roots.len())));
    };

    let mut network = Network::default();
    for variable in named(root, "VARIABLE") {
        if let Some(kind) =
            variable.attribute("TYPE").filter(|kind| matches!(*kind, "decision" | "utility"))
        {
            return Err(file.error_at(at(variable), format!("{kind} variables are not supported")));
        }
        let name = texts(variable, "NAME").next().unwrap_or_default();
        let mut properties = Properties::default();
        texts(variable, "PROPERTY").for_each(|text| properties.read_assignment(&text));
        network.declare(
            &file,
            at(variable),
            &name,
            &texts(variable, "OUTCOME").collect::<Vec<_>>(),
            properties,
        )?;
    }
    for definition in named(root, "DEFINITION") {
        if named(definition, "FOR").count() != 1 {
            return Err(file.error_at(at(definition), "a DEFINITION needs exactly one FOR"));
        }
        let family: Vec<_> = texts(definition, "FOR").chain(texts(definition, "GIVEN")).collect();
        let mut table = network.start(&file, at(definition), &family)?;
        let mut row_starts = Vec::new();
        // The numbers are read from the source, where each has a line.
        for piece in
            named(definition, "TABLE").flat_map(|table| table.children()).filter(Node::is_text)
        {
            file.at = at(piece);
            while file.peek() != Some(b'<') {
                if table.values.len().is_multiple_of(table.width) {
                    row_starts.push(file.at);
                }
                table.values.push(file.number().ok_or_else(|| file.expected("a number"))?);
            }
        }
        network.check_size(&file, &table)?;
        for (row, &at) in row_starts.iter().enumerate() {
            network.normalise(&file, at, &mut table, row)?;
        }
        network.add(table);
    }
    network.finish(&file)
}

pub(super) fn write(graph: &FactorGraph, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(out, "<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>unknown</NAME>")?;
    for (id, variable) in graph.ids().zip(graph.variables()) {
        writeln!(out, "<VARIABLE TYPE=\"nature\">")?;
        write_element(out, "NAME", variable.name())?;
        variable.states().iter().try_for_each(|state| write_element(out, "OUTCOME", state))?;
        for (key, value) in properties::of(graph, id) {
            write_element(out, "PROPERTY", &format!("{key} = {value}"))?;
        }
        writeln!(out, "</VARIABLE>")?;
    }
    for (child, table) in graph.ids().filter_map(|id| Some((id, graph.conditional(id)?))) {
        writeln!(out, "<DEFINITION>")?;
        write_element(out, "FOR", graph[child].name())?;
        table.parents().iter().try_for_each(|&id| write_element(out, "GIVEN", graph[id].name()))?;
        writeln!(out, "  <TABLE>")?;
        write_rows(out, table, "    ")?;
        writeln!(out, "  </TABLE>\n</DEFINITION>")?;
    }
    writeln!(out, "</NETWORK>\n</BIF>")
}

fn write_element(out: &mut impl Write, tag: &str, name: &str) -> io::Result<()> {
    let is_illegal = |c| matches!(c, '\0'..'\t' | '\u{b}'..' ' | '\u{fffe}' | '\u{ffff}');
    if name.contains(is_illegal) || name.trim() != name {
        return Err(io::Error::other(format!("XMLBIF cannot hold the name {name:?}; write BIF")));
    }
    writeln!(out, "  <{tag}>{}</{tag}>", html_escape::encode_text(name))
}

fn named<'a, 'b>(parent: Node<'a, 'b>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    parent.children().filter(move |node| node.tag_name().name().eq_ignore_ascii_case(tag))
}

fn texts(parent: Node, tag: &'static str) -> impl Iterator<Item = Cow<'static, str>> {
    named(parent, tag).map(|node| {
        let text: String =
            node.children().filter(Node::is_text).filter_map(|piece| piece.text()).collect();
        text.trim().to_owned().into()
    })
}

/// The parser recurses, so very deep nesting would overflow the stack.
fn check_depth(file: &Cursor) -> Result<()> {
    const DEEPEST: usize = 100;
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(offset) = file.text[at..].find('<') {
        let rest = &file.text[at + offset..];
        let kinds = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>"), ("<!", "!")];
        let other = kinds.into_iter().find(|kind| rest.starts_with(kind.0));
        let Some(len) = other.map_or_else(|| tag_end(rest), |kind| rest.find(kind.1)) else {
            break;
        };
        if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if other.is_none() && !rest[..len].ends_with('/') {
            depth += 1;
        }
        at += offset + len;
        if depth > DEEPEST {
            return Err(file.error_at(at, format!("elements are nested over {DEEPEST} deep")));
        }
    }
    Ok(())
}

/// Where the first `>` stands that is in no attribute's value.
fn tag_end(tag: &str) -> Option<usize> {
    let mut quote = None;
    tag.bytes().position(|byte| {
        match (quote, byte) {
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    })
}
