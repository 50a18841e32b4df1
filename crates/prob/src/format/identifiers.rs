//! Identifiers for the names that other programs would reject in a format, such as `<39.3` in BIF.
//! The true names go into [properties](super::properties), from which we restore them.

use foldhash::HashSet;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{FactorGraph, Format, VarId};

/// Words that pyAgrum takes for syntax wherever they stand.
const BIF_KEYWORDS: [&str; 8] =
    ["default", "discrete", "network", "probability", "property", "table", "type", "variable"];
const NET_KEYWORDS: [&str; 9] =
    ["class", "continuous", "data", "decision", "discrete", "net", "node", "potential", "states"];

/// How a file spells each variable and each state.
pub(super) struct Spelling {
    variables: Vec<String>,
    states: Vec<Vec<String>>,
}

impl Spelling {
    pub fn new(graph: &FactorGraph, format: Format) -> Self {
        let is_name = |name: &str| match format {
            Format::Bif => is_bif_word(name),
            Format::Net => {
                is_word(name, |c| c.is_ascii_alphanumeric()) && !NET_KEYWORDS.contains(&name)
            }
            Format::Xdsl => is_word(name, char::is_alphanumeric) && !name.starts_with('_'),
            _ => true,
        };
        let is_state = |name: &str| match format {
            Format::Bif => {
                is_name(name) || name.parse::<i32>().is_ok_and(|it| it.to_string() == name)
            }
            Format::Net => name.chars().all(|c| c.is_ascii_graphic() && !"\"\\,()".contains(c)),
            _ => is_name(name),
        };
        let variables = graph.variables();
        let states = variables
            .iter()
            .map(|it| spelt(&Vec::from_iter(it.states().iter().map(String::as_str)), is_state));
        Self {
            variables: spelt(&Vec::from_iter(variables.iter().map(|it| it.name())), is_name),
            states: states.collect(),
        }
    }

    pub fn variable(&self, id: VarId) -> &str {
        &self.variables[id.index()]
    }

    pub fn states(&self, id: VarId) -> &[String] {
        &self.states[id.index()]
    }
}

fn is_word(name: &str, is_part: impl Fn(char) -> bool) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| is_part(c) || c == '_')
}

/// It may start with digits, as long as it cannot be taken for a number.
fn is_bif_word(name: &str) -> bool {
    let rest = name.trim_start_matches(|c: char| c.is_ascii_digit());
    is_word(rest, |c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'))
        && (rest == name || !rest.starts_with(['e', 'E']))
        && !BIF_KEYWORDS.contains(&name)
}

/// Each name that `is_kept` accepts, and an identifier of its own for each other one.
fn spelt(names: &[&str], is_kept: impl Fn(&str) -> bool) -> Vec<String> {
    if names.iter().all(|name| is_kept(name)) {
        return names.iter().map(|&name| name.into()).collect();
    }
    let mut taken: HashSet<_> = names.iter().map(|&name| name.to_owned()).collect();
    let spell = |(index, &name): (usize, &&str)| {
        if is_kept(name) {
            return name.into();
        }
        let mut word = identifier(name);
        while !is_kept(&word) || !taken.insert(word.clone()) {
            word += &format!("_{index}");
        }
        word
    };
    names.iter().enumerate().map(spell).collect()
}

/// ASCII letters, digits and underscores, which still tell what a bin holds: `lt_39_3` for `<39.3`.
fn identifier(name: &str) -> String {
    const SIGNS: [(&str, &str); 6] =
        [("<=", "le_"), (">=", "ge_"), ("<", "lt_"), (">", "gt_"), ("..", "_to_"), ("+", "_plus")];
    let (mut word, spelt) =
        (String::new(), SIGNS.iter().fold(name.to_owned(), |text, it| text.replace(it.0, it.1)));
    for c in spelt.nfkd().filter(|&c| !is_combining_mark(c)) {
        match c {
            '-' if word.is_empty() || word.ends_with('_') => word += "minus_",
            _ if c.is_ascii_alphanumeric() => word.push(c),
            _ if c.is_alphanumeric() => word += &format!("u{:04x}", u32::from(c)),
            _ => word.push('_'),
        }
    }
    if word.starts_with(|c: char| c.is_ascii_alphabetic()) { word } else { format!("x{word}") }
}
