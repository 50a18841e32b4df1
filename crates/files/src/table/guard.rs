//! Keeping a cell's text whole: quotes, and the apostrophe that keeps a spreadsheet from running
//! it as a formula.

/// The delimiters that a reader looks for, beside the space.
pub(super) const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// Those that it asks about, if a table seems to have one column.
pub(super) const UNUSUAL_DELIMITERS: [char; 6] = [':', '~', '^', '\u{1}', '\u{1f}', '¦'];

/// Whether `text` would be cut without quotes, whichever delimiter a reader takes.
pub(super) fn needs_quotes(text: &str) -> bool {
    text.contains(DELIMITERS) || text.contains(['"', '\n', '\r'])
}

/// Whether `text` is written after an apostrophe. That also keeps the spaces around it, which
/// reading would otherwise take off.
pub(super) fn needs_guard(text: &str) -> bool {
    let is_number = || text.parse().is_ok_and(f64::is_finite);
    let bare = text.trim_start_matches('\'');
    bare.trim() != bare || (bare.starts_with(['=', '+', '-', '@']) && !is_number())
}

/// The text that a cell stands for.
#[inline]
pub(super) fn unguarded(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'\'', ..] if needs_guard(&cell[1..]) => &cell[1..],
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => cell,
        _ => {
            // After a space, a quotation mark does not open a quoted cell, though it is meant to.
            let quoted = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            quoted.filter(|_| cell.starts_with(' ')).unwrap_or(cell).trim()
        }
    }
}
