//! JSON as Python writes it.

/// A line of JSON with `null` for each `NaN`, `Infinity` and `-Infinity`, which Python writes and JSON lacks.
pub fn without_non_finite(mut rest: &[u8]) -> Vec<u8> {
    let (mut valid, mut in_string) = (Vec::with_capacity(rest.len()), false);
    while let [byte, ..] = *rest {
        let mut words = [&b"NaN"[..], b"Infinity", b"-Infinity"].into_iter().filter(|_| !in_string);
        if let Some(after) = words.find_map(|word| rest.strip_prefix(word)) {
            valid.extend(b"null");
            rest = after;
        } else {
            in_string ^= byte == b'"';
            let length = rest.len().min(if byte == b'\\' { 2 } else { 1 });
            valid.extend(&rest[..length]);
            rest = &rest[length..];
        }
    }
    valid
}
