//! A formula as text and as LaTeX.

use std::fmt;

use super::{Formula, Integrand, Part};
use crate::dist::Distribution;

impl Formula {
    /// Its LaTeX, for maths mode.
    pub fn latex(&self) -> String {
        self.write(true)
    }

    fn write(&self, latex: bool) -> String {
        let mut text = String::new();
        for (weight, part) in &self.0 {
            text += match (text.is_empty(), *weight < 0.0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            if weight.abs() != 1.0 {
                text += &format!("{} ", weight.abs());
            }
            text += &if latex { part.latex() } else { part.text() };
        }
        text
    }
}

impl Part {
    fn text(&self) -> String {
        let (q, of, samples) = match self {
            Self::LnProb(p) => return format!("log {}", p.signature()),
            Self::Mean { over, of, samples } => (over.signature(), of, samples),
        };
        match of {
            Integrand::Formula(inner) => format!("E_{q}[{inner}]"),
            Integrand::Entropy => format!("H[{q}]"),
            Integrand::KlTo(p) => format!("KL[{q} || {}]", p.signature()),
            Integrand::Weights(p) => format!("E_{q}[log mean_{samples} {} / {q}]", p.signature()),
        }
    }

    fn latex(&self) -> String {
        let (q, of, samples) = match self {
            Self::LnProb(p) => return format!(r"\log {}", signature(p)),
            Self::Mean { over, of, samples } => (signature(over), of, samples),
        };
        let expectation = format!(r"\mathbb{{E}}_{{{q}}}");
        let (head, inside) = match of {
            Integrand::Formula(inner) => (expectation, inner.latex()),
            Integrand::Entropy => (r"\mathrm{H}".into(), q),
            Integrand::KlTo(p) => {
                (r"D_{\mathrm{KL}}".into(), format!(r"{q} \,\|\, {}", signature(p)))
            }
            Integrand::Weights(p) => {
                let mean = format!(r"\frac{{1}}{{{samples}}} \sum_{{k=1}}^{{{samples}}}");
                (expectation, format!(r"\log {mean} \frac{{{}}}{{{q}}}", signature(p)))
            }
        };
        format!(r"{head}\left[{inside}\right]")
    }
}

fn signature(p: &Distribution) -> String {
    let list = |names: Vec<&str>| names.into_iter().map(name).collect::<Vec<_>>().join(", ");
    let bar = if p.given().is_empty() { "" } else { r" \mid " };
    format!("{}({}{bar}{})", name(&p.symbol().to_string()), list(p.variables()), list(p.given()))
}

/// A letter, perhaps with digits as its subscript, or else upright text in which nothing is markup.
fn name(name: &str) -> String {
    const GREEK: &str =
        "alpha beta gamma delta epsilon eta theta lambda mu nu pi rho sigma tau phi psi omega";
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let subscript =
        if stem == name { String::new() } else { format!("_{{{}}}", &name[stem.len()..]) };
    if stem.len() == 1 && stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return format!("{stem}{subscript}");
    } else if GREEK.split(' ').any(|letter| letter == stem) {
        return format!(r"\{stem}{subscript}");
    }
    let escape = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!(r"\{c}"),
        '^' | '~' => format!(r"\{c}{{}}"),
        '\\' => r"\textbackslash{}".into(),
        _ => c.into(),
    };
    format!(r"\text{{{}}}", name.chars().map(escape).collect::<String>())
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.write(false))
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
