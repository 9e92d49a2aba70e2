//! Telephone numbers.

use super::groups::Groups;
use crate::find::spelling::run;
use crate::find::{Finding, Kind};

const SPANISH_GROUPS: [&[u8]; 3] = [&[3, 3, 3], &[3, 2, 2, 2], &[2, 3, 2, 2]];

/// `+44 20 7946 0958`
pub(super) fn international(text: &str, groups: &Groups) -> Option<Finding> {
    let left = text[..groups.start].strip_suffix('+')?;
    let end = groups.end_within(9, 15).filter(|_| groups.first_digit() != 0)?;
    let is_decimal =
        groups.lens().len() == 2 && groups.separator() == Some(b'.') && groups.lens()[1] != 10;
    let is_sum = left.ends_with(|c: char| c.is_ascii_alphanumeric());
    (!is_decimal && !is_sum).then(|| with_trimmings(text, left.len(), end))
}

/// A number without its country's code, grouped as only telephone numbers are.
pub(super) fn national(text: &str, groups: &Groups) -> Option<Finding> {
    let left = &text[..groups.start];
    let has_area_code = left.ends_with('(') && groups.separator() == Some(b')');
    let follows_a_number = matches!(left.as_bytes(), [.., b'0'..=b'9', b' ']);
    let end = match (groups.first_digit(), groups.lens()) {
        (_, [2..=5, 3..=5, ..] | [2..=5, 6..=9]) if has_area_code => groups.end_within(8, 12),
        (0, [4 | 5, 1..=4, _, ..])
            if text[groups.start..].starts_with("00")
                && !text[groups.start..].starts_with("000") =>
        {
            groups.end_within(12, 16)
        }
        (1, [1, 3, 3, 4, ..]) => groups.end_of(4),
        (_, [3, 3, 4, ..]) if groups.separator() != Some(b' ') => groups.end_of(3),
        _ if follows_a_number => None,
        (2.., [3, 3, 4]) => groups.end_of(3),
        (1.., [2, 4, 4]) if groups.separator() == Some(b' ') && left.ends_with(' ') => {
            groups.end_of(3)
        }
        (0, [10 | 11]) if is_bare_mobile(left, &text[groups.start..]) => groups.end_of(1),
        // The initial of `telephone` or `mobile`, in a signature.
        _ if matches!(
            left.as_bytes(),
            [.., b' ' | b'\n', b'T' | b'M' | b'P' | b'F', b':' | b'.', b' ']
        ) =>
        {
            groups.end_within(9, 12)
        }
        (6.., [5, 5]) if groups.separator() == Some(b' ') && is_offered(left) => groups.end_of(2),
        (2.., [9 | 10]) if is_offered(left) => {
            groups.end_of(1).filter(|&end| !text[..end].ends_with("000"))
        }
        (2.., [3, 4]) if groups.separator() == Some(b'-') && is_offered(left) => {
            groups.end_of(2).filter(|&end| !text[..end].ends_with("00"))
        }
        (0, [2, 2, 2, 2, 2]) if !text[groups.start..].starts_with("00") => groups.end_of(5),
        (0, [3..=5, 2..=8, ..] | [2, 4, 4])
            if groups.separator() != Some(b'.')
                && groups.digits <= 13
                && !text[groups.start..].starts_with("000") =>
        {
            groups.end_within(10, 13)
        }
        (6.., _) => SPANISH_GROUPS
            .iter()
            .find_map(|lens| groups.end_as(lens))
            .filter(|&end| !is_amount(text, groups, end)),
        _ => None,
    }?;
    Some(with_trimmings(text, groups.start, end))
}

/// Whether the words before a number are those that give a telephone's.
fn is_offered(left: &str) -> bool {
    [
        " al ", " me on ", " me at ", " us on ", " us at ", " her at ", " him at ", " her on ",
        " him on ", " try ",
    ]
    .iter()
    .any(|words| left.ends_with(words))
}

/// Other numbers seldom start with a single zero. Mobiles go on with 4 to 9.
fn is_bare_mobile(left: &str, number: &str) -> bool {
    left.ends_with([' ', '\n']) && number.as_bytes()[1] >= b'4'
}

/// `750.000.000`, `750 000 000 €`
fn is_amount(text: &str, groups: &Groups, end: usize) -> bool {
    let is_thousands = groups.lens().starts_with(&[3, 3, 3]);
    is_thousands
        && (groups.separator() == Some(b'.')
            || text[..end].ends_with("000")
            || text[end..].starts_with(" €"))
}

/// Any run of groups of the right length, after a label.
pub(super) fn labelled(text: &str, at: usize, min_digits: usize) -> Option<Finding> {
    let signs = run(&text.as_bytes()[at..], 3, |byte| matches!(byte, b'+' | b'(' | b' '));
    let groups = Groups::at(text, at + signs);
    let is_date = matches!(groups.lens(), [4, 2, 2, ..] | [2, 2, 4])
        && groups.digits <= 8
        && groups.separator() != Some(b' ');
    let end = groups.end_within(min_digits, 15).filter(|_| !is_date)?;
    Some(with_trimmings(text, at, end))
}

/// Takes in the bracket of an area code, and an extension.
fn with_trimmings(text: &str, start: usize, end: usize) -> Finding {
    let has_bracket = text[..start].ends_with('(') && text[start..end].contains(')');
    let extension = ["x", " x", " ext. ", " ext "].iter().find_map(|mark| {
        let digits =
            run(text[end..].strip_prefix(mark)?.as_bytes(), 6, |byte| byte.is_ascii_digit());
        (digits > 0).then_some(mark.len() + digits)
    });
    Kind::Phone.at(start - usize::from(has_bracket)..end + extension.unwrap_or(0))
}
