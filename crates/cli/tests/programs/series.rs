//! The `cnp` program, on tables of series.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::neural::{json, run};

/// `plants.csv`, in which each plant has its own height and grows by 1 a day, with twice as many
/// leaves; and `m`, a model of it.
static PLANTS: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let row = |n: usize| {
        let (plant, day) = (n / 8, n % 8 + 1);
        let height = (10 + plant + day) as f64 + (n * 7 % 5) as f64 / 20.0;
        format!("={plant},2024-03-0{day},{height},{}\n", 2.0 * height)
    };
    let rows = String::from_iter((0..480).map(row));
    fs::write(folder.path().join("plants.csv"), format!("plant,day,height,leaves\n{rows}"))
        .unwrap();
    let line = "cnp train plants.csv --series Plant --x day --y height leaves -o m";
    let figures = json(folder.path(), &format!("{line} --steps 700 --width 32 --layers 2"));
    let score = |side: &Value| side["ln_likelihood"].as_f64().unwrap();
    assert!(score(&figures) > score(&figures["ignoring_context"]) + 2.0, "{figures}");
    assert!(score(&figures["gp"]) > score(&figures["ignoring_context"]), "{figures}");
    assert_eq!([&figures["series"], &figures["held_out"]], [50, 10]);
    Vec::from(["plants.csv", "m"].map(|name| (name, fs::read(folder.path().join(name)).unwrap())))
});

/// The plants and their model, beside these files.
fn plants(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    PLANTS.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn rows(folder: &Path, line: &str) -> Vec<Value> {
    let printed = run(folder, &format!("{line} --json"), 0);
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn check_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 0.03 * expected, "{found}");
}

const SEEN: &str =
    "plant,day,height,leaves\n=a,2024-03-02,30,60\n=a,2024-03-06,,\nb,2024-03-03,50,\n";

#[test]
fn eval_gives_each_outputs_score_in_its_units() {
    let data = plants(&[]);
    let figures = json(data.path(), "cnp eval m plants.csv --context 2 --draws 5");
    let rmse = |name: &str| figures["outputs"][name]["rmse"].as_f64().unwrap();
    assert!(rmse("height") < 0.5 && (1.5..2.5).contains(&(rmse("leaves") / rmse("height"))));
    assert!(figures["coverage_95"].as_f64() > Some(0.85) && figures["series"] == 60);
    let refused = run(data.path(), "cnp eval m plants.csv --context 8", 1);
    assert!(refused.contains("the longest series has 8 points"));
}

#[test]
fn predict_fills_the_empty_cells_and_keeps_the_others() {
    let data = plants(&[("seen.csv", SEEN)]);
    let found = rows(data.path(), "cnp predict m seen.csv");
    assert_eq!([&found[0]["height"], &found[2]["height"]], [30.0, 50.0]);
    assert!(found[0]["height_std_dev"].is_null() && found[1]["height"] == found[1]["height_mean"]);
    check_near(&found[1]["height"], 34.0);
    assert!(found[1]["height_low"].as_f64() < found[1]["height"].as_f64());
    assert!(found[2]["leaves_high"].as_f64() > found[2]["leaves"].as_f64());

    run(data.path(), "cnp predict m seen.csv -o filled.csv --plot p.svg", 0);
    let filled = fs::read_to_string(data.path().join("filled.csv")).unwrap();
    assert!(filled.contains("\n'=a,2024-03-02,30,,,,,60,,,,\n"), "{filled}");
    assert!(fs::read_to_string(data.path().join("p.svg")).unwrap().contains("2024-03-0"));
    assert!(run(data.path(), "cnp predict m filled.csv", 1).contains("no empty y cell"));
}

#[test]
fn a_grid_and_a_file_of_places_give_the_same() {
    let places = ("at.csv", "Day;note\n01.03.2024;x\n03.03.2024;y\n05.03.2024;z\n");
    let data = plants(&[("seen.csv", SEEN), places, ("own.csv", "day,plant\n2024-03-05,b\n")]);
    let grid = rows(data.path(), "cnp predict m seen.csv --grid 2024-03-01:2024-03-05:3");
    assert_eq!(grid, rows(data.path(), "cnp predict m seen.csv --at at.csv"));
    assert_eq!(grid[5..], rows(data.path(), "cnp predict m seen.csv --at own.csv"));
    check_near(&grid[2]["height_mean"], 33.0);
    assert_eq!(rows(data.path(), "cnp predict m seen.csv --at at.csv --keep note")[4]["note"], "y");
    let times = "cnp predict m seen.csv --grid 2024-03-01T06:00:2024-03-01T18:00:3";
    assert_eq!(rows(data.path(), times)[1]["day"], "2024-03-01 12:00:00");
}

