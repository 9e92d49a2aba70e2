//! The spaces and hyphens of typeset text, whose lines are read again with plain ones.

use std::ops::Range;

use super::Rewritten;

/// How much text on either side may belong to the same finding, or be its label.
const CONTEXT: usize = 200;

/// The lines around `at` that come after `done`, if a typeset space or hyphen is there.
pub(super) fn lines_around(text: &str, at: usize, done: usize) -> Option<Range<usize>> {
    change(text, at)?;
    let bytes = text.as_bytes();
    let (from, to) = (at.saturating_sub(CONTEXT).max(done), bytes.len().min(at + CONTEXT));
    let start = memchr::memrchr(b'\n', &bytes[done..from]).map_or(done, |len| done + len + 1);
    Some(start..memchr::memchr(b'\n', &bytes[to..]).map_or(bytes.len(), |len| to + len))
}

/// `span` of `text` with plain spaces and hyphens, if it has any others.
pub(crate) fn plain(text: &str, span: Range<usize>) -> Option<Rewritten> {
    let leads = memchr::memchr2_iter(0xc2, 0xe2, &text.as_bytes()[span.clone()]);
    let mut changes = leads.filter_map(|at| change(text, span.start + at)).peekable();
    changes.peek()?;
    let mut plain = Rewritten::default();
    plain.rewrite(text, span.clone(), changes);
    Some(plain)
}

fn change(text: &str, at: usize) -> Option<(Range<usize>, Option<char>)> {
    let mark = text[at..].chars().next()?;
    let end = at + mark.len_utf8();
    let is_digit = |c: char| c.is_ascii_digit();
    let plain = match mark {
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' => Some(' '),
        '\u{2010}'..='\u{2012}' | '\u{2212}' => Some('-'),
        // Between words a dash parts them.
        '–' if text[..at].ends_with(is_digit) || text[end..].starts_with(is_digit) => Some('-'),
        // Soft hyphens, and marks of no width.
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{202a}'..='\u{202c}' | '\u{2060}' => None,
        _ => return None,
    };
    Some((at..end, plain))
}
