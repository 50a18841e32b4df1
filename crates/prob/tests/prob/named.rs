//! The algebra of named distributions.

use prob::dist::{Categorical, Normal, Univariate};
use prob::named::{Arrays, Named, Values};
use prob::ndarray::{ArrayD, array};
use prob::rand::SeedableRng;
use prob::rand::rngs::StdRng;

/// A unit Normal about the sum of what is given.
fn p(variable: &str, given: &[&str]) -> Named<Arrays> {
    let about_sum = |given: &[f64]| Normal::new(given.iter().sum(), 1.0);
    Named::elementwise(variable, given.iter().copied(), about_sum).unwrap()
}

fn message<T>(result: prob::Result<T>) -> String {
    result.err().expect("an error").to_string()
}

#[test]
fn products_print_children_first() {
    let (p1, p2, p4) = (p("x", &[]), p("a", &["x"]), p("y", &["a", "x"]));
    let check = |product: prob::Result<_>, expected| {
        assert_eq!(Named::to_string(&product.unwrap()), expected);
    };
    assert_eq!((p2.to_string(), p2.family()), ("p(a|x)".into(), Some("Normal")));
    check(&p1 * &p2, "p(a,x) = p(a|x)p(x)");
    check(&p4 * &p2, "p(y,a|x) = p(y|a,x)p(a|x)");
    check(&p1 * (&p4 * &p2), "p(y,a,x) = p(y|a,x)p(a|x)p(x)");
    check(&p1 * p("b", &[]) * &p2, "p(b,a,x) = p(b)p(a|x)p(x)");
    check(p4 * p2 * p1, "p(y,a,x) = p(y|a,x)p(a|x)p(x)");
}

#[test]
fn the_long_form_lists_parents_first() {
    let joint = (p("x", &["mu"]) * Named::iid("mu", [50], Normal::standard())).unwrap();
    let expected = "p(x,mu) = p(x|mu)p(mu)\n  p(mu): Normal\n    \
                    Normal(mean=0, std_dev=1), shape [50]\n  p(x|mu): Normal";
    assert_eq!(format!("{joint:#}"), expected);
}

#[test]
fn faulty_products_fail_at_once() {
    let cycle = message(p("d", &["a"]) * p("a", &["c"]) * p("b", &["a"]) * p("c", &["b"]));
    assert!(cycle.contains("cycle, a -> b -> c -> a;"), "{cycle}");
    assert!(message(p("x", &[]) * p("x", &["z"])).contains("twice, by p(x) and by p(x|z)"));
    let unit = |_: &[f64]| Ok(Normal::standard());
    assert!(message(Named::elementwise("x", ["x"], unit)).contains("x -> x"));
    assert!(message(Named::elementwise("x", ["z", "z"], unit)).contains("`z` appears twice"));
}

#[test]
fn given_values_are_kept_and_scored() {
    let joint = (p("x", &["mu"]) * p("mu", &[])).unwrap();
    let mu = array![100.0, -100.0].into_dyn();
    let given = Values::new().with("mu", mu.clone());
    let draw = joint.sample(&given, &mut StdRng::seed_from_u64(0)).unwrap();
    assert_eq!(draw.get("mu").unwrap(), mu);
    let noise = draw.get("x").unwrap() - &mu;
    let scores = joint.ln_likelihood(&draw).unwrap();
    for row in 0..2 {
        assert!(noise[row].abs() < 6.0);
        let expected = [mu[row], noise[row]].map(|x| Normal::standard().ln_density(x));
        assert!((scores[row] - expected[0] - expected[1]).abs() < 1e-9);
    }
}

#[test]
fn missing_and_misshapen_values_are_named() {
    let factor = p("x", &["mu"]);
    let missing = message(factor.sample(&Values::batch(2), &mut StdRng::seed_from_u64(0)));
    assert_eq!(missing, "p(x|mu) needs a value for `mu`, but no values were given");
    let mu = Values::new().with("mu", ArrayD::zeros(vec![4, 1]));
    assert!(message(factor.ln_likelihood(&mu)).contains("value for `x`"));
    let check = |shape: &[usize], expected: &str| {
        let found = message(factor.ln_likelihood(&mu.clone().with("x", ArrayD::zeros(shape))));
        assert!(found.contains(expected), "{found}");
    };
    check(&[4], "`x` has shape [4], but must have shape [4, 1]");
    check(&[3, 1], "the batch, which has 4 rows");
    check(&[], "the batch, which has 4 rows");
}

fn at(x: &[f64]) -> Values<Arrays> {
    Values::new().with("x", ArrayD::from_shape_vec(vec![x.len()], x.to_vec()).unwrap())
}

fn normal(variable: &str, mean: f64, std_dev: f64) -> Named<Arrays> {
    Named::iid(variable, [], Normal::new(mean, std_dev).unwrap())
}

/// Holds the density of `x` to `expected`. With a `tolerance` above 1e-9 it is an estimate.
#[track_caller]
fn check_density(found: &Named<Arrays>, expected: impl Fn(f64) -> f64, tolerance: f64) {
    let points = [-1.0, 0.3, 2.0];
    let scores = match tolerance > 1e-9 {
        true => found.estimate_ln_likelihood(&at(&points), &mut StdRng::seed_from_u64(1)),
        false => found.ln_likelihood(&at(&points)),
    };
    for (score, x) in scores.unwrap().into_iter().zip(points) {
        assert!((score - expected(x).ln()).abs() < tolerance, "{found} at {x}: {score}");
    }
}