#[test]
fn with_no_context_it_predicts_what_is_usual_and_far_away_it_warns() {
    let data = plants(&[("none.csv", "day,height,leaves\n")]);
    let found = &rows(data.path(), "cnp predict m none.csv --grid 2024-03-04:2024-03-04:1")[0];
    // The plants' heights on that day are even on 14 to 73.
    assert!((found["height_mean"].as_f64().unwrap() - 43.5).abs() < 8.0, "{found}");
    assert!((10.0..30.0).contains(&found["height_std_dev"].as_f64().unwrap()), "{found}");

    let mut command = assert_cmd::Command::new(assert_cmd::cargo_bin!("cnp"));
    command.args(["predict", "m", "none.csv", "--grid", "2024-03-04:2030-01-01:2"]);
    let output = command.current_dir(data.path()).unwrap();
    let warning = String::from_utf8(output.stderr).unwrap();
    assert!(warning.contains("2030-01-01, far outside the training range of 2024-03-01 to"));
}

#[test]
fn sample_draws_curves_through_the_known_points() {
    let data = plants(&[("seen.csv", SEEN)]);
    let drawn = rows(data.path(), "cnp sample m seen.csv -n 3 --plot s.svg");
    assert_eq!(
        (drawn.len(), &drawn[4]["height"], &drawn[4]["sample"]),
        (9, &30.0.into(), &3.into())
    );
    check_near(&drawn[1]["height"], 34.0);
    assert_ne!(drawn[1]["height"], drawn[3]["height"]);
    assert_eq!(drawn, rows(data.path(), "cnp sample m seen.csv -n 3 --threads 1"));
}

#[test]
fn it_names_what_is_wrong() {
    let files = [
        ("seen.csv", SEEN),
        ("other.csv", "date,heigth,leaves\n2024-03-01,1,2\n"),
        ("one.csv", "plant,day,height\na,1,5\na,2,6\n"),
        ("two.csv", "tree,day,height,leaves\n1,2024-03-01,1,2\n2,2024-03-01,3,4\n"),
        ("cnp-model.safetensors", "precious"),
        ("trees.csv", "tree,day\nb,2024-03-01\n"),
        ("at.csv", "plant,day\nc,2024-03-01\n"),
    ];
    let data = plants(&files);
    let cases = [
        ("predict m other.csv", 1, "no column `day`"),
        ("predict m two.csv --grid 2024-03-01:2024-03-02:2", 1, "`tree` seems to tell"),
        ("train plants.csv --series plant --x day --y height", 2, "cnp-model.safetensors exists"),
        ("train plants.csv --series plant --x day --y height --valid plants.csv -o new", 1, "both"),
        ("predict m seen.csv --at at.csv", 1, "no series `c`"),
        ("predict m seen.csv --at trees.csv --keep tree", 1, "`tree` seems to tell"),
        ("predict m seen.csv --grid 1:5:3", 2, "a date such as 2020-01-31"),
        ("predict m seen.csv --level 95", 2, "in (0, 1)"),
        ("predict m seen.csv -o seen.csv", 2, "would be overwritten"),
        ("complete m seen.csv -o out.png", 1, "not trained on images"),
        ("train one.csv --series plant --x day --y height -o new", 1, "there is 1"),
        ("train one.csv --series day --x height --y plant -o new", 1, "`a` in column `plant`"),
        ("train one.csv --x day --y height -o new", 2, "--series COL"),
        ("train one.csv --model tnp -o new", 2, "one of plain, attentive"),
    ];
    for (line, code, expected) in cases {
        let message = run(data.path(), &format!("cnp {line}"), code);
        assert!(message.contains(expected), "{line}: {message}");
    }
}
