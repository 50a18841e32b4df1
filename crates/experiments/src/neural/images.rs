//! The default neural process on faces and drawings, beside two simple ways to fill them in.

use std::time::Instant;

use anyhow::Result;
use cnp::{Cnp, Image, Images, Rng, Split, random_mask};
use ndarray::Array2;

use crate::{Section, Setting};

pub fn run(setting: &Setting, section: &mut Section) -> Result<()> {
    for name in ["faces", "drawings"] {
        let read =
            |split| Ok::<_, anyhow::Error>(Images::read(setting.data(name)?, split, |_| {})?);
        let (known, start) = (read(Split::Train)?, Instant::now());
        let (train, held_out) = known.hold_out()?;
        let mut model = train.model_builder().device(setting.device).seed(setting.seed).build()?;
        let trainer = super::watched(Cnp::trainer(), name, setting);
        model.fit_with_validation(&train, &held_out, model.default_steps(&train), trainer)?;
        let seconds = format!("{:.0}", start.elapsed().as_secs_f64());
        section.report(&format!("{name}: seconds to train"), "", seconds);

        let [height, width, channels] = train.shape();
        let (test, mean) = (read(Split::Test)?.with_channels(channels)?, known.mean());
        let mut rng = Rng::new(!setting.seed);
        for pixels in [10, 100] {
            let mut errors = [0.0; 3];
            for image in test.iter() {
                let seen = random_mask([height, width], pixels, &mut rng);
                let ours = model.complete(&image, &seen, [height, width])?.mean;
                for (error, guess) in errors.iter_mut().zip([&ours, &nearest(&image, &seen), &mean])
                {
                    *error +=
                        (guess - &image).pow2().mean().unwrap_or(f32::NAN) / test.count() as f32;
                }
            }
            let [ours, nearest, mean] = errors;
            section.check(
                &format!("{name}, squared error: {pixels} pixels"),
                format!("below the nearest pixel's {nearest:.4} and the mean image's {mean:.4}"),
                format!("{ours:.4}"),
                ours < nearest.min(mean),
            );
        }
    }
    Ok(())
}

/// Gives each pixel the colour of the nearest one that is `seen`.
fn nearest(image: &Image, seen: &Array2<bool>) -> Image {
    let seen = Vec::from_iter(seen.indexed_iter().filter(|pixel| *pixel.1).map(|pixel| pixel.0));
    Image::from_shape_fn(image.dim(), |(row, column, channel)| {
        let distance =
            |at: &&(usize, usize)| at.0.abs_diff(row).pow(2) + at.1.abs_diff(column).pow(2);
        seen.iter().min_by_key(distance).map_or(0.0, |at| image[[at.0, at.1, channel]])
    })
}
