//! What the readers of XMLBIF and XDSL share.

use std::borrow::Cow;

use roxmltree::{Document, Node, ParsingOptions};

use super::cursor::Cursor;
use super::network::{Conditional, Network};
use crate::{Error, Result};

/// A document, and the file that it stands in.
pub(super) struct Xml<'a> {
    pub file: Cursor<'a>,
    pub document: Document<'a>,
}

impl<'a> Xml<'a> {
    pub fn parse(mut file: Cursor<'a>) -> Result<Self> {
        check_depth(&file)?;
        // XML allows nothing before its declaration, but editors leave blank lines there.
        let (start, text) = (file.position(), file.text);
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(&text[start..], options).map_err(|error| {
            let line = error.pos().row as usize + text[..start].matches('\n').count();
            file.error_in_line(line, format!("the XML is damaged: {error}"))
        })?;
        Ok(Self { file, document })
    }

    /// Where a node starts in the file.
    pub fn at(&self, node: Node) -> usize {
        self.file.at + node.range().start
    }

    pub fn error(&self, node: Node, problem: impl std::fmt::Display) -> Error {
        self.file.error_at(self.at(node), problem)
    }

    /// Hands `take` each number in the elements `tag` of `parent`, and where it stands. They are read
    /// from the source, where each has a line.
    pub fn numbers(
        &self,
        parent: Node,
        tag: &'static str,
        mut take: impl FnMut(usize, f64),
    ) -> Result<()> {
        let mut file = self.file.clone();
        for piece in named(parent, tag).flat_map(|list| list.children()).filter(Node::is_text) {
            file.at = self.at(piece);
            while file.peek() != Some(b'<') {
                take(file.at, file.number().ok_or_else(|| file.expected("a number"))?);
            }
        }
        Ok(())
    }

    /// Fills `table` from the elements `tag` of `parent`, in which the child varies fastest.
    pub fn rows(
        &self,
        parent: Node,
        tag: &'static str,
        network: &Network,
        table: &mut Conditional,
    ) -> Result<()> {
        let mut row_starts = Vec::new();
        self.numbers(parent, tag, |at, number| {
            if table.values.len().is_multiple_of(table.width) {
                row_starts.push(at);
            }
            table.values.push(number);
        })?;
        network.check_size(&self.file, table)?;
        let mut rows = row_starts.into_iter().enumerate();
        rows.try_for_each(|(row, at)| network.normalise(&self.file, at, table, row))
    }
}

/// Whether XML has no way to write `c`.
pub(super) fn is_illegal(c: char) -> bool {
    matches!(c, '\0'..'\t' | '\u{b}' | '\u{c}' | '\u{e}'..' ' | '\u{fffe}' | '\u{ffff}')
}

pub(super) fn named<'a, 'b>(
    parent: Node<'a, 'b>,
    tag: &'static str,
) -> impl Iterator<Item = Node<'a, 'b>> {
    parent.children().filter(move |node| node.tag_name().name().eq_ignore_ascii_case(tag))
}

pub(super) fn texts(parent: Node, tag: &'static str) -> impl Iterator<Item = Cow<'static, str>> {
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
