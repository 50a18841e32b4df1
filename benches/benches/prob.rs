//! Benchmarks of `prob`.

fn main() {}
