//! Building the levels of a trie from n-grams with given weights.

pub(crate) mod rows;
mod spilled;

pub(crate) use spilled::Spilled;
