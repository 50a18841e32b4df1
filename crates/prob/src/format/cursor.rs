//! The words, numbers and punctuation of a model file, and errors that give their line.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use crate::{Error, Result};

/// What lies between tokens besides white space.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// Commas, and comments as in C++.
    Bif,
    /// Commas, and comments from `%` on.
    Net,
    /// As [`Bif`](Self::Bif), and the signs of an assignment end a word: DNE and DSC.
    Declarations,
    /// As [`Bif`](Self::Bif), and comments from `#` on.
    Dot,
    Bare,
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    pub path: &'a Path,
    syntax: Syntax,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, path: &'a Path, syntax: Syntax) -> Self {
        Self { text, at: 0, path, syntax }
    }

    /// Moves to the next token, and returns its first byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                b',' if self.syntax != Syntax::Bare => self.at += 1,
                b'/' | b'%' | b'#' | 0xc2 if self.skip_comment() => {}
                byte => return Some(byte),
            }
        }
    }

    /// Where the next token starts.
    pub fn position(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// Passes `mark` if it comes next.
    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(format!("`{}`", mark as char))) }
    }

    /// Passes the bare word `keyword`, in any letter case, if it comes next.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let start = self.position();
        let rest = &self.text.as_bytes()[start..];
        let found = rest.split_at_checked(keyword.len()).is_some_and(|(word, after)| {
            let goes_on = after.first().is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'_');
            word.eq_ignore_ascii_case(keyword.as_bytes()) && !goes_on
        });
        self.at += if found { keyword.len() } else { 0 };
        found
    }

    /// A bare word, or text in double quotes.
    #[inline]
    pub fn word(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() == Some(b'"') {
            return self.quoted();
        }
        let rest = &self.text[self.at..];
        let others: &[u8] = match self.syntax {
            Syntax::Net => b"=%",
            Syntax::Declarations => b"=:[]",
            _ => b"",
        };
        let ends = |byte| ends_word(byte) || others.contains(&byte);
        match rest.bytes().position(ends).unwrap_or(rest.len()) {
            0 => Err(self.expected("a name")),
            len => {
                self.at += len;
                Ok(rest[..len].trim_end_matches('\u{a0}').into())
            }
        }
    }

    /// The words up to `close`, which is passed too.
    pub fn words_until(&mut self, close: u8, words: &mut Vec<Cow<'a, str>>) -> Result<()> {
        words.clear();
        while !self.eat(close) {
            words.push(
                self.word().map_err(|_| self.expected(format!("a name or `{}`", close as char)))?,
            );
        }
        Ok(())
    }

    /// A number, if one comes next.
    #[inline]
    pub fn number(&mut self) -> Option<f64> {
        self.peek()?;
        let rest = &self.text.as_bytes()[self.at..];
        let (value, len) = match rest {
            // Most entries of large tables are this.
            [b'0', b'.', b'0', b',', ..] => (0.0, 3),
            _ => fast_float2::parse_partial(rest).ok()?,
        };
        let runs_on =
            rest.get(len).is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'.' || b == b'-');
        self.at += if runs_on { 0 } else { len };
        // Adding 0 makes -0 plain 0.
        (!runs_on).then_some(value + 0.0)
    }

    /// A whole number of at most `limit`, which `what` describes.
    pub fn count(&mut self, what: &str, limit: usize) -> Result<usize> {
        let start = self.position();
        match self.number() {
            Some(value) if value.fract() == 0.0 && (0.0..=limit as f64).contains(&value) => {
                Ok(value as usize)
            }
            _ => {
                self.at = start;
                Err(self.expected(format!("{what}, from 0 to {limit}")))
            }
        }
    }

    /// Passes everything up to a semicolon that is not in quotes.
    pub fn skip_statement(&mut self) -> Result<()> {
        loop {
            match self.text.as_bytes().get(self.at) {
                None => return Err(self.expected("`;`")),
                Some(b';') => return self.expect(b';'),
                Some(b'"') => drop(self.quoted()?),
                Some(b'%') if self.skip_comment() => {}
                Some(_) => self.at += 1,
            }
        }
    }

    /// Passes everything up to a semicolon or to the end of a block, whichever ends a declaration.
    pub fn skip_declaration(&mut self) -> Result<()> {
        let mut depth = 0_usize;
        loop {
            match self.peek() {
                Some(b'"') => drop(self.quoted()?),
                None => return Err(self.expected("`;` or `}`")),
                Some(b'}') if depth == 0 => return Err(self.expected("`;`")),
                Some(byte) => {
                    self.at = self.text.ceil_char_boundary(self.at + 1);
                    depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                    if depth == 0 && matches!(byte, b';' | b'}') {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Two finite numbers in parentheses, if they come next.
    pub fn point(&mut self) -> Option<[f64; 2]> {
        self.eat(b'(').then_some(())?;
        let point = [self.number()?, self.number()?];
        (self.eat(b')') && point.iter().all(|it| it.is_finite())).then_some(point)
    }

    /// Reads `count` numbers and a semicolon.
    pub fn probabilities(&mut self, count: usize, numbers: &mut Vec<f64>) -> Result<()> {
        let at = self.position();
        numbers.clear();
        numbers.extend(std::iter::from_fn(|| self.number()));
        if !self.eat(b';') {
            return Err(self.expected("a number or `;`"));
        }
        if numbers.len() != count {
            let problem = format!("expected {count} probabilities, but found {}", numbers.len());
            return Err(self.error_at(at, problem));
        }
        Ok(())
    }

    /// An error about what stands at the cursor.
    pub fn expected(&self, what: impl Display) -> Error {
        match self.text[self.at..].split_whitespace().next() {
            Some(found) => self.error(format!("expected {what}, but found `{found:.40}`")),
            None => self.error(format!("expected {what}, but the file ends; is it cut off?")),
        }
    }

    pub fn error(&self, problem: impl Display) -> Error {
        self.error_at(self.at, problem)
    }

    pub fn error_at(&self, position: usize, problem: impl Display) -> Error {
        let before = &self.text.as_bytes()[..position];
        let [feeds, returns] = b"\n\r".map(|end| memchr::memchr_iter(end, before).count());
        self.error_in_line(1 + feeds.max(returns), problem)
    }

    pub fn error_in_line(&self, line: usize, problem: impl Display) -> Error {
        credence_files::Error::at_line(self.path, line as u64, problem.to_string()).into()
    }

    /// Passes a comment or a no-break space, if one starts here.
    #[cold]
    fn skip_comment(&mut self) -> bool {
        let rest = &self.text.as_bytes()[self.at..];
        let end = match (self.syntax, rest) {
            (Syntax::Bif | Syntax::Declarations | Syntax::Dot, [b'/', b'/', ..])
            | (Syntax::Net, [b'%', ..])
            | (Syntax::Dot, [b'#', ..]) => memchr::memchr2(b'\n', b'\r', rest),
            (Syntax::Bif | Syntax::Declarations | Syntax::Dot, [b'/', b'*', inside @ ..]) => {
                memchr::memmem::find(inside, b"*/").map(|end| end + 4)
            }
            (_, [0xc2, 0xa0, ..]) => Some(2),
            _ => return false,
        };
        self.at += end.unwrap_or(rest.len());
        true
    }

    fn quoted(&mut self) -> Result<Cow<'a, str>> {
        let (inside, mut text) = (&self.text[self.at + 1..], String::new());
        let mut chars = inside.char_indices().peekable();
        while let Some((offset, c)) = chars.next() {
            if c == '"' {
                self.at += offset + 2;
                return Ok(text.into());
            }
            // Netica wraps a long text, and marks with `\|` where the indentation ends.
            if c == '\\' && self.syntax == Syntax::Declarations {
                let is_wrapped = matches!(chars.peek(), Some((_, '\n' | '\r')));
                while is_wrapped
                    && chars.next_if(|next| matches!(next.1, '\n' | '\r' | '\t')).is_some()
                {
                }
                if is_wrapped || chars.next_if(|next| next.1 == '|').is_some() {
                    continue;
                }
            }
            let escape = ESCAPES
                .iter()
                .find(|pair| c == '\\' && chars.next_if(|next| next.1 == pair.1).is_some());
            text.push(escape.map_or(c, |pair| pair.0));
        }
        Err(self.error("a quotation mark opens here and never closes"))
    }
}

/// Characters, and what stands for them after a backslash.
const ESCAPES: [(char, char); 4] = [('"', '"'), ('\\', '\\'), ('\n', 'n'), ('\r', 'r')];

/// `text` in quotes, as [`Cursor::word`] reads it.
pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match ESCAPES.iter().find(|pair| pair.0 == c) {
            Some(&(_, letter)) => quoted.extend(['\\', letter]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}

#[inline]
fn ends_word(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b',' | b';' | b'{' | b'}' | b'(' | b')' | b'|' | b'"')
}
