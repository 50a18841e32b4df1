//! The reference experiments and their report.
