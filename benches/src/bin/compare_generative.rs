//! The cases of `cargo xtask compare nn` that Pixyz runs too. `peers/nn_generative.py` has the other sides.

use std::io::stdin;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use credence_benches::{serve_epochs, share};
use nn::dist::{self, Bernoulli, Expr, Formula, Normal, Values};
use nn::{Adam, Dataset, Device, LabelledImages, Mlp, Rng, Split};

fn main() -> Result<()> {
    let [case, folder, mnist, device] = &std::env::args().collect::<Vec<_>>()[1..] else {
        bail!("run `cargo xtask compare nn`");
    };
    let case: serde_json::Value = serde_json::from_str(case)?;
    let batch_size = case["batch"].as_u64().context("a case has a batch")? as usize;
    let networks = Networks { folder: Path::new(folder), device: device.parse()?, count: 0 };
    if case["model"] == "p5" { networks.p5(batch_size) } else { networks.vae(mnist, batch_size) }
}

/// Builds networks, and saves each for the peers under its number.
struct Networks<'a> {
    folder: &'a Path,
    device: Device,
    count: u64,
}

impl Networks<'_> {
    fn after(&mut self, input: &Expr, sizes: &[usize]) -> Result<Expr> {
        let mlp = Mlp::builder(sizes.to_vec()).device(self.device).seed(self.count).build()?;
        mlp.save(self.folder.join(self.count.to_string()))?;
        self.count += 1;
        Ok(input.through(&mlp))
    }

    /// Draws from p5 of the `compose` experiment, and scores the draw with gradients.
    fn p5(mut self, rows: usize) -> Result<()> {
        const CALLS: u32 = 500;
        let (x, a) = (Expr::variable("x"), Expr::variable("a"));
        let h = self.after(&x, &[50, 10])?.relu();
        let p2 =
            Normal::named("a", self.after(&h, &[10, 20])?, self.after(&h, &[10, 20])?.softplus())?;
        let h = self.after(&x, &[50, 10])?.relu().join(&self.after(&a, &[20, 10])?.relu());
        let p4 =
            Normal::named("y", self.after(&h, &[20, 20])?, self.after(&h, &[20, 20])?.softplus())?;
        let (p5, mut rng) = ((p4 * p2 * Normal::standard("x", [50], self.device)?)?, Rng::new(0));
        for _ in stdin().lines() {
            let (start, mut sum) = (Instant::now(), 0.0);
            for _ in 0..CALLS {
                let (_, score) =
                    dist::sample_with_ln_likelihood(&p5, &Values::batch(rows), &mut rng)?;
                sum += score.mean(None).double_value(&[]);
            }
            println!("{} {}", (start.elapsed() / CALLS).as_secs_f64(), sum / f64::from(CALLS));
        }
        Ok(())
    }

    /// Trains Pixyz's VAE on the first 100 batches of MNIST.
    fn vae(mut self, mnist: &str, batch_size: usize) -> Result<()> {
        let data = Dataset::images(&LabelledImages::read(mnist, Split::Train)?)?;
        let data = data.select(&Vec::from_iter(0..100 * batch_size))?;
        share(self.folder, [("x", data.array(0).context("it has inputs")?.to_owned())])?;
        let [mean, raw] = self.after(&Expr::variable("x"), &[784, 512, 512, 128])?.halves();
        let q = Normal::named("z", mean, raw.softplus())?;
        let p =
            Bernoulli::from_logits("x", self.after(&Expr::variable("z"), &[64, 512, 512, 784])?)?;
        let prior = Normal::standard("z", [64], self.device)?;
        let loss = Formula::kl(&q, &prior) - Formula::expectation(&q, Formula::ln_prob(&p));
        serve_epochs(Adam::new(1e-3).into(), &data, batch_size, |trainer| {
            trainer.minimize(&loss.objective(&["x", "label"]), &data)
        })
    }
}
