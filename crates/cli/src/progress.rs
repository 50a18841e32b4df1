//! Progress bars on standard error. They show on a terminal only, and vanish when dropped.

use std::time::Duration;

use indicatif::{ProgressFinish, ProgressStyle};

pub use indicatif::ProgressBar;

/// A bar over `total` steps.
pub fn steps(label: &str, total: u64) -> ProgressBar {
    styled(ProgressBar::new(total), label, "{prefix} {wide_bar} {pos}/{len}, {eta} left {msg}")
}

/// A bar over bytes, or a counter of them where the total is unknown.
pub fn bytes(label: &str, total: Option<u64>) -> ProgressBar {
    match total {
        Some(total) => {
            styled(ProgressBar::new(total), label, "{prefix} {wide_bar} {bytes}/{total_bytes}")
        }
        None => styled(ProgressBar::no_length(), label, "{prefix} {bytes}, {bytes_per_sec}"),
    }
}

/// A spinner, for work whose length is unknown.
pub fn spinner(label: &str) -> ProgressBar {
    let bar = styled(ProgressBar::new_spinner(), label, "{spinner} {prefix} {msg}");
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

fn styled(bar: ProgressBar, label: &str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    bar.with_style(style).with_prefix(label.to_owned()).with_finish(ProgressFinish::AndClear)
}
