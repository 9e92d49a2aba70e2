//! The way from a label to its value.

use super::sign::{after_sign, after_value_key, assigned};
use super::{OF_NUMBERS, OF_SECRETS};
use crate::find::lexicon::Class;
use crate::find::spelling::{is_one_of, run};
use crate::find::word::{Shape, Word};

const MAX_STEPS: usize = 7;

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
    let (mut word, mut names_a_number, mut has_suffix) = (*label, false, false);
    let mut is_loose = class.is(LOOSE);
    for step in 0..MAX_STEPS {
        let at = word.end + trimmings_len(&word);
        if let Some(value) = after_sign_or_key(text, at) {
            let lead = assigned(text, value, names_a_number);
            // `PASSWORD_PROD` holds a password and `PASSWORD_FILE` does not, so the value decides.
            return Some(if has_suffix { Lead { link: Link::Spoken, ..lead } } else { lead });
        }
        // `WITH PASSWORD 'x'`, `#define API_KEY "x"`
        if word.shape == Shape::Upper && matches!(bytes[at..], [b' ', b'"' | b'\'', ..]) {
            return Some(assigned(text, at, names_a_number));
        }
        let start = at + run(&bytes[at..], 4, |byte| is_one_of(byte, b" _-#"));
        let is_identifier = start == word.end || bytes.get(at) == Some(&b'_');
        let is_everyday = step == 0
            && label.is(Class::TERSE)
            && label.shape != Shape::Upper
            && !class.is(Class::ADDRESS_LABEL);
        let is_glued_title =
            class.is(Class::TITLE) && at == word.end && !text[at..].starts_with(' ');
        match Word::part_at(text, start).filter(|next| is_identifier || !starts_a_code(next)) {
            Some(next) if next.is(Class::NUMBER_WORD) && class.is(OF_NUMBERS) => {
                (word, names_a_number) = (next, true);
            }
            _ if is_everyday || is_glued_title => return None,
            // `the password for the old account is`
            Some(next)
                if class.is(Class::PASSWORD_LABEL)
                    && matches!(next.as_str(), "for" | "de" | "del" | "is" | "es") =>
            {
                (word, is_loose) = (next, !matches!(next.as_str(), "is" | "es"));
            }
            Some(next) if next.is(Class::FILLER) && !class.is(Class::TITLE) => word = next,
            Some(next) if is_loose && !is_identifier && !next.is(Class::CALENDAR) => word = next,
            Some(next)
                if is_identifier
                    && step == 0
                    && class.is(OF_SECRETS)
                    && !next.is(Class::NUMBER_WORD) =>
            {
                (word, has_suffix) = (next, true);
            }
            _ if is_identifier => return None,
            _ => {
                let link = if names_a_number { Link::Assigned } else { Link::Spoken };
                let start = start + run(&bytes[start..], 1, |byte| is_one_of(byte, b"\"'`"));
                return Some(Lead { start, limit: text.len(), link, names_a_number });
            }
        }
    }
    None
}

/// Whether a sign, or what trails a label, comes directly after `word`.
pub(super) fn has_sign(word: &Word) -> bool {
    trimmings_len(word) > 0 || after_sign_or_key(word.text, word.end).is_some()
}

fn after_sign_or_key(text: &str, at: usize) -> Option<usize> {
    if let [b' ', b'A'..=b'Z' | b'a'..=b'z', ..] | [b'A'..=b'Z' | b'_', ..] = text.as_bytes()[at..]
    {
        return None;
    }
    after_sign(text, at).or_else(|| after_value_key(text, at))
}

/// The length of what trails a word of a label: `No.`, `Nº`, `line1`, `Born (DD/MM/YYYY)`.
fn trimmings_len(word: &Word) -> usize {
    let right = word.bytes_after();
    match right {
        [b'.', ..] => usize::from(word.is(Class::ABBREVIATION) || word.end - word.start == 1),
        [b'?', b' ', ..] | [b'0'..=b'9', b'"' | b'\'' | b':' | b'=', ..] => 1,
        [b'\'', b's', b' ', ..]
        | [0xc2, 0xba | 0xb0, ..]
        | [b'_', b'0'..=b'9', b'=' | b':', ..] => 2,
        [b'(', b's', b')', b':', ..] => 3,
        [b' ', b'(', ..] => {
            let len = run(right, 24, |byte| byte != b')');
            if right[len..].starts_with(b"):") { len + 1 } else { 0 }
        }
        _ => 0,
    }
}

/// `A1234567`, `AB-123456`
fn starts_a_code(word: &Word) -> bool {
    match word.bytes_after() {
        [b'0'..=b'9', ..] => true,
        [b'-', b'0'..=b'9', ..] => word.has_capital(),
        [b' ', b'0'..=b'9', ..] => word.shape == Shape::Initial && !word.is(Class::NUMBER_WORD),
        _ => false,
    }
}
