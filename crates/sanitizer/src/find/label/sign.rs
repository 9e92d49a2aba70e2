//! The signs that give a label its value, in prose, data files and programs.

use super::link::{Lead, Link};
use crate::find::lanes::{any_of, span};
use crate::find::spelling::run;

const MAX_PADDING: usize = 40;
const MAX_QUOTED: usize = 256;

/// The place after the sign of assignment that is at `at`, or follows closing marks there.
pub(super) fn after_sign(text: &str, mut at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    if let [b'>', b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | 0xc3, ..] = bytes[at..] {
        return Some(at + 1);
    }
    at += span(&bytes[at..], 3, |lane| any_of(lane, b"\"'\\]*)"));
    at += blanks(&bytes[at..]);
    match &bytes[at..] {
        [b':', b':', ..] | [b'=', b'=', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] | [b'#', b':', ..] => Some(at + 2),
        [b':', b'*', b'*', b' ', ..] => Some(at + 3),
        [b':', b' ', b'&' | b's' | b'S', ..] => Some(at + 1 + annotation_len(&text[at + 1..])),
        _ if text[..at].ends_with('\t') => Some(at),
        [b':' | b'=' | b'?', ..] => Some(at + 1),
        [b'.', b'.', b'.', b'.', ..] => {
            Some(at + run(&bytes[at..], MAX_PADDING, |byte| byte == b'.'))
        }
        [b'|' | b'-', b' ', ..] if text[..at].ends_with(' ') => Some(at + 1),
        _ => None,
    }
}

fn blanks(bytes: &[u8]) -> usize {
    span(bytes, MAX_PADDING, |lane| any_of(lane, b" \t"))
}

/// The length of the type in a declaration: `key: string = "..."`.
fn annotation_len(text: &str) -> usize {
    let types = [" str =", " &str =", " string =", " String ="];
    types.iter().find(|name| text.starts_with(**name)).map_or(0, |name| name.len())
}

/// The place after `value:` in a list of variables, where the label was given as `name:`.
pub(super) fn after_value_key(text: &str, at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let gap = span(&bytes[at..], MAX_PADDING, |lane| any_of(lane, b" \r\n\","));
    let is_pair = bytes[at + gap..].starts_with(b"value") && gap > 1;
    is_pair.then(|| after_sign(text, at + gap + "value".len()))?
}

/// The value after the sign that ends at `at`, inside its quotes or tags if it has any.
pub(super) fn assigned(text: &str, at: usize, names_a_number: bool) -> Lead {
    let bytes = text.as_bytes();
    let mut start = at + blanks(&bytes[at..]);
    let mut link = Link::Assigned;
    if let [b'\n', ..] | [b'\r', b'\n', ..] = bytes[start..] {
        // The next line may as well be the next field, so its value must speak for itself.
        start += run(&bytes[start..], MAX_PADDING, |byte| byte.is_ascii_whitespace());
        link = Link::Spoken;
    }
    let (start, close) = match bytes[start..] {
        [quote @ (b'"' | b'\'' | b'`'), ..] => (start + 1, Some(quote)),
        [b'\\', b'"', ..] => (start + 2, Some(b'\\')),
        _ => (start, text[..at].ends_with('>').then_some(b'<').filter(|_| start == at)),
    };
    let window = &bytes[start..bytes.len().min(start + MAX_QUOTED)];
    let closes = |close| {
        let mut ends = memchr::memchr2_iter(close, b'\n', window);
        ends.find(|&end| !window[..end].ends_with(b"\\")).filter(|&end| window[end] == close)
    };
    match close.and_then(closes) {
        Some(len) => Lead { start, limit: start + len, link: Link::Enclosed, names_a_number },
        None => Lead { start, limit: text.len(), link, names_a_number },
    }
}
