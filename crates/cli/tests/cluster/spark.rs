//! The Spark job on two executors, one of which is killed in mid-job.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::{Command, cargo_bin};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The environment of a job.
pub const SETTINGS: [(&str, &str); 4] = [
    ("SPARK_LOCAL_IP", "127.0.0.1"),
    ("SPARK_LOCAL_HOSTNAME", "127.0.0.1"),
    ("SPARK_SCALA_VERSION", "2.13"),
    // Without the optimising compiler, a short-lived JVM needs half the processor time.
    ("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1"),
];

const SHARDS: usize = 6;
const LINES: usize = 500;

/// A folder with `text/`, the same lines as JSON in `crawl/`, each of the two whole in one file,
/// and the model of the text.
fn corpus() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut line = |_| (0..12).map(|_| format!("w{} ", rng.random_range(0..40))).collect();
    let text: Vec<String> = (0..SHARDS * LINES).map(&mut line).collect();
    let crawl = text.iter().enumerate().map(|(id, text)| json!({"id": id, "text": text}));
    let crawl: Vec<String> = crawl.map(|record| record.to_string()).collect();
    for (name, kind, lines) in [("text", "txt", text), ("crawl", "jsonl", crawl)] {
        let write = |path: PathBuf, lines: &[String]| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            credence_files::write(path, lines.join("\n") + "\n").unwrap();
        };
        write(folder.path().join(format!("{name}.{kind}")), &lines);
        write(folder.path().join(name).join("_SUCCESS"), &["not a shard".into()]);
        // Shards in different folders have the same names.
        for (index, shard) in lines.chunks(LINES).enumerate() {
            let path = format!("{name}/{index}/a shard.{kind}{}", ["", ".zst"][index % 2]);
            write(folder.path().join(path), shard);
        }
    }
    lm(folder.path(), "train text.txt --order 3 -o whole.lm", &[]);
    folder
}

#[track_caller]
fn lm(folder: &Path, line: &str, files: &[PathBuf]) {
    let mut lm = Command::new(cargo_bin!("lm"));
    lm.current_dir(folder).args(line.split(' ')).args(files).assert().success();
}

/// Executors work in a folder of Spark's home that is named by the second, so two jobs that start
/// together would share it, unless each has its own home.
pub fn spark_home() -> TempDir {
    let installed = PathBuf::from(std::env::var_os("SPARK_HOME").expect("xtask sets SPARK_HOME"));
    let home = tempfile::tempdir().unwrap();
    for name in ["bin", "jars", "python"] {
        symlink(installed.join(name), home.path().join(name)).unwrap();
    }
    home
}

