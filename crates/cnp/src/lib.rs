//! Neural processes, their tasks, and the exact Gaussian process to compare with.
