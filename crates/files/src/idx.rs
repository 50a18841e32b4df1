//! IDX, the format of MNIST: a header of big-endian sizes, then unsigned bytes.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::{Error, Result, open};

/// The array in one IDX file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Idx {
    /// The size of each dimension, outermost first.
    pub shape: Vec<usize>,
    /// The values, last dimension fastest.
    pub values: Vec<u8>,
}

impl Idx {
    /// The most values that a header may claim.
    pub const MAX_VALUES: usize = 1 << 34;

    /// Reads a file, compressed or not.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_reader(open(path)?, path)
    }

    /// Reads unpacked bytes. Errors name `path`.
    pub fn from_reader(mut input: impl Read, path: &Path) -> Result<Self> {
        let fault = |problem: String| Error::format(path, problem);
        // Memory grows with the bytes that arrive, never with what the header claims.
        let mut take = |count: usize| {
            let mut bytes = Vec::new();
            match input.by_ref().take(count as u64).read_to_end(&mut bytes) {
                Err(cause) if cause.kind() != ErrorKind::UnexpectedEof => {
                    Err(Error::read(path, cause))
                }
                Ok(found) if found == count || count == 1 => Ok(bytes),
                _ => Err(fault(format!(
                    "the IDX file is cut off: {count} bytes should follow, but {} do; fetch it again",
                    bytes.len()
                ))),
            }
        };
        let dimensions = match take(4)?[..] {
            [0, 0, 0x08, dimensions @ 1..=255] => usize::from(dimensions),
            [0, 0, kind @ 0x09..=0x0e, _] => {
                return Err(fault(format!(
                    "IDX values of type {kind:#04x} are not supported; save them as unsigned bytes"
                )));
            }
            _ => return Err(fault("this is not an IDX file".into())),
        };
        let header = take(4 * dimensions)?;
        let shape: Vec<usize> =
            header.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
        let count = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size));
        if count > Self::MAX_VALUES {
            let limit = Self::MAX_VALUES;
            return Err(fault(format!("the shape {shape:?} is past the limit of {limit} values")));
        }
        let values = take(count)?;
        if values.len() < count || !take(1)?.is_empty() {
            return Err(fault(format!("the data does not fit the header's shape {shape:?}")));
        }
        Ok(Self { shape, values })
    }
}

/// Which part of a data set to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// The part to learn from.
    Train,
    /// The part to score on.
    Test,
}

/// Grey images with a class for each, as in MNIST.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LabelledImages {
    /// Rows of one image.
    pub height: usize,
    /// Columns of one image.
    pub width: usize,
    /// Image after image, row after row.
    pub pixels: Vec<u8>,
    /// One class for each image.
    pub labels: Vec<u8>,
}

impl LabelledImages {
    /// Reads one split of a folder with names such as `train-images-idx3-ubyte` and
    /// `t10k-labels-idx1-ubyte.gz`. `test` may stand for `t10k`.
    pub fn read(folder: impl AsRef<Path>, split: Split) -> Result<Self> {
        let folder = folder.as_ref();
        let find = |part: &str| {
            find(folder, split, part)?.ok_or_else(|| {
                let example = format!("{}-{part}-ubyte", prefixes(split)[0]);
                Error::format(folder, format!("there is no IDX file named like {example}"))
            })
        };
        let images = Idx::read(find("images-idx3")?)?;
        Self::new(images, Idx::read(find("labels-idx1")?)?, folder)
    }

    /// Whether `folder` has an image file for `split`.
    pub fn is_in(folder: impl AsRef<Path>, split: Split) -> bool {
        matches!(find(folder.as_ref(), split, "images-idx3"), Ok(Some(_)))
    }

    /// Pairs images of shape `[n, height, width]` with `n` labels. Errors name `path`.
    pub fn new(images: Idx, labels: Idx, path: &Path) -> Result<Self> {
        match (&images.shape[..], &labels.shape[..]) {
            (&[count, height, width], &[n]) if count == n && !images.values.is_empty() => {
                Ok(Self { height, width, pixels: images.values, labels: labels.values })
            }
            (images, labels) => Err(Error::format(
                path,
                format!(
                    "the images have shape {images:?} and the labels {labels:?}; \
                     they should be [n, height, width] and [n], with no size zero"
                ),
            )),
        }
    }
}

fn prefixes(split: Split) -> &'static [&'static str] {
    match split {
        Split::Train => &["train"],
        Split::Test => &["t10k", "test"],
    }
}

fn find(folder: &Path, split: Split, part: &str) -> Result<Option<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).map_err(|cause| Error::read(folder, cause))? {
        let path = entry.map_err(|cause| Error::read(folder, cause))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        // Some copies of MNIST write `images.idx3`. macOS leaves hidden `._` twins.
        let stem = crate::without_compression(Path::new(&name)).to_string_lossy().replace('.', "-");
        let named = |prefix: &&str| stem.ends_with(&format!("{prefix}-{part}-ubyte"));
        if path.is_file() && !name.starts_with('.') && prefixes(split).iter().any(named) {
            found.push((stem, path));
        }
    }
    found.sort();
    found.dedup_by(|a, b| a.0 == b.0);
    if let [(first, _), (second, _), ..] = &found[..] {
        let problem = format!("both {first} and {second} are here; keep one data set in a folder");
        return Err(Error::format(folder, problem));
    }
    Ok(found.pop().map(|(_, path)| path))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: [u8; 18] = [0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6];

    fn read(bytes: &[u8]) -> std::result::Result<Idx, String> {
        Idx::from_reader(bytes, Path::new("digits")).map_err(|error| error.to_string())
    }

    #[test]
    fn a_whole_file_is_read_and_a_cut_one_is_named() {
        assert_eq!(read(&FILE), Ok(Idx { shape: vec![2, 3], values: vec![1, 2, 3, 4, 5, 6] }));
        for end in 0..FILE.len() {
            assert!(read(&FILE[..end]).unwrap_err().starts_with("digits: the IDX file is cut off"));
        }
    }

    #[test]
    fn a_header_that_lies_is_refused() {
        assert!(read(&[&FILE[..], &[7]].concat()).unwrap_err().contains("does not fit"));
        assert!(read(&[&FILE[..4], &[255; 8]].concat()).unwrap_err().contains("past the limit"));
        assert!(read(b"<html>").unwrap_err().contains("not an IDX file"));
    }
}
