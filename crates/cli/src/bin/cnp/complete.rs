//! `cnp complete`: filling in one image.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cnp::{Cnp, Rng, encode_png, random_mask, read_image};
use credence_cli::arguments::check_outputs;
use ndarray::Axis;

use super::training::{Common, print_figures};

#[derive(clap::Args)]
pub struct Args {
    /// The model file
    model: PathBuf,

    /// A PNG or JPEG file. It is squashed to the size of the training images
    image: PathBuf,

    /// How many random pixels the model sees
    #[arg(long, value_name = "N", default_value_t = 100)]
    pixels: usize,

    /// An image that is white where the model may look, and black elsewhere
    #[arg(long, value_name = "FILE", conflicts_with = "pixels")]
    mask: Option<PathBuf>,

    /// The size of the result [default: that of the training images]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = parse_size)]
    size: Option<[usize; 2]>,

    /// Where to write the mean
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,

    /// Where to write the standard deviation, with white for 0.5
    #[arg(long, value_name = "FILE.png")]
    std_dev: Option<PathBuf>,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let outputs = Vec::from_iter([&args.output].into_iter().chain(&args.std_dev));
    check_outputs(
        &outputs,
        &Vec::from_iter([&args.model, &args.image].into_iter().chain(&args.mask)),
    )?;
    for path in &outputs {
        let is_png = path.extension().is_none_or(|end| end.eq_ignore_ascii_case("png"));
        ensure!(is_png, "the result is a PNG image; end the name {} in .png", path.display());
    }
    let model = Cnp::load(&args.model, common.device)?;
    let [height, width] = model.image_size().context("the model was not trained on images")?;
    let image = read_image(&args.image, [height, width, model.outputs()])?;
    let seen = match &args.mask {
        // A pixel that squashing has mixed with a hidden one would show what is hidden.
        Some(mask) => read_image(mask, [height, width, 1])?.remove_axis(Axis(2)).mapv(|v| v > 0.95),
        None => random_mask([height, width], args.pixels, &mut Rng::new(common.seed)),
    };
    if !seen.iter().any(|&seen| seen) {
        credence_cli::warn("the model sees no pixel; a mask is white where it may look");
    }
    let completion = model.complete(&image, &seen, args.size.unwrap_or([height, width]))?;
    credence_files::write(&args.output, encode_png(&completion.mean)?)?;
    if let Some(path) = &args.std_dev {
        credence_files::write(path, encode_png(&(completion.std_dev * 2.0))?)?;
    }
    let pixels = seen.iter().filter(|&&seen| seen).count();
    print_figures(&serde_json::json!({"pixels_seen": pixels}), common)
}

/// The height and the width. One number stands for both.
fn parse_size(text: &str) -> Result<[usize; 2]> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    Ok([height.trim().parse()?, width.trim().parse()?])
}
