//! The named distributions over arrays and over tensors are one algebra.

use nn::dist::{Expr, Normal as TensorNormal};
use prob::dist::Normal;
use prob::named::{Named, Values};
use prob::ndarray::ArrayD;

#[test]
fn arrays_and_tensors_score_a_product_alike() -> Result<(), Box<dyn std::error::Error>> {
    let noise = Named::elementwise("x", ["mu"], |mu| Normal::new(mu[0], 0.3))?;
    let arrays = (Named::iid("mu", [7], Normal::standard()) * noise)?;
    for device in nn::Device::available() {
        let noise = TensorNormal::named("x", Expr::variable("mu"), 0.3)?;
        let tensors = (TensorNormal::standard("mu", [7], device)? * noise)?;
        assert_eq!(tensors.to_string(), arrays.to_string());

        let draw = tensors.sample(&Values::batch(5), &mut nn::Rng::new(1))?;
        let mut same = Values::new();
        for (name, value) in draw.iter() {
            same.insert(name, nn::to_array(value)?);
        }
        let ours: ArrayD<f64> = nn::to_array(&tensors.ln_likelihood(&draw)?)?;
        // The tensors are f32, and each score is a sum of 14 terms near 1.
        assert!((ours - arrays.ln_likelihood(&same)?).iter().all(|gap| gap.abs() < 1e-4));
    }
    Ok(())
}
