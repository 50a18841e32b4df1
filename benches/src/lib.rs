//! Criterion benchmarks, and our side of the comparisons with peers.
