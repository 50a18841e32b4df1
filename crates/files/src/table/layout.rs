//! What a text table's first rows show: its delimiter, and where its header and its columns are.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use super::dialect::Delimiter;
use super::feed::SAMPLE_ROWS;
use super::guard::{DELIMITERS, UNUSUAL_DELIMITERS};
use super::records::{Record, Records, Splitting};

pub(super) struct Layout {
    pub splitting: Splitting,
    /// The rows above the header.
    pub titles: usize,
    /// Whether each row starts with a name that has no cell in the header, as R writes tables.
    pub has_row_names: bool,
    sample: Vec<Record>,
    /// The most common number of cells.
    width: usize,
}

impl Layout {
    /// `head` is the start of the text, up to the end of a line.
    pub fn of(head: &[u8], given: Option<Delimiter>) -> Self {
        // Of equal ones the last wins: commas turn up in numbers and prose, and tabs do not.
        let delimiters = given.map_or(b" |,;\t".to_vec(), |given| vec![given.0]);
        let splittings = delimiters.into_iter().flat_map(|delimiter| {
            let aligned = (delimiter == b' ').then_some(Splitting { delimiter, merges: true });
            [Splitting { delimiter, merges: false }].into_iter().chain(aligned)
        });
        let merit = |layout: &Self| {
            let (splits_header, agreeing) = layout.merit();
            (splits_header, Reverse(stray_quotes(head, layout.splitting.delimiter)), agreeing)
        };
        let layouts = splittings.map(|splitting| Self::new(head, splitting));
        let plausible = layouts.filter(|layout| given.is_some() || layout.is_plausible());
        plausible.max_by_key(merit).expect("the comma is always plausible")
    }

    /// The first rows below the header.
    pub fn rows(&self) -> &[Record] {
        self.sample.get(self.titles + 1..).unwrap_or_default()
    }

    /// In a table of one column, a sign that every row holds as often as the header does.
    pub fn unusual_delimiter(&self) -> Option<char> {
        let header = self.sample.get(self.titles)?;
        let count = |row: &Record, sign| row.cell(0).matches(sign).count();
        let is_whole = header.len() == 1 && !header.starts_with_quote && !self.rows().is_empty();
        UNUSUAL_DELIMITERS.into_iter().find(|&sign| {
            let wanted = count(header, sign);
            is_whole && wanted > 0 && self.rows().iter().all(|row| count(row, sign) == wanted)
        })
    }

    fn new(head: &[u8], splitting: Splitting) -> Self {
        let (mut records, mut record) = (Records::new(head, splitting), Record::default());
        // A fault is reported when the table is read in earnest.
        let next = || records.next(&mut record, Path::new("")).ok()?.then(|| record.clone());
        let sample: Vec<_> = std::iter::from_fn(next).take(SAMPLE_ROWS).collect();
        let rows_of = |width| sample.iter().filter(|row| row.len() == width).count();
        let width = sample.iter().map(Record::len).max_by_key(|&width| (rows_of(width), width));
        let width = width.unwrap_or(1);
        let mut layout = Self { splitting, titles: 0, has_row_names: false, width, sample };
        if !layout.finds_row_names() {
            layout.titles = layout.count_titles();
        }
        layout.has_row_names = layout.finds_row_names();
        layout
    }

    /// A title, a note or a row of group names fills few of the columns.
    fn count_titles(&self) -> usize {
        let mut extents: Vec<_> = self.sample.iter().map(Record::extent).collect();
        extents.sort_unstable();
        let Some(&widest) = extents.last() else { return 0 };
        let is_title = |row: &Record| {
            let filled = row.cells().filter(|cell| !cell.is_empty()).count();
            let heads_row_labels = row.cell(0).is_empty() && filled + 1 == widest;
            let is_sparse = 2 * filled <= extents[extents.len() / 2]
                || (filled == 1 && self.width > 1 && widest > 1);
            let is_comment = row.cell(0).starts_with('#') && row.len() != self.width;
            is_comment || (is_sparse && !heads_row_labels)
        };
        self.sample.iter().position(|row| !is_title(row)).unwrap_or(0)
    }

