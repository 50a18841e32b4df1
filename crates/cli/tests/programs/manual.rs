//! Every command in the manual.
//!
//! A page's commands run in their order, in one folder: each `sh` block, and each piece of inline
//! code that is a whole command. A `text` block that follows an `sh` block must be how its output
//! ends.

use std::path::Path;

use crate::samples::{self, TEXTS};
use crate::shell::Shell;

const PROGRAMS: [&str; 4] = ["prob", "lm", "nn", "cnp"];

#[test]
fn prob() {
    for page in
        ["docs/prob.md", "docs/prob-learning.md", "docs/prob-why.md", "docs/prob-distributions.md"]
    {
        check(page, Shell::after(&[samples::CLINIC]));
    }
}

#[test]
fn lm() {
    for page in
        ["docs/lm.md", "docs/lm-filtering.md", "docs/lm-from-kenlm.md", "crates/lm/README.md"]
    {
        check(page, Shell::after(&[TEXTS]));
    }
}

#[test]
fn nn() {
    check("docs/nn.md", Shell::after(&[samples::TABLES]));
}

#[test]
fn cnp() {
    let shell = Shell::after(&[samples::SERIES]);
    samples::write_images(shell.folder());
    check("docs/cnp.md", shell);
    check("docs/forecasting.md", Shell::after(&[samples::SERIES]));
}

#[test]
fn readme() {
    use samples::{NETWORKS, SERIES, TABLES};
    check("README.md", Shell::after(&[NETWORKS, TEXTS, "mv train.txt wiki.txt", TABLES, SERIES]));
}

/// Runs the commands of `page`.
#[track_caller]
fn check(page: &str, shell: Shell) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(page);
    let text = std::fs::read_to_string(path).unwrap().replace("cargo xtask ", "");
    let (mut output, mut commands) = (String::new(), 0);
    // Prose and fenced blocks take turns.
    for (index, part) in text.split("```").enumerate() {
        match part.split_once('\n').filter(|_| index % 2 == 1) {
            Some(("sh", script)) if script.lines().any(starts_with_program) => {
                (output, commands) = (shell.ok(&samples::shortened(script)), commands + 1);
            }
            Some(("text", shown)) => {
                assert!(output.ends_with(shown), "{page} shows\n{shown}\nin place of\n{output}");
            }
            Some(_) => {}
            None => {
                let inline = part.split('`').skip(1).step_by(2);
                for code in inline.filter(|code| is_whole_command(code)) {
                    shell.ok(code);
                    commands += 1;
                }
            }
        }
    }
    assert!(commands > 0, "{page} has no commands");
}

fn starts_with_program(line: &str) -> bool {
    line.split_once(' ').is_some_and(|(first, _)| PROGRAMS.contains(&first))
}

/// Whether `code` has an argument beyond its options, and no placeholder such as `MODEL` or `...`.
fn is_whole_command(code: &str) -> bool {
    let is_placeholder =
        |word: &str| word.contains("...") || word.bytes().all(|byte| byte.is_ascii_uppercase());
    starts_with_program(code)
        && code.split(' ').skip(2).any(|word| !word.starts_with('-') || word == "--help")
        && !code.split(' ').any(is_placeholder)
}
