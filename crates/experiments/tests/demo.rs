//! The demo, as `cargo xtask demo` starts it.

use std::process::Command;

fn run(args: &[&str]) -> (String, String) {
    let report = format!("{}/{}.html", env!("CARGO_TARGET_TMPDIR"), args[0].trim_matches('-'));
    let mut command = Command::new(env!("CARGO_BIN_EXE_experiments"));
    let output = command.args(args).args(["--output", &report]).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    (printed, std::fs::read_to_string(report).unwrap())
}

#[test]
fn the_demo_passes_and_its_report_needs_no_other_file() {
    let (printed, report) = run(&["--demo"]);
    assert!(printed.contains(" and 0 fail; 0 experiments skipped"), "{printed}");
    assert_eq!(report.matches("<h2>").count(), 5);
    assert!(report.contains("<img"));
    assert_eq!(report.matches(" src=").count(), report.matches(" src=\"data:").count());
}

#[test]
fn an_experiment_without_its_data_is_skipped_with_how_to_get_it() {
    let (printed, report) = run(&["bigram"]);
    assert!(printed.contains("1 experiments skipped"), "{printed}");
    assert!(report.contains("cargo xtask data wikitext-2"));
}
