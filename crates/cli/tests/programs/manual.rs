//! Every command in the manual.
//!
//! A page's commands run in their order, in one folder: each `sh` block, and each piece of inline
//! code that is a whole command. A `text` block that follows an `sh` block must be how its output
//! ends.

use std::path::Path;

use crate::shell::Shell;

const PROGRAMS: [&str; 4] = ["prob", "lm", "nn", "cnp"];

/// Makes the texts that the pages on `lm` take the reader to have.
const TEXTS: &str = r#"
for n in $(seq 40); do echo "The battle of $n was fought in $((n % 7)) days"; done > train.txt
head -5 train.txt | tee test.txt text | sed 's/.*/{"text": "&"}/' | tee crawl.jsonl > docs.jsonl
gzip -k crawl.jsonl
for n in 1 2; do gzip < train.txt > shard-$n.gz; done
mkdir scratch
"#;

#[test]
fn prob() {
    check("docs/prob.md", "");
}

#[test]
fn lm() {
    check("docs/lm.md", TEXTS);
    check("docs/lm-from-kenlm.md", TEXTS);
    check("crates/lm/README.md", TEXTS);
}

#[cfg(feature = "torch")]
#[test]
fn nn() {
    let tables = r#"
row() { for n in $(seq 60); do echo "r$n,$((n % 3 * 100 + n)),kind$((n % 3))"; done; }
(echo ring,mass,species; row) | tee penguins.csv held-out.csv > new.csv
"#;
    check("docs/nn.md", tables);
}

#[cfg(feature = "torch")]
#[test]
fn cnp() {
    let files = r#"
row() { for n in $(seq 0 119); do echo "c$((n / 6)),$((1952 + n % 6 * 11)),$((40 + n / 3))"; done; }
(echo country,year,life_exp; row) | tee gapminder.csv > others.csv
head -3 gapminder.csv > seen.csv
mkdir faces
for n in $(seq 10); do cp me.png faces/$n.png; done
"#;
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("me.png");
    std::fs::write(&picture, cnp::encode_png(&cnp::Image::ones((4, 4, 1))).unwrap()).unwrap();
    check("docs/cnp.md", &format!("cp '{}' .{files}", picture.display()));
}

/// Runs the commands of `page`, after the script `set_up`.
#[track_caller]
fn check(page: &str, set_up: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(page);
    let text = std::fs::read_to_string(path).unwrap().replace("cargo xtask ", "");
    // At its default length, one training would take a minute.
    let text = text.replace("\ncnp train ", "\ncnp train --steps 2 ");
    let (shell, mut output, mut commands) = (Shell::new(), String::new(), 0);
    shell.ok(set_up);
    // Prose and fenced blocks take turns.
    for (index, part) in text.split("```").enumerate() {
        match part.split_once('\n').filter(|_| index % 2 == 1) {
            Some(("sh", script)) if script.lines().any(starts_with_program) => {
                (output, commands) = (shell.ok(script), commands + 1);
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
