//! The rewriting that torchtext's `basic_english` tokenizer does before it splits at spaces.

/// `text` in lower case, with spaces between its tokens. Newlines stay, and so do bytes that are
/// not UTF-8.
pub(super) fn normalize(text: &[u8]) -> Vec<u8> {
    let mut normal = Vec::with_capacity(text.len() + text.len() / 2);
    let mut lower = Vec::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        lower.clear();
        lower_case(line, &mut lower);
        let mut rest = &lower[..];
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            match byte {
                b'\'' | b'.' | b',' | b'(' | b')' | b'!' | b'?' => {
                    normal.extend([b' ', byte, b' ']);
                }
                b';' | b':' | 0x0b | 0x0c | 0x1c..=0x1f => normal.push(b' '),
                b'"' => {}
                b'<' => match after_line_break_tag(rest) {
                    Some(after) => {
                        rest = after;
                        normal.push(b' ');
                    }
                    None => normal.push(byte),
                },
                _ => normal.push(byte),
            }
        }
    }
    normal
}

/// Appends `line` in lower case. White space beyond ASCII becomes a tab, which no later rule
/// takes for the space in `<br />`.
fn lower_case(line: &[u8], lower: &mut Vec<u8>) {
    if line.is_ascii() {
        return lower.extend(line.iter().map(u8::to_ascii_lowercase));
    }
    // A final sigma depends on the letters around it, but on nothing beyond a space.
    for word in line.split_inclusive(|&byte| byte == b' ') {
        if word.is_ascii() {
            lower.extend(word.iter().map(u8::to_ascii_lowercase));
            continue;
        }
        for chunk in word.utf8_chunks() {
            let wide_space = |c: char| !c.is_ascii() && c.is_whitespace();
            lower.extend(chunk.valid().to_lowercase().replace(wide_space, "\t").bytes());
            lower.extend(chunk.invalid());
        }
    }
}

/// What follows `br />`, if `rest` starts with that once its quotes are deleted.
fn after_line_break_tag(rest: &[u8]) -> Option<&[u8]> {
    let mut bytes = rest.iter();
    let is_tag = b"br />".iter().all(|tag| bytes.find(|&&byte| byte != b'"') == Some(tag));
    is_tag.then_some(bytes.as_slice())
}
