//! Gathers the manual for the demo, and gives the program its run path to libtorch.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    if let Ok(folder) = env::var("DEP_CREDENCE_NN_LIBTORCH_LIB") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
    println!("cargo::rerun-if-changed=../../docs");
    let mut pages = Vec::new();
    for entry in fs::read_dir("../../docs")? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.extension().is_some_and(|end| end == "md"));
    pages.sort();
    let manual = pages.iter().map(fs::read_to_string).collect::<io::Result<String>>()?;
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("manual.txt"), manual)
}
