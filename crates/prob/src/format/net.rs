//! Hugin's NET language, for discrete chance nodes.

use std::io::{self, Write};

use super::cursor::{Cursor, quote};
use super::identifiers::Spelling;
use super::network::{Conditional, Network};
use super::properties::{self, Properties};
use super::write_list;
use crate::model::clear_rounding_errors;
use crate::number::Shortest;
use crate::{FactorGraph, Format, Result};

/// Release 0.2.0's attribute for a variable's name, where that is no identifier.
const TRUE_NAME: &str = "credence_name";

pub(super) fn read(file: Cursor) -> Result<FactorGraph> {
    let mut reader = Reader { file, network: Network::default() };
    let in_class = reader.file.keyword("class");
    if in_class {
        reader.file.words_until(b'{', &mut Vec::new())?;
    }
    while if in_class { !reader.file.eat(b'}') } else { reader.file.peek().is_some() } {
        let at = reader.file.position();
        match &*reader.file.word()? {
            "net" => reader.attributes(|_, _| Ok(false))?,
            "discrete" => {}
            "node" => reader.node()?,
            "potential" => reader.potential()?,
            kind @ ("continuous" | "decision" | "utility" | "function" | "instance"
            | "temporal") => {
                let problem =
                    format!("`{kind}` nodes are not supported, only discrete chance nodes");
                return Err(reader.file.error_at(at, problem));
            }
            _ if in_class && reader.file.eat(b'=') => reader.file.skip_statement()?,
            _ => {
                reader.file.at = at;
                return Err(reader.file.expected("`node` or `potential`"));
            }
        }
    }
    if reader.file.peek().is_some() {
        return Err(reader.file.expected("the end of the file after its one class"));
    }
    reader.network.finish(&reader.file)
}

pub(super) fn write(graph: &FactorGraph, out: &mut impl Write) -> io::Result<()> {
    let spelling = Spelling::new(graph, Format::Net);
    writeln!(out, "net\n{{\n}}")?;
    for (id, variable) in graph.ids().zip(graph.variables()) {
        write!(out, "\nnode {}\n{{\n  states = (", spelling.variable(id))?;
        write_list(out, spelling.states(id).iter().map(|state| quote(state)), " ")?;
        writeln!(out, ");")?;
        let label = variable.annotation().label.as_deref().unwrap_or(variable.name());
        if label != spelling.variable(id) {
            writeln!(out, "  label = {};", quote(label))?;
        }
        if let Some([x, y]) = variable.annotation().position {
            writeln!(out, "  position = ({} {});", x.round() as i32, y.round() as i32)?;
        }
        for (key, value) in properties::of(graph, id, &spelling, Format::Net) {
            writeln!(out, "  {key} = {};", quote(&value))?;
        }
        writeln!(out, "}}")?;
    }
    for (child, table) in graph.ids().filter_map(|id| Some((id, graph.conditional(id)?))) {
        let bar = if table.parents().is_empty() { "" } else { " | " };
        write!(out, "\npotential ({}{bar}", spelling.variable(child))?;
        write_list(out, table.parents().iter().map(|&id| spelling.variable(id)), " ")?;
        write!(out, ")\n{{\n  data =")?;
        let (width, strides) = (graph.len_of(child), crate::model::strides(table.lens()));
        let blocks =
            || strides.iter().zip(table.lens()).map(|(stride, &len)| stride * usize::from(len));
        let edges =
            |position: usize| blocks().filter(|&block| position.is_multiple_of(block)).count();
        for (index, row) in table.values().chunks(width).enumerate() {
            write!(out, "\n    {}", "(".repeat(edges(index * width)))?;
            write_list(out, row.iter().map(|&p| Shortest(p)), " ")?;
            write!(out, "{}", ")".repeat(edges((index + 1) * width)))?;
        }
        writeln!(out, ";\n}}")?;
    }
    Ok(())
}

struct Reader<'a> {
    file: Cursor<'a>,
    network: Network,
}

