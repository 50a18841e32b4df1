//! Tables as people and spreadsheets save them.

use credence_files::{Dialect, Result, TableReader, TableSource, TableWriter};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The header and the rows, with `|` between cells and `/` between rows. Columns whose names
/// start with `n` are read as numbers.
fn read(bytes: impl AsRef<[u8]>) -> Result<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv.gz");
    credence_files::write(&path, bytes)?;
    let mut table = TableReader::open(&path)?;
    let names = table.columns().to_vec();
    let mut rows = vec![names.join("|")];
    while let Some(row) = table.next_row()? {
        let cell = |(at, name): (usize, &String)| match name.starts_with('n') {
            true => Ok(row.number(at)?.map_or("missing".into(), |value| value.to_string())),
            false => Ok(row.text(at).to_owned()),
        };
        rows.push(names.iter().enumerate().map(cell).collect::<Result<Vec<_>>>()?.join("|"));
    }
    Ok(rows.join("/"))
}

#[track_caller]
fn check(bytes: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(read(bytes).unwrap(), expected);
}

#[track_caller]
fn check_failure(bytes: impl AsRef<[u8]>, expected: &str) {
    let message = read(bytes).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    const CLEAN: &str = "city,n\nBesançon,1234.5\nNA,?\nKöln,-2\n";
    const TABLE: &str = "city|n/Besançon|1234.5/NA|missing/Köln|-2";
    for text in [
        CLEAN,
        CLEAN.trim_end(),
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('\n', ",\n"),
        &CLEAN.replace('\n', "\n\n ,\n  \n"),
        &CLEAN.replace(',', "\t"),
        &CLEAN.replace(',', " , "),
        &CLEAN.replace(',', ";").replace('.', ","),
        &CLEAN.replace(',', ";").replace("1234.5", "1.234,5"),
        &CLEAN.replace("1234.5", "\"1,234.5\"").replace('-', "\u{2212}"),
        &CLEAN.replace("1234.5", "\"1234,5\"").replace('?', "NA"),
        &CLEAN.replace("1234.5", " \"1\u{a0}234.5\"").replace('?', ""),
        &format!("\u{feff}{CLEAN}"),
        &format!("sep=,\n{CLEAN}"),
        &format!("Cities,\n,\n{CLEAN}"),
        &format!("# by day, month, year\nCities; all\n\n{CLEAN}"),
        ",city,n\n0,Besançon,1234.5\n1,NA,\n2,Köln,-2\n",
        &CLEAN.replace(',', "|"),
        &CLEAN.replace(',', " "),
        &CLEAN.replace(',', "   ").replace('\n', "\n  ").replace('.', ","),
        "\"city\" \"n\"\n\"1\" \"Besançon\" 1234.5\n\"2\" NA NA\n\"3\" \"Köln\" -2\n",
        "city\tn\nfirst\tBesançon\t1234.5\nsecond\tNA\tNA\nthird\tKöln\t-2\n",
    ] {
        check(text, TABLE);
    }
    check(encoding_rs::WINDOWS_1252.encode(CLEAN).0, TABLE);
    let marked = format!("\u{feff}{CLEAN}");
    check(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), TABLE);
    check(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), TABLE);
}

#[test]
fn a_single_letter_or_sign_is_enough_for_windows_1252() {
    for word in ["naïve", "£5", "µg", "°C", "Tromsø", "þing", "così", "€"] {
        check(encoding_rs::WINDOWS_1252.encode(&format!("a\n{word}\n")).0, &format!("a/{word}"));
    }
}

#[test]
fn the_first_accent_may_come_late() {
    let text = format!("city\n{}Besançon\n", "Paris\n".repeat(100_000));
    assert!(read(encoding_rs::WINDOWS_1252.encode(&text).0).unwrap().ends_with("/Besançon"));
}

#[test]
fn narrow_and_sparse_tables_keep_their_headers() {
    check("n\n1,5\n2,25\n", "n/1.5/2.25");
    check("n\n1,5\n2\n3\n", "n/1.5/2/3");
    check("a\nx, y\nz\nz\n", "a/x, y/z/z");
    check(",n\n0,7\n", "n/7");
    check("0,1\n1,0\n", "0|1/1|0");
    check("a,b,c\nx,,\ny,,\n", "a|b|c/x||/y||");
    check("n, cm;n, kg\n1,5;2,5\n", "n, cm|n, kg/1.5|2.5");
    check("a,b\n1,x;y\n2,x;y\n", "a|b/1|x;y/2|x;y");
    check("a,b\n", "a|b");
    check("who\nAl Li\nBo Xu\n", "who/Al Li/Bo Xu");
    check("net mass\n1\n2\n", "net mass/1/2");
    check("All data\nfull name,age\nAl Li,3\n", "full name|age/Al Li|3");
    check("Tides\nport;n\nBrest;4\n", "port|n/Brest|4");
    check_failure("id,x\n1,2,5\n2,3,5\n", "lies under no name");
}

