//! GeNIe's XDSL, with tables, deterministic nodes and noisy-MAX nodes.
//!
//! GeNIe wants parents before their children, and a noisy-MAX's absent state last. Where a model has
//! them otherwise, two properties record its own order.

use std::borrow::Cow;
use std::io::{self, Write};

use foldhash::HashMap;
use roxmltree::Node;

use super::identifiers::Spelling;
use super::network::Network;
use super::properties::{self, Properties};
use super::write_list;
use super::xml::{Xml, is_illegal, named, texts};
use crate::model::{bins, for_each_assignment};
use crate::number::Shortest;
use crate::{Factor, FactorGraph, Format, NoisyMax, Result, VarId};

/// The variable's index in the model.
const INDEX: &str = "credence_index";
/// The file lists its states backwards.
const REVERSED: &str = "credence_reversed";

pub(super) fn read(xml: &Xml) -> Result<FactorGraph> {
    let root = xml.document.root_element();
    if let Some(slices) = named(root, "dynamic").next() {
        return Err(xml.error(slices, "dynamic networks are not supported; have GeNIe unroll it"));
    }
    let property =
        |node, key| named(node, "property").find(|it: &Node| it.attribute("id") == Some(key));
    let mut nodes =
        Vec::from_iter(named(root, "nodes").flat_map(|it| it.children()).filter(Node::is_element));
    nodes.sort_by_cached_key(|&node| {
        property(node, INDEX).and_then(|it| it.text()?.trim().parse().ok()).unwrap_or(usize::MAX)
    });
    // Submodels nest their nodes' pictures.
    let pictures = named(root, "extensions")
        .flat_map(|it| it.descendants())
        .filter(|it| it.has_tag_name("node"));
    let pictures: HashMap<_, _> =
        pictures.filter_map(|it| Some((it.attribute("id")?, it))).collect();
    let is_reversed = nodes.iter().map(|&node| property(node, REVERSED).is_some()).collect();
    let is_from_agrum = named(root, "extensions")
        .flat_map(|it| named(it, "genie"))
        .any(|it| it.attribute("app").is_some_and(|app| app.starts_with("aGrUM")));
    let mut reader = Reader { xml, network: Network::default(), is_reversed, is_from_agrum };
    for (index, &node) in nodes.iter().enumerate() {
        reader.declare(node, pictures.get(identifier(node)).copied(), reader.is_reversed[index])?;
    }
    nodes.into_iter().try_for_each(|node| reader.define(node))?;
    reader.network.finish(&xml.file)
}

pub(super) fn write(graph: &FactorGraph, out: &mut impl Write) -> io::Result<()> {
    let is_reversed =
        graph.ids().map(|id| graph.noisy_max(id).is_some_and(|it| !it.absent_last)).collect();
    let writer = Writer { graph, spelling: Spelling::new(graph, Format::Xdsl), is_reversed };
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(out, "<smile version=\"1.0\" id=\"Network\" numsamples=\"10000\">\n\t<nodes>")?;
    let order = graph.parents_first();
    let is_reordered = !order.is_sorted();
    order.iter().try_for_each(|&id| writer.node(id, is_reordered, out))?;
    writeln!(out, "\t</nodes>\n\t<extensions>")?;
    writeln!(out, "\t\t<genie version=\"1.0\" app=\"Credence\" name=\"Network\">")?;
    let is_placed = graph.variables().iter().all(|it| it.annotation().position.is_some());
    let centres = (!is_placed).then(|| crate::draw::centres(graph)).flatten();
    for id in order {
        let in_grid = [id.index() % 50, id.index() / 50].map(|step| 150.0 * (step + 1) as f64);
        writer.picture(id, centres.as_ref().map_or(in_grid, |all| all[id.index()]), out)?;
    }
    writeln!(out, "\t\t</genie>\n\t</extensions>\n</smile>")
}