/// Runs the job, and gives its output, or its errors if `code` is not 0. The program that it sends
/// is `lm`, except that the first attempt at shard 3 runs `first` and kills its own executor.
#[track_caller]
fn submit(folder: &Path, line: &str, first: &str, code: i32) -> String {
    let (lm, killed) = (cargo_bin!("lm").display(), folder.join("killed"));
    let script = format!(
        r#"#!/bin/sh
lm='{lm}'
case "$*" in */3/*)
  if mkdir '{}'; then
    ({first})
    pid=$PPID
    until grep -q CoarseGrainedExecutorBackend /proc/$pid/cmdline; do
      pid=$(awk '/^PPid/ {{ print $2 }}' /proc/$pid/status) || exit
    done
    kill -KILL $pid
    sleep 1
    exit 1
  fi
esac
exec "$lm" "$@"
"#,
        killed.display()
    );
    fs::write(folder.join("lm"), script).unwrap();
    fs::set_permissions(folder.join("lm"), fs::Permissions::from_mode(0o755)).unwrap();

    let home = spark_home();
    let mut command = Command::new(home.path().join("bin/spark-submit"));
    command.current_dir(folder).timeout(Duration::from_secs(300));
    command.env("SPARK_HOME", home.path()).env("SPARK_LOCAL_DIRS", home.path());
    command.envs(SETTINGS);
    command.args(["--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../spark/lm_job.py"));
    let assert = command.args(line.split(' ')).args(["--program", "./lm"]).assert().code(code);
    let output = assert.get_output();
    let log = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    if code != 0 {
        return log;
    }
    assert!(killed.exists() && log.contains("Lost executor"), "{log}");
    String::from_utf8_lossy(&output.stdout).into()
}

/// Everything in `folder`, hidden files too, in order.
fn files(folder: PathBuf) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn a_shard_that_was_counted_on_a_lost_executor_counts_once() {
    let corpus = corpus();
    let folder = corpus.path();
    fs::write(folder.join("text/empty"), "").unwrap();
    // The executors work in another folder than the driver, and must still find this one.
    fs::create_dir(folder.join("spill")).unwrap();
    let line = "count text --order 3 --temp-dir spill -o parts";
    let totals = submit(folder, line, r#""$lm" "$@""#, 0);
    let expected = json!({"files": SHARDS + 1, "sentences": 3000, "words": 36_000});
    assert_eq!(serde_json::from_str::<Value>(&totals).unwrap(), expected);
    lm(folder, "train -o merged.lm --counts", &files(folder.join("parts")));
    let [merged, whole] = ["merged.lm", "whole.lm"].map(|name| fs::read(folder.join(name)));
    assert!(merged.unwrap() == whole.unwrap());
}

#[test]
fn a_shard_that_was_half_filtered_on_a_lost_executor_loses_no_document() {
    let corpus = corpus();
    let folder = corpus.path();
    // Spark follows a link, and reads a path as a URL.
    fs::copy(folder.join("whole.lm"), folder.join("model #2 100%.lm")).unwrap();
    symlink("model #2 100%.lm", folder.join("latest.lm")).unwrap();
    let line = "filter latest.lm crawl --max-perplexity 27 -o kept --rejected rest";
    // The limit on a file's size ends the program in mid-write.
    let totals = submit(folder, line, r#"ulimit -c 0; ulimit -f 1; "$lm" "$@""#, 0);
    let totals: Value = serde_json::from_str(&totals).unwrap();
    lm(folder, "filter whole.lm crawl.jsonl --max-perplexity 27 -o kept.1 --rejected rest.1", &[]);
    for (pile, total) in [("kept", "kept"), ("rest", "rejected")] {
        let files = files(folder.join(pile));
        assert_eq!(files.len(), SHARDS, "{files:?}");
        let pieces = files.iter().flat_map(|file| credence_files::read(file).unwrap());
        let whole = fs::read_to_string(folder.join(format!("{pile}.1"))).unwrap();
        assert!(pieces.eq(whole.bytes()) && whole.lines().count() > LINES, "{totals}");
        assert_eq!(totals[total], whole.lines().count());
    }
}

#[test]
fn a_job_that_fails_names_the_cause_and_leaves_no_output() {
    let corpus = corpus();
    let folder = corpus.path();
    fs::write(folder.join("broken.jsonl"), "{\"text\": \"w1\"}\n{\"text\": ").unwrap();
    let before = files(folder.into()).len();
    for (line, cause) in [
        ("count text text/0 --order 3 -o out", "is among the inputs 2 times"),
        ("count text --order 3 -o crawl", "crawl exists"),
        ("filter whole.lm crawl --max-perplexity 20 -o crawl/kept", "lies in"),
        ("filter lm crawl --max-perplexity 20 -o out", "are both named lm"),
        ("count text --order 99 -o out", "99"),
        ("filter whole.lm crawl/0 broken.jsonl --max-perplexity 20 -o out", "broken.jsonl, line 2"),
    ] {
        let errors = submit(folder, line, "true", 1);
        assert!(errors.contains(cause), "{errors}");
    }
    // The one more is the program.
    assert_eq!(files(folder.into()).len(), before + 1, "{:?}", files(folder.into()));
}

#[test]
fn a_finished_output_survives_a_rename_that_fails() {
    let corpus = corpus();
    let folder = corpus.path();
    // A folder that is not empty cannot be renamed over.
    let block = format!("mkdir -p '{}/parts/in the way'", folder.display());
    let errors = submit(folder, "count text --order 3 -o parts", &block, 1);
    let is_named = |path: &PathBuf| errors.contains(&format!("complete in {};", path.display()));
    let draft = files(folder.canonicalize().unwrap()).into_iter().find(is_named).expect(&errors);
    assert_eq!(files(draft).len(), SHARDS);
}
