//! Model files: BIF, XMLBIF, Hugin NET and UAI.

mod bif;
mod cursor;
mod evidence;
mod net;
mod network;
mod properties;
mod uai;
mod xmlbif;

use std::io::{self, Write};
use std::path::Path;

use credence_files::Output;

use crate::{Error, FactorGraph, Result, Warning};
use cursor::{Cursor, Syntax};
pub use evidence::Evidence;

/// The largest model file that is read, once unpacked: 4 GB.
pub const MAX_FILE_BYTES: u64 = 4_000_000_000;

/// A format of model files. Each gives back the very numbers that were written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The Bayesian Interchange Format, `.bif`, as bnlearn and JavaBayes write it.
    Bif,
    /// XMLBIF 0.3: `.xml`, `.xmlbif` or `.bifxml`.
    XmlBif,
    /// Hugin's `.net`.
    Net,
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
            Some("uai") => Ok(Self::Uai),
            _ => Err(Error::Unknown {
                what: format!("`{}` names no format", path.as_ref().display()),
                hint: "; end it in .bif, .xml, .net or .uai".into(),
            }),
        }
    }

    /// What `graph` would lose in this format.
    pub fn warnings(self, graph: &FactorGraph) -> Vec<Warning> {
        let has_names = graph.ids().any(|id| graph[id].name() != id.index().to_string());
        let losses =
            [(has_names, Warning::NamesLost), (!graph.learnt.is_empty(), Warning::LearntArcsLost)];
        losses.into_iter().filter(|loss| self == Self::Uai && loss.0).map(|loss| loss.1).collect()
    }
}

impl FactorGraph {
    /// Reads a model in any [`Format`], which its content shows. The file may be compressed, and
    /// `-` is standard input.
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
        };
        let mut output = Output::create(&path)?;
        write(self, &mut output)
            .map_err(|cause| credence_files::Error::write(path.as_ref(), cause))?;
        Ok(output.commit()?)
    }
}

fn read(text: &str, path: &Path) -> Result<FactorGraph> {
    let text = text.trim_start_matches('\u{feff}');
    let cursor = |syntax| Cursor::new(text, path, syntax);
    let mut start = cursor(Syntax::Bif);
    match start.peek() {
        None => return Err(start.error("the file is empty")),
        Some(b'<') => return xmlbif::read(cursor(Syntax::Bare)),
        Some(b'%') => return net::read(cursor(Syntax::Net)),
        Some(_) => {}
    }
    match &*start.clone().word().unwrap_or_default().to_lowercase() {
        "network" | "variable" | "probability" => bif::read(cursor(Syntax::Bif)),
        "net" | "class" | "node" | "discrete" => net::read(cursor(Syntax::Net)),
        "markov" | "bayes" => uai::read(cursor(Syntax::Bare)),
        _ => Err(start.expected("the start of a model in BIF, XMLBIF, Hugin NET or UAI")),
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
