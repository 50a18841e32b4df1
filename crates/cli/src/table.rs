//! Tables for the terminal.

use comfy_table::{Row, Table, presets};
use credence_files::escaped;

/// Lays out `rows` under `header`, as Markdown.
pub fn table(header: impl Into<Row>, rows: impl IntoIterator<Item: Into<Row>>) -> String {
    // Escaping changes a cell's width, so it cannot wait until the table is printed.
    let safe = |row: Row| {
        Vec::from_iter(row.cell_iter().map(|cell| escaped(&cell.content()).into_owned()))
    };
    let (header, rows) = (safe(header.into()), rows.into_iter().map(|row| safe(row.into())));
    Table::new().load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows).to_string()
}

/// Lays out `name: value` lines, with the values under one another.
pub fn facts(facts: &[(&str, String)]) -> String {
    let width = facts.iter().map(|(name, _)| name.len() + 1).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| format!("{:width$} {value}", format!("{name}:"));
    facts.iter().map(line).collect::<Vec<_>>().join("\n")
}
