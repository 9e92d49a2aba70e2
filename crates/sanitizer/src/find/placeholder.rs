//! Keeps placeholders, such as `[PERSON_k3j9x2m4q7ab]`, out of findings, so that scrubbed text
//! can be scrubbed again.

use std::ops::Range;

use super::Finding;

const TAG_LEN: usize = 12;
const MAX_LEN: usize = "[NATIONAL_ID_]".len() + TAG_LEN;

/// Removes every placeholder from the sorted, disjoint findings, and keeps what lies around it.
pub(super) fn cut_out(text: &str, found: &mut Vec<Finding>) {
    let whole = found.len();
    for index in 0..whole {
        let Finding { kind, mut start, end } = found[index];
        let from = start.saturating_sub(MAX_LEN);
        let brackets = memchr::memchr_iter(b'[', &text.as_bytes()[from..end]);
        for placeholder in brackets.filter_map(|offset| placeholder_at(text, from + offset)) {
            if start < placeholder.start {
                found.push(kind.at(start..placeholder.start));
            }
            start = start.max(placeholder.end);
        }
        found[index].start = start;
    }
    if found.len() > whole {
        found.sort_unstable_by_key(|finding| finding.start);
    }
    found.retain(|finding| finding.start < finding.end);
}

fn placeholder_at(text: &str, bracket: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[bracket + 1..];
    let inside = &rest[..rest.iter().take(MAX_LEN - 1).position(|&byte| byte == b']')?];
    let (kind, tag) = inside.split_at(inside.len().checked_sub(TAG_LEN)?);
    let fits = matches!(kind, [b'A'..=b'Z', .., b'_'])
        && kind.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b'_'))
        && tag.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    fits.then_some(bracket..bracket + inside.len() + 2)
}
