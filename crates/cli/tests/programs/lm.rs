//! The program `lm`.

use std::fs;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

const TEXT: &str = "the tide turns at noon\nthe wind turns at dusk\nthe tide is high\n";

/// A folder with `train.txt` and a trigram model `m.lm` of it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("train.txt", TEXT);
        folder.ok("train train.txt --order 3 -o m.lm", "");
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        credence_files::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        credence_files::read(self.0.path().join(name)).unwrap()
    }

    /// The exit code, standard output and standard error.
    fn run(&self, args: &str, input: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lm"));
        let output =
            command.current_dir(&self.0).args(args.split(' ')).write_stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    #[track_caller]
    fn ok(&self, args: &str, input: &str) -> String {
        let (code, out, err) = self.run(args, input);
        assert_eq!(code, 0, "{args}: {err}");
        out
    }

    #[track_caller]
    fn json(&self, args: &str, input: &str) -> Vec<Value> {
        self.ok(&format!("{args} --json"), input)
            .lines()
            .map(|line| line.parse().unwrap())
            .collect()
    }

    #[track_caller]
    fn fails(&self, args: &str, expected_code: i32, expected: &str) {
        let (code, _, err) = self.run(args, "");
        assert!(code == expected_code && err.contains(expected), "{args}: {code}, {err}");
    }
}

#[test]
fn eval_gives_the_perplexity_worked_out_by_hand() {
    let folder = Folder::new();
    folder.ok("train - --order 2 --smoothing lidstone --lambda 0.5 --no-markers --tokenizer basic_english -o b.lm", "A b a C");
    let report = &folder.json("eval b.lm -", "a B x")[0];
    // p(b | a) = 1.5 / 4 and p(<unk> | b) = 0.5 / 3.
    assert!((report["perplexity"].as_f64().unwrap() - 4.0).abs() < 1e-5);
    assert!((report["bits_per_token"].as_f64().unwrap() - 2.0).abs() < 1e-5);
    assert_eq!((&report["tokens"], &report["unknown"]), (&json!(2), &json!(1)));

    folder.ok("train train.txt --order 2 --smoothing maximum-likelihood -o b.lm", "");
    let report = &folder.json("eval b.lm -", "the noon")[0];
    assert_eq!((&report["perplexity"], &report["impossible"]), (&json!("inf"), &json!(1)));
}

#[test]
fn a_tiny_text_trains_with_a_note() {
    let (code, out, err) = Folder::new().run("train - --order 2 -o m.lm --json", "one line");
    assert!(code == 0 && err.contains("note: fixed discounts were used for order 1, 2"), "{err}");
    assert_eq!(out.parse::<Value>().unwrap()["ngrams"], json!([5, 3]));
}

#[test]
fn options_reach_the_model() {
    let folder = Folder::new();
    folder.write("words.txt", "\u{feff}the\r\ntide\r\nmoon\r\n");
    let info = |options: &str| {
        folder.json(&format!("train train.txt --order 2 -o o.lm {options}"), "").remove(0)
    };
    assert_eq!(info("--vocabulary words.txt")["ngrams"][0], 6);
    assert_eq!(info("--vocabulary-size 1 --memory 64M --temp-dir . --threads 1")["ngrams"][0], 4);
    assert_eq!(info("--min-count 2")["ngrams"][0], 7);
    assert_eq!(info("--prune 0,1")["ngrams"], json!([12, 3]));
    assert_eq!(
        info("--smoothing kneser-ney --discount 0.75")["parameters"],
        json!([[0.75], [0.75]])
    );
    assert_eq!(
        info("--smoothing jelinek-mercer --weight 0.25")["parameters"],
        json!([[0.25], [0.25]])
    );
    assert!(
        info("--smoothing jelinek-mercer --tune train.txt")["parameters"][1][0].as_f64().unwrap()
            > 0.99
    );
}

#[test]
fn parts_merge_into_the_model_of_the_whole_text() {
    let folder = Folder::new();
    let options = "--order 3 --tokenizer characters --no-markers";
    let (first, rest) = TEXT.split_once('\n').unwrap();
    let summary = folder.json(&format!("count - -o 1.part {options}"), first);
    assert_eq!(summary, [json!({"sentences": 1, "words": 22})]);
    folder.ok(&format!("count - -o 2.part.gz {options}"), rest);
    folder.ok("train --counts 2.part.gz 1.part --min-count 3 -o merged.lm", "");
    folder.ok(&format!("train train.txt --min-count 3 -o whole.lm {options}"), "");
    assert_eq!(folder.read("merged.lm"), folder.read("whole.lm"));

    folder.ok("count train.txt --order 3 -o 3.part", "");
    folder.fails("train --counts 1.part 3.part -o m.lm", 1, "3.part: it was counted with");
    folder.fails("train --counts 1.part ./1.part -o m.lm", 2, "./1.part is named twice");
    folder.fails("train --counts 3.part --order 2 -o m.lm", 1, "and not order 2");
    folder.fails("train train.txt --counts 3.part -o m.lm", 2, "cannot be used with");
}

