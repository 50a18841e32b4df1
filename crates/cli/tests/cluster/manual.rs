//! The commands of docs/scaling.md.

use crate::samples::TEXTS;
use crate::shell::Shell;

/// Two shards of text and of JSON Lines.
const SHARDS: &str = r#"
mkdir corpus crawl
for n in 0 1; do cp train.txt corpus/$n.txt; cp crawl.jsonl crawl/$n.jsonl; done
"#;

/// The commands under `heading`, without those that build or install.
fn commands(heading: &str) -> String {
    let page = include_str!("../../../../docs/scaling.md").split_once(heading).unwrap().1;
    let block = page.split("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();
    let runs = |line: &&str| !line.starts_with("cargo xtask build") && !line.starts_with("apt-get");
    block.split_inclusive('\n').filter(runs).collect()
}

/// The files with which a job on text ends.
fn check_results(shell: &Shell) {
    assert!(shell.ok("lm info web.lm --json").contains("\"order\":5"));
    assert_eq!(shell.ok("cat kept/* | wc -l").trim(), "24");
}

#[test]
fn spark() {
    let home = crate::spark::spark_home();
    let (home, root) = (home.path().display(), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let set_up = format!(
        "export SPARK_HOME='{home}' SPARK_LOCAL_DIRS='{home}' {}
        ln -s '{root}/spark' .
        spark-submit() {{ \"$SPARK_HOME/bin/spark-submit\" --conf spark.ui.enabled=false \"$@\"; }}",
        crate::spark::SETTINGS.map(|(name, value)| format!("{name}={value}")).join(" ")
    );
    check_results(&Shell::after(&[TEXTS, SHARDS, &set_up, &commands("## Text on Spark")]));
}

/// Slurm itself is not run: a function takes each task of an array in turn.
#[test]
fn slurm() {
    let sbatch = r#"sbatch() {
      case "$*" in *--array*) tasks='0 1';; *) tasks=0;; esac
      for task in $tasks; do SLURM_ARRAY_TASK_ID=$task sh -c "${@: -1}" >&2 || return; done
    }"#;
    let commands = commands("### The same as a Slurm array").replace("999", "1");
    check_results(&Shell::after(&[TEXTS, SHARDS, sbatch, &commands]));
}

#[cfg(feature = "mpi")]
#[test]
fn mpi() {
    use crate::samples;

    let shell = Shell::new();
    samples::write_images(shell.folder());
    let settings = crate::mpi::SETTINGS.map(|(name, value)| format!("export {name}={value}\n"));
    let mpirun = r#"mpirun() { command mpirun --allow-run-as-root --oversubscribe "$@"; }"#;
    let commands = commands("## Training on MPI").replace("target/release/", "");
    shell.ok(&[&settings.concat(), mpirun, &samples::shortened(&commands)].join("\n"));
    shell.ok("test -s digits.safetensors -a -s pixels.safetensors");
}
