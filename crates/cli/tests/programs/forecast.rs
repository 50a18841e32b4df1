//! `cnp forecast`, and the columns that name series or hold covariates.

use std::fs;

use tempfile::TempDir;

use crate::neural::run;

/// `sales.csv`: five years of quarters for each of 12 items in two shops. Sales grow by 1 a quarter
/// in the mall and by 3 in the street, and are 20 higher in the last quarter of a year.
fn sales() -> TempDir {
    let row = |n: usize| {
        let (shop, item, at) = (n / 240, n / 20 % 12, n % 20);
        let sales = (50 + 5 * item + at * (1 + 2 * shop) + at % 4 / 3 * 20) as f64
            + (n * 7 % 11) as f64 / 10.0;
        format!(
            "{},{item},{},{}Q{},{sales}\n",
            ["z", "a"][shop],
            ["mall", "street"][shop],
            2020 + at / 4,
            at % 4 + 1
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let text = format!("shop,item,kind,quarter,sales\n{}", String::from_iter((0..480).map(row)));
    fs::write(folder.path().join("sales.csv"), text).unwrap();
    folder
}

fn cells(printed: &str, line: usize) -> Vec<&str> {
    printed.lines().nth(line).unwrap().split(',').collect()
}

#[track_caller]
fn check_near(cell: &str, expected: f64) {
    assert!((cell.parse::<f64>().unwrap() - expected).abs() < 2.5, "{cell} is not {expected}");
}

#[test]
fn it_forecasts_each_series_in_the_order_of_the_input() {
    let data = sales();
    let line = "cnp forecast sales.csv --series shop item --x quarter --y sales --horizon 4";
    for options in ["--no-fit --plot p.svg", "--covariates kind --steps 20"] {
        let printed = run(data.path(), &format!("{line} {options}"), 0);
        assert_eq!(
            cells(&printed, 0),
            ["shop", "item", "quarter", "sales_median", "sales_low", "sales_high"]
        );
        assert_eq!(
            (printed.lines().count(), &cells(&printed, 4)[..3]),
            (97, &["z", "0", "2025-10-01"][..])
        );
        check_near(cells(&printed, 4)[3], 93.5);
        check_near(cells(&printed, 49)[3], 110.5);
    }
    let plot = fs::read_to_string(data.path().join("p.svg")).unwrap();
    assert!(plot.contains("\n2024\n") && plot.contains("median, with its 95% interval"));

    let mut command = assert_cmd::Command::new(assert_cmd::cargo_bin!("cnp"));
    let output =
        command.args(line.split(' ').skip(1)).arg("--no-fit").current_dir(data.path()).unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("a season of 4 steps") && said.contains("seasonal naive"), "{said}");
    assert!(
        run(data.path(), &line.replace(" item", ""), 1).contains("series `z` has several rows")
    );
    assert!(run(data.path(), &format!("{line} -o sales.csv"), 2).contains("would be overwritten"));
}

#[test]
fn a_model_takes_quarters_two_keys_and_a_text_covariate() {
    let data = sales();
    let write = |name: &str, text: &str| fs::write(data.path().join(name), text).unwrap();
    let line = "cnp train sales.csv --series shop item --x quarter kind --y sales -o m";
    run(data.path(), &format!("{line} --steps 100 --width 16 --layers 2"), 0);
    write("new.csv", "shop,item,kind,quarter,sales\nb,1,street,2020Q1,70.5\nb,1,,2020Q2,\n");
    let printed = run(data.path(), "cnp predict m new.csv --grid 2021Q1:2021Q3:3 --plot p.svg", 0);
    assert_eq!(cells(&printed, 2)[..4], ["b", "1", "2021-04-01", "street"]);
    check_near(cells(&printed, 2)[4], 85.5);
    check_near(cells(&run(data.path(), "cnp predict m new.csv", 0), 2)[4], 73.5);
    write("typo.csv", "shop,item,kind,quarter,sales\nb,1,stret,2020Q1,\n");
    assert!(run(data.path(), "cnp predict m typo.csv", 1).contains("did you mean `street`?"));
}
