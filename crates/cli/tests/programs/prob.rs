//! The `prob` program.