#[test]
fn another_delimiter_is_asked_for_and_taken() -> Result<()> {
    const TEXT: &str = "a~b\n1~x\n2~y\n";
    check_failure(TEXT, "with '~' in every row; say what separates the cells (--delimiter)");
    let dialect = Dialect { delimiter: "~".parse().ok(), ..Dialect::default() };
    assert_eq!(TableReader::open(TableSource::bytes(TEXT).dialect(dialect))?.columns(), ["a", "b"]);
    Ok(())
}

#[test]
#[cfg(feature = "json")]
fn json_lines_are_rows() {
    let lines = r#"{"city": "NaN \" NaN", "n": 1.234}

        {"n": NaN, "tags": [1, true], "city": null}"#;
    check(lines, "city|n|tags/NaN \" NaN|1.234|/|missing|[1,true]");
    check_failure("{\"a\": 1}\n{\"a\": }\n", "line 2: it is not a JSON object");
    check_failure("{\"a\": 1}\n".repeat(500) + "{\"b\": 1}", "line 501: the key `b`");
    check_failure("# note\n{\"a\": 1, \"b\": 2}\n", "line 2: JSON Lines seem to start here");
    check_failure("[{\"a\": 1}]", "one object on each line");
}

#[test]
fn an_empty_line_is_a_row_where_a_row_is_one_cell() -> Result<()> {
    for ending in ["\n", "\r\n", "\r", "\r\r\n"] {
        for (text, expected) in
            [("a\n\n2\n\n \n4\n\n", "/2///4"), ("a,b\n2,\n\n,\n4,\n,\n", "2//4")]
        {
            let source = TableSource::bytes(text.replace('\n', ending));
            let (mut table, mut cells) = (TableReader::open(source)?.keep_empty_rows(true), vec![]);
            while let Some(row) = table.next_row()? {
                cells.push(row.text(0).to_owned());
            }
            assert_eq!(cells.join("/"), expected, "{ending:?}");
        }
    }
    Ok(())
}

#[test]
fn other_cells_show_what_a_mark_means() {
    check("n;n2\n1,234;0,5\n", "n|n2/1.234|0.5");
    check("n;n2\n1.234;0,5\n", "n|n2/1234|0.5");
    check("n;n2\n1.234;0.5\n", "n|n2/1.234|0.5");
    check("n,n2\n1.5,\"1,234\"\n", "n|n2/1.5|1234");
    check("a,n\nx,1.234\n", "a|n/x|1.234");
    check_failure("a;n\nx;1,234\n", "line 2: `1,234` in column `n` is ambiguous");
    check_failure("a\tn\nx\t1,234\n", "may have decimals");
    check_failure("n\n1,234\n", "may have decimals");
}

#[test]
fn faults_name_their_line_and_cause() {
    for ending in ["\n", "\r\n", "\r"] {
        let text = "a,n\n\n\"two\nlines\",1\nx,1 kg\n".replace('\n', ending);
        check_failure(text, "line 5: `1 kg` in column `n` is not a number");
    }
    check_failure("a,n\nx,1e999\n", "not a finite number");
    check_failure("a,b,c\n1,2,3\n1,2\n", "line 3: `1` starts a row of 2 cells");
    check_failure("a,b\n1,2\n1,2,3\n", "line 3: cell 3, `3`, lies under no name");
    check_failure("a,b\n1,\"2\n3,4\n", "line 2: a quotation mark opens");
    check_failure("a,b\nx,2\nTotal,2\n", "line 3: the last row seems to hold totals");
    check_failure(
        "\"a\",\"b\"\n\"x\",2\n\"Total\",2\n",
        "line 3: the last row seems to hold totals",
    );
    check_failure("a,b\nx,2\nSum:,2\nSource: us,\n", "line 3: the last row seems to hold totals");
    check_failure("a,a\n", "two columns are named `a`");
    check_failure("5.1,3.5\n4.9,3.0\n", "add a header");
    check_failure("\n\n", "empty");
    check_failure(b"PK\x03\x04\x14\x00", "save it as CSV");
    check_failure(b"BZh91AY&SY", "unpack it");
}

