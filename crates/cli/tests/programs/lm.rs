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
    folder.write("docs.txt", "the tide\n");
    for args in [
        "train DOCS --order 2 -o x.lm",
        "train train.txt --tune DOCS --order 2 -o x.lm",
        "count DOCS --order 2 -o x.part",
        "eval m.lm train.txt DOCS",
    ] {
        let [json, plain] =
            ["docs.jsonl.gz", "docs.txt"].map(|name| folder.ok(&args.replace("DOCS", name), ""));
        assert_eq!(json, plain);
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

const CRAWL: &str = r#"{"id":7,"page":{"body":"the tide turns at noon"},"tags":["a"]}
{"id":8,"page":{"body":"zebras and quartz"},"tags":[]}
{"id":9,"page":{"body":"the wind is high"},"tags":null}
"#;

#[test]
fn records_keep_all_their_fields_through_parquet() {
    let (folder, options) = (Folder::new(), "--field page.body");
    folder.ok(&format!("filter m.lm {options} --max-perplexity 1e9 -o all.parquet"), CRAWL);
    folder.ok(&format!("filter m.lm all.parquet {options} --max-unknown 0 -o kept.parquet --rejected rest.jsonl"), "");
    let back =
        |name: &str| folder.ok(&format!("filter m.lm {name} {options} --max-perplexity 1e9"), "");
    assert_eq!(back("all.parquet"), CRAWL);
    assert!(back("kept.parquet").lines().eq(CRAWL.lines().step_by(2)));
    assert_eq!(back("rest.jsonl").trim_end(), CRAWL.lines().nth(1).unwrap());
    folder.ok(&format!("filter m.lm all.parquet {options} --max-perplexity 0 -o none.parquet"), "");
    assert_eq!(back("none.parquet"), "");
    for command in ["eval m.lm", "score m.lm --id id --measures"] {
        let on = |name: &str| folder.json(&format!("{command} {name} {options}"), CRAWL);
        assert_eq!(on("all.parquet"), on("-"));
    }
    folder.fails("score m.lm all.parquet --field page.bdy", 1, "did you mean `page.body`?");
    folder.fails("score m.lm all.parquet --field id", 1, "holds Int64, and not text");
}

#[test]
fn scores_are_added_to_the_records_and_sort_them_into_buckets() {
    let (folder, score) = (Folder::new(), "score m.lm --field page.body");
    folder.write("crawl.jsonl", CRAWL);
    let rows = folder.json(&format!("{score} crawl.jsonl --id id --buckets"), "");
    let column = |key: &str| Value::from_iter(rows.iter().map(|row| row[key].clone()));
    assert_eq!(
        (column("id"), column("bucket")),
        (json!([7, 8, 9]), json!(["head", "tail", "middle"]))
    );
    for ending in ["jsonl", "parquet"] {
        folder.ok(&format!("{score} crawl.jsonl --annotate --buckets -o {{bucket}}.{ending}"), "");
        folder.fails(
            &format!("{score} tail.{ending} --annotate"),
            1,
            "has a field `perplexity` already",
        );
        let again =
            folder.json(&format!("{score} tail.{ending} --annotate --prefix new_"), "").remove(0);
        assert_eq!((&again["id"], &again["bucket"]), (&json!(8), &json!("tail")));
        assert!(
            again["perplexity"] == rows[1]["perplexity"]
                && again["new_perplexity"] == again["perplexity"]
        );
    }
    folder.fails(&format!("{score} --buckets"), 2, "cannot be read twice");
    assert_eq!(
        folder.json("score m.lm --annotate --cutoffs 0,1e9", "the \"tide\"\r\n")[0]["text"],
        "the \"tide\""
    );
}

#[test]
fn bad_records_stop_the_run_unless_they_are_set_aside() {
    let folder = Folder::new();
    folder.write(
        "crawl.jsonl",
        "{\"text\": \"the tide\"}\n{\"text\": 3}\n{\"text\": \"the wind\"}\n",
    );
    for args in [
        "train crawl.jsonl --order 2",
        "score m.lm crawl.jsonl --buckets",
        "filter m.lm crawl.jsonl --max 99",
    ] {
        folder.fails(&format!("{args} -o out"), 1, "(--bad-records FILE");
        assert!(!folder.0.path().join("out").exists());
        folder.fails(
            &format!("{args} -o /dev/null --bad-records bad"),
            0,
            "1 bad record was set aside",
        );
        assert_eq!(folder.read("bad"), b"{\"text\": 3}\n");
        folder.fails(&format!("{args} -o out --bad-records crawl.jsonl"), 2, "crawl.jsonl");
    }
}

#[test]
fn a_second_model_selects_and_mixes() {
    let folder = Folder::new();
    folder.ok("train - --order 2 -o web.lm", "buy cheap boats now\nthe boats are cheap\n");
    assert_eq!(
        folder.ok("filter m.lm --against web.lm", "cheap boats\nthe tide turns\n"),
        "the tide turns\n"
    );
    let mixed = folder
        .json("mix m.lm web.lm --tune - -o mixed.arpa", "the tide turns\nthe wind is cheap")
        .remove(0);
    assert!(mixed["weights"][0].as_f64() > mixed["weights"][1].as_f64());
    assert_eq!(
        folder.json("eval mixed.arpa -", "the tide turns\nthe wind is cheap")[0]["perplexity"],
        mixed["perplexity"]
    );
    folder.ok("convert mixed.arpa --bits 6 --tokenizer text -o small.lm", "");
    let info = folder.json("info small.lm", "").remove(0);
    assert_eq!((&info["bits"], &info["tokenizer"]), (&json!(6), &json!("text")));
    folder.fails("convert m.lm -o en.arpa.bin", 2, "named as KenLM's binary files are");
}

#[test]
fn huge_ids_and_empty_objects_survive_parquet() {
    let folder = Folder::new();
    let records = r#"{"id":18446744073709551615,"text":"the 18446744073709551615","meta":{}}
{"id":9007199254740993,"text":"tide","meta":{}}"#;
    folder.ok("filter m.lm --max 1e9 -o all.parquet", records);
    let back = folder.json("score m.lm all.parquet --annotate", "");
    assert_eq!(
        json!([back[0]["id"], back[1]["id"], back[0]["text"]]),
        json!(["18446744073709551615", "9007199254740993", "the 18446744073709551615"])
    );
    let huge = "123456789012345678901234";
    assert_eq!(
        folder.json("score m.lm --id id", &format!(r#"{{"id":{huge},"text":"a"}}"#))[0]["id"],
        huge
    );
}
