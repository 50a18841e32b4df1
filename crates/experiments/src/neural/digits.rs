//! MNIST for the experiments: all of it, or the sample that the demo embeds.

use std::path::Path;

use anyhow::Result;
use credence_files::{Idx, LabelledImages, Split};

use crate::Setting;

/// The training digits, the test digits, and a line that says which they are.
pub fn digits(setting: &Setting) -> Result<(LabelledImages, LabelledImages, String)> {
    macro_rules! embedded {
        ($split:literal) => {
            embedded(
                include_bytes!(concat!("../../digits/", $split, "-images-idx3-ubyte.gz")),
                include_bytes!(concat!("../../digits/", $split, "-labels-idx1-ubyte.gz")),
            )?
        };
    }
    let (train, test) = if setting.demo {
        (embedded!("train"), embedded!("t10k"))
    } else {
        let read = |split| anyhow::Ok(LabelledImages::read(setting.data("mnist")?, split)?);
        (read(Split::Train)?, read(Split::Test)?)
    };
    let credit = format!(
        "{} training and {} test digits of MNIST (LeCun, Cortes and Burges){}",
        train.labels.len(),
        test.labels.len(),
        setting.size("", ", embedded in the program")
    );
    Ok((train, test, credit))
}

fn embedded(images: &'static [u8], labels: &'static [u8]) -> Result<LabelledImages> {
    let name = Path::new("the embedded digits");
    let read = |bytes| anyhow::Ok(Idx::from_reader(credence_files::unpack(bytes)?, name)?);
    Ok(LabelledImages::new(read(images)?, read(labels)?, name)?)
}
