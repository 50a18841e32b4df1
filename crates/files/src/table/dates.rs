//! Finding the one notation in which a whole column of dates or times is written.

use foldhash::HashSet;

use super::measurements::{MOST_TIMES, holds_times};
use super::missing::is_missing_number;
use super::time::moment;
use super::{DateOrder, NotANumber, Notation, Table};
use crate::Result;

/// A notation, with the value that it gives each entry of a column.
type Reading = (Notation, Vec<f64>);

impl Table {
    /// A column that must hold numbers, dates or times, in one of the `allowed` notations, with NaN
    /// for a missing value.
    ///
    /// Where several notations suit it and disagree, it takes the [`DateOrder`] of the table's
    /// dialect, or else the `usual` notation, and otherwise fails.
    pub fn axis(
        &self,
        column: usize,
        allowed: &[Notation],
        usual: Option<Notation>,
    ) -> Result<(Notation, Vec<f64>)> {
        let (entry, closest) = match self.readings(column, allowed) {
            Ok(readings) => return self.choose(column, readings, usual),
            Err(failure) => failure,
        };
        let cells = &self.cells[column];
        let is_first = cells.entries().take(entry).all(|text| self.is_gap(text));
        let problem = match self.parse(column)[entry] {
            Err(fault) if fault != NotANumber::Text => fault.to_string(),
            _ if is_first && allowed == Notation::ALL => {
                "is not a number, a date such as 2020-01-31 or a time such as 14:30".into()
            }
            _ => format!("is not {}, as the column's values are", closest.example()),
        };
        Err(self.cell_error(cells.first_row(entry), column, problem))
    }

    /// The seconds of a column that holds many different dates or times, and nothing else.
    pub(super) fn many_times(&self, column: usize) -> Result<Option<(Notation, Vec<f64>)>> {
        let known = self.cells[column].entries().filter(|text| !self.is_gap(text));
        let first = Vec::from_iter(known.take(MOST_TIMES + 1));
        let is_time = |text| Notation::TIMES.iter().any(|notation| notation.parse(text).is_some());
        if first.len() <= MOST_TIMES || !is_time(first[0]) || !holds_times(&first) {
            return Ok(None);
        }
        let readings = self.readings(column, Notation::TIMES).ok();
        readings.map(|readings| self.choose(column, readings, None)).transpose()
    }

    fn is_gap(&self, text: &str) -> bool {
        self.missing.has(text) || is_missing_number(text)
    }

    /// Every way to read the column, or else the entry at which the closest way fails.
    fn readings(
        &self,
        column: usize,
        allowed: &[Notation],
    ) -> std::result::Result<Vec<Reading>, (usize, Notation)> {
        let (cells, order) = (&self.cells[column], self.header.dialect.date_order);
        let (mut readings, mut closest) = (Vec::<Reading>::new(), None);
        for &notation in allowed {
            let is_ordered = Notation::DATES[1..].contains(&notation);
            // Of dates that need no order, only those like `24.01.02` have a second reading.
            let is_settled = || {
                let is_short = |text: &str| matches!(text.as_bytes(), [_, _, b'.', ..]);
                readings.iter().any(|reading| reading.0 == Notation::Date)
                    && !(notation == Notation::YearFirst && cells.entries().any(is_short))
            };
            if is_ordered && (order.is_some_and(|it| it.notation() != notation) || is_settled()) {
                continue;
            }
            let values: Vec<f64> = if notation == Notation::Number {
                let numbers = self.parse(column).into_iter().map_while(|parsed| parsed.ok());
                numbers.map(|number| number.unwrap_or(f64::NAN)).collect()
            } else {
                let read = |text| notation.parse(text).or(self.is_gap(text).then_some(f64::NAN));
                cells.entries().map_while(read).collect()
            };
            if values.len() == cells.entries().len() {
                readings.push((notation, values));
            } else if closest.is_none_or(|(entry, _)| entry < values.len()) {
                closest = Some((values.len(), notation));
            }
        }
        // A column in which every number is like 20200131 holds dates.
        if let [(Notation::Number, values), _, ..] = &readings[..]
            && values.iter().any(|value| !value.is_nan())
        {
            readings.remove(0);
        }
        if readings.is_empty() { Err(closest.unwrap_or((0, allowed[0]))) } else { Ok(readings) }
    }

    fn choose(&self, column: usize, all: Vec<Reading>, usual: Option<Notation>) -> Result<Reading> {
        let cells = &self.cells[column];
        let differ = |other: &Reading| {
            all[0].1.iter().zip(&other.1).position(|(a, b)| a.to_bits() != b.to_bits())
        };
        let named = |wanted: Option<Notation>| all.iter().find(|reading| Some(reading.0) == wanted);
        let order = self.header.dialect.date_order.map(DateOrder::notation);
        let chosen = match all.iter().find_map(differ) {
            None => &all[0],
            Some(entry) => {
                let found = named(order).or(named(usual)).or_else(|| all.iter().find(runs_daily));
                found.ok_or_else(|| {
                    let meaning = |(notation, values): &Reading| {
                        let order = match notation {
                            Notation::MonthFirst => "mdy",
                            Notation::YearFirst => "ymd",
                            _ => "dmy",
                        };
                        format!("{} (--date-order {order})", notation.format(values[entry]))
                    };
                    let meanings = Vec::from_iter(all.iter().map(meaning)).join(" or ");
                    let problem = format!("is ambiguous: it may be {meanings}");
                    self.cell_error(cells.first_row(entry), column, problem)
                })?
            }
        };
        Ok((chosen.0, cells.spread(&chosen.1)))
    }
}

/// Whether the dates take nearly every day of the month, in half as many years at most. With the day
/// and the year swapped they would fall on the same few days for decades, which is not credible.
fn runs_daily((_, seconds): &&Reading) -> bool {
    let dates = seconds.iter().filter_map(|&x| moment(x));
    let (days, years): (HashSet<_>, HashSet<_>) = dates.map(|at| (at.day(), at.year())).unzip();
    days.len() >= 28 && 2 * years.len() <= days.len()
}
