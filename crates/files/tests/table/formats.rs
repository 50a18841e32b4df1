//! The same table in Arrow, Parquet and a workbook. The files were written by pandas and openpyxl.

use std::sync::Arc;

use credence_files::arrow_array::types::Int8Type;
use credence_files::arrow_array::{
    ArrayRef, DictionaryArray, Float32Array, Int64Array, RecordBatch, TimestampSecondArray,
};
use credence_files::{AsTable, Column, Notation, Table, TableSource, Typing};

const CSV: &str = "city,mass,day,at\nKöln,684,2020-01-31,2020-01-31T14:30Z\n\
                   \"Paris, TX\",1.3440,2021-03-01,\n,,,2020-07-01T00:00:01Z\n";
const PARQUET: &[u8] = include_bytes!("cities.parquet");
const WORKBOOK: &[u8] = include_bytes!("cities.xlsx");

fn read(table: impl AsTable) -> credence_files::Result<Table> {
    Table::read(table, &Typing::default())
}

/// NaN equals nothing, but prints alike.
fn content(table: impl AsTable) -> String {
    let table = read(table).unwrap();
    let axes = [1, 2, 3].map(|at| table.axis(at, Notation::ALL, None).unwrap());
    format!("{:?} {:?} {axes:?}", table.names(), table.column(0).unwrap())
}

#[test]
fn each_format_gives_the_same_table_from_a_file_packed_or_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    for bytes in [PARQUET, WORKBOOK] {
        assert_eq!(content(TableSource::bytes(bytes)), content(TableSource::bytes(CSV)));
        for name in ["table", "table.gz"] {
            credence_files::write(folder.path().join(name), bytes).unwrap();
            assert_eq!(content(folder.path().join(name)), content(TableSource::bytes(CSV)));
        }
    }
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    for bytes in [PARQUET, WORKBOOK] {
        assert!(read(TableSource::bytes(&bytes[..bytes.len() / 2])).is_err());
        let damaged = (8..bytes.len()).step_by(7).filter(|&at| {
            let mut copy = bytes.to_vec();
            copy[at] ^= 0x55;
            read(TableSource::bytes(copy)).is_err()
        });
        assert!(damaged.count() > 50);
    }
}

#[test]
fn batches_keep_their_categories_nulls_and_instants() {
    let rows = 40_000;
    let mass = Float32Array::from_iter((0..rows).map(|n| (n % 2 == 0).then_some(0.1)));
    let keys = (0..rows).map(|n| (n % 2) as i8).collect();
    let zip = DictionaryArray::<Int8Type>::new(keys, Arc::new(Int64Array::from(vec![75, 13])));
    let at = TimestampSecondArray::from_iter_values(0..rows).with_timezone("Asia/Tokyo");
    let columns: [(_, ArrayRef); 3] =
        [("mass", Arc::new(mass)), ("zip", Arc::new(zip)), ("at", Arc::new(at))];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let parts = [batch.slice(0, 3), batch.slice(3, 0), batch.slice(3, 39_997)];
    let table = read(TableSource::arrow(batch.schema(), parts)).unwrap();
    let mass = table.numbers(0).unwrap();
    assert!(mass[39_998] == 0.1 && mass[39_999].is_nan());
    assert_eq!(table.column(1).unwrap().names(), ["13", "75"]);
    let seconds = (0..rows).map(|n| n as f64).collect();
    assert_eq!(table.column(2).unwrap(), Column::Times(Notation::Instant, seconds));
    let other = batch.project(&[0]).unwrap();
    assert!(read(TableSource::arrow(batch.schema(), [other])).is_err());
}
