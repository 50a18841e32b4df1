//! The four programs, which the wheel installs as scripts.
//!
//! Their sources are compiled in here, and not into `credence-cli`'s library, since the programs
//! `prob` and `lm` would then link libtorch wherever `nn` does.

#![expect(dead_code, reason = "each has a `main`")]
#![allow(clippy::duplicate_mod, reason = "`nn` and `cnp` share a file")]

#[path = "../../cli/src/bin/cnp/main.rs"]
mod cnp;
#[path = "../../cli/src/bin/lm/main.rs"]
mod lm;
#[path = "../../cli/src/bin/nn/main.rs"]
mod nn;
#[path = "../../cli/src/bin/prob/main.rs"]
mod prob;

use std::ffi::OsString;
use std::process::ExitCode;

use pyo3::prelude::*;

use crate::error::{Result, value_error};

/// Runs a program in this process, and gives its exit code. Call it once.
#[pyfunction]
pub fn run_program(name: &str, arguments: Vec<OsString>) -> Result<u8> {
    let run = match name {
        "prob" => prob::run,
        "lm" => lm::run,
        "nn" => nn::run,
        "cnp" => cnp::run,
        _ => return Err(value_error(format!("there is no program `{name}`"))),
    };
    Ok(u8::from(run(arguments) != ExitCode::SUCCESS))
}
