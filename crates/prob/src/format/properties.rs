//! What a format has no syntax for, as properties of its variables: true names, labels, and what a
//! learnt network remembers of its training.
//!
//! BIF, XMLBIF, NET and XDSL all let a variable have properties, which other programs pass over.
//! Parsers disagree about quoting, so a value is a list of percent-encoded words.

use std::borrow::Cow;

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::identifiers::Spelling;
use crate::model::Origin;
use crate::number::Shortest;
use crate::{Annotation, FactorGraph, Format, Result, VarId, Variable};

const STATES: &str = "credence_states";
const RANGE: &str = "credence_range";
const LEARNT_PARENTS: &str = "credence_learnt_parents";
const ALIAS: &str = "credence_alias";
const STATE_ALIASES: &str = "credence_state_aliases";
const LABEL: &str = "credence_label";
const STATE_LABELS: &str = "credence_state_labels";
const COMMENT: &str = "credence_comment";
const SIZE: &str = "credence_size";
/// As JavaBayes and Weka write it.
const POSITION: &str = "position";

/// The properties of one variable, as they are read.
#[derive(Default)]
pub(super) struct Properties {
    origin: Option<Origin>,
    learnt_parents: Vec<String>,
    /// The true name for an identifier. One that was changed in another program stays changed.
    pub alias: HashMap<String, String>,
    state_aliases: HashMap<String, String>,
    /// By the identifier of the state.
    pub state_labels: HashMap<String, String>,
    pub annotation: Annotation,
}

impl Properties {
    /// Takes note of a property, if it is one of ours.
    pub fn read(&mut self, key: &str, value: &str) {
        let decoded = |word| percent_decode_str(word).decode_utf8_lossy().into_owned();
        let words = || Vec::from_iter(value.split_whitespace().map(decoded));
        let pairs = || words().as_chunks().0.iter().map(|[a, b]| (a.clone(), b.clone())).collect();
        match key {
            STATES => self.origin = Some(Origin::Categories),
            RANGE => self.origin = numbers(value).map(Origin::Bins),
            LEARNT_PARENTS => self.learnt_parents = words(),
            ALIAS => self.alias = pairs(),
            STATE_ALIASES => self.state_aliases = pairs(),
            LABEL => self.annotation.label = words().pop(),
            STATE_LABELS => self.state_labels = pairs(),
            COMMENT => self.annotation.comment = words().pop(),
            SIZE => self.annotation.size = numbers(value),
            POSITION => self.annotation.position = numbers(value),
            _ => {}
        }
    }

    /// The same for the text `key = value`.
    pub fn read_assignment(&mut self, text: &str) {
        if let Some((key, value)) = text.trim().trim_matches('"').split_once('=') {
            self.read(key.trim(), value);
        }
    }

    pub fn has_learnt(&self, parent: &Variable) -> bool {
        self.learnt_parents.iter().any(|name| name == parent.name())
    }

    /// The variable that the file `declared`, with its true names and all else that is known of it.
    pub fn restore(&self, declared: &Variable) -> Result<Variable> {
        let mut variable = declared.clone();
        if !self.alias.is_empty() || !self.state_aliases.is_empty() {
            let states =
                declared.states().iter().map(|it| self.state_aliases.get(it).unwrap_or(it));
            variable = Variable::new(
                self.alias.get(declared.name()).map_or(declared.name(), |it| it),
                states,
            )?;
        }
        let adds_to = |text: &str, name: &str| !text.trim().is_empty() && text != name;
        let mut annotation = self.annotation.clone();
        annotation.label.take_if(|label| !adds_to(label, variable.name()));
        annotation.comment.take_if(|comment| !adds_to(comment, ""));
        let labels = declared.states().iter().zip(variable.states()).map(|(identifier, state)| {
            self.state_labels.get(identifier).filter(|label| adds_to(label, state))
        });
        if labels.clone().any(|label| label.is_some()) {
            annotation.state_labels =
                labels.map(|label| label.cloned().unwrap_or_default()).collect();
        }
        Ok(variable
            .with_origin(self.origin.unwrap_or(Origin::Declared))
            .with_annotation(annotation))
    }
}

/// The keys and values to write for a variable, beside what `format` has syntax for.
pub(super) fn of(
    graph: &FactorGraph,
    id: VarId,
    spelling: &Spelling,
    format: Format,
) -> Vec<(&'static str, String)> {
    let (variable, identifiers) = (&graph[id], spelling.states(id));
    let pair = |[x, y]: [f64; 2]| format!("{} {}", Shortest(x), Shortest(y));
    let learnt = graph.parents(id).iter().filter(|&&parent| graph.learnt.contains(&(parent, id)));
    let mut all = vec![
        match variable.origin() {
            Origin::Declared => (STATES, String::new()),
            Origin::Categories => (STATES, "learnt".into()),
            Origin::Bins(range) => (RANGE, pair(range)),
        },
        (LEARNT_PARENTS, words(learnt.map(|&parent| graph[parent].name()))),
        (ALIAS, differing(&[spelling.variable(id).into()], &[variable.name().into()])),
        (STATE_ALIASES, differing(identifiers, variable.states())),
    ];
    let Annotation { label, state_labels, comment, position, size, .. } = variable.annotation();
    if format != Format::Xdsl {
        all.push((STATE_LABELS, differing(identifiers, state_labels)));
        all.push((COMMENT, words(comment.as_deref())));
        all.extend(size.map(|size| (SIZE, pair(size))));
    }
    if !matches!(format, Format::Xdsl | Format::Net) {
        all.push((LABEL, words(label.as_deref())));
        all.extend(
            position.map(|[x, y]| (POSITION, format!("({}, {})", Shortest(x), Shortest(y)))),
        );
    }
    all.retain(|(_, value)| !value.is_empty());
    all
}

/// The `N` finite numbers in a text such as `(1, 2)`.
pub(super) fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    let words =
        text.split(|c: char| c.is_whitespace() || "(,)".contains(c)).filter(|it| !it.is_empty());
    let numbers = words.map(|word| word.parse().ok().filter(|x: &f64| x.is_finite()));
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Each identifier, followed by its text, where that is another and not empty.
fn differing(identifiers: &[String], texts: &[String]) -> String {
    let pairs = identifiers.iter().zip(texts).filter(|(id, text)| id != text && !text.is_empty());
    words(pairs.flat_map(|(identifier, text)| [identifier.as_str(), text]))
}

fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-');
    Vec::from_iter(texts.into_iter().map(|text| Cow::from(utf8_percent_encode(text, ENCODED))))
        .join(" ")
}
