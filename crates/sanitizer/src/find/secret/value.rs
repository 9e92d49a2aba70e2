//! Secrets that have no format, and are known by their label.

use std::ops::Range;

use crate::find::label::{ANY_LABEL, Link};
use crate::find::lexicon::Class;
use crate::find::spelling::{is_one_of, run};

/// A value is judged by this many bytes, and hidden whole.
const SAMPLE: usize = 128;
const MIN_RANDOM: usize = 16;
const SCHEMES: [&str; 5] = ["Bearer ", "bearer ", "Basic ", "Token ", "token "];

/// The secret at `at`, after a label of `class`.
pub(crate) fn labelled(text: &str, at: usize, class: Class, link: Link) -> Option<Range<usize>> {
    let scheme = SCHEMES.iter().find(|scheme| text[at..].starts_with(**scheme));
    let start = at + scheme.map_or(0, |scheme| scheme.len());
    let is_password = class.is(Class::PASSWORD_LABEL);
    let is_unbroken = link == Link::Enclosed && !text[start..].contains([' ', ';', '\n']);
    let end_within = |limit| match link {
        Link::Enclosed if is_password || is_unbroken => {
            text.floor_char_boundary(start.saturating_add(limit))
        }
        _ => value_end(text, start, limit, is_password),
    };
    let value = &text[start..end_within(SAMPLE)];
    if value.len() < 4 || is_template(value) {
        return None;
    }
    let right = &text[start + value.len()..];
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_secret = match link {
        _ if scheme.is_some() && link != Link::Spoken => value.len() >= 8 && !is_words(value),
        _ if !class.is(Class::PASSWORD_LABEL | Class::SECRET_LABEL) => {
            is_random(value) && !is_code(value, right)
        }
        Link::Enclosed if is_password => !describes_a_field(value),
        Link::Enclosed => {
            value.len() >= 8 && right.is_empty() && !describes_a_field(value) || is_random(value)
        }
        _ if is_code(value, right) => false,
        Link::Spoken if is_password => looks_chosen(value),
        Link::Spoken => is_random(value),
        Link::Assigned => {
            let ends_line = right.is_empty() || right.starts_with(['\n', '\r']);
            let is_tight = text[..at].ends_with('=')
                && !right.starts_with([',', ')'])
                && !text[..at].ends_with(" =");
            let is_whole = (ends_line || is_tight) && !describes_a_field(value);
            (value.len() >= 6 && has_digit) || (is_whole && (is_password || value.len() >= 6))
        }
    };
    is_secret.then(|| start..end_within(usize::MAX))
}

/// Whether it meets the usual rules for a password, which words do not.
pub(super) fn looks_chosen(value: &str) -> bool {
    value.len() >= 6
        && value.contains(char::is_alphabetic)
        && value.contains(|c| matches!(c, '0'..='9' | '!' | '@' | '#' | '$'))
}

fn value_end(text: &str, start: usize, limit: usize, is_password: bool) -> usize {
    let bytes = &text.as_bytes()[start..];
    let in_token = |byte: u8| byte.is_ascii_alphanumeric() || is_one_of(byte, b"+/=_-.~%:|!$*@#^");
    let len = if is_password {
        (0..limit).take_while(|&at| continues_a_password(&bytes[at..])).count()
    } else {
        run(bytes, limit, in_token)
    };
    let value = &text[start..text.floor_char_boundary(start + len)];
    start + value.trim_end_matches(['.', ',', ';', ':', ')', '}']).len()
}

/// Whether the first byte of `rest` belongs to the unquoted password before it.
fn continues_a_password(rest: &[u8]) -> bool {
    match rest {
        [] | [..=b' ' | b'"' | b'\'' | b'`', ..] => false,
        // The next parameter of a query or a connection string.
        [b'&' | b';', after @ ..] => {
            let name = run(after, 24, |byte| byte.is_ascii_alphabetic() || byte == b'_');
            name < 2 || after.get(name) != Some(&b'=')
        }
        [b'\\', ..] => match &rest[run(rest, 16, |byte| byte == b'\\')..] {
            [b' ' | b'"' | b'\'', ..] => false,
            // An escaped line end, unless the line ends with this word, as in `lily8\night`.
            [b'n' | b'r' | b't', after @ ..] => {
                let word = run(after, 32, |byte| byte > b' ' && !is_one_of(byte, b"\"'`=:\\"));
                word > 0 && matches!(after.get(word), None | Some(b'\n' | b'\r'))
            }
            _ => true,
        },
        _ => true,
    }
}

/// `${TOKEN}`, `<your key>`, `********`: a stand-in for a secret.
pub(super) fn is_template(value: &str) -> bool {
    let is_variable = |name: &str| name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
    ["${", "$(", "{", "<", "%(", "%s", "[", "...", "your", "YOUR"]
        .iter()
        .any(|s| value.starts_with(s))
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.chars().all(|c| matches!(c, '*' | 'x' | 'X' | '•' | '.' | '-' | '_'))
}

/// Whether an unquoted value is an expression, a type or a path.
fn is_code(value: &str, right: &str) -> bool {
    let is_path = value.contains('.') && value.split('.').all(is_words);
    right.starts_with(['(', '<', '['])
        || (value.starts_with(['&', '*', '/', '(', '|', '.']) && !is_random(value))
        || ["::", "://", "()"].iter().any(|mark| value.contains(mark))
        || value
            .split_once(['(', '<', '['])
            .is_some_and(|(name, _)| is_words(name) || name.contains('.'))
        || is_path
}

/// `db_password`, `Enter your password`, `string`: text about a secret.
fn describes_a_field(value: &str) -> bool {
    let mut words = value.split([' ', '_', '.']);
    let is_about =
        |word| Class::of(word).is(Class::PASSWORD_LABEL | Class::SECRET_LABEL | Class::KEY_LABEL);
    let is_compound = value.contains([' ', '_', '.']) && is_words(value);
    (is_compound && words.any(is_about))
        || (is_words(value) && Class::of(value).is(Class::PRODUCT | ANY_LABEL))
}

fn is_words(value: &str) -> bool {
    value.chars().all(|c| c.is_alphabetic() || matches!(c, '_' | ' ' | '.')) && !is_random(value)
}

/// Whether the value changes between digits, capitals and small letters more than words do.
pub(super) fn is_random(value: &str) -> bool {
    let sample = &value.as_bytes()[..value.len().min(SAMPLE)];
    let changes = sample.windows(2).filter(|pair| match (pair[0], pair[1]) {
        (b'0'..=b'9', next) => next.is_ascii_alphabetic(),
        (previous, b'0'..=b'9') => previous.is_ascii_alphabetic(),
        (b'a'..=b'z', b'A'..=b'Z') => true,
        _ => false,
    });
    let has_digit = sample.iter().any(u8::is_ascii_digit);
    sample.len() >= MIN_RANDOM && changes.count() * if has_digit { 7 } else { 5 } > sample.len()
}
