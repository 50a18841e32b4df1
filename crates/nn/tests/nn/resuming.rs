//! A training that is stopped and resumed ends where an unbroken one does.

use std::sync::atomic::{AtomicBool, Ordering};

use nn::{Adam, Device, Event, Loss, Mlp, Schedule, Trainer};

use crate::{check_error, classes, weights};

fn trainer<'a>() -> Trainer<'a> {
    let trainer = Trainer::new(Adam::new(0.01)).epochs(6).batch_size(8).schedule(Schedule::Cosine);
    trainer.validation(classes(40, 5, 3)).early_stopping(9)
}

#[test]
fn a_resumed_training_ends_with_the_same_weights() {
    let data = classes(203, 5, 3);
    for (device, dropout) in Device::available().into_iter().flat_map(|d| [(d, 0.0), (d, 0.2)]) {
        let build = || Mlp::builder([5, 7, 3]).dropout(dropout).device(device).build().unwrap();
        let mut unbroken = build();
        let expected = trainer().fit(&mut unbroken, Loss::CrossEntropy, &data).unwrap();

        let folder = tempfile::tempdir().unwrap();
        let mut runs = 0;
        let (mlp, history) = loop {
            let (stop, mut reports) = (AtomicBool::new(false), 0);
            let stop_soon = |event: Event| {
                reports += usize::from(matches!(event, Event::Steps { .. }));
                stop.store(reports == 3, Ordering::Relaxed);
            };
            let trainer = trainer().checkpoint(folder.path().join("run")).stop_flag(&stop);
            let mut mlp = build();
            let history =
                trainer.on_event(stop_soon).fit(&mut mlp, Loss::CrossEntropy, &data).unwrap();
            runs += 1;
            if !history.interrupted {
                break (mlp, history);
            }
        };
        assert!(runs > 6, "some stops should fall inside an epoch");
        assert_eq!(weights(&mlp), weights(&unbroken));
        assert_eq!(history.epochs, expected.epochs);
    }
}

#[test]
fn another_trainings_checkpoint_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let fit = |trainer: Trainer, hidden, rows| {
        let mut mlp = Mlp::builder([5, hidden, 3]).build().unwrap();
        trainer.checkpoint(folder.path().join("run")).fit(
            &mut mlp,
            Loss::CrossEntropy,
            &classes(rows, 5, 3),
        )
    };
    fit(trainer(), 7, 20).unwrap();
    check_error(fit(trainer().seed(1), 7, 20), "differs in `seed`");
    check_error(fit(trainer(), 7, 21), "differs in `data`");
    check_error(fit(trainer(), 8, 20), "differs in `network`");
}