#[test]
fn a_last_row_that_we_label_total_reads_back() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    for (name, label) in [("loss", "total"), ("0.5", "Grand Total"), ("a, b", "Totals")] {
        let mut writer = TableWriter::create(&path, [name])?;
        for text in ["partial", label] {
            writer.text(text);
            writer.end_row()?;
        }
        writer.commit()?;
        let (mut table, mut last) = (TableReader::open(&path)?, String::new());
        while let Some(row) = table.next_row()? {
            last = row.text(0).into();
        }
        assert_eq!(last, label);
    }
    Ok(())
}

#[test]
fn what_is_written_reads_back_and_runs_as_no_formula() -> Result<()> {
    let texts = [
        "=1+1",
        "'=1+1",
        "@x",
        "-",
        "-1",
        "'-1",
        "+x",
        "\t=x",
        " x",
        "x ",
        "'q",
        "a\"b",
        "\"q\"",
        "x, y",
        "a;b",
        "two\r\nlines",
        "<5",
        "",
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    let mut writer = TableWriter::create(&path, ["=Name", "0.5"])?;
    let number = |text: &str| (!text.is_empty()).then_some(-0.1 * text.len() as f64);
    for text in texts {
        writer.text(text);
        writer.number(number(text).unwrap_or(f64::NAN));
        writer.end_row()?;
    }
    writer.commit()?;
    let saved = std::fs::read_to_string(&path).unwrap();
    let is_formula = |line: &str| line.trim_start_matches(['"', '\t']).starts_with(['=', '+', '@']);
    assert!(!saved.lines().any(is_formula) && saved.contains("\n-1,-0.2\n"), "{saved}");

    let mut table = TableReader::open(&path)?;
    assert_eq!(table.column(" =name")?, 0);
    assert!(table.column("=Nane").unwrap_err().to_string().ends_with("did you mean `=Name`?"));
    for text in texts {
        let row = table.next_row()?.expect("a row");
        assert_eq!((row.text(0), row.number(1)?), (text, number(text)));
    }
    assert!(table.next_row()?.is_none());
    Ok(())
}

#[test]
fn two_stray_quotation_marks_swallow_no_rows() {
    // The long cell does not fit the reader's first buffer.
    for (end, length) in [("\n", 1), ("\r\n", 1), ("\r", 1), ("\n", 100_000)] {
        let word = "x".repeat(length);
        let stray = ["a,b", "1,2", &format!("3,\"{word}"), "4,5", "6,7\" wide", "8,9"];
        check_failure(stray.join(end), "line 3: a quotation mark opens here, and closes");
        let whole = format!("a,b{end}\"{word}{end}7\"\" wide\" ,\"c{end}d \"{end}8,9");
        check(whole, &format!("a|b/{word}{end}7\" wide|c{end}d/8|9"));
    }
}

#[test]
fn only_the_start_of_a_file_can_be_a_byte_order_mark() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // The first accent falls on every place in and between the reader's buffers.
    for length in (1..140).chain(500..530) {
        let line = "x".repeat(length);
        let marked = format!("{line}\u{feff}.");
        let western = format!("{line}ÿþ à côté, café, crème, déjà");
        let encoded = encoding_rs::WINDOWS_1252.encode(&western).0;
        std::fs::write(&file, &marked).unwrap();
        assert_eq!(credence_files::read_text(&file, 2000).unwrap(), marked);
        std::fs::write(&file, encoded).unwrap();
        assert!(credence_files::read_text(&file, 2000).unwrap().contains("caf"), "{length}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// The cells are made of all that the reader judges a table's layout by.
    #[test]
    fn any_table_reads_back_as_it_was_written(
        width in 1..4usize,
        cells in prop::collection::vec("[a1.,;\t\n\r\"'#= é|:]{0,4}", 3..16),
    ) {
        let rows: Vec<_> = cells.chunks_exact(width).collect();
        let is_name = |(at, name): (usize, &String)| !name.is_empty() && !rows[0][..at].contains(name);
        prop_assume!(rows[0].iter().enumerate().all(is_name));
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = TableWriter::create(&file, rows[0])?;
        for row in &rows[1..] {
            row.iter().for_each(|cell| writer.text(cell));
            writer.end_row()?;
        }
        writer.commit()?;

        let mut table = TableReader::open(&file)?;
        prop_assert_eq!(table.columns(), rows[0]);
        for &written in &rows[1..] {
            let row = table.next_row()?.expect("a row");
            prop_assert_eq!((0..width).map(|column| row.text(column)).collect::<Vec<_>>(), written);
        }
        prop_assert!(table.next_row()?.is_none());
    }
}
