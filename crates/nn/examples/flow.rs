//! A normalising flow that learns the density of two half moons.

use std::f64::consts::PI;

use nn::dist::{Flow, Formula, Normal, Values};
use nn::tch::{Kind, Tensor};
use nn::{Activation, Adam, Dataset, Device, Mlp, Rng, Schedule, Trainer};

fn main() -> nn::Result<()> {
    let (device, mut rng) = (Device::Auto.resolve()?, Rng::new(0));
    let angle = rng.uniform(&[5000], device)? * PI;
    let side = rng.normal(&[5000, 1], device)?.sign();
    let moon = Tensor::stack(&[angle.cos() - 0.5, angle.sin() - 0.25], 1);
    let points = moon * side + rng.normal(&[5000, 2], device)? * 0.07;

    let mut flow = Flow::new(2, Device::Auto)?;
    for seed in 0..6 {
        let network = Mlp::builder([1, 32, 32, 2]).activation(Activation::Gelu).seed(seed);
        flow = flow.coupling(&network.build()?)?.permutation([1, 0])?;
    }
    let p = flow.transform("x", &Normal::standard("z", [2], Device::Auto)?)?;
    let loss = -Formula::ln_prob(&p);
    let trainer = Trainer::new(Adam::new(0.01)).batch_size(250).schedule(Schedule::Cosine);
    let history = trainer.epochs(60).minimize(&loss.objective(&["x"]), &Dataset::new([points])?)?;
    println!("{loss} fell from {:.2} to {:.2}", history.first_loss(), history.last_loss());

    let line = |from, to, count| Tensor::linspace(from, to, count, (Kind::Float, device));
    let grid = Tensor::cartesian_prod(&[line(1.1, -1.1, 20), line(-2.0, 2.0, 72)]).flip(1);
    let density = p.ln_likelihood(&Values::new().with("x", grid))?.exp().view([20, 72]);
    for row in nn::to_array::<f32, nn::ndarray::Ix2>(&density)?.rows() {
        let shade = |&density: &f32| [' ', '.', ':', '*', '#'][((density * 6.0) as usize).min(4)];
        println!("{}", String::from_iter(row.map(shade)));
    }
    Ok(())
}
