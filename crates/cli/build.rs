//! Gives the programs that need libtorch, and their tests, a run path to it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(folder) = std::env::var("DEP_CREDENCE_NN_LIBTORCH_LIB") {
        for program in ["nn", "cnp"] {
            println!("cargo::rustc-link-arg-bin={program}=-Wl,-rpath,{folder}");
        }
        println!("cargo::rustc-link-arg-tests=-Wl,-rpath,{folder}");
    }
}
