//! A variational autoencoder (Kingma and Welling, 2014). Give it a folder of MNIST's IDX files.

use nn::dist::{Bernoulli, Expr, Formula, Normal};
use nn::{Adam, Dataset, Device, LabelledImages, Mlp, Split, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().nth(1).ok_or("name the folder of IDX files")?;
    let read = |split| Dataset::images(&LabelledImages::read(&folder, split)?);

    let encoder = Mlp::builder([784, 512, 512, 128]).seed(1).build()?;
    let decoder = Mlp::builder([64, 512, 512, 784]).seed(2).build()?;
    let [mean, raw] = Expr::variable("x").through(&encoder).halves();
    let q = Normal::named("z", mean, raw.softplus())?.called('q');
    let p = Bernoulli::from_logits("x", Expr::variable("z").through(&decoder))?;
    let prior = Normal::standard("z", [64], Device::Auto)?;

    let loss = Formula::kl(&q, &prior) - Formula::expectation(&q, Formula::ln_prob(&p));
    println!("{loss}");
    Trainer::new(Adam::new(1e-3))
        .batch_size(128)
        .validation(read(Split::Test)?)
        .on_epoch(|epoch| println!("{epoch}"))
        .minimize(&loss.objective(&["x", "label"]), &read(Split::Train)?)?;
    Ok(())
}