impl Reader<'_> {
    /// Reads `{ key = value; ... }`. `value` returns whether it read the value for a key.
    fn attributes(&mut self, mut value: impl FnMut(&mut Self, &str) -> Result<bool>) -> Result<()> {
        self.file.expect(b'{')?;
        while !self.file.eat(b'}') {
            let key = self.file.word()?;
            self.file.expect(b'=')?;
            match value(self, &key)? {
                true => self.file.expect(b';')?,
                false => self.file.skip_statement()?,
            }
        }
        Ok(())
    }

    fn node(&mut self) -> Result<()> {
        let (at, identifier) = (self.file.position(), self.file.word()?);
        let (mut states, mut values) = (Vec::new(), Vec::new());
        let mut properties = Properties::default();
        self.attributes(|Self { file, .. }, key| {
            let list = match key {
                "states" => &mut states,
                "state_values" => &mut values,
                "position" => {
                    properties.annotation.position = file.clone().point();
                    return Ok(false);
                }
                "label" | "HR_Desc" | TRUE_NAME if file.peek() == Some(b'"') => {
                    let text = file.clone().word()?.into_owned();
                    match key {
                        "label" => properties.annotation.label = Some(text),
                        "HR_Desc" => properties.annotation.comment = Some(text),
                        _ => _ = properties.alias.insert(identifier.to_string(), text),
                    }
                    return Ok(false);
                }
                _ if key.starts_with("credence_") => {
                    return file.word().map(|value| properties.read(key, &value)).map(|()| true);
                }
                _ => return Ok(false),
            };
            file.expect(b'(')?;
            file.words_until(b')', list).map(|()| true)
        })?;
        // Hugin lets states go without labels. An interval node has one more value than states.
        let is_interval = values.len() == states.len() + 1;
        for (index, state) in states.iter_mut().enumerate().filter(|(_, s)| s.trim().is_empty()) {
            *state = match values.get(index) {
                Some(low) if is_interval => format!("{low}..{}", values[index + 1]).into(),
                Some(value) => value.clone(),
                None => index.to_string().into(),
            };
        }
        self.network.declare(&self.file, at, &identifier, &states, properties).map(drop)
    }

    fn potential(&mut self) -> Result<()> {
        let (at, mut family) = (self.file.position(), Vec::new());
        self.file.expect(b'(')?;
        let child = self.file.word()?;
        match self.file.eat(b'|') {
            true => self.file.words_until(b')', &mut family)?,
            false => self.file.expect(b')')?,
        }
        family.insert(0, child);
        let mut table = self.network.start(&self.file, at, &family)?;
        let (mut has_data, mut has_formula) = (false, false);
        self.attributes(|reader, key| {
            has_formula |= key == "model_data";
            has_data |= key == "data";
            if key == "data" { reader.data(&mut table).map(|()| true) } else { Ok(false) }
        })?;
        if !has_data && has_formula {
            return Err(self.file.error_at(at, "the table has a formula and no `data`; have Hugin generate the tables, and save it again"));
        } else if !has_data {
            table.values = vec![1.0 / table.width as f64; table.size];
        }
        self.network.check_size(&self.file, &table)?;
        self.network.add(table);
        Ok(())
    }

    /// Reads weights, and normalises each row. As in Hugin, the parentheses carry no meaning.
    fn data(&mut self, table: &mut Conditional) -> Result<()> {
        while self.file.peek() != Some(b';') {
            if self.file.eat(b'(') || self.file.eat(b')') {
                continue;
            }
            let weight = self.file.number().ok_or_else(|| self.file.expected("a number or `;`"))?;
            table.values.push(weight);
            if table.values.len().is_multiple_of(table.width) && table.values.len() <= table.size {
                let index = table.values.len() / table.width - 1;
                let row = &mut table.values[index * table.width..];
                clear_rounding_errors(row);
                let sum: f64 = row.iter().sum();
                if !(sum > 0.0 && sum.is_finite()) || row.iter().any(|&weight| weight < 0.0) {
                    let row = self.network.row_name(table, index);
                    return Err(self.file.error(format!(
                        "{row} needs finite weights of at least 0, and one above 0"
                    )));
                }
                if (sum - 1.0).abs() > 1e-12 {
                    row.iter_mut().for_each(|weight| *weight /= sum);
                }
            }
        }
        Ok(())
    }
}
