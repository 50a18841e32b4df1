//! The `lm` program.
