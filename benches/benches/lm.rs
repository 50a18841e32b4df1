//! Benchmarks of `lm`.

fn main() {}