    /// Whether every row has one cell more than the header, and starts with a name of its own.
    fn finds_row_names(&self) -> bool {
        let (Some(header), Some(first)) = (self.sample.get(self.titles), self.rows().first())
        else {
            return false;
        };
        let mut names = HashSet::new();
        let is_named = |row| {
            let name = Record::cell(row, 0);
            row.len() == header.len() + 1 && !name.is_empty() && names.insert(name)
        };
        // A title above a header looks the same, and so do decimal commas between commas.
        let is_quoted = header.starts_with_quote && first.starts_with_quote;
        let is_clear = match header.len() {
            1 => is_quoted && first.cell(0) == "1",
            _ if first.cell(0).parse::<u64>().is_ok() && self.splitting.delimiter != b',' => true,
            _ => first.cells().any(is_number) && (is_quoted || self.splitting.delimiter != b','),
        };
        is_clear
            && !header.cell(0).starts_with('#')
            && header.cells().all(|name| !name.is_empty())
            && self.rows().iter().all(is_named)
            && self.rows().iter().any(|row| row.extent() == row.len())
    }

    /// Spaces and bars also stand inside cells, so nearly all rows must bear them out.
    fn is_plausible(&self) -> bool {
        let delimiter = self.splitting.delimiter;
        let is_cell = |cell: &str| !cell.contains(DELIMITERS) || is_number(cell);
        let is_split = |row: &Record| row.starts_with_quote || row.cells().all(is_cell);
        let (splits_header, agreeing) = self.merit();
        let is_borne_out = splits_header && 4 * agreeing > 3 * (self.sample.len() - self.titles);
        // One column of full names or of lists looks like several columns under a title.
        let is_set_off = self.titles.checked_sub(1).is_none_or(|last| {
            self.sample[last].cell(0).starts_with('#') || self.sample[last + 1].blank_before > 0
        });
        // `mass kg` above `12 kg` is one column with its unit.
        let has_unit = || {
            let unit = self.sample[self.titles].cells().last();
            self.rows().iter().all(|row| row.cells().last() == unit)
        };
        match delimiter {
            b' ' => {
                is_borne_out
                    && is_set_off
                    && !has_unit()
                    && self.sample[self.titles..].iter().all(is_split)
            }
            b'|' => is_borne_out && (is_set_off || self.width > 2),
            _ => true,
        }
    }

    /// Whether the delimiter splits the header, and how many rows agree on their width.
    fn merit(&self) -> (bool, usize) {
        let Some(header) = self.sample.get(self.titles) else { return (false, 0) };
        // One column of decimal commas looks like two columns under a title.
        let is_data = self.titles > 0 && header.cells().all(|cell| cell.parse::<i64>().is_ok());
        if is_data && header.len() == 2 {
            return (false, 0);
        }
        let width = header.len() + usize::from(self.has_row_names);
        (width > 1, 1 + self.rows().iter().filter(|row| row.len() == width).count())
    }
}

fn is_number(cell: &str) -> bool {
    cell.replace([',', '.'], "").parse::<f64>().is_ok()
}

/// How many quotation marks neither open nor close a cell. A wrong delimiter leaves many.
fn stray_quotes(head: &[u8], delimiter: u8) -> usize {
    let is_edge =
        |byte: Option<&u8>| byte.is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte));
    let (mut marks, mut is_open, mut strays) = (memchr::memchr_iter(b'"', head), false, 0);
    while let Some(at) = marks.next() {
        if !is_open {
            is_open = is_edge(head[..at].last());
            strays += usize::from(!is_open);
        } else if head.get(at + 1) == Some(&b'"') {
            marks.next();
        } else {
            is_open = false;
            strays += usize::from(!is_edge(head.get(at + 1)));
        }
    }
    strays
}
