//! What takes the place of `splitter.rs` without the feature `subwords`.

use std::borrow::Cow;

pub(super) enum Splitter {}

impl Splitter {
    pub fn new(_file: &[u8]) -> Result<Self, String> {
        Err("a subword tokenizer needs the feature `subwords` of the crate `lm`".into())
    }

    pub fn split(&self, _line: &str, _pieces: &mut impl Sized) {
        match *self {}
    }

    pub fn join(&self, _pieces: &[Cow<str>]) -> Option<String> {
        match *self {}
    }
}
