//! A model of each kind, as the first release of format 1 wrote it. They must never change.

use std::path::Path;

use cnp::ndarray::{Axis, arr2, array, concatenate};
use cnp::{Cnp, Device, Kind};

use crate::largest_gap;

#[test]
fn each_gives_the_same_predictions() {
    // The means and standard deviations of two outputs. The attentive model has a log y.
    let expected = [
        array![[30.892_737, 9.633_293], [7.043_634, 0.948_782]],
        array![[32.995_45, 9.754_234], [7.043_468, 3.007_841]],
        array![[27.297_115, 6.995_028], [9.499_934, 2.961_969]],
        array![[39.131_664, 10.276_993], [4.965_335, 1.122_907]],
    ];
    for (kind, expected) in Kind::ALL.into_iter().zip(expected) {
        let name = format!("tests/cnp/format-1/{kind}.safetensors");
        let model =
            Cnp::load(Path::new(env!("CARGO_MANIFEST_DIR")).join(name), Device::Cpu).unwrap();
        let columns = model.table_columns().unwrap();
        assert_eq!((&*columns.series, &*columns.y[1]), ("plant", "leaves"));
        let day = |day: u8| [columns.notations[0].parse(&format!("2024-03-0{day}")).unwrap()];
        let seen = array![[20.0, f64::NAN], [27.0, 6.0]];
        let context = model.condition(&arr2(&[day(2), day(5)]), &seen).unwrap();
        let found = context.predict(&arr2(&[day(7)])).unwrap();
        // Processors round f32 sums differently.
        let found = concatenate![Axis(0), found.mean, found.std_dev];
        assert!(largest_gap(&found, &expected) < 1e-3, "{kind}: {found}");
    }
}
