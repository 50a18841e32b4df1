//! What a whole table shows: its columns' kinds, its header and its footers.

use credence_files::{Column, Dialect, Missing, Notation, Result, Table, TableSource, Typing};

fn text(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}", String::from_iter((0..rows).map(|n| row(n) + "\n")))
}

fn read_in(text: &str, dialect: Dialect) -> Result<Table> {
    Table::read(TableSource::bytes(text).dialect(dialect), &Typing::default())
}

fn read(text: &str) -> Result<Table> {
    read_in(text, Dialect::default())
}

fn column(text: &str, at: usize) -> Result<Column> {
    read(text)?.column(at)
}

fn numbers(text: &str, at: usize) -> Result<Vec<f64>> {
    read(text)?.numbers(at)
}

#[track_caller]
fn check_failure<T: std::fmt::Debug>(outcome: Result<T>, expected: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

/// Thirty rows of `kind,site,mass`, whose masses have a mean of 24.95 and a sum of 748.5.
fn birds() -> String {
    text("kind,site,mass", 30, |n| {
        format!(
            "{},{},{}",
            ["gull", "tern"][n % 2],
            ["bay", "cape", "isle"][n % 3],
            (206 + 3 * n) as f64 / 10.0
        )
    })
}

#[test]
fn only_wholly_numeric_columns_decide_anothers_decimal_mark() {
    let with = |odd: &'static str, usual: &'static str| {
        text("kg,other", 9, |n| format!("7{n}.078,{}", if n == 4 { odd } else { usual }))
    };
    for table in [with("\"1,3\"", "1"), with("192.168.100.101", "10.0.0.1"), with("\"0,5\"", "x")] {
        assert_eq!(numbers(&table, 0).unwrap()[0], 70.078, "{table}");
    }
    let lists = with("\"1,3\"", "\"2,4\"");
    check_failure(numbers(&lists, 0), "line 2: `70.078` in column `kg` is ambiguous");
    let ignoring = Typing { ignored: vec!["other".into()], ..Typing::default() };
    let table = Table::read(TableSource::bytes(lists), &ignoring).unwrap();
    assert_eq!(table.numbers(0).unwrap()[0], 70.078);
    assert_eq!(numbers("a\tb\n1.200\t0,5\n3.400\t2,5\n", 0).unwrap(), [1200.0, 3400.0]);
    check_failure(numbers("a\tb\n1.200\t1,3\n3.400\t2\n5.600\t1\n", 0), "--decimal");
}

#[test]
fn a_point_beside_hundreds_is_ambiguous_until_something_settles_it() {
    for delimiter in ["\t", ",", ";"] {
        let rents = "area|rent\n57|684\n112|1.344\n".replace('|', delimiter);
        check_failure(numbers(&rents, 1), "`1.344` in column `rent` is ambiguous");
        for (mark, rent) in [("comma", 1344.0), ("point", 1.344)] {
            let dialect = Dialect { decimal: mark.parse().ok(), ..Dialect::default() };
            assert_eq!(read_in(&rents, dialect).unwrap().numbers(1).unwrap(), [684.0, rent]);
        }
    }
    assert_eq!(numbers("x\n2\n1.344\n", 0).unwrap(), [2.0, 1.344]);
    // The cell that settles it comes long after the first rows.
    for (last, first) in [("1.000.000", 1001.0), ("0.5", 1.001)] {
        let late = text("x", 3000, |n| format!("{}.{:03}", 1 + n / 999, 1 + n % 999)) + last;
        assert_eq!(numbers(&late, 0).unwrap()[0], first);
    }
}

#[test]
fn two_digit_years_are_placed_by_the_days_or_by_the_user() {
    let first = |table: Result<Table>| {
        table?.axis(0, Notation::ALL, None).map(|(notation, x)| notation.format(x[0]))
    };
    for sign in ["/", "-", "."] {
        let daily = |write: fn(usize, usize) -> String| {
            text("day", 84, |n| write(1 + n / 28, 1 + (n + 1) % 28).replace('/', sign))
        };
        let year_first = daily(|month, day| format!("24/{month:02}/{day:02}"));
        let day_first = daily(|month, day| format!("{day:02}/{month:02}/24"));
        assert_eq!(first(read(&year_first)).unwrap(), "2024-01-02");
        assert_eq!(first(read(&day_first)).unwrap(), "2024-01-02");
        assert!(matches!(column(&year_first, 0), Ok(Column::Times(Notation::YearFirst, _))));

        let few = "day\n24/01/02\n24/02/02\n".replace('/', sign);
        check_failure(
            first(read(&few)),
            "2002-01-24 (--date-order dmy) or 2024-01-02 (--date-order ymd)",
        );
        for (order, day) in [("dmy", "2002-01-24"), ("ymd", "2024-01-02")] {
            let dialect = Dialect { date_order: order.parse().ok(), ..Dialect::default() };
            assert_eq!(first(read_in(&few, dialect)).unwrap(), day);
        }
    }
    assert_eq!(first(read("day\n24/01/98\n")).unwrap(), "1998-01-24");
    assert_eq!(first(read("day\n98/01/24\n")).unwrap(), "1998-01-24");
}

#[test]
fn a_first_row_of_data_is_no_header() {
    for table in [
        "sun,hot,no\nsun,mild,yes\nrain,hot,no\nrain,cool,yes\n",
        "39,clerk,7516,male\n50,clerk,8311,female\n38,cook,2156,male\n",
        "p1,red,big\np2,red,small\np3,blue,big\n",
        "5,1,9\n4,4,2\n",
    ] {
        check_failure(read(table), "line 1: the names in the header look like values");
    }
    for table in [
        "land,1990,1991\nPeru,1,2\n",
        "0,1,2\n1,0,2\n0,1,2\n",
        "milk,tea,age\nmilk,,30\n,tea,40\n",
        "type,size,cost\ntype,big,3\nother,small,4\n",
        "\"sun\",\"hot\"\nsun,mild\nrain,hot\n",
    ] {
        assert!(read(table).is_ok(), "{table}");
    }
}

#[test]
fn notes_and_summaries_are_no_data() {
    for footer in [
        ",,\nSource: a survey,,",
        "Gathered in May,,\nby the wardens,,",
        "Average,,24.95",
        "Mittelwert,,25",
        "Summe,alle,748.5",
        "Median,all,24.95\nMax,all,29.3",
        ",,24.95",
    ] {
        check_failure(read(&(birds() + footer)), "a note or a summary below the data");
    }
    let commented = birds().replacen("\ntern", "\n#tern", 1);
    check_failure(read(&commented), "line 3: this row seems to be commented out");
    for row in ["tern,,21", "skua,bay,30", "gull,,", "\"#4\",bay,21", "#N/A,bay,21"] {
        assert_eq!(read(&(birds() + row)).unwrap().rows(), 31, "{row}");
    }
    assert!(read("colour,n\n#ff0000,1\n#00ff00,2\nnone,3\n").is_ok());
    let prices = text("price", 20, |n| format!("USD {n}"));
    check_failure(column(&prices, 0), "`USD 0` in column `price` is not a number");
}

#[test]
fn a_column_that_counts_the_rows_is_known_whatever_its_name() {
    let counts = |name: &str, number: fn(usize) -> usize| {
        let table = text(&format!("{name},y"), 100, |n| format!("{},1", number(n)));
        matches!(column(&table, 0).unwrap(), Column::RowNumbers(_))
    };
    assert!(counts("X", |n| n + 1) && counts("Nr", |n| n + 5001));
    assert!(counts("shuffled", |n| n * 37 % 100) && counts("filtered", |n| n + n / 4));
    assert!(counts("Unnamed: 0.1", |n| n % 50) && counts("user_id", |n| n * 977));
    assert!(!counts("year", |n| n + 1900) && !counts("age", |n| n % 60) && !counts("x", |n| 5 * n));
    let typing = Typing { numeric: vec!["t".into()], ..Typing::default() };
    let table = Table::read(TableSource::bytes(text("t", 50, |n| n.to_string())), &typing);
    assert!(matches!(table.unwrap().column(0), Ok(Column::Numbers(_))));
}

#[test]
fn na_is_a_category_only_among_places() {
    let names = |cells: &str| column(&format!("a\nNA\n{}\n", cells.replace(' ', "\n")), 0).unwrap();
    for others in ["AA AG GG", "CA NY TX", "OK KO", "yes no"] {
        assert!(!names(others).names().contains(&"NA".into()), "{others}");
    }
    for others in ["EU SA", "AS AF", "EMEA other", "ZA DE"] {
        assert!(names(others).names().contains(&"NA".into()), "{others}");
    }
    let typing = Typing { missing: Missing::only(["?"]), ..Typing::default() };
    let table = Table::read(TableSource::bytes("a\nNA\nAG\n?\n"), &typing).unwrap();
    assert_eq!(table.column(0).unwrap().names(), ["AG", "NA"]);
}

#[test]
fn a_table_in_memory_is_a_source_like_any_other() -> Result<()> {
    let mass = |n: usize| (n % 1500) as f64 + 0.125;
    let built = Table::new()
        .with_column("mass", (0..4000).map(mass))?
        .with_column("kind", (0..4000).map(|n| ["a", "", "b"][n % 3]))?;
    let german = text("mass;kind", 4000, |n| format!("{};{}", mass(n), ["a", "", "b"][n % 3]));
    let saved = read(&german.replace('.', ","))?;
    for table in [&built, &saved] {
        let again = Table::read(table, &Typing::default())?;
        assert_eq!(again.column(0)?, Column::Numbers((0..4000).map(mass).collect()));
        assert_eq!(again.column(1)?, saved.column(1)?);
    }
    check_failure(built.numbers(1), "the table: row 1: `a` in column `kind` is not a number");
    check_failure(built.clone().with_column("mass", 0..4000), "two columns are named `mass`");
    check_failure(built.with_column("short", [1]), "`short` has 1 rows, but the others 4000");
    Ok(())
}
