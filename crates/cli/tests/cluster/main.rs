//! The programs on real Spark and Open MPI, over loopback. `cargo xtask test --cluster` runs this.

mod manual;
#[cfg(all(feature = "mpi", feature = "torch"))]
mod mpi;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../programs/samples.rs"]
mod samples;
#[path = "../programs/shell.rs"]
mod shell;
mod spark;
