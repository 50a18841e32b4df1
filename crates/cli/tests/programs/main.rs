//! The programs, run as a user runs them.

mod lm;

mod prob;
