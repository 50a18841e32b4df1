//! Without the feature `torch` there is nothing to build.

#[cfg(feature = "torch")]
mod shim;

fn main() {
    println!("cargo::rerun-if-changed=build");
    #[cfg(feature = "torch")]
    shim::compile();
}
