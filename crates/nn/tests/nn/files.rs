//! Saving and loading.

use std::fs;

use nn::ndarray::array;
use nn::{Activation, Device, Mlp};

use crate::{check_error, weights};

#[test]
fn a_saved_model_opens_whole_on_every_device() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let builder =
        Mlp::builder([2, 5, 4, 3]).activation(Activation::Gelu).layer_norm(true).dropout(0.1);
    for from in Device::available() {
        let mlp = builder.clone().device(from).seed(3).build().unwrap();
        mlp.save(&path).unwrap();
        for to in Device::available() {
            let loaded = Mlp::load(&path, to).unwrap();
            assert_eq!(
                (loaded.architecture(), weights(&loaded)),
                (mlp.architecture(), weights(&mlp))
            );
            let [ours, theirs] = [&loaded, &mlp].map(|m| m.predict(&array![[0.5, -1.0]]).unwrap());
            assert!((ours - theirs).iter().all(|gap| gap.abs() < 1e-5));
        }
    }
}

#[test]
fn a_damaged_file_is_an_error_or_the_same_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let mlp = Mlp::builder([2, 2, 2]).device(Device::Cpu).build().unwrap();
    mlp.save(&path).unwrap();
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        fs::write(&path, &whole[..at]).unwrap();
        check_error(Mlp::load(&path, Device::Cpu), "cut short");
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        fs::write(&path, flipped).unwrap();
        if let Ok(loaded) = Mlp::load(&path, Device::Cpu) {
            assert_eq!(
                (loaded.architecture(), weights(&loaded)),
                (mlp.architecture(), weights(&mlp))
            );
        }
    }
}

#[test]
fn weights_are_taken_only_by_the_network_that_they_fit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    Mlp::builder([2, 5, 3]).build().unwrap().save(&path).unwrap();
    check_error(Mlp::builder([2, 6, 3]).load(&path), "`0.weight` has shape [5, 2], not [6, 2]");
    check_error(Mlp::builder([2, 5, 3]).bias(false).load(&path), "no place for `0.bias`");
}
