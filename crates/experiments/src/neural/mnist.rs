//! The reference MLP on MNIST, after a Theano notebook.

use std::time::Instant;

use anyhow::{Context, Result};
use credence_cli::Chart;
use nn::{Activation, Dataset, Init, Loss, Mlp, Sgd, Trainer};

use super::digits::digits;
use crate::{Section, Setting};

/// The notebook's test accuracy after some of its epochs.
const PUBLISHED: [(usize, f64); 6] =
    [(1, 0.7028), (2, 0.8285), (5, 0.8900), (10, 0.9070), (50, 0.9347), (100, 0.9562)];

pub fn run(setting: &Setting) -> Result<Section> {
    let (train, test, credit) = digits(setting)?;
    let mut mlp = Mlp::builder([784, 625, 10])
        .activation(Activation::Sigmoid)
        .bias(false)
        .init(Init::Normal(0.01))
        .device(setting.device)
        .seed(setting.seed)
        .build()?;
    let trainer = Trainer::new(Sgd::new(0.05))
        .epochs(100)
        .batch_size(128)
        .shuffle(false)
        .drop_last(true)
        .validation(Dataset::images(&test)?);
    let (train, start) = (Dataset::images(&train)?, Instant::now());
    let history =
        super::watched(trainer, "mnist", setting).fit(&mut mlp, Loss::CrossEntropy, &train)?;
    let accuracies: Option<Vec<f64>> =
        history.epochs.iter().map(|e| e.validation?.accuracy).collect();
    let accuracies = accuracies.context("a classifier has an accuracy")?;

    let mut section = Section::new(format!("On {}. {credit}.", mlp.runs_on()));
    let mut chart = Chart::new("784-625-10, sigmoid, plain SGD", "epoch", "test accuracy").line(
        "ours",
        accuracies.iter().zip(1..).map(|(&accuracy, epoch)| (epoch.into(), accuracy)),
    );
    if setting.demo {
        // With a fifteenth of the digits, 100 epochs take the steps of six or seven full ones.
        let last = accuracies[99];
        section.check(
            "test accuracy after epoch 100",
            "at least 0.85",
            format!("{last:.4}"),
            last >= 0.85,
        );
    } else {
        for (epoch, published) in PUBLISHED {
            let (name, ours) =
                (format!("test accuracy after epoch {epoch}"), accuracies[epoch - 1]);
            // Before epoch 5, the first weights matter more than the tolerance allows.
            match epoch {
                5.. => section.near(&name, published, ours, 0.004),
                _ => section.report(&name, published, format!("{ours:.4}")),
            }
        }
        chart =
            chart.points("published", PUBLISHED.map(|(epoch, accuracy)| (epoch as f64, accuracy)));
    }
    let seconds = format!("{:.1} s, by {}", start.elapsed().as_secs_f64(), history.method);
    section.report("time to train and test", "", seconds);
    section.chart("Accuracy on the test digits after each epoch.", &chart)?;
    Ok(section)
}
