//! Telling whether a table's first row is a header, and whether its last rows are data.

use foldhash::HashSet;

use super::header::ADD_A_HEADER;
use super::{Table, is_missing};
use crate::Result;

/// The most rows that a footer is taken to have.
const FOOTER_ROWS: usize = 20;

impl Table {
    /// Fails if the header looks like a row of data or stands again among the rows, or if the last
    /// rows look like notes or summaries. A model would learn them as if they were data.
    pub fn check_margins(&self) -> Result<()> {
        if self.header.line.is_none() || self.rows() == 0 {
            return Ok(());
        }
        self.check_repeats()?;
        if self.header.is_doubtful && self.lacks_header() {
            return Err(self.header.error(format!(
                "the names in the header look like values of their columns; {ADD_A_HEADER}, or \
                 else put the names in quotes"
            )));
        }
        let last = (self.rows().saturating_sub(FOOTER_ROWS).max(3)..self.rows()).rev();
        let odd = last.map(|row| (row, self.signs_of_footer(row))).take_while(|row| row.1 > 0);
        odd.filter(|row| row.1 > 1).last().map_or(Ok(()), |(row, _)| {
            let first = self.held().map(|at| self.text(row, at)).find(|text| !text.is_empty());
            let problem = format!(
                "`{:.40}` seems to start a note or a summary below the data; remove the row, or \
                 move it up if it is data",
                first.unwrap_or_default()
            );
            Err(self.header.row_error(self.lines[row], problem))
        })
    }

    /// Finds the header of a second file that was joined to the first. In a table of ticked options
    /// a column's name is a value too, but then it also stands in other rows.
    fn check_repeats(&self) -> Result<()> {
        // Each of the files may have begun with a byte-order mark.
        let is_name =
            |text: &str, at: usize| text.trim_start_matches('\u{feff}') == self.names()[at];
        let has_name = |at: usize| self.cells[at].entries().any(|text| is_name(text, at));
        if self.held().count() < 2
            || !self.held().all(|at| !self.has_number_for_name(at) && has_name(at))
        {
            return Ok(());
        }
        let names_in = |row| self.held().filter(|&at| is_name(self.text(row, at), at)).count();
        let (counts, all) = (Vec::from_iter((0..self.rows()).map(names_in)), self.held().count());
        match counts.iter().position(|&count| count == all) {
            Some(row) if counts.iter().all(|&count| count == 0 || count == all) => {
                let problem =
                    "the header stands here again, as if files were joined; remove the row";
                Err(self.header.row_error(self.lines[row], problem))
            }
            _ => Ok(()),
        }
    }

    fn lacks_header(&self) -> bool {
        let (mut values, mut numbers, mut names) = (0, Vec::new(), 0);
        for column in self.held() {
            let (name, entries) = (&self.names()[column], self.cells[column].entries());
            // An option that is ticked holds its own name, and otherwise nothing or `no`.
            let is_option = || {
                let is_among = |text: &str, words: &[&str]| words.contains(&&*text.to_lowercase());
                let is_off = |text| is_missing(text) || is_among(text, &["no", "false", "0", "-"]);
                !is_among(name, &["yes", "true"])
                    && entries.clone().all(|it| it == name || is_off(it))
            };
            match self.number(name, column) {
                Some(number) => numbers.push(number),
                None if is_missing(name) => {}
                None if entries.clone().any(|text| text == name) && !is_option() => values += 1,
                None => names += 1,
            }
        }
        // Years, wavelengths and the positions that pandas writes are numbers in order.
        let is_ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        match values {
            _ if self.held().count() < 2 => false,
            0 => names == 0 && !is_ordered,
            _ => values + numbers.len() >= 2 * names,
        }
    }

    /// How many of three signs a row shows: a label that is no value of its column, a gap where all
    /// rows above are filled, and numbers that are the sums or the means of those above.
    fn signs_of_footer(&self, row: usize) -> usize {
        const STATISTICS: [&str; 12] = [
            "average", "avg", "count", "max", "mean", "median", "min", "sd", "std", "subtotal",
            "sum", "total",
        ];
        let above = |column: usize| (0..row).map(move |above| self.text(above, column));
        let filled = Vec::from_iter(self.held().filter(|&at| !self.text(row, at).is_empty()));
        let Some(&first) = filled.first() else { return 0 };
        let label = self.text(row, first);
        let is_new = !is_missing(label)
            && self.number(label, first).is_none()
            && (0..self.rows()).all(|other| other == row || self.text(other, first) != label);
        let is_statistic =
            STATISTICS.contains(&&*label.trim_end_matches([':', '.']).to_lowercase());
        let is_label = is_new && {
            let known: HashSet<&str> = above(first).take(1000).collect();
            let is_note = label.contains(": ") && !known.iter().any(|text| text.contains(": "));
            let is_date = super::Notation::TIMES.iter().any(|time| time.parse(label).is_some());
            is_statistic || is_note || (!is_date && 2 * known.len() <= row.min(1000))
        };
        let is_gap = |at| self.text(row, at).is_empty() && above(at).all(|text| !is_missing(text));
        let has_gap = self.held().any(is_gap) || (filled.len() == 1 && self.held().count() > 2);
        let numbers = filled.iter().filter(|&&at| self.number(self.text(row, at), at).is_some());
        let is_summary = (is_new && is_statistic && row >= 10)
            || ((is_label || has_gap)
                && numbers.clone().next().is_some()
                && numbers.clone().all(|&at| self.sums_up(row, at)));
        [is_label, has_gap, is_summary].into_iter().filter(|&sign| sign).count()
    }

    /// Whether a cell is the sum or the mean of the varying numbers above it, to its last digit.
    fn sums_up(&self, row: usize, column: usize) -> bool {
        let numbers = self.parse(column).into_iter().map(|parsed| parsed.unwrap_or(None));
        let numbers = self.cells[column].spread(&Vec::from_iter(numbers));
        let (above, Some(found)) = (numbers[..row].iter().flatten(), numbers[row]) else {
            return false;
        };
        let (sum, count) = (above.clone().sum::<f64>(), above.clone().count() as f64);
        let decimals = found.to_string().split_once('.').map_or(0, |(_, digits)| digits.len());
        let rounding = (0.5 * 0.1f64.powi(decimals as i32)).max(1e-9 * found.abs());
        // A value that occurs above may well lie near their mean by chance.
        above.clone().all(|&number| number != found)
            && [sum, sum / count].iter().any(|exact| (exact - found).abs() <= rounding)
    }

    fn has_number_for_name(&self, column: usize) -> bool {
        self.number(&self.names()[column], column).is_some()
    }

    fn number(&self, text: &str, column: usize) -> Option<f64> {
        let mut format = self.header.formats[column];
        format.parse(text).ok()?
    }
}