/// The table of a variable that is to be written as a deterministic node.
pub(super) fn function(graph: &FactorGraph, id: VarId) -> Option<&Factor> {
    let is_function = |table: &&Factor| table.values().iter().all(|&p| p == 0.0 || p == 1.0);
    graph.conditional(id).filter(|_| graph[id].annotation().is_deterministic).filter(is_function)
}

fn identifier<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute("id").unwrap_or_default()
}

/// A table over `scope` with the states of some variables in the opposite order.
fn reordered(
    values: &[f64],
    scope: &[VarId],
    graph: &FactorGraph,
    is_reversed: &[bool],
) -> Vec<f64> {
    if !scope.iter().any(|id| is_reversed[id.index()]) {
        return values.into();
    }
    let (lens, mut turned) = (graph.lens(scope), Vec::with_capacity(values.len()));
    for_each_assignment(&lens, |states| {
        let position = scope.iter().zip(&lens).zip(states).fold(0, |at, ((id, len), state)| {
            at * len + if is_reversed[id.index()] { len - 1 - state } else { *state }
        });
        turned.push(values[position]);
    });
    turned
}

struct Reader<'a> {
    xml: &'a Xml<'a>,
    network: Network,
    is_reversed: Vec<bool>,
    /// aGrUM lets the first parent vary fastest, where GeNIe lets the last.
    is_from_agrum: bool,
}

impl Reader<'_> {
    fn declare(&mut self, node: Node, picture: Option<Node>, is_reversed: bool) -> Result<()> {
        let (kind, name) = (node.tag_name().name(), identifier(node));
        if !matches!(kind, "cpt" | "deterministic" | "noisymax") {
            return Err(self.xml.error(node, format!(
                "`{name}` is a node of the type `{kind}`, and only cpt, deterministic and noisymax \
                 are supported; have GeNIe change its type, or discretize the network"
            )));
        }
        let mut properties = Properties::default();
        for property in named(node, "property") {
            properties.read(identifier(property), property.text().unwrap_or_default());
        }
        // The states of a numeric node need no identifiers.
        let (mut edges, mut points) = (Vec::new(), Vec::new());
        self.xml.numbers(node, "intervals", |_, edge| edges.push(edge))?;
        self.xml.numbers(node, "pointvalues", |_, point| points.push(point))?;
        let mut states = Vec::<Cow<str>>::new();
        for (index, state) in named(node, "state").enumerate() {
            states.push(
                match (identifier(state), edges.get(index..index + 2), points.get(index)) {
                    ("", Some(&[low, high]), _) => bins::name(low, high).into(),
                    ("", _, Some(&point)) => Shortest(point).to_string().into(),
                    (name, ..) => name.into(),
                },
            );
            let label =
                state.attribute("label").map(|label| (states[index].to_string(), label.into()));
            properties.state_labels.extend(label);
        }
        if is_reversed {
            states.reverse();
        }
        let annotation = &mut properties.annotation;
        let text = |tag| Some(named(picture?, tag).next()?.text()?.to_owned());
        (annotation.label, annotation.comment) = (text("name"), text("comment"));
        annotation.is_deterministic = kind == "deterministic";
        if let Some([left, top, right, bottom]) =
            text("position").and_then(|it| properties::numbers(&it))
        {
            annotation.position = Some([left.midpoint(right), top.midpoint(bottom)]);
            annotation.size = Some([right - left, bottom - top]);
        }
        self.network.declare(&self.xml.file, self.xml.at(node), name, &states, properties).map(drop)
    }

    fn define(&mut self, node: Node) -> Result<()> {
        let (file, at) = (&self.xml.file, self.xml.at(node));
        let parents = String::from_iter(texts(node, "parents"));
        let family = [identifier(node)].into_iter().chain(parents.split_whitespace());
        let mut family = Vec::from_iter(family.map(Cow::from));
        if self.is_from_agrum {
            family[1..].reverse();
        }
        if node.has_tag_name("noisymax") {
            let (child, parents) = self.network.family(file, at, &family)?;
            let noisy = self.noisy_max(node, child, parents)?;
            return self.network.add_noisy(file, at, child, noisy);
        }
        let mut table = self.network.start(file, at, &family)?;
        if node.has_tag_name("cpt") {
            self.xml.rows(node, "probabilities", &self.network, &mut table)?;
        } else {
            let (results, child) = (
                String::from_iter(texts(node, "resultingstates")),
                &self.network.graph[table.child],
            );
            let states = results.split_whitespace().map(|name| child.named_state(name));
            let states =
                states.collect::<Result<Vec<_>>>().map_err(|error| file.error_at(at, error))?;
            self.network.set_function(file, &mut table, &states)?;
        }
        let scope = [&table.parents[..], &[table.child]].concat();
        table.values = reordered(&table.values, &scope, &self.network.graph, &self.is_reversed);
        self.network.add(table);
        Ok(())
    }

    /// `strengths` lists each parent's states, with the inactive one last. `parameters` has a row for
    /// each of those in that order, and then the leak.
    fn noisy_max(&self, node: Node, child: VarId, parents: Vec<VarId>) -> Result<NoisyMax> {
        let (graph, mut strengths, mut parameters) = (&self.network.graph, Vec::new(), Vec::new());
        self.xml.numbers(node, "strengths", |_, state| strengths.push(state))?;
        self.xml.numbers(node, "parameters", |_, p| parameters.push(p))?;
        let (width, rows) = (graph.len_of(child), graph.lens(&parents).iter().sum::<usize>());
        if strengths.len() != rows || parameters.len() != (rows + 1) * width {
            return Err(self.xml.error(
                node,
                format!(
                    "`{}` has {} strengths and {} parameters, but needs {rows} and {}",
                    identifier(node),
                    strengths.len(),
                    parameters.len(),
                    (rows + 1) * width
                ),
            ));
        }
        let (mut start, mut effects) = (0, Vec::new());
        for &parent in &parents {
            let mut order = Vec::from_iter(start..start + graph.len_of(parent));
            order.sort_by(|&a, &b| strengths[a].total_cmp(&strengths[b]));
            if !order.iter().zip(0_u32..).all(|(&at, state)| strengths[at] == f64::from(state)) {
                let (name, parent) = (identifier(node), graph[parent].name());
                let problem =
                    format!("the strengths of `{name}` must list each state of `{parent}` once");
                return Err(self.xml.error(node, problem));
            }
            let effect = Vec::from_iter(
                order.iter().flat_map(|at| &parameters[at * width..][..width]).copied(),
            );
            effects.push(reordered(&effect, &[parent, child], graph, &self.is_reversed));
            start += order.len();
        }
        let leak = reordered(&parameters[rows * width..], &[child], graph, &self.is_reversed);
        Ok(NoisyMax { leak, parents, effects, absent_last: !self.is_reversed[child.index()] })
    }
}

