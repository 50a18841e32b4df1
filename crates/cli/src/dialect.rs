//! The options that say how a table is written.

use std::path::Path;

use credence_files::{AsTable, DateOrder, DecimalMark, Delimiter, Dialect, TableSource};

/// What a table may leave open. Every command that reads one takes these options.
#[derive(Debug, Clone, Copy, Default, PartialEq, clap::Args)]
pub struct TableFormat {
    /// What separates a table's cells: comma, semicolon, tab, pipe, space or any one sign [default:
    /// judged from the first rows]
    #[arg(long, value_name = "SIGN", help_heading = HEADING)]
    delimiter: Option<Delimiter>,

    /// The decimal mark in numbers such as 1.234 and 1,234: point or comma [default: judged from the
    /// other numbers]
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    decimal: Option<DecimalMark>,

    /// The order in dates such as 01/02/03: dmy, mdy or ymd [default: judged from the other dates]
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    pub date_order: Option<DateOrder>,
}

const HEADING: &str = "How tables are written";

impl TableFormat {
    /// The table at `path`, to be read with these options.
    pub fn source(self, path: &Path) -> TableSource {
        let Self { delimiter, decimal, date_order } = self;
        path.source().dialect(Dialect { delimiter, decimal, date_order })
    }
}
