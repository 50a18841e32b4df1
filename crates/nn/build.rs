//! Compiles the C++ that reaches what tch does not, and tells dependents where libtorch is.

use std::env;
use std::path::{Path, PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=src/cuda/shim.cpp");
    let lib =
        PathBuf::from(env::var_os("DEP_TCH_LIBTORCH_LIB").expect("torch-sys names its folder"));
    let lib = lib.canonicalize().expect("torch-sys has found libtorch");
    let root = lib.parent().expect("lib lies inside libtorch");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", lib.display());
    println!("cargo::metadata=libtorch_lib={}", lib.display());

    let mut shim = cc::Build::new();
    shim.cpp(true).std("c++20").opt_level(0).warnings(false).file("src/cuda/shim.cpp");
    shim.include(root.join("include"));
    if lib.join("libtorch_cuda.so").exists() {
        shim.define("WITH_CUDA", None);
        if let Some(headers) = cuda_headers(root) {
            shim.define("WITH_CUDA_HEADERS", None).include(headers);
            println!("cargo::rustc-link-lib=c10_cuda");
        }
    }
    shim.compile("credence_shim");
}

/// The wheels' headers beside libtorch, or else those of a CUDA toolkit.
fn cuda_headers(libtorch: &Path) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    let toolkit = PathBuf::from(env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into()));
    [libtorch.join("../nvidia/cu13/include"), toolkit.join("include")]
        .into_iter()
        .find(|folder| folder.join("crt/host_defines.h").exists())
}
