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
    let shell = Shell::new();
    shell.ok(INPUTS);
    let files = || shell.folder().read_dir().unwrap().count();
    for (command, ending) in COMMANDS {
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
