//! Reading a folder of images: IDX files, CelebA's layout, or any PNG and JPEG files.

use std::fs;
use std::path::{Path, PathBuf};

use credence_files::{Error as FileError, LabelledImages, Split, TableReader};
use ndarray::{Array4, Axis};
use rayon::prelude::*;

use super::Images;
use super::picture::read_bytes;
use crate::Result;

const CELEBA_IMAGES: &str = "img_align_celeba";
/// CelebA's own list, and the one in its copy on Kaggle.
const PARTITIONS: [&str; 2] = ["list_eval_partition.txt", "list_eval_partition.csv"];

impl Images {
    /// The side to which [`read`](Self::read) squashes PNG and JPEG files.
    pub const SIDE: usize = 32;

    /// Reads one split of a folder.
    ///
    /// IDX files keep their size. Otherwise the images are the PNG and JPEG files in the folder,
    /// or in its `img_align_celeba`, squashed to 32x32; they have one channel if all are grey.
    /// In `list_eval_partition.txt`, each line has a file's name and 0 (train), 1 (validation) or
    /// 2 (test); `list_eval_partition.csv` has the same as a table. Without either, every tenth image
    /// in order of name is a test image.
    ///
    /// `progress` is told the total after each file, from any thread.
    pub fn read(
        folder: impl AsRef<Path>,
        split: Split,
        progress: impl Fn(usize) + Sync,
    ) -> Result<Self> {
        let folder = folder.as_ref();
        if [Split::Train, Split::Test].iter().any(|&split| LabelledImages::is_in(folder, split)) {
            return LabelledImages::read(folder, split)?.try_into();
        }
        let paths = list(folder, split)?;
        if paths.is_empty() {
            let problem = format!("it has no {split:?} images, as IDX, PNG or JPEG files");
            return Err(FileError::format(folder, problem).into());
        }
        let shape = [Self::SIDE, Self::SIDE, 3];
        let mut pixels = Array4::zeros((paths.len(), Self::SIDE, Self::SIDE, 3));
        let slots: Vec<_> = pixels.outer_iter_mut().zip(&paths).collect();
        slots.into_par_iter().try_for_each(|(mut slot, path)| {
            read_bytes(path, shape).map(|image| slot.assign(&image)).map(|()| progress(paths.len()))
        })?;
        let is_grey =
            pixels.lanes(Axis(3)).into_iter().all(|rgb| rgb[0] == rgb[1] && rgb[1] == rgb[2]);
        Self::new(if is_grey {
            pixels.slice_axis(Axis(3), (..1).into()).to_owned()
        } else {
            pixels
        })
    }

    /// The same images with 3 channels, or with 1 if they are grey.
    pub fn with_channels(self, channels: usize) -> Result<Self> {
        let (count, height, width, found) = self.pixels.dim();
        let spread = self.pixels.broadcast((count, height, width, channels));
        let allowed = format!("the model's {channels}");
        nn::Error::check(spread.is_some(), "the images' channel count", found, &allowed)?;
        Self::new(spread.expect("checked above").to_owned())
    }
}

fn list(folder: &Path, split: Split) -> Result<Vec<PathBuf>> {
    // Some copies of CelebA have that folder twice, one inside the other.
    let mut images = folder.to_owned();
    while images.join(CELEBA_IMAGES).is_dir() {
        images.push(CELEBA_IMAGES);
    }
    // The list lies beside the images, or beside either of those folders.
    let real = images.canonicalize().map_err(|cause| FileError::read(&images, cause))?;
    let depth = real.ancestors().take_while(|place| place.ends_with(CELEBA_IMAGES)).count();
    let places = [folder].into_iter().chain(real.ancestors().take(depth + 1));
    let mut lists = places.flat_map(|place| PARTITIONS.map(|name| place.join(name)));
    if let Some(list) = &lists.find(|list| list.is_file()) {
        return Ok(listed(list, split)?.iter().map(|name| images.join(name)).collect());
    }
    let entries =
        fs::read_dir(&images).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|cause| FileError::read(&images, cause))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        !name.starts_with('.') && [".png", ".jpg", ".jpeg"].iter().any(|end| name.ends_with(end))
    });
    paths.sort();
    let in_split = |(index, _): &(usize, PathBuf)| (index % 10 == 9) == (split == Split::Test);
    Ok(paths.into_iter().enumerate().filter(in_split).map(|(_, path)| path).collect())
}

fn listed(list: &Path, split: Split) -> Result<Vec<String>> {
    let wanted = if split == Split::Train { "0" } else { "2" };
    let mut names = Vec::new();
    if list.ends_with(PARTITIONS[1]) {
        let mut table = TableReader::open(list)?;
        let (name, part) = (table.column("image_id")?, table.column("partition")?);
        while let Some(row) = table.next_row()? {
            if !["0", "1", "2"].contains(&row.text(part)) {
                return Err(row.error(part, "is not 0, 1 or 2").into());
            }
            names.extend((row.text(part) == wanted).then(|| row.text(name).to_owned()));
        }
        return Ok(names);
    }
    let text = credence_files::read_text(list, 1 << 30)?;
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        match line.trim().rsplit_once(char::is_whitespace) {
            Some((name, part @ ("0" | "1" | "2"))) => {
                names.extend((part == wanted).then(|| name.trim_end().to_owned()));
            }
            None if line.trim().is_empty() => {}
            _ => {
                let number = index + 1;
                let problem = format!("line {number} is `{line}`, not a file name and 0, 1 or 2");
                return Err(FileError::format(list, problem).into());
            }
        }
    }
    Ok(names)
}
