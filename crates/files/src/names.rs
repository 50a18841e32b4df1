//! Finding a name as users type it, and suggestions for a misspelt one.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The position of `name`, or else of the only one of `names` that differs from it just in letter
/// case, surrounding space or the way in which Unicode spells it.
pub fn find_name(name: &str, names: &[impl AsRef<str>]) -> Option<usize> {
    let names = || names.iter().map(AsRef::as_ref);
    let exactly = |name: &str| names().position(|known| known == name);
    exactly(name).or_else(|| exactly(name.trim())).or_else(|| {
        let mut alike = names().enumerate().filter(|(_, known)| are_alike(known, name));
        Some(alike.next().filter(|_| alike.next().is_none())?.0)
    })
}

/// `text` with each accent joined to its letter, so that what looks the same is the same.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// The candidate that is most like `name`, ignoring letter case.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let distance = |candidate: &&str| strsim::osa_distance(&name, &candidate.to_lowercase());
    candidates.into_iter().min_by_key(distance)
}

/// The end of an error message, such as ``; did you mean `pump`?``. Empty with no candidates.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map(|best| format!("; did you mean `{best}`?")).unwrap_or_default()
}

fn are_alike(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.trim().eq_ignore_ascii_case(b.trim());
    }
    let [a, b] = [a, b].map(|name| name.trim().nfkc().flat_map(char::to_lowercase));
    a.eq(b)
}
