//! A mixture of three Gaussians, fitted by its exact likelihood.

use nn::dist::{Categorical, Distribution, Expr, Formula, Normal, Values};
use nn::tch::Tensor;
use nn::{Adam, Dataset, Device, Rng, Schedule, Trainer};

/// From the log weights, `[components]`, and the means and log deviations, `[components, 2]`.
fn mixture([weights, means, spreads]: &[Tensor; 3]) -> nn::Result<Distribution> {
    let component = |k| {
        let row = |all: &Tensor| {
            let whole = [Expr::constant(all.shallow_clone())];
            Expr::function(format!("row_{k}"), whole, [], move |all| Ok(all[0].select(1, k)))
        };
        Normal::named("x", row(means), row(spreads).exp())
    };
    let components = (0..weights.size()[0]).map(component).collect::<nn::Result<Vec<_>>>()?;
    let weights = Categorical::from_logits("k", Expr::constant(weights.shallow_clone()))?;
    Ok(Distribution::mixture(&weights, components)?)
}

fn main() -> nn::Result<()> {
    let (device, mut rng) = (Device::Auto.resolve()?, Rng::new(0));
    let means = Tensor::from_slice2(&[[-3f32, 0.0], [0.0, 3.0], [3.0, -1.0]]).to(device);
    let weights = Tensor::from_slice(&[0.2f32, 0.3, 0.5]).to(device).log();
    let truth = mixture(&[weights.copy(), means.copy(), means.full_like(-0.5)])?;
    let points = truth.sample(&Values::batch(3000), &mut rng)?.get("x")?.copy();

    let start = [weights.zeros_like(), rng.normal(&[3, 2], device)?, means.zeros_like()];
    let learnt = start.map(|tensor| tensor.set_requires_grad(true));
    let loss = -Formula::ln_prob(&mixture(&learnt)?);
    let trainer = Trainer::new(Adam::new(0.05)).batch_size(100).schedule(Schedule::Cosine);
    let history = trainer.epochs(30).minimize(&loss.objective(&["x"]), &Dataset::new([points])?)?;
    println!("{loss} = {:.3}", history.last_loss());
    println!("weights\n{:.2}\nmeans\n{:.2}", learnt[0].softmax(0, None), learnt[1]);
    Ok(())
}
