//! The short and the long form of a named distribution.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Backend, Conditional, Named, Term};

impl<B: Backend> Display for Named<B> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_signature(f, &self.variables(), &self.given())?;
        if self.terms().len() > 1 {
            f.write_str(" = ")?;
            self.terms().try_for_each(|term| write!(f, "{term}"))?;
        }
        if f.alternate() {
            for term in self.terms().rev() {
                write!(f, "\n  {term}: {}", term.factor().family())?;
                term.factor().details().iter().try_for_each(|line| write!(f, "\n    {line}"))?;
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
        let given: Vec<_> = self.given().iter().map(String::as_str).collect();
        write_signature(f, &[self.variable()], &given)
    }
}

fn write_signature(f: &mut Formatter, variables: &[&str], given: &[&str]) -> fmt::Result {
    let bar = if given.is_empty() { "" } else { "|" };
    write!(f, "p({}{bar}{})", variables.join(","), given.join(","))
}
