//! The texts that stand for a missing value.

/// What programs and people write for a missing value. `Na` is sodium, and `None` a category.
pub const MISSING: [&str; 11] =
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"];

/// Whether `text` is empty, `?`, `NA`, `N/A`, `n/a`, `#N/A`, `<NA>`, `NaN`, `nan`, `NULL` or `null`.
///
/// For a category, first see whether the text is one that you know: `NA` may be North America.
pub fn is_missing(text: &str) -> bool {
    MISSING.contains(&text)
}

/// Which texts are missing values: those of [`is_missing`], unless others are listed.
#[derive(Debug, Clone, Default)]
pub struct Missing(Option<Vec<String>>);

impl Missing {
    /// These texts and the empty one.
    pub fn only(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Some(texts.into_iter().map(Into::into).chain([String::new()]).collect()))
    }

    /// Whether the texts were listed.
    pub fn is_listed(&self) -> bool {
        self.0.is_some()
    }

    /// Whether `text` is one of them.
    pub fn has(&self, text: &str) -> bool {
        self.0.as_ref().map_or_else(|| is_missing(text), |all| all.iter().any(|one| one == text))
    }
}

/// Among numbers, `None` is missing too, and letter case does not count.
pub(super) fn is_missing_number(text: &str) -> bool {
    MISSING.iter().chain(&["None"]).any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a column's `others` are places, among which `NA` is North America or Namibia.
pub(super) fn are_places(others: &[&str]) -> bool {
    const REGIONS: [&str; 5] = ["APAC", "APJ", "EMEA", "EU", "LATAM"];
    const CONTINENTS: [&str; 5] = ["AF", "AN", "AS", "OC", "SA"];
    // Large countries and Namibia's neighbours, less those that are also US states or genotypes.
    const COUNTRIES: [&str; 20] = [
        "AO", "AU", "BR", "BW", "CN", "ES", "FR", "GB", "IT", "JP", "KE", "MX", "MZ", "NG", "RU",
        "UK", "US", "ZA", "ZM", "ZW",
    ];
    let is_code = |text: &&str| text.len() == 2 && text.bytes().all(|b| b.is_ascii_uppercase());
    others.iter().any(|text| REGIONS.contains(text))
        || (!others.is_empty() && others.iter().all(|text| CONTINENTS.contains(text)))
        || (others.iter().all(is_code) && others.iter().any(|text| COUNTRIES.contains(text)))
}
