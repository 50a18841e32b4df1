//! Each command that writes a file, killed in mid-write and on a full disk.
//!
//! A limit on the size of files does both: the system kills the writer at the limit or, if that signal
//! is ignored, refuses the write.

use std::fs;

use crate::shell::Shell;

/// Makes inputs from which each command writes well over the limit of 1 KiB.
const INPUTS: &str = r#"
seq 3000 | paste -d ' ' - - - > text
lm train text --order 2 -o m.lm
lm count text --order 2 -o m.part
(echo a,b; for n in $(seq 900); do echo "x$((n % 300)),y$((n % 7))"; done) > data.csv
prob learn data.csv -o m.bif
"#;

/// Each with the ending of its output's name.
const COMMANDS: [(&str, &str); 16] = [
    ("lm train text --order 2 -o", "lm"),
    ("lm train text --order 2 -o", "arpa.gz"),
    ("lm train --counts m.part -o", "arpa"),
    ("lm count text --order 2 -o", "part"),
    ("lm convert m.lm -o", "arpa.zst"),
    ("lm convert m.lm -o", "lm"),
    ("lm filter m.lm text --min 0 -o", "txt"),
    ("lm filter m.lm text --max 0 --rejected", "txt"),
    ("prob convert m.bif -o", "net"),
    ("prob fit m.bif data.csv -o", "xml"),
    ("prob learn data.csv -o", "bif"),
    ("prob sample m.bif -n 900 -o", "csv"),
    ("prob sample m.bif -n 900 --json -o", "jsonl"),
    ("prob query m.bif --cases data.csv -o", "csv"),
    ("prob draw m.bif --bars -o", "svg"),
    ("prob dist normal --plot", "svg"),
];

#[test]
fn the_old_file_survives_a_kill_and_a_full_disk() {
    check(INPUTS, &COMMANDS);
}

#[test]
fn it_survives_the_neural_programs_too() {
    let inputs = r#"
(echo id,x,y; for n in $(seq 400); do echo "$((n / 8)),$((n % 8)),$((n * 7 % 100)).5"; done) > data.csv
nn train data.csv --target y --epochs 1 -o m
cnp train data.csv --series id --x x --y y --steps 1 --width 16 -o p
"#;
    let commands = [
        ("nn predict m data.csv -o", "csv"),
        ("nn eval m data.csv --residuals", "csv"),
        ("nn eval m data.csv --plot", "svg"),
        ("cnp predict p data.csv --grid 0:7:3 -o", "csv"),
        ("cnp predict p data.csv --grid 0:7:3 --json -o", "jsonl"),
        ("cnp predict p data.csv --grid 0:7:3 --plot", "svg"),
        ("cnp sample p data.csv --grid 0:7:3 -n 1 -o", "csv"),
        ("nn train data.csv --target y --epochs 1 -o", "nn"),
        ("cnp train data.csv --series id --x x --y y --steps 1 --width 16 -o", "cnp"),
    ];
    check(inputs, &commands);
}

fn check(inputs: &str, commands: &[(&str, &str)]) {
    let shell = Shell::new();
    shell.ok(inputs);
    let files = || shell.folder().read_dir().unwrap().count();
    for (command, ending) in commands {
        let (path, command) =
            (shell.folder().join(format!("out.{ending}")), format!("{command} out.{ending}"));
        fs::write(&path, "old").unwrap();
        let before = files();

        let full = shell.run(&format!("ulimit -f 1; trap '' XFSZ; exec {command}"));
        let message = String::from_utf8_lossy(&full.stderr);
        assert!(message.contains(&format!("cannot write out.{ending}")), "{command}: {message}");
        assert_eq!((full.status.code(), files()), (Some(1), before), "{command}");

        let killed = shell.run(&format!("ulimit -f 1 -c 0; exec {command}"));
        assert_eq!(
            (killed.status.code(), fs::read(&path).unwrap()),
            (None, "old".into()),
            "{command}"
        );
        shell.ok(&command);
        assert!(fs::read(&path).unwrap().len() > 1024, "{command}");
    }
}
