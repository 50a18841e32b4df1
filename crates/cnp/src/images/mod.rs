//! Images as functions from a pixel's position in the unit square to its colour in [0, 1].

mod completion;
mod folder;
mod picture;

use std::ops::RangeInclusive;

use credence_files::LabelledImages;
use ndarray::{Array2, Array3, Array4, Axis};
use ndarray_rand::rand::Rng as _;
use ndarray_rand::rand::seq::index;
use nn::Rng;
use tch::Tensor;

pub use completion::{Completion, random_mask};
pub use picture::{encode_png, read_image};

use crate::task::check_sizes;
use crate::{Error, Result, Task, TaskSource, Tasks};

/// One image: `[height, width, channels]`, with values in [0, 1].
pub type Image = Array3<f32>;

/// Images of one size. As a [`TaskSource`], each task is up to 200 random pixels of one image,
/// with 100 others as targets.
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

    /// `context` random pixels of a random image, with all its other pixels as the targets.
    pub fn task(&self, context: usize, rng: &mut Rng) -> Result<Task> {
        let [height, width, _] = self.shape();
        let allowed = format!("below the {} pixels of an image", height * width);
        nn::Error::check(context < height * width, "the context", context, &allowed)?;
        self.tasks(1, &(context..=context), height * width - context, rng, tch::Device::Cpu)?.get(0)
    }

    fn tasks(
        &self,
        count: usize,
        context: &RangeInclusive<usize>,
        targets: usize,
        rng: &mut Rng,
        device: tch::Device,
    ) -> Result<Tasks> {
        let [height, width, channels] = self.shape();
        check_sizes(context, targets, height * width)?;
        let (points, places) = (context.end() + targets, positions(height, width));
        let (mut x, mut y) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let image = self.pixels.index_axis(Axis(0), rng.random_range(0..self.count()));
            for pixel in index::sample(rng, height * width, points) {
                let (row, column) = (pixel / width, pixel % width);
                x.extend([places[[pixel, 0]], places[[pixel, 1]]]);
                y.extend((0..channels).map(|channel| intensity(image[[row, column, channel]])));
            }
        }
        let [x, y] = [(x, 2), (y, channels)].map(|(values, columns)| {
            Tensor::from_slice(&values)
                .view([count as i64, points as i64, columns as i64])
                .to(device)
        });
        Ok(Tasks::split(&x, &y, context, rng))
    }
}

impl TaskSource for Images {
    fn draw(&self, count: usize, rng: &mut Rng, device: tch::Device) -> Result<Tasks> {
        let [height, width, _] = self.shape();
        let targets = (height * width / 2).min(100);
        self.tasks(count, &(1..=(height * width - targets).min(200)), targets, rng, device)
    }

    fn image_size(&self) -> Option<[usize; 2]> {
        Some([self.shape()[0], self.shape()[1]])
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

/// The centre of each pixel, row after row, as `[pixels, 2]`: down, then across.
fn positions(height: usize, width: usize) -> Array2<f32> {
    Array2::from_shape_fn((height * width, 2), |(pixel, axis)| {
        let (at, size) = if axis == 0 { (pixel / width, height) } else { (pixel % width, width) };
        (at as f32 + 0.5) / size as f32
    })
}

fn intensity(byte: u8) -> f32 {
    f32::from(byte) / 255.0
}
