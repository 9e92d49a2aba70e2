//! Numbers that are known by their label.

use super::groups::Groups;
use super::{coordinates, date, ip, phone, postcode};
use crate::find::label::Link;
use crate::find::lexicon::Class;
use crate::find::spelling::run;
use crate::find::{Finding, Kind};

const MAX_CODE: usize = 64;

/// The number at `at`, after a label of `class`.
pub(crate) fn labelled(text: &str, at: usize, class: Class, link: Link) -> Option<Finding> {
    let is_spoken = link == Link::Spoken;
    let digits =
        |kind: Kind, min, max| Some(kind.at(at..Groups::at(text, at).end_within(min, max)?));
    let code = |kind: Kind, min_digits| Some(kind.at(at..code_end(text, at, min_digits)?));
    let readers: [(Class, &dyn Fn() -> Option<Finding>); 10] = [
        (Class::PIN_LABEL, &|| digits(Kind::Secret, 3, 8)),
        (Class::POSTCODE_LABEL, &|| postcode::labelled(text, at)),
        (Class::COORDINATES_LABEL, &|| coordinates::labelled(text, at)),
        (Class::PHONE_LABEL, &|| phone::labelled(text, at, if is_spoken { 7 } else { 6 })),
        (Class::PHONE_CUE, &|| phone::labelled(text, at, 7)),
        (Class::CARD_LABEL, &|| digits(Kind::Card, 12, 19)),
        (Class::IP_LABEL, &|| ip::v4(text, &Groups::at(text, at), true)),
        (Class::BIRTH_LABEL, &|| Some(Kind::BirthDate.at(at..date::end(text, at)?))),
        (Class::ID_LABEL, &|| code(Kind::NationalId, if is_spoken { 6 } else { 5 })),
        (Class::REFERENCE_LABEL, &|| code(Kind::Reference, if is_spoken { 5 } else { 3 })),
    ];
    readers.iter().filter(|(label, _)| class.is(*label)).find_map(|(_, read)| read())
}

/// The end of a code such as `POL-2024/0017` or `28 1234567 89`, if it has enough digits.
fn code_end(text: &str, at: usize, min_digits: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut end = at + run(&bytes[at..], 1, |byte| byte == b'#');
    loop {
        let part = run(&bytes[end..], MAX_CODE, |byte| byte.is_ascii_alphanumeric());
        end += part;
        let is_joined = match bytes[end..] {
            [b'-' | b'/' | b'_', next, ..] => next.is_ascii_alphanumeric(),
            [b'.', next, ..] => next.is_ascii_digit(),
            [b' ', b'0'..=b'9', b'0'..=b'9', ..] => {
                !bytes[end - part..end].iter().any(u8::is_ascii_lowercase)
            }
            _ => false,
        };
        if part == 0 || !is_joined || end - at > MAX_CODE {
            break;
        }
        end += 1;
    }
    let code = &text[at..end];
    let groups = Groups::at(text, at);
    let is_date = matches!(
        code.as_bytes(),
        [_, _, b'/', _, _, b'/', _, _, _, _] | [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _]
    );
    let is_amount = matches!(groups.lens(), [_, 1 | 2]) && groups.separator() == Some(b'.');
    let is_code = code.starts_with("0x")
        || text[end..].starts_with(['(', '@'])
        || text[end..].starts_with("::");
    let digits = code.bytes().filter(u8::is_ascii_digit).count();
    let is_version = digits < 6 && code.matches('.').count() > 1;
    let is_long = code.len() >= 9 && digits >= 4;
    ((digits >= min_digits || is_long)
        && digits >= code.len() / 4
        && !is_version
        && !is_date
        && !is_amount
        && !is_code)
        .then_some(end)
}
