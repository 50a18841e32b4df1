//! Objectives in tensors, and handles on an MLP's weights.

use nn::ndarray::array;
use nn::tch::{Device::Cpu, Kind, Tensor, kind::FLOAT_CPU};
use nn::{Adam, Dataset, Device, Error, Loss, Mlp, Objective, Rng, Sgd, Trainer};

use super::{check_error, classes, flatten, weights};

#[test]
fn a_loss_that_is_not_finite_names_its_step_and_keeps_good_weights() {
    for device in Device::available() {
        // Each step takes 1 from the weight, and the sixth finds it below zero.
        let weight = Tensor::from(4.5f32).to(device.resolve().unwrap()).set_requires_grad(true);
        let objective = Objective::new([weight.shallow_clone()], |_, _| {
            Ok(&weight + weight.detach().log() * 0.0)
        });
        let rows = Dataset::new([Tensor::from_slice(&[0; 4])]).unwrap();
        let error =
            Trainer::new(Sgd::new(1.0)).batch_size(1).minimize(&objective, &rows).unwrap_err();
        assert!(matches!(error, Error::Diverged { epoch: 2, step: 2 }), "{error}");
        assert_eq!(weight.double_value(&[]), 0.5);
    }
}

#[test]
fn drawn_rows_are_each_used_once_and_a_shared_parameter_is_updated_once() {
    for device in Device::available() {
        let weight = Tensor::from(0f32).to(device.resolve().unwrap()).set_requires_grad(true);
        let twice = [weight.shallow_clone(), weight.shallow_clone()];
        let objective = Objective::new(twice, |batch, _| Ok(-(&weight * &batch[0]).sum(None)));
        let mut next = 0;
        let count = |rows: usize, _: &mut Rng| {
            next += rows as i64;
            Dataset::new([Tensor::arange_start(next - rows as i64, next, (weight.kind(), Cpu))])
        };
        let trainer = Trainer::new(Sgd::new(1.0)).batch_size(2).shuffle(false);
        assert_eq!(trainer.minimize_drawn(&objective, 230, count).unwrap().epochs.len(), 3);
        assert_eq!(weight.double_value(&[]), f64::from((0..460).sum::<i32>()));
    }
}

#[test]
fn a_checkpoint_from_other_drawn_rows_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let fit = |inputs| {
        let mlp = Mlp::builder([2, 1]).build().unwrap();
        let objective = Objective::new(mlp.parameters(), |_, _| Ok(mlp.parameters()[0].sum(None)));
        let trainer = Trainer::new(Adam::new(0.01)).checkpoint(folder.path().join("run"));
        trainer.minimize_drawn(&objective, 3, |rows, _| Ok(classes(rows as i64, inputs, 2)))
    };
    assert!(fit(2).is_ok() && fit(2).is_ok());
    check_error(fit(3), "differs in `data`");
}

#[test]
fn parameters_have_the_same_values() {
    let parameters = [Tensor::zeros([2, 2], FLOAT_CPU), Tensor::zeros(1, FLOAT_CPU)];
    nn::dist::load(&parameters, crate::stored::stored("parameters")).unwrap();
    assert_eq!(flatten(&parameters), Tensor::from_slice(&[1f32, 2.0, 3.0, 4.0, -0.5]));
}

#[test]
fn a_batch_keeps_the_types_of_the_data() {
    let kinds = [Kind::Bool, Kind::Uint8, Kind::Int, Kind::Double, Kind::Int64];
    let data = Dataset::new(kinds.map(|kind| Tensor::ones([3, 2], (kind, Cpu)))).unwrap();
    for device in Device::available() {
        let weight = Tensor::from(0f32).to(device.resolve().unwrap()).set_requires_grad(true);
        let objective = Objective::new([weight.shallow_clone()], |batch, _| {
            assert_eq!(Vec::from_iter(batch.iter().map(Tensor::kind)), kinds);
            Ok(-&weight * batch.iter().map(|all| all.sum(Kind::Float)).sum::<Tensor>())
        });
        Trainer::new(Sgd::new(1.0)).epochs(1).minimize(&objective, &data).unwrap();
        assert_eq!(weight.double_value(&[]), 30.0);
    }
}

#[test]
fn training_a_handle_trains_the_network_while_another_thread_predicts() {
    for device in Device::available() {
        let (mlp, x) =
            (Mlp::builder([2, 9, 2]).device(device).build().unwrap(), array![[1.0, 2.0]]);
        let (mut handle, before) = (mlp.share(), mlp.predict(&x).unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (0..200).for_each(|_| assert!(mlp.predict(&x).unwrap()[[0, 0]].is_finite()))
            });
            for _ in 0..20 {
                Trainer::new(Sgd::new(0.1))
                    .fit(&mut handle, Loss::CrossEntropy, &classes(9, 2, 2))
                    .unwrap();
            }
        });
        assert_eq!(weights(&mlp), weights(&handle));
        assert_ne!(mlp.predict(&x).unwrap(), before);
    }
}
