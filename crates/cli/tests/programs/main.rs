//! The programs, run as a user runs them.

mod lm;

mod prob;

#[cfg(unix)]
mod help;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod samples;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod streams;
#[cfg(unix)]
mod tables;
#[cfg(unix)]
mod writing;

mod forecast;

mod neural;

mod series;
