//! The `lm` program.

fn main() {}