fn bell(mean: f64, variance: f64) -> impl Fn(f64) -> f64 {
    move |x| Normal::new(mean, variance.sqrt()).unwrap().density(x)
}

#[test]
fn renaming_changes_names_and_nothing_else() {
    let joint = (p("y", &["mu"]) * p("mu", &[])).unwrap().called('q');
    let renamed = joint.rename("y", "x").unwrap().rename("mu", "y").unwrap();
    assert_eq!(renamed.to_string(), "q(x,y) = q(x|y)q(y)");
    let score = renamed.ln_likelihood(&at(&[1.0]).with("y", array![0.0].into_dyn())).unwrap();
    assert!((score[0].exp() - bell(0.0, 1.0)(1.0) * bell(0.0, 1.0)(0.0)).abs() < 1e-12);
    assert!(joint.rename("y", "mu").is_err() && joint.rename("z", "w").is_err());
}

#[test]
fn a_discrete_variable_is_summed_out_exactly() {
    let weights = Named::iid("k", [], Categorical::new([0.3, 0.7]).unwrap());
    let mixture =
        Named::mixture(&weights, [normal("x", -4.0, 1.0), normal("x", 4.0, 2.0)]).unwrap();
    assert_eq!(mixture.to_string(), "p(x)");
    check_density(&mixture, |x| 0.3 * bell(-4.0, 1.0)(x) + 0.7 * bell(4.0, 4.0)(x), 1e-12);

    let draw = mixture.sample(&Values::batch(10_000), &mut StdRng::seed_from_u64(0)).unwrap();
    // The mean is 1.6, and its standard error 0.04.
    assert!((draw.get("x").unwrap().mean().unwrap() - 1.6).abs() < 0.15 && !draw.contains("k"));

    let few = Named::mixture(&weights, [normal("x", 0.0, 1.0)]).unwrap();
    assert!(few.ln_likelihood(&at(&[0.0])).unwrap_err().to_string().contains("more states"));
}

#[test]
fn a_continuous_variable_is_sampled_out_in_either_order() {
    let chain = (p("x", &["a"]) * p("a", &["b"]) * p("b", &[])).unwrap();
    for [first, second] in [["a", "b"], ["b", "a"]] {
        let marginal = chain.marginalize(first, 300).unwrap().marginalize(second, 300).unwrap();
        // The outer mean, of 300 draws, is good to about 6%.
        check_density(&marginal, bell(0.0, 3.0), 0.2);
        assert!(marginal.ln_likelihood(&at(&[0.0])).unwrap_err().to_string().contains("estimate_"));
    }
}

#[test]
fn a_hidden_variable_is_not_the_one_of_that_name_outside() {
    let coin = Named::iid("k", [], Categorical::new([0.5, 0.5]).unwrap());
    let hidden = (p("x", &["k", "m"]) * coin).unwrap().marginalize("k", 1).unwrap();
    let renamed = hidden.rename("m", "k").unwrap();
    assert_eq!(renamed.to_string(), "p(x|k)");
    let score = renamed.ln_likelihood(&at(&[0.0]).with("k", array![2.0].into_dyn())).unwrap();
    assert!((score[0].exp() - (bell(2.0, 1.0)(0.0) + bell(3.0, 1.0)(0.0)) / 2.0).abs() < 1e-12);
}

#[test]
fn experts_add_their_precisions() {
    let experts = Named::experts([normal("x", 0.0, 1.0), normal("x", 3.0, 0.5)]).unwrap();
    check_density(&experts, bell(2.4, 0.2), 1e-12);
    assert!(Named::experts([normal("x", 0.0, 1.0), normal("y", 0.0, 1.0)]).is_err());
}

#[test]
fn a_deterministic_node_has_a_value_and_no_density() {
    let twice = Named::deterministic("h", ["k"], |given| given[0] * 2.0).unwrap();
    let coin = Named::iid("k", [], Categorical::new([0.5, 0.5]).unwrap());
    let joint = (p("x", &["h"]) * &twice * coin).unwrap();
    let marginal = joint.marginalize("h", 1).unwrap().marginalize("k", 1).unwrap();
    check_density(&marginal, |x| (bell(0.0, 1.0)(x) + bell(2.0, 1.0)(x)) / 2.0, 1e-12);
    assert!(twice.ln_likelihood(&Values::new().with("k", array![1.0].into_dyn())).is_err());
}

#[test]
fn samples_get_an_axis_of_their_own() {
    let given = at(&[0.0, 100.0]).samples(3).unwrap();
    let draw = p("y", &["x"]).sample(&given, &mut StdRng::seed_from_u64(0)).unwrap();
    let y = draw.get("y").unwrap();
    assert!(y.shape() == [3, 2] && y[[2, 0]] < 50.0 && y[[0, 1]] > 50.0 && y[[0, 0]] != y[[1, 0]]);
    assert_eq!(p("y", &["x"]).ln_likelihood(&draw).unwrap().shape(), [3, 2]);
}
