//! The `prob` program.

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Rain and a sprinkler wet the grass, and nothing else does.
const GARDEN: &str = "
variable rain { type discrete [2] { <5, >=5 }; }
variable sprinkler { type discrete [2] { None, on/high }; }
variable grass { type discrete [2] { dry, =wet }; }
probability (rain) { table 0.8, 0.2; }
probability (sprinkler) { table 0.6, 0.4; }
probability (grass | rain, sprinkler) {
  (<5, None) 1, 0; (<5, on/high) 0.25, 0.75; (>=5, None) 0.5, 0.5; (>=5, on/high) 0, 1;
}";

/// A folder that holds `garden.bif`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("garden.bif", GARDEN);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn prob(&self, arguments: &str) -> Command {
        let mut command = prob(arguments);
        command.current_dir(&self.0);
        command
    }
}

fn text(command: &mut Command) -> String {
    String::from_utf8_lossy(&command.assert().success().get_output().stdout).into()
}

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
    assert_eq!(json(&mut prob("dist normal --quantile 1"))["quantile"], "inf");
}

#[test]
fn dist_draws_every_family() {
    for family in prob::dist::families() {
        let arguments = family.replace(['[', ']'], "").replace("p=...", "p=1");
        let arguments = arguments.replace("mode=...", "mode=0.5").replace("...", "3");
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

#[test]
fn query_takes_evidence_in_every_form() {
    let folder = Folder::new();
    folder.write("lines", "grass = =wet\r\n");
    folder.write("object", r#"{"grass": "=wet"}"#);
    folder.write("indices", "1 2 1");
    for evidence in [
        "-e grass==wet",
        "--soft grass=0,1",
        "--evidence-file lines",
        "--evidence-file object",
        "--evidence-file indices",
    ] {
        let answer = json(&mut folder.prob(&format!("query garden.bif {evidence}")));
        assert_near(&answer["ln_evidence"], 0.38_f64.ln());
        assert_near(&answer["marginals"]["rain"][">=5"], 0.14 / 0.38);
    }
    let forced = json(folder.prob("query - --do grass==wet -t Rain").write_stdin(GARDEN));
    assert_eq!(forced, json!({"ln_evidence": 0.0, "marginals": {"rain": {"<5": 0.8, ">=5": 0.2}}}));
    assert!(
        text(&mut folder.prob("query garden.bif -e rain=7.5 -t grass"))
            .contains("| =wet  | 0.700000")
    );
}

#[test]
fn query_approximates_only_when_asked() {
    let folder = Folder::new();
    check_failure(&mut folder.prob("query garden.bif --memory 10B"), 1, "--method");
    for (method, figure) in
        [("propagation", "residual"), ("weighting", "effective_samples"), ("gibbs", "r_hat")]
    {
        let answer = json(
            &mut folder
                .prob(&format!("query garden.bif --soft grass=1,3 --memory 10B --method {method}")),
        );
        let p = answer["marginals"]["rain"][">=5"].as_f64().unwrap();
        assert!(
            (p - 0.48 / 1.76).abs() < 0.01
                && answer["converged"] == true
                && answer["diagnostics"][figure].is_number(),
            "{answer}"
        );
    }
    check_failure(
        &mut folder.prob("query garden.bif --method weighting -n 5"),
        0,
        "has not converged",
    );
}

#[test]
fn cases_go_on_past_an_impossible_row() {
    let folder = Folder::new();
    folder.write("cases.csv", "Day;Rain;sprinkler;grass\n=1+1;2,5;None;=wet\nb;;;=wet\nc;NA;of;\n");
    let command = "query garden.bif --cases cases.csv --id day";
    let table = text(&mut folder.prob(command));
    let rows: Vec<_> = table.lines().collect();
    assert_eq!(
        rows[0],
        "Day,ln_evidence,rain=<5,rain=>=5,sprinkler=None,sprinkler=on/high,grass=dry,grass==wet,error"
    );
    assert!(
        rows[1].starts_with("'=1+1,,,,,,,,\"the evidence is impossible")
            && rows[3].contains("line 4: `of`"),
        "{table}"
    );
    let lines = text(folder.prob(command).arg("--json"));
    let objects: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(objects[0]["id"] == "=1+1" && objects[0]["error"].is_string() && objects.len() == 3);
    assert_near(&objects[1]["marginals"]["rain"]["<5"], 0.24 / 0.38);
    assert_near(
        &objects[1]["marginals"]["rain"]["<5"],
        rows[2].split(',').nth(2).unwrap().parse().unwrap(),
    );
}

#[test]
fn a_code_can_be_named_as_missing() {
    let folder = Folder::new();
    folder.write("data.csv", "rain,sprinkler,grass\n-999,None,\n");
    let rain = |more: &str| {
        let answer = json(&mut folder.prob(&format!("query garden.bif --cases data.csv{more}")));
        answer["marginals"]["rain"]["<5"].clone()
    };
    assert_near(&rain(""), 1.0);
    assert_near(&rain(" --missing -999"), 0.8);
    let fit = "fit garden.bif data.csv --missing -999 --missing None -o m.bif";
    assert_eq!(json(&mut folder.prob(fit))["missing"], 3);
}

#[test]
fn joint_map_independent_next_and_info() {
    let folder = Folder::new();
    let ask = |arguments| json(&mut folder.prob(arguments));
    let joint = ask("joint garden.bif rain --given grass");
    assert_eq!(joint["rows"][3]["states"], json!(["=wet", ">=5"]));
    assert_near(&joint["rows"][3]["probability"], 0.14 / 0.38);
    let best = ask("map garden.bif -e grass==wet");
    assert_eq!(best["assignment"], json!({"rain": "<5", "sprinkler": "on/high", "grass": "=wet"}));
    assert_near(&best["probability"], 0.24 / 0.38);
    assert_near(&ask("map garden.bif -t sprinkler -e grass==wet")["probability"], 0.32 / 0.38);
    assert_eq!(ask("independent garden.bif rain sprinkler")["implied_by_graph"], true);
    assert_eq!(ask("independent garden.bif rain sprinkler --given grass")["independent"], false);
    assert_eq!(
        ask("next garden.bif rain --among sprinkler")["mutual_information"],
        json!({"sprinkler": 0.0})
    );
    assert_eq!(
        ask("info garden.bif")["variables"]["grass"]["parents"],
        json!(["rain", "sprinkler"])
    );
    assert!(
        text(&mut folder.prob("info garden.bif grass")).starts_with("P(grass | rain, sprinkler)")
    );
}

#[test]
fn samples_are_fitted_and_learnt_from() {
    let folder = Folder::new();
    let sample = |threads| {
        text(&mut folder.prob(&format!("sample garden.bif -n 20000 --seed 3 --threads {threads}")))
    };
    assert!(sample(1) == sample(2) && sample(1).contains(",'=wet\n"));
    folder.write("data.csv", &sample(1));
    assert_eq!(json(&mut folder.prob("sample garden.bif -n 1 -e grass=dry"))["grass"], "dry");

    let fit = json(&mut folder.prob("fit garden.bif data.csv -o fit.net"));
    let learnt = json(&mut folder.prob("learn data.csv -o learnt.xml.gz"));
    assert_near(&learnt["bic"], fit["bic"].as_f64().unwrap());
    assert_eq!(learnt["arcs"], json!([["rain", "grass"], ["sprinkler", "grass"]]));
    for model in ["fit.net", "learnt.xml.gz"] {
        let answer = json(&mut folder.prob(&format!("query {model} -e sprinkler=None")));
        assert!((answer["marginals"]["grass"]["=wet"].as_f64().unwrap() - 0.1).abs() < 0.01);
    }
    let ruled = json(&mut folder.prob(
        "learn data.csv --ignore sprinkler --require grass->rain --score bdeu --prior 1 -o m.bif",
    ));
    assert_eq!(ruled["arcs"], json!([["grass", "rain"]]));
}

#[test]
fn convert_and_draw_write_files() {
    let folder = Folder::new();
    folder.prob("convert garden.bif -e grass==wet -o m.uai").assert().success();
    assert_near(
        &json(&mut folder.prob("query m.uai --evidence-file m.uai.evid"))["marginals"]["0"]["1"],
        0.14 / 0.38,
    );
    assert!(
        text(&mut folder.prob("convert garden.bif -o - --format xmlbif"))
            .contains("<OUTCOME>&lt;5<")
    );
    folder.prob("draw garden.bif -e grass==wet -o g.svg").assert().success();
    assert!(folder.read("g.svg").contains(">36.8%<") && folder.read("g.svg").contains(">&lt;5<"));
    folder.prob("draw garden.bif --factors -o g.dot").assert().success();
    assert!(folder.read("g.dot").starts_with("digraph"));
}

#[test]
fn mistakes_are_named_and_lose_nothing() {
    let folder = Folder::new();
    folder.write("data.csv", "rain\n3\n");
    folder.write("twice.json", r#"{"rain": "<5", "rain": ">=5"}"#);
    for (arguments, code, expected) in [
        ("query garden.bif -e rian=<5", 1, "did you mean `rain`?"),
        ("query garden.bif -e rain", 2, "needs a `=`"),
        ("sample garden.bif -e rain=<5 -e sprinkler=None -e grass==wet", 1, "impossible"),
        ("query - --cases -", 2, "only once"),
        ("query data.csv", 1, "data.csv, line 1: expected the start of a model"),
        ("sample garden.bif -o garden.bif", 2, "would be overwritten"),
        ("learn data.csv -o data.csv --format bif", 2, "would be overwritten"),
        ("learn data.csv -o model.txt", 2, "names no format"),
        ("fit garden.bif data.csv -o garden.bif", 2, "would be overwritten"),
        ("fit garden.bif data.csv -o m.bif", 1, "no column `sprinkler`"),
        ("query garden.bif --evidence-file twice.json", 1, "rain=<5 together with rain=>=5"),
        ("query garden.bif --missing x", 2, "--missing goes with --cases"),
        ("sample garden.bif -o rows.csv.xz", 1, "use .gz or .zst"),
        ("draw garden.bif -o g.png", 2, ".svg or .dot"),
    ] {
        check_failure(&mut folder.prob(arguments), code, expected);
    }
    assert_eq!(
        (folder.read("garden.bif"), folder.read("data.csv")),
        (GARDEN.into(), "rain\n3\n".into())
    );
}

#[test]
fn errors_name_the_option_that_settles_them() {
    let folder = Folder::new();
    folder.write("counts.csv", "a,b,Freq\nx,u,90\nx,v,10\ny,u,20\ny,v,80\n");
    check_failure(&mut folder.prob("learn counts.csv -o m.bif"), 1, "--weights COL");
    let learnt = json(&mut folder.prob("learn counts.csv --weights Freq --prior 0 -o m.bif"));
    assert_eq!(learnt["open_arcs"], json!([["b", "a"]]));
    check_failure(&mut folder.prob("query m.bif --do b=u -t a"), 1, "--confirm 'b->a'");
    let confirmed = json(&mut folder.prob("query m.bif --do b=u -t a --confirm b->a"));
    assert_near(&confirmed["marginals"]["a"]["x"], 9.0 / 11.0);

    folder.write("test.csv", "a,b\ny,u\n");
    let predicted = json(&mut folder.prob("query m.bif --cases test.csv -t a"));
    assert_near(&predicted["marginals"]["a"]["x"], 9.0 / 11.0);
    folder.write("empty.csv", "a,b\nx,\n");
    check_failure(&mut folder.prob("learn empty.csv -o m.bif"), 1, "(--ignore)");
}

#[test]
fn arcs_alone_are_fitted_scored_and_compared() {
    let folder = Folder::new();
    folder.prob("sample garden.bif -n 3000 -o rows.csv").assert().success();
    folder.write("arcs.txt", "rain, sprinkler -> grass\n");
    assert_eq!(json(&mut folder.prob("fit arcs.txt rows.csv -o fitted.xdsl"))["parameters"], 6);
    let posterior = json(&mut folder.prob("query fitted.xdsl -e rain=>=5 -e sprinkler=None"));
    assert!((posterior["marginals"]["grass"]["=wet"].as_f64().unwrap() - 0.5).abs() < 0.06);

    // The best rule is right with probability 0.48 + 0.24 + 0.06 + 0.08.
    for command in ["fitted.xdsl rows.csv", "arcs.txt rows.csv --folds 3", "rows.csv --folds 3"] {
        let scores = json(&mut folder.prob(&format!("eval {command} --target grass")));
        assert!((scores["accuracy"].as_f64().unwrap() - 0.86).abs() < 0.03, "{command}");
        assert!(
            scores["auc"].as_f64().unwrap() > 0.9
                && scores["ln_likelihood"].as_f64().unwrap() < 0.0
        );
    }
    for command in [
        "eval rows.csv",
        "eval garden.bif rows.csv --tabu 3",
        "fit garden.bif rows.csv --bins 3 -o m.bif",
    ] {
        folder.prob(command).assert().code(2);
    }

    let strengths =
        json(&mut folder.prob("bootstrap rows.csv -n 10 -o averaged.bif --strengths s.csv"));
    assert_eq!(
        strengths["strengths"][0],
        json!({"from": "rain", "to": "grass", "strength": 1.0, "direction": 1.0})
    );
    assert!(folder.read("s.csv").starts_with("from,to,strength,direction\nrain,grass,"));
    assert_eq!(json(&mut folder.prob("compare averaged.bif arcs.txt"))["shd"], 0);
    folder.write("chain.txt", "[rain][grass|rain][sprinkler|grass]");
    assert_eq!(text(&mut folder.prob("cpdag chain.txt")), "rain -- grass\ngrass -- sprinkler\n");
    assert_eq!(
        ["", " --dag"]
            .map(|it| json(&mut folder.prob(&format!("compare chain.txt garden.bif{it}")))["shd"]
                .clone()),
        [2, 1]
    );
}

#[test]
fn cases_get_their_likeliest_states() {
    let folder = Folder::new();
    folder.write("seen.csv", "grass,rain\ndry,>=5\nmud,\n");
    let likeliest = text(&mut folder.prob("query garden.bif --cases seen.csv -t rain --likeliest"));
    assert!(
        likeliest.starts_with("row,ln_evidence,rain,rain=<5,rain=>=5,error\n1,")
            && likeliest.contains(",<5,0.9")
    );
    let best = text(&mut folder.prob("map garden.bif --cases seen.csv"));
    assert!(best.starts_with("row,ln_evidence,probability,rain,sprinkler,grass,error\n"), "{best}");
    assert!(best.contains(",>=5,None,dry,\n2,,,,,,"), "{best}");
}

#[test]
fn effects_and_sensitivities() {
    let folder = Folder::new();
    let effect = json(&mut folder.prob("effect garden.bif sprinkler grass"));
    assert_near(&effect["average_effect"]["on/high"]["=wet"], 0.8 * 0.75 + 0.2 * 0.5);
    let found = json(&mut folder.prob("sensitivity garden.bif grass=dry --top 1 --plot t.svg"));
    assert_eq!(found["parameters"][0]["variable"], "sprinkler");
    assert_near(&found["parameters"][0]["derivative"], 0.7);
    assert!(folder.read("t.svg").contains("P(sprinkler=None)"));
    assert_eq!(
        json(&mut folder.prob("adjust garden.bif rain grass")),
        json!({"adjustment_sets": [[]]})
    );
}

#[test]
fn draws_are_fitted_again() {
    let folder = Folder::new();
    folder.prob("dist weibull_min c=3 scale=2 -n 3000 -o x.csv").assert().success();
    let best = &json(&mut folder.prob("dist --fit x.csv --plot x.svg"))["fits"][0];
    assert!(
        best["family"] == "weibull"
            && (best["parameters"]["shape"].as_f64().unwrap() - 3.0).abs() < 0.15
    );
    assert_eq!(
        json(&mut prob("dist uniform loc=-2 scale=4 --at -1,0 --at 2"))["cdf"],
        json!([0.25, 0.5, 1.0])
    );
}
