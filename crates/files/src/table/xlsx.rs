//! Excel workbooks. A sheet is turned into CSV, since it has the same titles and footers.

use std::io::{Cursor, Read};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::feed::Feed;
use super::guard::needs_quotes;
use super::number::is_ambiguous;
use super::source::Opened;
use super::{Delimiter, Dialect, delimited};
use crate::{Error, Input, Result};

/// The most cells in the rectangle that holds a sheet's values.
const MAX_CELLS: u64 = 1 << 28;

/// A cell's row and column, and its text as CSV.
type Cell = ((u32, u32), String);

/// Opens the first visible sheet with values in several columns, which a cover sheet lacks, or else
/// the first with any values.
pub(super) fn open(mut input: Input, path: &Path, dialect: Dialect) -> Result<Opened> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).map_err(|cause| Error::read(path, cause))?;
    let mut cells = read_cells(bytes).map_err(|cause| {
        Error::format(
            path,
            format!("it is no .xlsx workbook ({cause}); unpack it, or save it as CSV"),
        )
    })?;
    cells.sort_unstable_by_key(|cell| cell.0);
    cells.dedup_by_key(|cell| cell.0);
    let columns = cells.iter().map(|cell| cell.0.1);
    let columns = columns.clone().min().unwrap_or(0)..=columns.max().unwrap_or(0);
    let rows = cells.last().map_or(0, |cell| u64::from(cell.0.0) + 1);
    if rows.saturating_mul(u64::from(columns.end() - columns.start()) + 1) > MAX_CELLS {
        return Err(Error::format(path, "its sheet spans over 2^28 cells; clear any stray ones"));
    }
    let (mut text, mut cells) = (String::new(), cells.into_iter().peekable());
    for row in (0..=u32::MAX).take(rows as usize) {
        for column in columns.clone() {
            text.extend(cells.next_if(|cell| cell.0 == (row, column)).map(|cell| cell.1));
            text.push(if column == *columns.end() { '\n' } else { ',' });
        }
    }
    let mut feed = Feed::new(Cursor::new(text), false);
    let head = feed.head().map_err(|cause| Error::read(path, cause))?;
    let dialect = Dialect { delimiter: Some(Delimiter(b',')), ..dialect };
    delimited::open(feed, &head, path, dialect)
}

fn read_cells(bytes: Vec<u8>) -> std::result::Result<Vec<Cell>, XlsxError> {
    let (mut workbook, mut narrow) = (Xlsx::new(Cursor::new(bytes))?, Vec::new());
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
    for sheet in sheets {
        let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
        let mut cells: Vec<Cell> = Vec::new();
        while let Some(cell) = reader.next_cell()? {
            let text = Some(text_of(cell.get_value())).filter(|text| !text.is_empty());
            cells.extend(text.map(|text| (cell.get_position(), text)));
        }
        if cells.iter().any(|cell| cell.0.1 != cells[0].0.1) {
            return Ok(cells);
        } else if narrow.is_empty() {
            narrow = cells;
        }
    }
    Ok(narrow)
}

fn text_of(value: &DataRef) -> String {
    let quoted = |text: &str| match needs_quotes(text) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.into(),
    };
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        // With one more zero, its point cannot be taken for a separator of thousands.
        DataRef::Float(number) => match number.to_string() {
            text if is_ambiguous(&text, b'.') => text + "0",
            text => text,
        },
        DataRef::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::Error(error) => error.to_string(),
        // Excel counts days, so what is below 1 is a time of day.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 864e5).round() / 1e3;
            let is_of_day = (0.0..86_400.0).contains(&seconds) && !time.is_duration();
            if is_of_day { super::Notation::Time.format(seconds) } else { seconds.to_string() }
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let moment =
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}");
            moment.trim_end_matches(".000").trim_end_matches(" 00:00:00").into()
        }
    }
}
