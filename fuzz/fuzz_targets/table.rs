//! Tables: as cells, as data to learn from, and as cases.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use credence_files::{TableReader, TableWriter};
use credence_fuzz::{file_of, networks, scratch, start, written};
use prob::{Cases, Data, FactorGraph};

static GRAPH: LazyLock<FactorGraph> = LazyLock::new(networks::network);

fn seeds() -> Vec<Vec<u8>> {
    let drawn = GRAPH.query().sample(5, 1).unwrap();
    let numbers: String = (0..14).map(|row| format!("{row},5;'=low\r\n")).collect();
    let titled = format!("Tides\r\n\r\nwind;tide\r\n{numbers}1.234,5;\"a\nb\"\r\nNA;?");
    let utf16 = "\u{feff}wind\ttide\n6\tlow".encode_utf16().flat_map(u16::to_le_bytes);
    let others = [
        "{\"wind\": 1.234, \"tide\": \"low\"}\n{\"wind\": NaN}\n",
        "\"wind\" \"tide\"\n\"1\" 3 \"low\"\n\"2\"  4 \"high\"\n",
        "tide|wind\nlow|1\nlow|2\nlow|4\nlow|6\nMean|3.25\n",
    ];
    let seeds = [written("seed", |path| drawn.save(path)), titled.into(), utf16.collect()];
    seeds.into_iter().chain(others.map(Vec::from)).collect()
}

/// The header and the rows.
fn cells(path: &Path) -> credence_files::Result<Vec<Vec<String>>> {
    let mut table = TableReader::open(path)?;
    let mut rows = vec![table.columns().to_vec()];
    while let Some(row) = table.next_row()? {
        let columns = 0..rows[0].len();
        let numbers = columns.clone().filter_map(|column| row.parse(column).ok()?);
        numbers.for_each(|number| assert!(number.is_finite()));
        rows.push(columns.map(|column| row.text(column).into()).collect());
    }
    Ok(rows)
}

libfuzzer_sys::fuzz_target!(init: start("table", seeds), |bytes: &[u8]| {
    let input = file_of(bytes);
    let Ok(rows) = cells(&input) else { return };
    _ = Data::read(&input);
    if let Ok(cases) = Cases::open(&GRAPH, &input, None) {
        cases.map_while(Result::ok).for_each(drop);
    }

    // By design, the reader takes some such tables for binary files, or for ending in totals.
    let is_odd = |c: char| (c.is_control() && !c.is_ascii_whitespace()) || c == '\u{feff}';
    let is_total = |cell: &str| cell.to_lowercase().contains("total");
    // Only JSON Lines can have a column with no name.
    if rows[0].contains(&String::new())
        || rows.iter().flatten().any(|cell| cell.contains(is_odd) || is_total(cell))
    {
        return;
    }
    let mut writer = TableWriter::create(scratch("copy"), &rows[0]).unwrap();
    for row in &rows[1..] {
        row.iter().for_each(|cell| writer.text(cell));
        writer.end_row().unwrap();
    }
    writer.commit().unwrap();
    assert_eq!(cells(&scratch("copy")).unwrap(), rows, "what we write reads back unchanged");
});
