//! Compiles the C++ that reaches what tch does not, and tells dependents where libtorch is.

use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn compile() {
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
    if let Some(major) = cuda_major_version(&lib) {
        shim.define("WITH_CUDA", None).define("NVRTC_FILE", &*format!("\"libnvrtc.so.{major}\""));
        let package = if major == 12 { "nvidia-cuda-nvcc-cu12" } else { "nvidia-cuda-crt" };
        shim.define("HEADERS_PACKAGE", &*format!("\"{package}\""));
        if let Some(headers) = cuda_headers(root, major) {
            shim.define("WITH_CUDA_HEADERS", None).includes(headers);
            println!("cargo::rustc-link-lib=c10_cuda");
        }
    }
    shim.compile("credence_shim");
}

/// The version of the CUDA runtime that libtorch links, if it links one.
fn cuda_major_version(lib: &Path) -> Option<u32> {
    let bytes = fs::read(lib.join("libc10_cuda.so")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    text.split_once("libcudart.so.")?.1.split('\0').next()?.parse().ok()
}

/// The folders of a complete set of headers for that version: the wheels' beside libtorch, or else
/// a CUDA toolkit's.
fn cuda_headers(libtorch: &Path, major: u32) -> Option<Vec<PathBuf>> {
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    let toolkit = PathBuf::from(env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into()));
    let wheel = |name: &str| libtorch.join("../nvidia").join(name).join("include");
    let fits = |folders: &Vec<PathBuf>| {
        let read = |name| folders.iter().find_map(|all| fs::read_to_string(all.join(name)).ok());
        let version = read("cuda_runtime_api.h").and_then(|text| {
            let rest = text.split_once("#define CUDART_VERSION")?.1;
            rest.split_whitespace().next()?.parse::<u32>().ok()
        });
        version.is_some_and(|version| version / 1000 == major)
            && read("crt/host_defines.h").is_some()
    };
    // CUDA 12's wheels have a folder each, and later ones share one.
    let separate = vec![wheel("cuda_runtime"), wheel("cuda_nvcc")];
    [vec![wheel(&format!("cu{major}"))], separate, vec![toolkit.join("include")]]
        .into_iter()
        .find(fits)
}
