//! Choosing by name.

use crate::{Error, Result};

/// The choice called `name`, whatever its case, and with `-` and `_` alike.
pub(crate) fn find<T: Clone>(
    kind: &str,
    name: &str,
    choices: &[T],
    name_of: impl Fn(&T) -> &'static str,
) -> Result<T> {
    let plain = |name: &str| name.trim().to_lowercase().replace('_', "-");
    let found = choices.iter().find(|choice| plain(name_of(choice)) == plain(name));
    found.cloned().ok_or_else(|| {
        let hint = credence_files::did_you_mean(name, choices.iter().map(name_of));
        Error::Setting(format!("there is no {kind} `{name}`{hint}"))
    })
}
