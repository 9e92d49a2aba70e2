//! Quoted strings with escapes inside a text, such as those of a tool result in JSON.

use std::ops::Range;

/// What stands between each pair of double quotes that has a backslash between them, on one line.
pub(crate) fn with_escapes(text: &str) -> Vec<Range<usize>> {
    let (text, mut literals, mut from) = (text.as_bytes(), Vec::new(), 0);
    while let Some(backslash) = memchr::memchr(b'\\', &text[from..]).map(|at| from + at) {
        let start = memchr::memrchr(b'\n', &text[from..backslash]).map_or(from, |at| from + at + 1);
        from = memchr::memchr(b'\n', &text[backslash..]).map_or(text.len(), |at| backslash + at);
        let (mut open, mut has_escape, mut escaped) = (None, false, usize::MAX);
        for at in memchr::memchr2_iter(b'"', b'\\', &text[start..from]).map(|at| start + at) {
            match text[at] {
                _ if at == escaped => {}
                b'\\' => (has_escape, escaped) = (true, at + 1),
                _ => match open.take() {
                    Some(open) => literals.extend(has_escape.then_some(open..at)),
                    None => (open, has_escape) = (Some(at + 1), false),
                },
            }
        }
    }
    literals
}

/// The key or variable that is given the literal which begins at `start`.
pub(crate) fn label_before(text: &str, start: usize) -> &str {
    let near = &text[text.ceil_char_boundary(start.saturating_sub(80))..start - 1];
    let Some(assigned) = near.trim_end().strip_suffix([':', '=']) else { return "" };
    let key = assigned.trim_end().trim_end_matches(['"', '\'']);
    key.rsplit(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter))
        .next()
        .unwrap_or_default()
}

/// `spelling` with `##` for each `\\` or `\"` in the middle of a word, if it has any.
pub(crate) fn masked(spelling: &str) -> Option<String> {
    let is_of_a_word = |letter: char| !" =:,;(){}[]<>\\".contains(letter);
    let mut masked = spelling.to_owned();
    for (at, _) in spelling.match_indices('\\') {
        if let Some(after) = spelling[at + 1..].strip_prefix(['\\', '"'])
            && spelling[..at].ends_with(is_of_a_word)
            && after.starts_with(is_of_a_word)
        {
            masked.replace_range(at..at + 2, "##");
        }
    }
    (masked != spelling).then_some(masked)
}
