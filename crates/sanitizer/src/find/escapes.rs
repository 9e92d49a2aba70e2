//! Text that holds escapes: `\nAna Ruiz`, `Jos\u00e9`, `ana%40example.com`.
//!
//! A backslash may as well be part of a path or a password, so a line with escapes is read twice:
//! as it stands, and decoded.

use std::ops::Range;

use super::Finding;
use super::scan::{Rewritten, scan};
use super::spelling::{run, run_back};

/// The backslashes of an escape double with each nesting. This allows for four.
const MAX_BACKSLASHES: usize = 16;

/// Moves the findings of the plain text off the escapes, and adds those of the decoded lines.
pub(super) fn rescan(text: &str, found: &mut Vec<Finding>) {
    let bytes = text.as_bytes();
    let (plain, mut done, mut line) = (found.len(), 0, Rewritten::default());
    let matters = |(span, meaning): &(Range<usize>, char)| may_hide(bytes, span, *meaning);
    while let Some((Range { start: at, .. }, _)) = escapes(bytes, done..bytes.len()).find(matters) {
        let start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1);
        done = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |len| at + len);
        line.rewrite(
            text,
            start..done,
            escapes(bytes, start..done).map(|(span, c)| (span, Some(c))),
        );
        line.read(found, scan);
    }
    if done > 0 {
        found[..plain].iter_mut().for_each(|finding| uncut(bytes, finding));
        found.retain(|finding| finding.start < finding.end);
    }
}

/// The commonest escapes in programs hide nothing: a `\n` that ends a string, and a whole string.
fn may_hide(bytes: &[u8], escape: &Range<usize>, meaning: char) -> bool {
    let Some(&quote @ (b'"' | b'\'')) = bytes.get(escape.end) else { return true };
    // In `"name"\t"Ana"` the quote before the escape closes a string.
    let before = bytes[..escape.start].strip_suffix(&[quote]);
    meaning != '\n' && !matches!(before, Some([.., b' ' | b'(' | b'[' | b'=']))
}

/// Leaves out an escape that the finding starts inside, and takes in one that it ends inside.
fn uncut(bytes: &[u8], finding: &mut Finding) {
    let past_escape = |at: usize| {
        let lead = at - run_back(&bytes[..at], 5, |byte| byte.is_ascii_alphanumeric());
        let end = lead.checked_sub(1).and_then(|mark| Some(mark + escape(&bytes[mark..])?.0));
        end.map_or(at, |end| end.max(at))
    };
    (finding.start, finding.end) = (past_escape(finding.start), past_escape(finding.end));
}

/// The escapes in `span`, each with what it stands for.
fn escapes(bytes: &[u8], span: Range<usize>) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut done = span.start;
    memchr::memchr2_iter(b'\\', b'%', &bytes[span.clone()]).filter_map(move |offset| {
        let at = Some(span.start + offset).filter(|&at| at >= done)?;
        let (len, meaning) = escape(&bytes[at..span.end])?;
        done = at + len;
        Some((at..done, meaning))
    })
}

/// The length and the meaning of the escape that starts `bytes`.
fn escape(bytes: &[u8]) -> Option<(usize, char)> {
    let backslashes = run(bytes, MAX_BACKSLASHES, |byte| byte == b'\\');
    let (len, meaning) = match (backslashes, &bytes[backslashes..]) {
        (0, &[b'%', b'C' | b'c', lead @ b'3'..=b'5', b'%', high, low, ..]) => {
            (6, char::from_u32(hex(&[lead])? << 6 | hex(&[high, low])? & 0x3f)?)
        }
        (0, &[b'%', high @ b'0'..=b'7', low, ..]) => (3, char::from_u32(hex(&[high, low])?)?),
        (1.., [b'n', ..]) => (1, '\n'),
        (1.., [b'r', ..]) => (1, '\r'),
        (1.., [b't', ..]) => (1, '\t'),
        (1.., &[mark @ (b'"' | b'\'' | b'/'), ..]) => (1, mark.into()),
        (1.., [b'u', digits @ ..]) => (5, char::from_u32(hex(digits.get(..4)?)?)?),
        _ => return None,
    };
    Some((backslashes + len, meaning))
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))
}
