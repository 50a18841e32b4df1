//! The algebra of named distributions.

use std::cell::Cell;
use std::rc::Rc;

use prob::dist::{Normal, Univariate};
use prob::named::{Arrays, Backend, Conditional, Inputs, Named, Values};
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
    let scores = joint.log_likelihood(&draw).unwrap();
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
    assert!(message(factor.log_likelihood(&mu)).contains("value for `x`"));
    let check = |shape: &[usize], expected: &str| {
        let found = message(factor.log_likelihood(&mu.clone().with("x", ArrayD::zeros(shape))));
        assert!(found.contains(expected), "{found}");
    };
    check(&[4], "`x` has shape [4], but must have shape [4, 1]");
    check(&[3, 1], "the batch, which has 4 rows");
    check(&[], "the batch, which has 4 rows");
}

/// A backend as another crate would write it: its value is foreign, and its factors are not `Sync`.
struct Lists;

impl Backend for Lists {
    type Value = Vec<i32>;
    type Rng = i32;
    type Error = Box<dyn std::error::Error>;
    type Factor = dyn Conditional<Self>;

    fn share(value: &Vec<i32>) -> Vec<i32> {
        value.clone()
    }

    fn shape(value: &Vec<i32>) -> Vec<usize> {
        vec![value.len()]
    }

    fn add(left: Vec<i32>, right: Vec<i32>) -> Result<Vec<i32>, Self::Error> {
        Ok(left.iter().zip(right).map(|(a, b)| a + b).collect())
    }
}

struct Weight(Rc<Cell<i32>>);

type Listed = Result<Vec<i32>, Box<dyn std::error::Error>>;

impl Conditional<Lists> for Weight {
    fn family(&self) -> &str {
        "Weight"
    }

    fn sample(&self, inputs: &Inputs<Lists>, rng: &mut i32) -> Listed {
        *rng += 1;
        Ok(vec![*rng; inputs.rows()])
    }

    fn log_likelihood(&self, value: &Vec<i32>, _: &Inputs<Lists>) -> Listed {
        Ok(value.iter().map(|x| x * self.0.get()).collect())
    }
}

#[test]
fn another_crate_supplies_its_own_values() {
    let weight = Rc::new(Cell::new(1));
    let z = Named::<Lists>::unconditional("z", Box::new(Weight(weight.clone())));
    let x = Named::<Lists>::conditional("x", ["z"], Box::new(Weight(weight.clone())));
    let joint = (x * &z).unwrap();
    let draw = joint.sample(&Values::batch(2), &mut 0).unwrap();
    assert_eq!((draw.get("z").unwrap(), draw.get("x").unwrap()), (&vec![1, 1], &vec![2, 2]));
    weight.set(10);
    assert_eq!(joint.log_likelihood(&draw).unwrap(), [30, 30]);
}
