//! The short and the long form of a named distribution.

use std::borrow::Borrow;
use std::fmt::{self, Debug, Display, Formatter};

use super::term::Body;
use super::{Backend, Conditional, Named, Term};

impl<B: Backend> Named<B> {
    /// Its letter and its variables, as in `p(a,x|z)`.
    pub fn signature(&self) -> String {
        signature(self.symbol(), &self.variables(), &self.given())
    }
}

impl<B: Backend> Display for Named<B> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.signature())?;
        if self.terms().len() > 1 {
            f.write_str(" = ")?;
            self.terms().try_for_each(|term| write!(f, "{term}"))?;
        }
        if f.alternate() {
            for term in self.terms().rev() {
                write!(f, "\n  {term}: {}", term.family())?;
                let details = match &term.body {
                    Body::Factor(factor) => factor.details(),
                    _ => term.parts().iter().map(|part| format!("{part:#}")).collect(),
                };
                let mut lines = details.iter().flat_map(|detail| detail.lines());
                lines.try_for_each(|line| write!(f, "\n    {line}"))?;
            }
        }
        Ok(())
    }
}

impl<B: Backend> Debug for Named<B> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl<B: Backend> Display for Term<B> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&signature(self.symbol, self.variables(), self.given()))
    }
}

fn signature<S: Borrow<str>>(symbol: char, variables: &[S], given: &[S]) -> String {
    let bar = if given.is_empty() { "" } else { "|" };
    format!("{symbol}({}{bar}{})", variables.join(","), given.join(","))
}
