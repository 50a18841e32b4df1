//! A VAE that draws the digit that it is asked for (Sohn et al., 2015). Give it a folder of
//! MNIST's IDX files.

use nn::dist::{Bernoulli, Deterministic, Expr, Formula, Normal, Values};
use nn::tch::Tensor;
use nn::{Adam, Dataset, Device, LabelledImages, Mlp, Rng, Split, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().nth(1).ok_or("name the folder of IDX files")?;
    let data = Dataset::images(&LabelledImages::read(folder, Split::Train)?)?;

    let encoder = Mlp::builder([784 + 10, 256, 32]).seed(1).build()?;
    let decoder = Mlp::builder([16 + 10, 256, 784]).seed(2).build()?;
    let with_label = |name| Expr::variable(name).join(&Expr::variable("y").one_hot(10));
    let [mean, raw] = with_label("x").through(&encoder).halves();
    let q = Normal::named("z", mean, raw.softplus())?.called('q');
    let logits = with_label("z").through(&decoder);
    let p = Bernoulli::from_logits("x", &logits)?;
    let prior = Normal::standard("z", [16], Device::Auto)?;
    let joint = (p * &prior)?;

    let loss = -Formula::elbo(&joint, &q);
    println!("{loss}");
    let trainer = Trainer::new(Adam::new(2e-3)).batch_size(128).epochs(5);
    trainer.on_epoch(|epoch| println!("{epoch}")).minimize(&loss.objective(&["x", "y"]), &data)?;

    let seven = Values::new().with("y", Tensor::from_slice(&[7]).to(decoder.device()));
    let mean = (Deterministic::named("logits", logits)? * prior)?;
    let pixels = mean.sample(&seven, &mut Rng::new(0))?.get("logits")?.view([28, 28]);
    for row in nn::to_array::<f32, nn::ndarray::Ix2>(&pixels)?.rows() {
        println!("{}", String::from_iter(row.map(|&pixel| if pixel > 0.0 { "##" } else { "  " })));
    }
    Ok(())
}
