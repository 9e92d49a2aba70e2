//! The way from a label to its value.

use super::OF_NUMBERS;
use crate::find::lexicon::Class;
use crate::find::spelling::run;
use crate::find::word::{Shape, Word};

const MAX_STEPS: usize = 6;
const MAX_PADDING: usize = 40;
const MAX_QUOTED: usize = 256;
/// A number after these is telling enough for any few words to stand between.
const LOOSE: Class = Class::union(&[
    Class::PHONE_LABEL,
    Class::PHONE_CUE,
    Class::BIRTH_LABEL,
    Class::CARD_LABEL,
    Class::ID_LABEL,
]);

/// How firmly a value is tied to its label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    /// By words or a space: `my zip is 90210`.
    Spoken,
    /// By a sign: `zip: 90210`.
    Assigned,
    /// By a sign, and the text ends where the value does: `"zip": "90210"`.
    Enclosed,
}

/// Where a label leads.
pub(super) struct Lead {
    pub(super) start: usize,
    /// Where the value ends at the latest.
    pub(super) limit: usize,
    pub(super) link: Link,
    /// Whether a word such as `id` or `number` was on the way.
    pub(super) names_a_number: bool,
}

/// Steps over the signs and filler words after `label`, whose phrase is of `class`.
pub(super) fn follow(label: &Word, class: Class) -> Option<Lead> {
    let (text, bytes) = (label.text, label.text.as_bytes());
    let (mut word, mut names_a_number) = (*label, false);
    for _ in 0..MAX_STEPS {
        let mut at = word.end;
        let is_short_form = word.is(Class::ABBREVIATION) || word.end - word.start == 1;
        match &bytes[at..] {
            [b'.', ..] if is_short_form => at += 1,
            [b'?', b' ', ..] => at += 1,
            [b' ', b'(', ..] => at += hint_len(&bytes[at..]),
            [b'\'', b's', b' ', ..] => at += 2,
            [0xc2, 0xba | 0xb0, ..] => at += "º".len(),
            [b'0'..=b'9', b'"' | b'\'' | b':' | b'=', ..] => at += 1,
            _ => {}
        }
        if let Some(value) = after_sign(text, at).or_else(|| after_value_key(text, at)) {
            return Some(assigned(text, value, names_a_number));
        }
        let gap = run(&bytes[at..], 4, |byte| matches!(byte, b' ' | b'_' | b'-' | b'#'));
        let start = at + gap;
        let is_identifier = start == word.end || bytes.get(at) == Some(&b'_');
        let is_everyday = label.is(Class::TERSE) && label.shape != Shape::Upper && !names_a_number;
        let is_loose = class.is(LOOSE) && !is_identifier;
        match Word::part_at(text, start).filter(|next| !starts_a_code(next)) {
            Some(next) if next.is(Class::NUMBER_WORD) && class.is(OF_NUMBERS) => {
                (word, names_a_number) = (next, true);
            }
            _ if is_everyday && word.start == label.start && !class.is(Class::ADDRESS_LABEL) => {
                return None;
            }
            Some(next) if next.is(Class::FILLER) && !class.is(Class::TITLE) => word = next,
            Some(next) if is_loose && !next.is(Class::CALENDAR) => word = next,
            _ if is_identifier
                || (class.is(Class::TITLE) && !text[at..].starts_with(' ') && at == word.end) =>
            {
                return None;
            }
            _ => {
                let link = if names_a_number { Link::Assigned } else { Link::Spoken };
                let start = start + run(&bytes[start..], 1, |byte| matches!(byte, b'"' | b'`'));
                return Some(Lead { start, limit: text.len(), link, names_a_number });
            }
        }
    }
    None
}

/// `A1234567`, `AB-123456`
fn starts_a_code(word: &Word) -> bool {
    word.has_capital()
        && matches!(word.right().as_bytes(), [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
}

/// The place after the sign of assignment that is at `at`, or follows closing marks there.
fn after_sign(text: &str, mut at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    if let [b'>', b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | 0xc3, ..] = bytes[at..] {
        return Some(at + 1);
    }
    at += run(&bytes[at..], 3, |byte| matches!(byte, b'"' | b'\'' | b'\\' | b']' | b'*' | b')'));
    at += run(&bytes[at..], MAX_PADDING, |byte| matches!(byte, b' ' | b'\t'));
    match &bytes[at..] {
        [b':', b':', ..] | [b'=', b'=', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] | [b'#', b':', ..] => Some(at + 2),
        [b':', b'*', b'*', b' ', ..] => Some(at + 3),
        [b':', b' ', b'&' | b's' | b'S', ..] => Some(at + 1 + annotation_len(&text[at + 1..])),
        _ if text[..at].ends_with('\t') => Some(at),
        [b':' | b'=' | b'?', ..] => Some(at + 1),
        [b'|', b' ', ..] if text[..at].ends_with(' ') => Some(at + 1),
        _ => None,
    }
}

/// The length of a hint on a form: `Born (DD/MM/YYYY):`.
fn hint_len(bytes: &[u8]) -> usize {
    let len = run(bytes, 24, |byte| byte != b')');
    if bytes[len..].starts_with(b"):") { len + 1 } else { 0 }
}

/// The length of the type in a declaration: `key: string = "..."`.
fn annotation_len(text: &str) -> usize {
    let types = [" str =", " &str =", " string =", " String ="];
    types.iter().find(|name| text.starts_with(**name)).map_or(0, |name| name.len())
}

/// The place after `value:` in a list of variables, where the label was given as `name:`.
fn after_value_key(text: &str, at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let gap =
        run(&bytes[at..], MAX_PADDING, |byte| matches!(byte, b' ' | b'\r' | b'\n' | b'"' | b','));
    let is_pair = bytes[at + gap..].starts_with(b"value") && gap > 1;
    is_pair.then(|| after_sign(text, at + gap + "value".len()))?
}

fn assigned(text: &str, at: usize, names_a_number: bool) -> Lead {
    let bytes = text.as_bytes();
    let mut start = at + run(&bytes[at..], MAX_PADDING, |byte| matches!(byte, b' ' | b'\t'));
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
