//! Gives this crate's tests their run path to libtorch.

fn main() {
    let folder = std::env::var("DEP_CREDENCE_NN_LIBTORCH_LIB").expect("nn names the folder");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
}
