//! What a table's first rows show: its delimiter, where its header is, and its decimal mark.

use std::cmp::Reverse;
use std::path::Path;

use super::number::Marks;
use super::records::{Record, Records};

/// The most rows that are looked at.
pub(super) const SAMPLE_ROWS: usize = 200;

pub(super) struct Layout {
    pub delimiter: u8,
    /// The rows above the header.
    pub titles: usize,
    sample: Vec<Record>,
    /// The most common number of cells.
    width: usize,
}

impl Layout {
    /// `head` is the start of the text, up to the end of a line.
    pub fn of(head: &[u8]) -> Self {
        // Of equal ones the last wins: commas turn up in numbers and prose, and tabs do not.
        let layouts = b",;\t".map(|delimiter| Self::new(head, delimiter));
        let merit = |layout: &Self| {
            let (splits_header, agreeing) = layout.merit();
            (splits_header, Reverse(stray_quotes(head, layout.delimiter)), agreeing)
        };
        layouts.into_iter().max_by_key(merit).expect("there are three")
    }

    /// The decimal marks of the cells at each of `positions`.
    pub fn marks(&self, positions: &[usize]) -> Vec<Marks> {
        let (mut table, mut columns) = (Marks::default(), vec![Marks::default(); positions.len()]);
        for (marks, &position) in columns.iter_mut().zip(positions) {
            let rows = self.sample.iter().skip(self.titles + 1);
            rows.for_each(|row| marks.note(row.cell(position)));
            table = Marks { point: table.point | marks.point, comma: table.comma | marks.comma };
        }
        // Columns that disagree with each other are no guide to a third.
        let table = if table.point && table.comma { Marks::default() } else { table };
        columns.into_iter().map(|marks| marks.or(table)).collect()
    }

    fn new(head: &[u8], delimiter: u8) -> Self {
        let (mut records, mut record) = (Records::new(head, delimiter), Record::default());
        // A fault is reported when the table is read in earnest.
        let next = || records.next(&mut record, Path::new("")).ok()?.then(|| record.clone());
        let sample: Vec<_> = std::iter::from_fn(next).take(SAMPLE_ROWS).collect();
        let rows_of = |width| sample.iter().filter(|row| row.len() == width).count();
        let width = sample.iter().map(Record::len).max_by_key(|&width| (rows_of(width), width));
        let mut layout = Self { delimiter, titles: 0, width: width.unwrap_or(1), sample };
        layout.titles = layout.count_titles();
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

    /// Whether the delimiter splits the header, and how many rows agree on their width.
    fn merit(&self) -> (bool, usize) {
        let Some(header) = self.sample.get(self.titles) else { return (false, 0) };
        // One column of decimal commas looks like two columns under a title.
        let is_data = self.titles > 0 && header.cells().all(|cell| cell.parse::<i64>().is_ok());
        if is_data && header.len() == 2 {
            return (false, 0);
        }
        (header.len() > 1, self.sample.iter().filter(|row| row.len() == header.len()).count())
    }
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