#[test]
fn arpa_and_binary_convert_into_each_other() {
    let folder = Folder::new();
    folder.ok("train train.txt --order 3 -o direct.arpa.gz", "");
    folder.ok("convert m.lm -o m.arpa", "");
    folder.ok("convert direct.arpa.gz -o again.lm", "");
    assert!(folder.read("m.arpa").starts_with(b"\\data\\\n"));
    assert_eq!(folder.read("m.arpa"), folder.read("direct.arpa.gz"));
    assert_eq!(folder.ok("eval again.lm train.txt", ""), folder.ok("eval m.lm train.txt", ""));
}

#[test]
fn score_has_a_row_for_each_line() {
    let folder = Folder::new();
    let input = "the tide turns\n\nthe \"moon\"";
    let rows = folder.json("score m.lm --words", input);
    assert_eq!(rows.iter().map(|row| row["tokens"].clone()).collect::<Value>(), json!([4, 0, 3]));
    assert_eq!((&rows[1]["perplexity"], &rows[2]["unknown_share"]), (&Value::Null, &json!(0.5)));
    let words = rows[2]["words"].as_array().unwrap();
    assert_eq!(
        (&words[1]["token"], &words[1]["unknown"], &words[0]["ngram_length"]),
        (&json!("\"moon\""), &json!(true), &json!(2))
    );
    let sum: f64 = words.iter().map(|word| word["log10_prob"].as_f64().unwrap()).sum();
    assert!((sum - rows[2]["log10_prob"].as_f64().unwrap()).abs() < 1e-5);

    let table = folder.ok("score m.lm", input);
    let cells: Vec<Vec<_>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((cells.len(), cells[0][1], cells[2][1]), (4, "perplexity", ""));
    assert_eq!(cells[1][1].parse::<f32>().unwrap(), rows[0]["perplexity"].as_f64().unwrap() as f32);
    let table = folder.ok("score m.lm --words", "=1+1 a\"b");
    assert!(table.contains("\n1,'=1+1,-") && table.contains("\n1,\"a\"\"b\",-"), "{table}");
    let summary = &folder.json("score m.lm --percentiles 50,100", input)[0];
    assert_eq!(
        summary["percentiles"],
        json!({"50": rows[0]["perplexity"], "100": rows[2]["perplexity"]})
    );
    assert_eq!(summary["empty"], 1);
}

#[test]
fn filter_splits_its_input_byte_for_byte() {
    let folder = Folder::new();
    let (good, last) =
        ("{ \"text\" : \"the tide\\nthe wind\" }\r\n", "{\"id\":1.0,\"text\":\"the tide\"}");
    let bad = "{\"text\":\"xq zzkv\"}\n\n{\"text\":\"\"}\n";
    folder.write("in.jsonl.zst", [good, bad, last].concat());
    let summary = &folder.json(
        "filter m.lm in.jsonl.zst in.jsonl.zst --max-perplexity 15 -o kept.gz --rejected rest",
        "",
    )[0];
    assert_eq!([&summary["kept"], &summary["rejected"], &summary["empty"]], [4, 6, 4]);
    assert_eq!(folder.read("kept.gz"), [good, last, "\n", good, last].concat().as_bytes());
    assert_eq!(folder.read("rest"), bad.repeat(2).as_bytes());
    assert_eq!(
        folder.ok("filter m.lm --max-unknown 0.4", "the  tide\r\nthe moon\nat noon"),
        "the  tide\r\nat noon"
    );

    folder.write("in.jsonl", [good, "{\"text\":"].concat());
    folder.fails("filter m.lm in.jsonl --max 100 -o rest", 1, "in.jsonl, line 2: ");
    assert_eq!(folder.read("rest"), bad.repeat(2).as_bytes());
}

