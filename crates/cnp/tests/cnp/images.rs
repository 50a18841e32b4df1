//! Reading folders of images, and filling images in.

use std::fs;
use std::path::Path;

use cnp::ndarray::{Array2, Array4, s};
use cnp::{Cnp, Images, Kind, Rng, Split, random_mask, read_image};
use image::{GrayImage, RgbImage, RgbaImage};

use crate::check_error;

fn read(folder: &Path, split: Split) -> cnp::Result<Images> {
    Images::read(folder, split, |_| {})
}

#[test]
fn celebas_layout_is_split_by_its_list_and_squashed() {
    let folder = tempfile::tempdir().unwrap();
    let images = folder.path().join("img_align_celeba");
    fs::create_dir(&images).unwrap();
    for name in ["1.jpg", "2.jpg", "3 a.jpg", "4.jpg"] {
        // Cropping to a square would lose the red rows at the top.
        let colour = |_, y| if y < 20 { [255, 0, 0] } else { [0, 0, 255] }.into();
        RgbImage::from_fn(178, 218, colour).save(images.join(name)).unwrap();
    }
    let list = folder.path().join("list_eval_partition.txt");
    fs::write(&list, "\u{feff}1.jpg 0\r\n2.jpg\t1\r\n\r\n3 a.jpg 0 \r\n4.jpg 2").unwrap();
    let (train, test) =
        (read(folder.path(), Split::Train).unwrap(), read(&images, Split::Test).unwrap());
    assert_eq!((train.count(), test.count(), train.shape()), (2, 1, [32, 32, 3]));
    let image = test.get(0).unwrap();
    assert!(image[[0, 5, 0]] > 0.95 && image[[31, 5, 2]] > 0.95);

    fs::write(images.join("4.jpg"), "not an image").unwrap();
    check_error(read(folder.path(), Split::Test), "4.jpg: this is no whole PNG or JPEG");
    fs::write(&list, "1.jpg 0\n2.jpg train\n").unwrap();
    check_error(read(folder.path(), Split::Train), "line 2 is `2.jpg train`");

    // Kaggle's copy has a table, and the folder of images twice.
    fs::remove_file(&list).unwrap();
    let rows = "image_id,partition\r\n1.jpg,0\r\n2.jpg,2\r\n3 a.jpg,2\r\n";
    fs::write(list.with_extension("csv"), rows).unwrap();
    let (moved, inner) = (folder.path().join("moved"), images.join("img_align_celeba"));
    fs::rename(&images, &moved).and_then(|()| fs::create_dir(&images)).unwrap();
    fs::rename(&moved, &inner).unwrap();
    for named in [folder.path(), &images, &inner] {
        let counts = [Split::Train, Split::Test].map(|split| read(named, split).unwrap().count());
        assert_eq!(counts, [1, 2]);
    }
}

#[test]
fn a_plain_folder_keeps_out_every_tenth_image() {
    let folder = tempfile::tempdir().unwrap();
    check_error(read(folder.path(), Split::Train), "no Train images");
    for shade in 0..20 {
        let path = folder.path().join(format!("{shade:02}.PNG"));
        GrayImage::from_pixel(5, 9, [shade].into()).save(path).unwrap();
    }
    fs::write(folder.path().join("._00.png"), "what macOS leaves").unwrap();
    let test = read(folder.path(), Split::Test).unwrap();
    assert_eq!(
        (read(folder.path(), Split::Train).unwrap().count(), test.shape()),
        (18, [32, 32, 1])
    );
    assert_eq!(test.mean()[[0, 0, 0]], 14.0 / 255.0);
}

#[test]
fn what_is_transparent_is_white() {
    let folder = tempfile::tempdir().unwrap();
    RgbaImage::new(4, 4).save(folder.path().join("clear.png")).unwrap();
    assert!(
        read_image(folder.path().join("clear.png"), [2, 2, 3]).unwrap().iter().all(|&v| v == 1.0)
    );
}

#[test]
fn a_few_pixels_fill_in_a_flat_colour_at_any_size() {
    let colour = |(image, _, _, channel): (usize, _, _, usize)| 255 * (image >> channel & 1) as u8;
    let images = Images::new(Array4::from_shape_fn((8, 4, 6, 3), colour)).unwrap();
    for kind in Kind::ALL {
        let mut model = images.model_builder().kind(kind).width(32).layers(3).build().unwrap();
        model.fit(&images, 400, Cnp::trainer()).unwrap();
        assert_eq!(model.image_size(), Some([4, 6]));
        for image in images.iter() {
            let seen = random_mask([4, 6], 3, &mut Rng::new(0));
            let same = model.complete(&image, &seen, [4, 6]).unwrap();
            let error = same.squared_error(&image).unwrap();
            assert!(error < 0.02, "{kind} has {error}, where the mean image has 0.25");
            // Each pixel's centre is also that of a pixel of an image eleven times as large.
            let large = model.complete(&image, &seen, [44, 66]).unwrap().mean;
            assert!(
                (&large.slice(s![5..;11, 5..;11, ..]) - &same.mean).iter().all(|x| x.abs() < 1e-4)
            );
        }
        let wrong = Array2::from_elem((6, 4), true);
        check_error(model.complete(&images.mean(), &wrong, [4, 6]), "mask of [6, 4]");
    }
}
