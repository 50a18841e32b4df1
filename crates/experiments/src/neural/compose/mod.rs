//! Named distributions that multiply, after the Pixyz tutorial: on tensors, or else on arrays.

#[cfg_attr(feature = "torch", path = "tensors.rs")]
#[cfg_attr(not(feature = "torch"), path = "arrays.rs")]
mod backend;

use anyhow::Result;
use nn::{Mlp, Rng};
use prob::named::Values;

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
    let mut linear = |inputs, outputs| {
        seed = seed.wrapping_add(1);
        Mlp::builder([inputs, outputs]).device(setting.device).seed(seed).build()
    };

    let p1 = backend::standard_normal("x", setting)?;
    section.equal("p1", "p(x)", &p1);
    section.equal("p1's family", "Normal", p1.family().unwrap_or_default());
    let score =
        backend::numbers(&p1.ln_likelihood(&Values::new().with("x", backend::row(&POINT)))?)?;
    section.near("p1's log-likelihood of the point", -72.5003, score[0], 1e-4);

    let around_mu = backend::unit_normal("x", "mu")?;
    section.equal("a mean that is a variable", "p(x|mu)", &around_mu);
    let with_prior = (around_mu * backend::standard_normal("mu", setting)?)?;
    section.equal("times its prior", "p(x,mu) = p(x|mu)p(mu)", with_prior);

    let p2 =
        backend::normal("a", vec![("x", linear(50, 10)?)], [linear(10, 20)?, linear(10, 20)?])?;
    section.equal("p2", "p(a|x)", &p2);
    section.equal("p3 = p1 * p2", "p(a,x) = p(a|x)p(x)", (&p1 * &p2)?);

    let hidden = vec![("a", linear(20, 10)?), ("x", linear(50, 10)?)];
    let p4 = backend::normal("y", hidden, [linear(20, 20)?, linear(20, 20)?])?;
    section.equal("p4", "p(y|a,x)", &p4);
    let p5 = (p4 * p2 * p1)?;
    section.equal("p5 = p4 * p2 * p1", "p(y,a,x) = p(y|a,x)p(a|x)p(x)", &p5);

    let draw = p5.sample(&Values::batch(4), &mut Rng::new(setting.seed))?;
    let shapes = r#"{"x": [4, 50], "a": [4, 20], "y": [4, 20]}"#;
    section.equal("shapes of four draws from p5", shapes, format!("{draw:?}"));
    let scores = p5.ln_likelihood(&draw)?;
    let shape = format!("{:?}", backend::numbers(&scores)?.shape());
    section.equal("shape of their log-likelihood", "[4]", shape);
    #[cfg(feature = "torch")]
    section.equal("its gradient reaches every layer", true, backend::reaches_all(&scores, &p5)?);
    section.listing("The long form of p5.", format!("{p5:#}"));
    Ok(section)
}
