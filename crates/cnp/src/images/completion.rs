//! Filling in an image from some of its pixels.

use ndarray::{Array2, ArrayRef2, ArrayRef3, Axis, Zip};
use nn::Rng;
use rand::seq::index;

use super::{Image, Images, positions};
use crate::{Cnp, CnpBuilder, Error, Result};

/// A model's belief about each pixel.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    /// The means. They may stray a little outside [0, 1].
    pub mean: Image,
    /// The standard deviations.
    pub std_dev: Image,
}

/// A mask of `[height, width]` that is true at `count` random pixels, or at all if it has fewer.
pub fn random_mask([height, width]: [usize; 2], count: usize, rng: &mut Rng) -> Array2<bool> {
    let mut mask = Array2::from_elem((height, width), false);
    for pixel in index::sample(rng, height * width, count.min(height * width)) {
        mask[[pixel / width, pixel % width]] = true;
    }
    mask
}

impl Images {
    /// Starts a model of these images. It has a [beta](CnpBuilder::beta), since it would otherwise
    /// spend itself on being ever surer of a flat background.
    pub fn model_builder(&self) -> CnpBuilder {
        Cnp::builder(2, self.shape()[2]).beta(0.5)
    }
}

impl Cnp {
    /// Looks at `image` where `seen` is true, and predicts all of it at `size`, a height and a
    /// width of 1 to 8,192.
    pub fn complete(
        &self,
        image: &ArrayRef3<f32>,
        seen: &ArrayRef2<bool>,
        size: [usize; 2],
    ) -> Result<Completion> {
        let (height, width, channels) = image.dim();
        if self.inputs() != 2 || channels != self.outputs() || seen.dim() != (height, width) {
            let (image, mask) = (image.shape(), seen.shape());
            let (inputs, outputs) = (self.inputs(), self.outputs());
            return Err(Error::Points(format!(
                "an image of shape {image:?} and a mask of {mask:?} do not suit each other, \
                 or a model of {inputs} inputs and {outputs} outputs"
            )));
        }
        for side in size {
            nn::Error::check((1..=8192).contains(&side), "an image's side", side, "1 to 8192")?;
        }
        let pixels: Vec<usize> = seen.iter().enumerate().filter(|p| *p.1).map(|p| p.0).collect();
        let colour = |(point, channel): (usize, usize)| {
            f64::from(image[[pixels[point] / width, pixels[point] % width, channel]])
        };
        let x = positions([height, width], &pixels);
        let context =
            self.condition(&x, &Array2::from_shape_fn((pixels.len(), channels), colour))?;
        let [mut mean, mut std_dev] = [(); 2].map(|()| Image::zeros((size[0], size[1], channels)));
        const BAND: usize = 32;
        let bands = [&mut mean, &mut std_dev].map(|all| all.axis_chunks_iter_mut(Axis(0), BAND));
        let [means, std_devs] = bands;
        for (band, (mut mean, mut std_dev)) in means.zip(std_devs).enumerate() {
            let pixels = Vec::from_iter((band * BAND * size[1]..).take(mean.len() / channels));
            let found = context.predict(&positions(size, &pixels))?;
            let values = found.mean.iter().chain(&found.std_dev);
            mean.iter_mut().chain(&mut std_dev).zip(values).for_each(|(to, &x)| *to = x as f32);
        }
        Ok(Completion { mean, std_dev })
    }
}

impl Completion {
    /// The mean squared error of the means against `image`, or `None` if its shape is another.
    pub fn squared_error(&self, image: &ArrayRef3<f32>) -> Option<f64> {
        let add = |sum, mean: &f32, value: &f32| sum + f64::from(mean - value).powi(2);
        let sum = || Zip::from(&self.mean).and(image).fold(0.0, add);
        (self.mean.dim() == image.dim()).then(|| sum() / image.len() as f64)
    }
}
