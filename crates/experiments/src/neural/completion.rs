//! The CNP filling in digits, faces and colour drawings.

use anyhow::Result;
use cnp::{Cnp, Completion, Image, Images, Kind, Rng, Split, random_mask};
use credence_cli::progress;
use ndarray::{Array2, Array3, s};

use super::digits::digits;
use crate::{MissingData, Section, Setting};

/// Each folder's name, its credit and its training steps.
const FOLDERS: [(&str, &str, usize); 3] = [
    ("faces", "the ORL faces (AT&T Laboratories Cambridge)", 4_000),
    ("drawings", "Noto Emoji (Google, Apache-2.0)", 8_000),
    ("celeba", "CelebA (Liu et al., 2015)", 30_000),
];

/// The paper's mean squared errors on CelebA, for these numbers of random pixels.
const PAPER: [(usize, f64); 3] = [(10, 0.039), (100, 0.016), (1000, 0.009)];

pub fn run(setting: &Setting, section: &mut Section) -> Result<()> {
    match digits(setting) {
        Ok((train, test, credit)) => {
            section.data += &format!("; {credit}");
            let sets = [train.try_into()?, test.try_into()?];
            complete(setting, section, "mnist", &sets, setting.size(12_000, 2_000))?;
        }
        Err(error) => {
            section.report("mnist", "", format!("skipped: {}", error.downcast::<MissingData>()?))
        }
    }
    for (name, credit, steps) in FOLDERS.into_iter().filter(|_| !setting.demo) {
        match setting.data(name) {
            Ok(folder) => {
                section.data += &format!("; {credit}");
                let bar = progress::steps(&format!("reading {name}"), 0);
                let read =
                    |split| Images::read(folder, split, |total| progress::count(&bar, total));
                let train = read(Split::Train)?;
                let test = read(Split::Test)?.with_channels(train.shape()[2])?;
                drop(bar);
                complete(setting, section, name, &[train, test], steps)?;
            }
            Err(missing) => section.report(name, "", format!("skipped: {missing}")),
        }
    }
    Ok(())
}

fn complete(
    setting: &Setting,
    section: &mut Section,
    name: &str,
    [train, test]: &[Images; 2],
    steps: usize,
) -> Result<()> {
    let [height, width, _] = train.shape();
    let size = [height, width];
    // With a lower floor the paper's model spends itself on being ever surer of flat backgrounds.
    let builder = Cnp::builder(2, train.shape()[2]).kind(Kind::Plain).min_std_dev(0.3);
    let mut model = builder.device(setting.device).seed(setting.seed).build()?;
    model.fit(
        &train.even_tasks(200),
        steps,
        super::watched(super::with_adam(), &format!("cnp, {name}"), setting),
    )?;

    let images: Vec<Image> = test.iter().take(setting.size(1_000, 200)).collect();
    let mut rng = Rng::new(!setting.seed);
    let mean_error = |predict: &mut dyn FnMut(&Image) -> cnp::Result<Completion>| {
        let errors = images.iter().map(|i| Ok(predict(i)?.squared_error(i).unwrap_or(f64::NAN)));
        errors.sum::<Result<f64>>().map(|sum| sum / images.len() as f64)
    };
    let average = Completion { mean: train.mean(), std_dev: Image::zeros(train.shape()) };
    let baseline = mean_error(&mut |_| Ok(average.clone()))?;
    section.report(
        &format!("{name}, squared error: the mean training image"),
        "",
        format!("{baseline:.4}"),
    );
    for (pixels, paper) in PAPER {
        let error =
            mean_error(&mut |i| model.complete(i, &random_mask(size, pixels, &mut rng), size))?;
        let figure = format!("{name}, squared error: {} pixels", pixels.min(height * width));
        let side = if error <= baseline { "below" } else { "above" };
        let ours = format!("{error:.4}, {:.0}% {side}", 100.0 * (1.0 - error / baseline).abs());
        match (name, pixels) {
            ("mnist", 100) => {
                let gain = setting.size(30.0, 10.0);
                let passed = error <= baseline * (1.0 - gain / 100.0);
                section.check(&figure, format!("at least {gain}% below"), ours, passed);
            }
            ("celeba", _) => section.report(&figure, paper, ours),
            _ => section.report(&figure, "", ours),
        }
    }

    for image in [&images[0], &images[images.len() / 2]] {
        let caption = format!(
            "A test image of {name}. Columns: 1, 10, 100 and all pixels, then the top half. \
             Rows: the context (blue is unseen), the mean, and the standard deviation (white is 0.5)."
        );
        section.png(&caption, cnp::encode_png(&sheet(&model, image, &mut rng)?)?);
    }
    Ok(())
}

/// The context, mean and standard deviation for five masks, as one colour picture.
fn sheet(model: &Cnp, image: &Image, rng: &mut Rng) -> Result<Image> {
    let (height, width, channels) = image.dim();
    let size = [height, width];
    let random = [1, 10, 100, usize::MAX].map(|pixels| random_mask(size, pixels, rng));
    let top_half = Array2::from_shape_fn(size, |(row, _)| row < height / 2);
    let mut sheet = Image::ones((3 * (height + 1) - 1, 5 * (width + 1) - 1, 3));
    for (column, mask) in random.iter().chain([&top_half]).enumerate() {
        let Completion { mean, std_dev } = model.complete(image, mask, size)?;
        let context = Array3::from_shape_fn((height, width, 3), |(y, x, c)| match mask[[y, x]] {
            true => image[[y, x, c % channels]],
            false => [0.1, 0.25, 0.7][c],
        });
        for (row, tile) in [context, mean, std_dev * 2.0].iter().enumerate() {
            let (top, left) = (row * (height + 1), column * (width + 1));
            sheet.slice_mut(s![top..top + height, left..left + width, ..]).assign(tile);
        }
    }
    Ok(sheet)
}
