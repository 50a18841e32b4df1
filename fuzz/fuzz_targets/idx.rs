//! IDX files, compressed or not.

#![no_main]

use std::io::Cursor;
use std::path::Path;

use credence_files::{Idx, LabelledImages};
use credence_fuzz::{start, written};

fn seeds() -> Vec<Vec<u8>> {
    let file = [0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 2, 1, 2, 3, 4];
    let seed = |name| written(name, |path| credence_files::write(path, file));
    ["seed", "seed.gz", "seed.zst"].map(seed).into()
}

libfuzzer_sys::fuzz_target!(init: start("idx", seeds), |bytes: &[u8]| {
    let (input, path) = (credence_files::unpack(Cursor::new(bytes.to_vec())), Path::new("input"));
    let Ok(images) = Idx::from_reader(input.unwrap(), path) else { return };
    if let Ok(set) = LabelledImages::new(images, Idx { shape: vec![1], values: vec![7] }, path) {
        assert_eq!(set.pixels.len(), set.height * set.width);
    }
});