#[test]
fn next_and_generate_go_on_from_a_start() {
    let folder = Folder::new();
    let words = folder.json("next m.lm the --top 2", "");
    assert_eq!(
        words.iter().map(|word| word["word"].clone()).collect::<Value>(),
        json!(["tide", "wind"])
    );
    assert_eq!(folder.ok("generate m.lm the tide is --top-k 1", ""), "the tide is high\n");
    let drawn = |seed: u64| {
        folder.ok(&format!("generate m.lm --count 20 --temperature 1.5 --seed {seed}"), "")
    };
    assert!(drawn(1) == drawn(1) && drawn(1) != drawn(2) && drawn(1).lines().count() == 20);
}

#[test]
fn a_flipped_byte_fails_verify_and_every_use() {
    let folder = Folder::new();
    assert_eq!(folder.json("info m.lm --verify", "")[0]["smoothing"], "modified-kneser-ney");
    let mut bytes = folder.read("m.lm");
    let at = bytes.len() - 50;
    bytes[at] ^= 4;
    fs::write(folder.0.path().join("m.lm"), bytes).unwrap();
    folder.fails("info m.lm --verify", 1, "m.lm is damaged");
    folder.fails("eval m.lm train.txt", 1, "m.lm is damaged");
    folder.ok("eval m.lm train.txt --no-verify", "");
}

#[test]
fn failures_give_1_and_wrong_usage_2() {
    let folder = Folder::new();
    folder.fails("train - --order 2 -o m.lm", 1, "standard input is empty");
    folder.fails("train missing.txt --order 2 -o m.lm", 1, "cannot read missing.txt");
    folder.fails("train train.txt --order 2 -o no/m.lm", 1, "cannot write no/m.lm");
    folder.fails(
        "train train.txt --order 2 --smoothing add-one -o m.arpa",
        1,
        "ARPA cannot express lidstone",
    );
    folder.fails("eval train.txt m.lm", 1, "train.txt: this is no model");
    folder.fails("train train.txt --order 0 -o m.lm", 2, "the order is 0");
    folder.fails("train train.txt --order 2 --smoothing kats -o m.lm", 2, "did you mean `katz`?");
    folder.fails(
        "train train.txt --order 2 --lambda 1 -o m.lm",
        2,
        "--lambda needs --smoothing lidstone",
    );
    folder.fails("train train.txt --order 2 -o ./train.txt", 2, "would be overwritten");
    folder.fails("filter m.lm train.txt", 2, "--max-perplexity");
    folder.fails("filter m.lm train.txt --max 5 -o a --rejected a", 2, "would be overwritten");
    folder.fails("eval - -", 2, "standard input can serve only once");
    assert_eq!(
        (folder.read("train.txt"), folder.json("info m.lm --verify", "")[0]["order"].clone()),
        (TEXT.into(), json!(3))
    );
}

#[test]
fn json_is_not_taken_for_plain_lines() {
    let folder = Folder::new();
    folder.write("docs.jsonl.gz", "{\"text\": \"the tide\"}\n");
    for args in [
        "train docs.jsonl.gz --order 2 -o x.lm",
        "train train.txt --tune docs.jsonl.gz --order 2 -o x.lm",
        "train train.txt --vocabulary docs.jsonl.gz --order 2 -o x.lm",
        "count docs.jsonl.gz --order 2 -o x.part",
        "eval m.lm train.txt docs.jsonl.gz",
    ] {
        folder.fails(args, 2, "docs.jsonl.gz holds JSON");
    }
    let record = "{\"text\": \"the tide\", \"score\": NaN}";
    assert_eq!(folder.ok("score m.lm", record), folder.ok("score m.lm", "the tide"));
    assert_eq!(folder.json("score m.lm --plain", record)[0]["tokens"], 6);
}

#[test]
fn a_huge_perplexity_is_printed_with_an_exponent() {
    let folder = Folder::new();
    folder.write("closed.arpa", "\\data\\\nngram 1=1\n\\1-grams:\n0 a\n\\end\\\n");
    assert!(folder.ok("eval closed.arpa -", "b").contains(" 1.0000e100\n"));
    assert!(folder.ok("score closed.arpa --percentiles 50", "b").contains(" 1.00e100 "));
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_fails_a_filter_only_if_it_cuts_a_file_short() {
    let folder = Folder::new();
    // More than a pipe holds.
    folder.write("train.txt", TEXT.repeat(5000));
    for (more, code) in [(&[][..], 0), (&["--rejected", "rest.txt"], 1)] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lm"));
        command.args(["filter", "m.lm", "train.txt", "--min", "0"]).args(more);
        let output = command.current_dir(&folder.0).stdout(closed).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{more:?}");
    }
}
