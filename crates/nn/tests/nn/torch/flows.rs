//! Flows invert, and know their determinants.

use nn::dist::{self, Flow, Normal, Values};
use nn::tch::Tensor;
use nn::{Activation, Device, Init, Mlp, Rng};

use super::{check_error, largest_gap};

fn flows(device: Device) -> [Flow; 4] {
    let rng = &mut Rng::new(4);
    let network = Mlp::builder([1, 8, 4]).activation(Activation::Tanh).init(Init::He);
    let network = network.device(device).build().unwrap();
    let new = || Flow::new(3, device).unwrap();
    let chain = new().planar(rng).unwrap().permutation([2, 0, 1]).unwrap().coupling(&network);
    [
        new().coupling(&network),
        new().planar(rng),
        new().permutation([1, 2, 0]),
        chain.unwrap().planar(rng),
    ]
    .map(Result::unwrap)
}

#[test]
fn each_flow_inverts_and_its_determinant_is_the_jacobians() {
    for device in Device::available() {
        for (flow, back) in flows(device).iter().flat_map(|flow| [(flow, false), (flow, true)]) {
            let run =
                |x: &Tensor, back| if back { flow.inverse(x) } else { flow.forward(x) }.unwrap();
            let z = Rng::new(0).normal(&[50, 3], device.resolve().unwrap()).unwrap() * 2.0;
            let z = z.set_requires_grad(true);
            let (x, ln_determinant) = run(&z, back);
            assert!(largest_gap(&x, &z) > 0.1 && largest_gap(&run(&x, !back).0, &z) < 1e-4);
            let row = |column| {
                Tensor::run_backward(&[x.select(1, column).sum(None)], &[&z], true, false).remove(0)
            };
            let jacobians = Tensor::stack(&[0, 1, 2].map(row), 1);
            assert!(largest_gap(&jacobians.det().abs().log(), &ln_determinant) < 1e-4);
        }
    }
}

#[test]
fn a_transformed_density_integrates_to_one_and_has_the_right_gradient() {
    let [.., chain] = flows(Device::Cpu);
    let p = chain.transform("x", &Normal::standard("z", [3], Device::Cpu).unwrap()).unwrap();
    let side = Tensor::linspace(-12, 12, 61, nn::tch::kind::FLOAT_CPU);
    let grid = Values::new().with("x", Tensor::cartesian_prod(&[&side, &side, &side]));
    let total = p.ln_likelihood(&grid).unwrap().exp().sum(None).double_value(&[]) * 0.4f64.powi(3);
    assert!((total - 1.0).abs() < 0.02, "{total}");

    let points = nn::tch::no_grad(|| p.sample(&Values::batch(20), &mut Rng::new(0))).unwrap();
    let score = || p.ln_likelihood(&points).unwrap().mean(None);
    let parameters = dist::parameters(&p);
    for (parameter, gradient) in
        parameters.iter().zip(Tensor::run_backward(&[score()], &parameters, false, false))
    {
        let nudged = |by: f64| {
            let _ = parameter.detach().g_add_scalar_(by);
            score().double_value(&[])
        };
        let (slope, _) = ((nudged(2e-3) - nudged(-4e-3)) / 4e-3, nudged(2e-3));
        assert!((gradient.sum(None).double_value(&[]) - slope).abs() < 5e-3, "{gradient}, {slope}");
    }
}

#[test]
fn layers_that_do_not_fit_are_named() {
    let new = || Flow::new(3, Device::Cpu).unwrap();
    check_error(new().permutation([0, 1, 1]), "[0, 1, 1]");
    check_error(new().coupling(&Mlp::builder([1, 2]).build().unwrap()), "output count is 2");
    check_error(new().forward(&Tensor::from_slice(&[0f32; 3])), "[rows, 3]");
}
