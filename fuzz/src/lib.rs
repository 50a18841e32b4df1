//! What the fuzz targets share: their start, their scratch files, and models to make seeds of.

pub mod networks;
pub mod ngrams;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;

/// Puts `seeds` into the target's corpus, and keeps all work on this thread, so that the same input
/// always takes the same path.
pub fn start(target: &str, seeds: impl FnOnce() -> Vec<Vec<u8>>) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}

/// The path of a scratch file.
pub fn scratch(name: &str) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    FOLDER.path().join(name)
}

/// A scratch file that holds `bytes`.
pub fn file_of(bytes: &[u8]) -> PathBuf {
    let path = scratch("input");
    fs::write(&path, bytes).unwrap();
    path
}

/// What `write` leaves in a file called `name`.
pub fn written<T, E: std::fmt::Debug>(
    name: &str,
    write: impl FnOnce(&Path) -> Result<T, E>,
) -> Vec<u8> {
    write(&scratch(name)).unwrap();
    fs::read(scratch(name)).unwrap()
}
