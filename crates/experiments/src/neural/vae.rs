//! Pixyz's variational autoencoder on MNIST.

use anyhow::{Context, Result};
use credence_cli::Chart;
use nn::dist::{Bernoulli, Deterministic, Expr, Formula, Normal, Values};
use nn::tch::Tensor;
use nn::{Adam, Dataset, Device, Mlp, Rng, Trainer};

use super::digits::digits;
use crate::{Section, Setting};

pub fn run(setting: &Setting) -> Result<Section> {
    let (train, test, credit) = digits(setting)?;
    let (train, test) = (Dataset::images(&train)?, Dataset::images(&test)?);
    let network =
        |sizes: [usize; 4], seed| Mlp::builder(sizes).device(setting.device).seed(seed).build();
    let encoder = network([784, 512, 512, 128], setting.seed)?;
    let [mean, raw] = Expr::variable("x").through(&encoder).halves();
    let q = Normal::named("z", mean, raw.softplus())?.called('q');
    let logits = Expr::variable("z").through(&network([64, 512, 512, 784], !setting.seed)?);
    let p = Bernoulli::from_logits("x", &logits)?;
    let prior = Normal::standard("z", [64], setting.device)?;

    let loss = Formula::kl(&q, &prior) - Formula::expectation(&q, Formula::ln_prob(&p));
    let trainer = Trainer::new(Adam::new(1e-3)).batch_size(128).validation(test.clone());
    let history = super::watched(trainer, "vae", setting)
        .minimize(&loss.objective(&["x", "label"]), &train)?;
    let curve = history.epochs.iter().filter_map(|e| Some((e.number as f64, e.validation?.loss)));
    let (_, last) = curve.clone().next_back().context("an epoch was scored")?;

    let mut section = Section::new(format!("On {}. {credit}.", Device::from(encoder.device())));
    let (name, ours) = ("test loss for each image after 10 epochs", format!("{last:.2}"));
    match setting.demo {
        true => section.report(name, "", ours),
        false => section.check(name, "at most 103.5; Pixyz reaches 102.9", ours, last <= 103.5),
    }
    section.report("steps taken by", "", history.method);
    section.listing("The loss, as it prints.", format!("{loss}\n{}", loss.latex()));
    section.chart(
        "The loss on the test digits.",
        &Chart::new("784-512-512-64 and back", "epoch", "nats").line("test", curve),
    )?;

    let (grey, mut rng) = (
        Deterministic::named("grey", logits.apply(nn::Activation::Sigmoid))?,
        Rng::new(setting.seed),
    );
    let originals = test.tensors()[0].narrow(0, 0, COLUMNS).to(encoder.device());
    let again = (&grey * q)?.sample(&Values::new().with("x", originals.copy()), &mut rng)?;
    section.png(
        "Test digits, over their reconstructions.",
        sheet(&Tensor::cat(&[&originals, again.get("grey")?], 0))?,
    );
    let samples = (grey * prior)?.sample(&Values::batch(4 * COLUMNS as usize), &mut rng)?;
    section.png("The mean image for draws from the prior.", sheet(samples.get("grey")?)?);
    Ok(section)
}

const COLUMNS: i64 = 10;

/// Rows of pixels, as a PNG of tiles.
fn sheet(digits: &Tensor) -> Result<Vec<u8>> {
    let tiles = digits.view([-1, COLUMNS, 28, 28]).transpose(1, 2).reshape([-1, COLUMNS * 28, 1]);
    Ok(cnp::encode_png(&nn::to_array(&tiles)?)?)
}
