//! The model files of `nn` and `cnp`: as they are, and as a description behind a mended checksum.

#![no_main]

use credence_fuzz::{file_of, scratch, start};
use credence_tests::damaged::{FILES, description, open_and_use, path, rewrite};

/// The first byte chooses a stored file, and whether the rest is all of it or its description.
fn seeds() -> Vec<Vec<u8>> {
    let described = FILES.map(|file| description(file).to_string().into_bytes());
    let whole = FILES.map(|file| std::fs::read(path(file)).unwrap());
    let all = described.into_iter().chain(whole).zip(0..);
    all.map(|(bytes, choice)| [vec![choice], bytes].concat()).collect()
}

libfuzzer_sys::fuzz_target!(init: start("neural", seeds), |bytes: &[u8]| {
    let Some((&choice, rest)) = bytes.split_first() else { return };
    let file = FILES[usize::from(choice) % FILES.len()];
    if usize::from(choice) >= FILES.len() {
        let _ = open_and_use(file[2], &file_of(rest));
    } else if let Ok(description) = serde_json::from_slice(rest) {
        rewrite(file, &description, &scratch("described"));
        let _ = open_and_use(file[2], &scratch("described"));
    }
});
