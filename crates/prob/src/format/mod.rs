//! Model files: BIF, XMLBIF, Hugin NET, XDSL, DNE, DSC and UAI. Also files of graphs and of evidence.

mod bif;
mod cursor;
mod dne;
mod dot;
mod dsc;
mod evidence;
mod identifiers;
mod net;
mod network;
mod properties;
mod structure;
mod uai;
mod xdsl;
mod xml;
mod xmlbif;

use std::io::{self, Write};
use std::path::Path;

use credence_files::Output;

use crate::{Error, FactorGraph, Result, Warning};
use cursor::{Cursor, Syntax};
pub use evidence::Evidence;
pub use structure::GraphFile;

/// The largest model file that is read, once unpacked: 4 GB.
pub const MAX_FILE_BYTES: u64 = 4_000_000_000;

/// The most states of all variables together, where a few bytes can ask for thousands.
const MAX_ALL_STATES: usize = 1 << 23;

/// A format in which models are written. Each gives back the very numbers that were written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The Bayesian Interchange Format, `.bif`, as bnlearn and JavaBayes write it.
    Bif,
    /// XMLBIF 0.3: `.xml`, `.xmlbif` or `.bifxml`.
    XmlBif,
    /// Hugin's `.net`.
    Net,
    /// GeNIe's `.xdsl`, the only one that holds a [noisy-MAX](crate::NoisyMax) as such.
    Xdsl,
    /// `.uai`, the only one for Markov fields. It has no names: variables and states get their
    /// indices.
    Uai,
}

impl Format {
    /// The format that a file's name asks for, before any `.gz` or `.zst`.
    pub fn of_name(path: impl AsRef<Path>) -> Result<Self> {
        let name =
            credence_files::without_compression(path.as_ref()).to_string_lossy().to_lowercase();
        match name.rsplit('.').next() {
            Some("bif") => Ok(Self::Bif),
            Some("xml" | "xmlbif" | "bifxml") => Ok(Self::XmlBif),
            Some("net") => Ok(Self::Net),
            Some("xdsl") => Ok(Self::Xdsl),
            Some("uai") => Ok(Self::Uai),
            _ => Err(Error::Unknown {
                what: format!("`{}` names no format that can be written", path.as_ref().display()),
                hint: "; end it in .bif, .xml, .net, .xdsl or .uai".into(),
            }),
        }
    }

    /// What `graph` would lose in this format.
    pub fn warnings(self, graph: &FactorGraph) -> Vec<Warning> {
        let has_names = graph.ids().any(|id| graph[id].name() != id.index().to_string());
        let is_special = |id| graph.noisy_max(id).is_some() || xdsl::function(graph, id).is_some();
        let added = graph.with_tables_only().variables().len() - graph.variables().len();
        let losses = [
            (self == Self::Uai && has_names, Warning::NamesLost),
            (self == Self::Uai && !graph.learnt.is_empty(), Warning::LearntArcsLost),
            (self != Self::Xdsl && added > 0, Warning::AuxiliaryVariables(added)),
            (self == Self::Xdsl && graph.ids().any(is_special), Warning::OnlyForGenie),
        ];
        losses.into_iter().filter(|loss| loss.0).map(|loss| loss.1).collect()
    }
}

impl FactorGraph {
    /// Reads a model in any [`Format`], in Netica's DNE or in Microsoft's DSC, as its content shows.
    /// The file may be compressed, and `-` is standard input.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        read(&credence_files::read_text(path, MAX_FILE_BYTES)?, path)
    }

    /// The same from text.
    ///
    /// ```
    /// let graph = prob::FactorGraph::parse(
    ///     "variable rain { type discrete [2] { yes, no }; }
    ///      probability (rain) { table 0.2, 0.8; }",
    /// )?;
    /// assert_eq!(graph.table("rain")?.values(), [0.2, 0.8]);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn parse(text: &str) -> Result<Self> {
        read(text, Path::new("the model"))
    }

    /// Writes the model in the format that the name asks for, compressed if it ends in `.gz` or
    /// `.zst`. An older file stays whole until the new one is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(&path, Format::of_name(&path)?)
    }

    /// The same in a given format. `-` is standard output.
    pub fn save_as(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let write: fn(&Self, &mut Output) -> io::Result<()> = match format {
            Format::Uai => uai::write,
            _ if !self.is_bayesian_network() => {
                return Err(Error::model(
                    "this format holds only Bayesian networks, with one conditional table for each \
                     variable; write UAI",
                ));
            }
            Format::Bif => bif::write,
            Format::XmlBif => xmlbif::write,
            Format::Net => net::write,
            Format::Xdsl => xdsl::write,
        };
        // The expansion that inference keeps may be older than the confirmation of an arc.
        let is_expanded = format != Format::Xdsl && self.noisy_children().next().is_some();
        let expanded = is_expanded.then(|| self.expanded(crate::model::LARGEST_EXPANSION));
        let mut output = Output::create(&path)?;
        write(expanded.as_ref().unwrap_or(self), &mut output)
            .map_err(|cause| credence_files::Error::write(path.as_ref(), cause))?;
        Ok(output.commit()?)
    }
}

fn read(text: &str, path: &Path) -> Result<FactorGraph> {
    let text = text.trim_start_matches('\u{feff}');
    let (read, syntax) = reader_of(text, path)?;
    read(Cursor::new(text, path, syntax))
}

type Reader = fn(Cursor) -> Result<FactorGraph>;

/// How to read a model that starts as `text` does.
fn reader_of(text: &str, path: &Path) -> Result<(Reader, Syntax)> {
    let mut start = Cursor::new(text, path, Syntax::Bif);
    match start.peek() {
        None => return Err(start.error("the file is empty")),
        Some(b'<') => return Ok((read_xml, Syntax::Bare)),
        Some(b'%') => return Ok((net::read, Syntax::Net)),
        Some(_) => {}
    }
    let mut after = start.clone();
    Ok(match &*after.word().unwrap_or_default().to_lowercase() {
        "network" | "variable" | "probability" => (bif::read, Syntax::Bif),
        "net" | "class" | "node" | "discrete" => (net::read, Syntax::Net),
        "markov" | "bayes" => (uai::read, Syntax::Bare),
        "bnet" => (dne::read, Syntax::Declarations),
        _ if after.keyword("network") => (dsc::read, Syntax::Declarations),
        _ => {
            return Err(start.expected(
                "the start of a model in BIF, XMLBIF, XDSL, Hugin NET, DNE, DSC or UAI",
            ));
        }
    })
}

fn read_xml(file: Cursor) -> Result<FactorGraph> {
    let xml = xml::Xml::parse(file)?;
    if xml.document.root_element().has_tag_name("smile") {
        xdsl::read(&xml)
    } else {
        xmlbif::read(&xml)
    }
}

/// Writes `items` with `separator` between them.
fn write_list(
    out: &mut impl Write,
    items: impl IntoIterator<Item = impl std::fmt::Display>,
    separator: &str,
) -> io::Result<()> {
    for (index, item) in items.into_iter().enumerate() {
        write!(out, "{}{item}", if index == 0 { "" } else { separator })?;
    }
    Ok(())
}

/// Writes a table's numbers, a row to a line.
fn write_rows(out: &mut impl Write, factor: &crate::Factor, indent: &str) -> io::Result<()> {
    for row in factor.values().chunks(factor.lens().last().map_or(1, |&len| len.into())) {
        out.write_all(indent.as_bytes())?;
        write_list(out, row.iter().copied().map(crate::number::Shortest), " ")?;
        writeln!(out)?;
    }
    Ok(())
}
