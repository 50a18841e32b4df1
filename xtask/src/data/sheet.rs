//! Cutting a sheet of tiles into a folder of images in CelebA's layout.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result};
use image::ImageFormat;

/// The folder of images.
pub const IMAGE_FOLDER: &str = "img_align_celeba";
/// The list that gives each image its split.
pub const PARTITION_FILE: &str = "list_eval_partition.txt";

const TILE: u32 = 32;

/// Cuts out the tiles that the CSV file `list` names. Files that are already right stay as they
/// are, so this also mends damaged ones.
pub fn cut(sheet: &Path, list: &Path, folder: &Path) -> Result<()> {
    let sheet = image::open(sheet)?;
    let per_row = sheet.width() / TILE;
    let images = folder.join(IMAGE_FOLDER);
    fs::create_dir_all(&images)?;
    let mut partition = String::new();
    for record in csv::Reader::from_path(list)?.records() {
        let record = record?;
        let tile: u32 = record.get(0).context("a row of the list is empty")?.parse()?;
        let split = if record.iter().next_back() == Some("test") { 2 } else { 0 };
        let mut png = Cursor::new(Vec::new());
        let (left, top) = (tile % per_row * TILE, tile / per_row * TILE);
        sheet.crop_imm(left, top, TILE, TILE).write_to(&mut png, ImageFormat::Png)?;
        let name = format!("{tile:06}.png");
        update(&images.join(&name), png.get_ref())?;
        partition += &format!("{name} {split}\n");
    }
    update(&folder.join(PARTITION_FILE), partition.as_bytes())
}

fn update(path: &Path, bytes: &[u8]) -> Result<()> {
    if !fs::read(path).is_ok_and(|old| old == bytes) {
        credence_files::write(path, bytes)?;
    }
    Ok(())
}