struct Writer<'a> {
    graph: &'a FactorGraph,
    spelling: Spelling,
    is_reversed: Vec<bool>,
}

impl Writer<'_> {
    fn node(&self, id: VarId, is_reordered: bool, out: &mut impl Write) -> io::Result<()> {
        let Self { graph, spelling, is_reversed } = self;
        let is_function = function(graph, id).is_some();
        let kind = match graph.noisy_max(id) {
            Some(_) => "noisymax",
            None if is_function => "deterministic",
            None => "cpt",
        };
        writeln!(out, "\t\t<{kind} id=\"{}\">", spelling.variable(id))?;
        let mut states = Vec::from_iter(spelling.states(id).iter().enumerate());
        if is_reversed[id.index()] {
            states.reverse();
        }
        for (index, identifier) in states {
            let label = graph[id].annotation().state_labels.get(index).filter(|it| !it.is_empty());
            match label.unwrap_or(&graph[id].states()[index]) {
                label if label == identifier => {
                    writeln!(out, "\t\t\t<state id=\"{identifier}\" />")?
                }
                label => writeln!(
                    out,
                    "\t\t\t<state id=\"{identifier}\" label=\"{}\" />",
                    escape(label)
                )?,
            }
        }
        if !graph.parents(id).is_empty() {
            element(out, "parents", graph.parents(id).iter().map(|&id| spelling.variable(id)))?;
        }
        if let Some(noisy) = graph.noisy_max(id) {
            self.noisy_max(id, noisy, out)?;
        } else if let Some(table) = graph.conditional(id) {
            let values = reordered(table.values(), table.variables(), graph, is_reversed);
            let cells = values.iter().zip(spelling.states(id).iter().cycle());
            match is_function {
                true => {
                    element(out, "resultingstates", cells.filter(|it| *it.0 > 0.0).map(|it| it.1))?
                }
                false => element(out, "probabilities", values.iter().copied().map(Shortest))?,
            }
        }
        let mut properties = properties::of(graph, id, spelling, Format::Xdsl);
        properties.extend(is_reordered.then(|| (INDEX, id.index().to_string())));
        properties.extend(is_reversed[id.index()].then(|| (REVERSED, "true".into())));
        for (key, value) in properties {
            writeln!(out, "\t\t\t<property id=\"{key}\">{value}</property>")?;
        }
        writeln!(out, "\t\t</{kind}>")
    }

    fn noisy_max(&self, child: VarId, noisy: &NoisyMax, out: &mut impl Write) -> io::Result<()> {
        let turn =
            |values, scope: &[VarId]| reordered(values, scope, self.graph, &self.is_reversed);
        let (mut strengths, mut parameters) = (Vec::new(), Vec::new());
        let inactive = reordered(&noisy.no_effect(), &[child], self.graph, &self.is_reversed);
        for (&parent, effect) in noisy.parents.iter().zip(&noisy.effects) {
            let effect = turn(effect, &[parent, child]);
            let mut rows = Vec::from_iter(effect.chunks(inactive.len()).enumerate());
            rows.sort_by_key(|(_, row)| **row == inactive);
            strengths.extend(rows.iter().map(|row| row.0));
            parameters.extend(rows.iter().flat_map(|row| row.1));
        }
        parameters.extend(turn(&noisy.leak, &[child]));
        element(out, "strengths", strengths)?;
        element(out, "parameters", parameters.into_iter().map(Shortest))
    }

    /// `centre` is for a node that has no position of its own.
    fn picture(&self, id: VarId, centre: [f64; 2], out: &mut impl Write) -> io::Result<()> {
        let (variable, annotation) = (&self.graph[id], self.graph[id].annotation());
        let label = annotation.label.as_deref().unwrap_or(variable.name());
        writeln!(out, "\t\t\t<node id=\"{}\">", self.spelling.variable(id))?;
        writeln!(out, "\t\t\t\t<name>{}</name>", escape(label))?;
        writeln!(
            out,
            "\t\t\t\t<interior color=\"e5f6f7\" />\n\t\t\t\t<outline color=\"000080\" />"
        )?;
        writeln!(out, "\t\t\t\t<font color=\"000000\" name=\"Arial\" size=\"8\" />")?;
        let [x, y] = annotation.position.unwrap_or(centre);
        let fitting = 24.0 + 6.0 * label.chars().count().clamp(4, 24) as f64;
        let [width, height] = annotation.size.unwrap_or([fitting, 36.0]).map(|side| 0.5 * side);
        let [left, top, right, bottom] =
            [x - width, y - height, x + width, y + height].map(|it| it.round() as i32);
        writeln!(out, "\t\t\t\t<position>{left} {top} {right} {bottom}</position>")?;
        if let Some(comment) = &annotation.comment {
            writeln!(out, "\t\t\t\t<comment>{}</comment>", escape(comment))?;
        }
        writeln!(out, "\t\t\t</node>")
    }
}

/// pgmpy splits a list at single spaces.
fn element(
    out: &mut impl Write,
    tag: &str,
    items: impl IntoIterator<Item: std::fmt::Display>,
) -> io::Result<()> {
    write!(out, "\t\t\t<{tag}>")?;
    write_list(out, items, " ")?;
    writeln!(out, "</{tag}>")
}

fn escape(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(&text.replace(is_illegal, " ")).into()
}
