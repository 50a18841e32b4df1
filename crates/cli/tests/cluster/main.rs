//! The programs on real Spark and Open MPI, over loopback. `cargo xtask test --cluster` runs this.

#[cfg(feature = "mpi")]
mod mpi;
mod spark;
