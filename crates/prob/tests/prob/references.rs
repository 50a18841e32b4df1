//! The families against mpmath, to a relative 1e-9.

use prob::dist::{Dirichlet, Multinomial, Multivariate, MultivariateNormal, Univariate};
use prob::ndarray::array;

use crate::distributions::parse;

/// A figure that should be 0, or a logarithm near it, can only be right to within `floor`.
fn is_close(found: f64, expected: f64, floor: f64) -> bool {
    found == expected || (found - expected).abs() <= 1e-9 * expected.abs().max(floor)
}

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// Whether the quantile leads back from the CDF to `x`, as far as the reference's 13 digits tell.
fn inverts(family: &dyn Univariate, x: f64, ln_density: f64, cdf: f64) -> bool {
    if !(1e-300..0.9999).contains(&cdf) {
        return true;
    } else if family.support().discrete {
        return family.quantile(cdf - 0.5 * ln_density.exp()).unwrap() == x;
    }
    let blur = 1e-3 * (cdf.ln() - ln_density).exp();
    is_close(family.quantile(cdf).unwrap(), x, blur)
}

#[test]
fn a_wide_grid() {
    let (mut family, mut misses) = (parse("normal").unwrap(), Vec::new());
    for line in include_str!("mpmath.txt").lines().skip(1) {
        let (found, expected, floors, inverted) = if let Some((name, figures)) =
            line.split_once(':')
        {
            family = parse(name).unwrap();
            let m = family.moments();
            let found = [m.mean, m.variance, m.skewness, m.excess_kurtosis, Some(family.entropy())];
            (
                found.map(|x| x.unwrap_or(f64::NAN)).to_vec(),
                numbers(figures),
                [0.0; 5].to_vec(),
                true,
            )
        } else {
            let [x, ln_density, cdf, survival] = numbers(line)[..] else { panic!("{line}") };
            let found = vec![family.ln_density(x), family.cdf(x), family.survival(x)];
            (
                found,
                vec![ln_density, cdf, survival],
                vec![1e-3, 1e-300, 1e-300],
                inverts(&*family, x, ln_density, cdf),
            )
        };
        let agrees =
            |at: usize| expected[at].is_nan() || is_close(found[at], expected[at], floors[at]);
        if !(inverted && (0..found.len()).all(agrees)) {
            misses.push(format!("{family} gives {found:?}, quantile {inverted}, for{line}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn where_statrs_is_wrong() {
    let cdf = |family, x| parse(family).unwrap().cdf(x);
    let quantile = |family, p| parse(family).unwrap().quantile(p).unwrap();
    for (found, expected) in [
        (cdf("binomial n=2e6 p=0.5", 1e6), 0.500282094756512),
        (cdf("binomial n=1e9 p=0.3", 3e8), 0.5000156001),
        (cdf("beta alpha=1e8 beta=1e8", 0.5), 0.5),
        (quantile("beta alpha=200 beta=2", 1e-170), 0.1376587748566),
        (quantile("gamma shape=0.01 rate=1", 0.1), 5.660738147e-101),
        (quantile("studentt dof=5", 1e-100), -1.568392559e20),
        (cdf("exponential rate=1", 1e-20), 1e-20),
    ] {
        assert!(is_close(found, expected, 0.0), "{found} is not {expected}");
    }
}

/// The figures are mpmath 1.4.1's.
#[test]
fn vectors() {
    let counts = Multinomial::new(1_000_000_000_000, [0.25, 0.25, 0.5]).unwrap();
    let shares = Dirichlet::new([1e10, 3e10, 0.01]).unwrap();
    let points =
        MultivariateNormal::new(vec![1.0, 2.0], array![[4.0, 1.999], [1.999, 1.0]]).unwrap();
    for (found, expected) in [
        (
            counts.ln_density(&[250_000_400_000.0, 249_999_900_000.0, 499_999_700_000.0]).unwrap(),
            -28.166030380938,
        ),
        (Multinomial::new(12, [0.25, 0.25, 0.5]).unwrap().entropy(), 3.5585942319532),
        (
            shares.ln_density(&[0.25, 0.75 - 0.5_f64.powi(40), 0.5_f64.powi(40)]).unwrap(),
            35.181012466075,
        ),
        (shares.entropy(), -130.98206434543),
        (points.ln_density(&[3.0, -1.0]).unwrap(), -7999.577146624),
        (points.entropy(), 0.077021591850563),
    ] {
        assert!(is_close(found, expected, 0.0), "{found} is not {expected}");
    }
}
