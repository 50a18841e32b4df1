//! XMLBIF 0.3.

use std::io::{self, Write};

use super::identifiers::Spelling;
use super::network::Network;
use super::properties::{self, Properties};
use super::write_rows;
use super::xml::{Xml, is_illegal, named, texts};
use crate::{FactorGraph, Format, Result};

pub(super) fn read(xml: &Xml) -> Result<FactorGraph> {
    let (file, at) = (&xml.file, |node| xml.at(node));
    let roots: Vec<_> = named(xml.document.root_element(), "NETWORK").collect();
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
            file,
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
        let mut table = network.start(file, at(definition), &family)?;
        xml.rows(definition, "TABLE", &network, &mut table)?;
        network.add(table);
    }
    network.finish(file)
}

pub(super) fn write(graph: &FactorGraph, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(out, "<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>unknown</NAME>")?;
    let spelling = Spelling::new(graph, Format::XmlBif);
    for (id, variable) in graph.ids().zip(graph.variables()) {
        writeln!(out, "<VARIABLE TYPE=\"nature\">")?;
        write_element(out, "NAME", variable.name())?;
        variable.states().iter().try_for_each(|state| write_element(out, "OUTCOME", state))?;
        for (key, value) in properties::of(graph, id, &spelling, Format::XmlBif) {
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
    if name.contains(|c| is_illegal(c) || c == '\r') || name.trim() != name {
        return Err(io::Error::other(format!("XMLBIF cannot hold the name {name:?}; write BIF")));
    }
    writeln!(out, "  <{tag}>{}</{tag}>", html_escape::encode_text(name))
}
