//! The `prob` program.

fn main() {}
