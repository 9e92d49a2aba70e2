//! Everything that is mostly digits.

mod bank;
mod coordinates;
mod date;
mod groups;
mod ip;
mod labelled;
mod national_id;
mod phone;
mod postcode;
mod shape;

use std::ops::Range;

use super::lanes::{alphanumeric, span, span_back};
use super::spelling::is_one_of;
use super::{Finding, Kind};
use groups::Groups;

pub(super) use labelled::labelled;

/// The run of ASCII letters and digits around the digit at `at`.
pub(super) fn token_around(text: &str, at: usize) -> Range<usize> {
    let (left, right) = text.as_bytes().split_at(at);
    at - span_back(left, usize::MAX, alphanumeric)..at + span(right, usize::MAX, alphanumeric)
}

/// What starts with `token` and is known by its format alone.
#[inline]
pub(super) fn read(text: &str, token: Range<usize>) -> Option<Finding> {
    let (left, rest) = text.as_bytes().split_at(token.start);
    let has_five_digits = groups::may_have_five_digits(rest);
    // Only IPv6 addresses, codes with letters and degrees can have fewer.
    let is_exempt = rest.get(token.len()).is_some_and(|&next| is_one_of(next, b":\xc2"))
        | left.ends_with(b":")
        | rest[0].is_ascii_uppercase();
    if !(has_five_digits | is_exempt) {
        return None;
    }
    let continues = match rest[token.len()..] {
        [b':', b'a'..=b'f', ..] => true,
        [b' ' | b'-' | b'.' | b':' | b'(' | b')' | b'/' | 0xc2, next, ..] => {
            matches!(next, b'0'..=b'9' | b'A'..=b'Z' | b' ' | b'(' | b':' | 0xb0)
        }
        _ => false,
    };
    let is_long = token.len() >= 8 || continues || left.ends_with(b"::");
    (is_long && !rest.starts_with(b"0x")).then(|| by_format(text, token, has_five_digits))?
}

#[inline(never)]
fn by_format(text: &str, token: Range<usize>, has_five_digits: bool) -> Option<Finding> {
    let bytes = text.as_bytes();
    let (start, right) = (token.start, &bytes[token.end..]);
    if (right.starts_with(b":") || bytes[..start].ends_with(b":"))
        && let Some(address) = ip::v6_around(text, start)
    {
        return Some(Kind::Ip.at(address));
    }
    if !bytes[start].is_ascii_digit() {
        return (bytes[start].is_ascii_uppercase() && !text[..start].ends_with('_')).then(
            || {
                (bank::iban(text, start))
                    .or_else(|| national_id::with_letters(text, start))
                    .or_else(|| postcode::with_letters(text, start))
            },
        )?;
    }
    if is_inside_a_number(&bytes[..start]) {
        return None;
    }
    let groups = has_five_digits.then(|| Groups::at(text, start));
    let Some(groups) = groups.filter(|groups| groups.digits >= 5) else {
        return coordinates::in_degrees(text, start);
    };
    (ip::v4(text, &groups, false))
        .or_else(|| phone::international(text, &groups))
        .or_else(|| bank::card(text, &groups))
        .or_else(|| national_id::from_digits(text, &groups))
        .or_else(|| phone::national(text, &groups))
        .or_else(|| coordinates::pair(text, start))
}

/// After the point of a decimal, or within a code such as a UUID.
fn is_inside_a_number(left: &[u8]) -> bool {
    matches!(left, [.., b'0'..=b'9', b'.' | b'-' | b'_'])
}
