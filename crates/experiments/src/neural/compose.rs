//! Named distributions that multiply, after the Pixyz tutorial.

use anyhow::Result;
use nn::dist::{self, Expr, Normal, Values};
use nn::tch::Tensor;
use nn::{Mlp, Rng};

use crate::{Section, Setting};

/// The tutorial's draw from p1.
const POINT: [f32; 50] = [
    -0.3030, -1.7618, 0.6348, -0.8044, -1.0371, -1.0669, -0.2085, -0.2155, 2.2952, 0.6749, 1.7133,
    -1.7943, -1.5208, 0.9196, -0.5484, -0.3472, 0.4730, -0.4286, 0.5514, -1.5474, 0.7575, -0.4068,
    -0.1277, 0.2804, 1.7460, 1.8550, -0.7064, 2.5571, 0.7705, -1.0739, -0.2015, -0.5603, -0.6240,
    -0.9773, -0.1637, -0.3582, -0.0594, -2.4919, 0.2423, 0.2883, -0.1095, 0.3126, -0.3417, 0.9473,
    0.6223, -0.4481, -0.2856, 0.3880, -1.1435, -0.6512,
];

pub fn run(setting: &Setting) -> Result<Section> {
    let mut section = Section::new("No data: the point scored is that of the Pixyz tutorial.");
    let mut seed = setting.seed;
    let mut linear = |from: &Expr, inputs, outputs| {
        seed = seed.wrapping_add(1);
        let layer = Mlp::builder([inputs, outputs]).device(setting.device).seed(seed).build();
        layer.map(|layer| from.through(&layer))
    };
    let (x, a) = (Expr::variable("x"), Expr::variable("a"));

    let p1 = Normal::standard("x", [50], setting.device)?;
    section.equal("p1", "p(x)", &p1);
    section.equal("p1's family", "Normal", p1.family().unwrap_or_default());
    let point = Values::new().with("x", Tensor::from_slice(&POINT).unsqueeze(0));
    let score = p1.ln_likelihood(&point)?.double_value(&[0]);
    section.near("p1's log-likelihood of the point", -72.5003, score, 1e-4);

    let around_mu = Normal::named("x", Expr::variable("mu"), 1.0)?;
    section.equal("a mean that is a variable", "p(x|mu)", &around_mu);
    let with_prior = (around_mu * Normal::standard("mu", [50], setting.device)?)?;
    section.equal("times its prior", "p(x,mu) = p(x|mu)p(mu)", with_prior);

    let h = linear(&x, 50, 10)?.relu();
    let p2 = Normal::named("a", linear(&h, 10, 20)?, linear(&h, 10, 20)?.softplus())?;
    section.equal("p2", "p(a|x)", &p2);
    section.equal("p3 = p1 * p2", "p(a,x) = p(a|x)p(x)", (&p1 * &p2)?);

    let h = linear(&x, 50, 10)?.relu().join(&linear(&a, 20, 10)?.relu());
    let p4 = Normal::named("y", linear(&h, 20, 20)?, linear(&h, 20, 20)?.softplus())?;
    section.equal("p4", "p(y|a,x)", &p4);
    let p5 = (p4 * p2 * p1)?;
    section.equal("p5 = p4 * p2 * p1", "p(y,a,x) = p(y|a,x)p(a|x)p(x)", &p5);

    let draw = p5.sample(&Values::batch(4), &mut Rng::new(setting.seed))?;
    let shapes = r#"{"x": [4, 50], "a": [4, 20], "y": [4, 20]}"#;
    section.equal("shapes of four draws from p5", shapes, format!("{draw:?}"));
    let scores = p5.ln_likelihood(&draw)?;
    section.equal("shape of their log-likelihood", "[4]", format!("{:?}", scores.size()));
    let gradients =
        Tensor::f_run_backward(&[scores.sum(None)], &dist::parameters(&p5), false, false)?;
    section.equal("its gradient reaches every layer", true, gradients.iter().all(Tensor::defined));
    section.listing("The long form of p5.", format!("{p5:#}"));
    Ok(section)
}
