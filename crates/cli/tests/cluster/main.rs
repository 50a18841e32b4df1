//! The programs on real Spark and Open MPI, over loopback. `cargo xtask test --cluster` runs this.

mod spark;
