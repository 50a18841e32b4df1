//! Tables for the terminal.

use comfy_table::{Row, Table, presets};

/// Lays out `rows` under `header`, as Markdown.
pub fn table(header: impl Into<Row>, rows: impl IntoIterator<Item: Into<Row>>) -> String {
    Table::new().load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows).to_string()
}
