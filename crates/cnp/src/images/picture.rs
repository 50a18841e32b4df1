//! One image, from and to a file.

use std::io::Cursor;
use std::path::Path;

use image::imageops::FilterType;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use ndarray::{Array3, ArrayRef3};

use super::{Image, intensity};
use crate::{Error, Result};

/// Reads a PNG or JPEG file, upright and laid on white, and squashes it to a height, a width and
/// 1 or 3 channels.
pub fn read_image(path: impl AsRef<Path>, shape: [usize; 3]) -> Result<Image> {
    Ok(read_bytes(path.as_ref(), shape)?.mapv(intensity))
}

/// The PNG file of a grey or colour image. Values outside [0, 1] are clipped.
pub fn encode_png(image: &ArrayRef3<f32>) -> Result<Vec<u8>> {
    let (height, width, channels) = image.dim();
    check_channels(channels)?;
    let colour = if channels == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
    let bytes: Vec<u8> = image.iter().map(|value| (value * 255.0).round() as u8).collect();
    let mut png = Cursor::new(Vec::new());
    image::write_buffer_with_format(
        &mut png,
        &bytes,
        width as _,
        height as _,
        colour,
        ImageFormat::Png,
    )
    .map_err(|error| Error::Points(format!("the image cannot be a PNG file: {error}")))?;
    Ok(png.into_inner())
}

pub(super) fn read_bytes(path: &Path, [height, width, channels]: [usize; 3]) -> Result<Array3<u8>> {
    check_channels(channels)?;
    for side in [height, width] {
        nn::Error::check((1..=8192).contains(&side), "an image's side", side, "1 to 8192")?;
    }
    let picture = decode(credence_files::read(path)?).map_err(|error| {
        credence_files::Error::format(path, format!("this is no whole PNG or JPEG image ({error})"))
    })?;
    let picture = on_white(picture).resize_exact(width as u32, height as u32, FilterType::Triangle);
    let bytes = match channels {
        1 => picture.into_luma8().into_raw(),
        _ => picture.into_rgb8().into_raw(),
    };
    Ok(Array3::from_shape_vec((height, width, channels), bytes).expect("it was resized to that"))
}

fn check_channels(channels: usize) -> Result<()> {
    Ok(nn::Error::check(matches!(channels, 1 | 3), "an image's channel count", channels, "1 or 3")?)
}

fn decode(bytes: Vec<u8>) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    // Unlike the reader's own `decode`, a decoder does not check the size that its header claims.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// The colour under a transparent pixel is arbitrary, so dropping the alpha channel would not do.
fn on_white(picture: DynamicImage) -> DynamicImage {
    if !picture.has_alpha() {
        return picture;
    }
    let mut white =
        image::RgbaImage::from_pixel(picture.width(), picture.height(), [255; 4].into());
    image::imageops::overlay(&mut white, &picture.into_rgba8(), 0, 0);
    white.into()
}
