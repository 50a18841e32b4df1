//! Finding a name as users type it, and suggestions for a misspelt one.

use std::borrow::Cow;
use std::collections::HashMap;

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

/// The first two of `names` that [`find_name`] takes for one, or that differ by spacing or
/// a last full stop.
///
/// `yes` and `Yes` may be a slip, but `Aa` and `aa` are not, so the caller should tell the user.
pub fn lookalikes(names: &[String]) -> Option<[&str; 2]> {
    let mut seen = HashMap::new();
    names.iter().find_map(|name| {
        let bare: String =
            folded(name.trim_end_matches('.')).filter(|c| !c.is_whitespace()).collect();
        Some([seen.insert(bare, name.as_str())?, name])
    })
}

/// `text` with each accent joined to its letter, so that what looks the same is the same.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// `text` with its control characters written as JSON writes them, such as `\u001b`, so that it can
/// neither steer a terminal nor break XML. Tabs and line ends stay.
pub fn escaped(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        (c.is_control() && !matches!(c, '\t' | '\n')) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::new();
    for (at, c) in text.char_indices() {
        match is_unsafe(c) && !text[at..].starts_with("\r\n") {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe.into()
}

/// The candidate that is most like `name`, ignoring letter case, if any is near enough to be meant:
/// a third of the letters may differ, or one name may be part of the other.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing takes time in proportion to both lengths.
    const LONGEST: usize = 200;
    let name = (name.len() <= LONGEST).then(|| name.to_lowercase())?;
    let distance = |candidate: &'a str| {
        let other = (candidate.len() <= LONGEST).then(|| candidate.to_lowercase())?;
        let [ours, theirs] = [&name, &other].map(|text| text.chars().count());
        let (distance, longer) = (strsim::osa_distance(&name, &other), ours.max(theirs));
        let is_part = ours.min(theirs) >= 3 && (name.contains(&other) || other.contains(&name));
        (is_part || (distance <= longer.div_ceil(3) && distance < longer)).then_some(distance)
    };
    let near =
        candidates.into_iter().filter_map(|candidate| Some((distance(candidate)?, candidate)));
    near.min_by_key(|near| near.0).map(|near| near.1)
}

/// The end of an error message, such as ``; did you mean `pump`?``. If no candidate is
/// [near](nearest), it lists the first few. Empty with no candidates.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    let candidates: Vec<_> = candidates.into_iter().collect();
    if let Some(best) = nearest(name, candidates.iter().copied()) {
        return format!("; did you mean `{best}`?");
    }
    let listed: Vec<_> =
        candidates.iter().take(LISTED).map(|name| format!("`{name:.40}`")).collect();
    match candidates.len() {
        0 => String::new(),
        1..=LISTED => format!("; choose from {}", listed.join(", ")),
        all => format!("; choose from {} and {} more", listed.join(", "), all - LISTED),
    }
}

fn are_alike(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.trim().eq_ignore_ascii_case(b.trim());
    }
    folded(a).eq(folded(b))
}

/// `name` as [`find_name`] compares it: trimmed, in lower case, and in Unicode's form NFKC.
pub fn folded(name: &str) -> impl Iterator<Item = char> {
    name.trim().nfkc().flat_map(char::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let hint = |name: &str| did_you_mean(name, ["y", "kneser-ney", "Katz"]);
        assert_eq!(hint("kats"), "; did you mean `Katz`?");
        assert_eq!(hint("KNESER"), "; did you mean `kneser-ney`?");
        for far in ["x", "", "penguin", &"katz".repeat(1 << 20)] {
            assert_eq!(hint(far), "; choose from `y`, `kneser-ney`, `Katz`");
        }
        assert!(did_you_mean("x", ["y"; 20]).ends_with("`y` and 8 more"));
    }
}
