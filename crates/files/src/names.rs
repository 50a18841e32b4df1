//! Suggestions for a misspelt name.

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
