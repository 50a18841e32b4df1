//! The `prob` program.

use assert_cmd::Command;
use serde_json::Value;

fn prob(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_prob"));
    command.args(arguments.split(' '));
    command
}

fn json(command: &mut Command) -> Value {
    serde_json::from_slice(&command.arg("--json").assert().success().get_output().stdout).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-6, "{found} is not {expected}");
}

#[track_caller]
fn check_failure(command: &mut Command, code: i32, expected: &str) {
    let assert = command.assert().code(code);
    let message = String::from_utf8_lossy(&assert.get_output().stderr);
    assert!(message.contains(expected), "{message}");
}

#[test]
fn dist_gives_figures() {
    let answer = json(&mut prob("dist binomial n=10 p=0.25 --at 2 --quantile 0.5"));
    assert_near(&answer["density"], 0.281568);
    assert_near(&answer["cdf"], 0.525593);
    assert_near(&answer["quantile"], 2.0);
    assert_near(&json(&mut prob("dist Normal --at -1e0"))["cdf"], 0.158655);
    assert_near(&json(&mut prob("dist gamma shape=2 scale=3"))["mean"], 6.0);
    assert!(json(&mut prob("dist student-t dof=1"))["mean"].is_null());
}

#[test]
fn dist_draws_every_family() {
    for family in prob::dist::families() {
        let arguments = family.replace(['[', ']'], "").replace("p=...", "p=1").replace("...", "3");
        let assert = prob(&format!("dist {arguments} --plot -")).assert().success();
        let svg = String::from_utf8_lossy(&assert.get_output().stdout);
        assert!(svg.starts_with("<svg") && svg.contains("#0072B2"), "{family}");
    }
}

#[test]
fn dist_names_the_mistake() {
    check_failure(&mut prob("dist bernoulli p=1.5"), 1, "p of Bernoulli is 1.5");
    check_failure(&mut prob("dist binomal"), 1, "did you mean `binomial`?");
    check_failure(&mut prob("dist binomial n=2.5 p=0.5"), 1, "whole number");
    check_failure(&mut prob("dist binomial n=10"), 1, "needs one value for `p`");
    check_failure(&mut prob("dist normal sd=2"), 1, "std_dev");
    check_failure(&mut prob("dist normal mean"), 2, "NAME=VALUE");
}
