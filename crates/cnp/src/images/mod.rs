//! Images as functions from a pixel's position in the unit square to its colour in [0, 1].

mod completion;
mod folder;
mod picture;
mod tasks;

use credence_files::LabelledImages;
use ndarray::{Array2, Array3, Array4, Axis};
use nn::Rng;
use rand::RngExt;
use rand::seq::index;
use rayon::prelude::*;

pub use completion::{Completion, random_mask};
pub use picture::{encode_png, read_image};

use crate::{Cnp, Error, Result, Score, Task};

/// One image: `[height, width, channels]`, with values in [0, 1].
pub type Image = Array3<f32>;

/// Images of one size. As a [`TaskSource`](crate::TaskSource), a task is up to 896 pixels of one image, at random
/// or around a hole, with up to 128 others as targets.
#[derive(Debug, Clone, PartialEq)]
pub struct Images {
    pixels: Array4<u8>,
}

impl Images {
    /// From `[images, height, width, channels]`, with at least two pixels in an image.
    pub fn new(pixels: Array4<u8>) -> Result<Self> {
        let (_, height, width, _) = pixels.dim();
        if pixels.is_empty() || height * width < 2 {
            return Err(Error::Points(format!("images of shape {:?} are too few", pixels.shape())));
        }
        Ok(Self { pixels })
    }

    /// How many images there are.
    pub fn count(&self) -> usize {
        self.pixels.dim().0
    }

    /// The height, width and channels of each.
    pub fn shape(&self) -> [usize; 3] {
        let (_, height, width, channels) = self.pixels.dim();
        [height, width, channels]
    }

    /// The image at `index`, or `None` past the end.
    pub fn get(&self, index: usize) -> Option<Image> {
        (index < self.count()).then(|| self.pixels.index_axis(Axis(0), index).mapv(intensity))
    }

    /// Each image in turn.
    pub fn iter(&self) -> impl Iterator<Item = Image> {
        self.pixels.outer_iter().map(|image| image.mapv(intensity))
    }

    /// The mean of all the images.
    pub fn mean(&self) -> Image {
        let sum = self.pixels.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value));
        sum.mapv(|sum| (sum / 255.0 / self.count() as f64) as f32)
    }

    /// The images to train on, and every twentieth to validate on.
    pub fn hold_out(&self) -> Result<(Self, Self)> {
        let count = self.count();
        nn::Error::check(count >= 2, "the number of images", count, "at least 2")?;
        let (held, rest): (Vec<_>, Vec<_>) = (0..count).partition(|at| at % 20 == 1);
        let [rest, held] = [rest, held].map(|at| Self { pixels: self.pixels.select(Axis(0), &at) });
        Ok((rest, held))
    }

    /// Shows `model` `context` random pixels of an image, and scores it on the others. It takes
    /// each of the first 1,000 images equally often, and at least `draws` in all.
    pub fn evaluate(&self, model: &Cnp, context: usize, draws: usize, seed: u64) -> Result<Score> {
        let (pixels, images) = (self.shape()[0] * self.shape()[1], self.count().min(1_000));
        let allowed = format!("below the {pixels} pixels of an image");
        nn::Error::check(context < pixels, "the context", context, &allowed)?;
        nn::Error::check(
            (1..=1 << 20).contains(&draws),
            "the number of draws",
            draws,
            "1 to 2^20",
        )?;
        let mut rng = Rng::new(seed);
        let seeds: Vec<u64> = (0..draws.next_multiple_of(images)).map(|_| rng.random()).collect();
        let scores = seeds.into_par_iter().enumerate().map(|(draw, seed)| {
            let chosen = index::sample(&mut Rng::new(seed), pixels, pixels).into_vec();
            model.score(&self.task(draw % images, &chosen, context))
        });
        Ok(Score::pooled(scores.collect::<Result<Vec<_>>>()?))
    }

    /// The `chosen` pixels of an image, of which the first `context` are seen.
    fn task(&self, image: usize, chosen: &[usize], context: usize) -> Task {
        let [height, width, channels] = self.shape();
        let image = self.pixels.index_axis(Axis(0), image);
        let y = Array2::from_shape_fn((chosen.len(), channels), |(point, channel)| {
            intensity(image[[chosen[point] / width, chosen[point] % width, channel]]).into()
        });
        Task::split(&positions([height, width], chosen), &y, context)
    }
}

impl TryFrom<LabelledImages> for Images {
    type Error = Error;

    fn try_from(images: LabelledImages) -> Result<Self> {
        let shape = (images.labels.len(), images.height, images.width, 1);
        let pixels = Array4::from_shape_vec(shape, images.pixels);
        Self::new(pixels.map_err(|_| Error::Points(format!("the pixels do not fill {shape:?}")))?)
    }
}

/// The centres of these `pixels`, which are counted row after row: down, then across.
fn positions([height, width]: [usize; 2], pixels: &[usize]) -> Array2<f64> {
    Array2::from_shape_fn((pixels.len(), 2), |(point, axis)| {
        let (at, size) = [(pixels[point] / width, height), (pixels[point] % width, width)][axis];
        (at as f64 + 0.5) / size as f64
    })
}

fn intensity(byte: u8) -> f32 {
    f32::from(byte) / 255.0
}
