//! What the programs `prob`, `lm`, `nn` and `cnp` share: exit codes, progress, tables and charts.
//!
//! Results go to standard output, and progress and warnings to standard error.

#![forbid(unsafe_code)]

pub mod arguments;
mod bars;
mod chart;
mod density;
mod dialect;
mod program;
pub mod progress;
mod table;

pub use bars::{BarChart, tornado_chart};
pub use chart::Chart;
pub use density::{density_chart, histogram_chart};
pub use dialect::TableFormat;
pub use program::{Threads, json_number, note, print, print_facts, report, run, warn};
pub use table::{facts, table};
