//! The numbers that states give to people, where the format or the check digit tells.

use super::groups::Groups;
use super::shape::{self, digits, passes_luhn};
use crate::find::{Finding, Kind};

const WITH_LETTERS: [&str; 5] = [
    "AAAA999999AAAAAAX9", // Mexico: CURP
    "AAAA999999XXX",      // Mexico: RFC
    "AAAAAA99A99A999A",   // Italy: codice fiscale
    "AA 99 99 99 A",      // United Kingdom: national insurance
    "AAAAA9999A",         // India: PAN
];
const PUNCTUATED: [&str; 6] = [
    "999-99-9999",    // United States: SSN, ITIN
    "999.999.999-99", // Brazil: CPF
    "99.999.999-X",   // Chile: RUT. Spain: DNI
    "9.999.999-X",    // Chile: RUT
    "99-99999999-9",  // Argentina: CUIL
    "99/99999999/99", // Spain: social security
];
const DNI_LETTERS: &[u8; 23] = b"TRWAGMYFPDXBNJZSQVHLCKE";

pub(super) fn with_letters(text: &str, start: usize) -> Option<Finding> {
    let nie = || {
        shape::end_of("A 9999999 A", text, start)
            .filter(|_| text[start..].starts_with(['X', 'Y', 'Z']))
    };
    let is_hex = |end: &usize| {
        text[start..*end].bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b' ')
    };
    let end = nie().or_else(|| {
        WITH_LETTERS.iter().find_map(|s| shape::end_of(s, text, start)).filter(|end| !is_hex(end))
    })?;
    Some(Kind::NationalId.at(start..end))
}

pub(super) fn from_digits(text: &str, groups: &Groups) -> Option<Finding> {
    let start = groups.start;
    let checked = |lens, passes: fn(&str) -> bool| {
        groups
            .end_as(lens)
            .filter(|&end| groups.separator() != Some(b'.') && passes(&text[start..end]))
    };
    let ends_there = |end: &usize| !matches!(text.as_bytes()[*end..], [b'-', b'0'..=b'9', ..]);
    // The letters of `QQ 12 34 56 C` and `X-1234567-L` stand apart, so the digits are met first.
    let from_letters = |len| {
        let start = start.checked_sub(len).filter(|&start| text.is_char_boundary(start))?;
        with_letters(text, start).filter(|_| !text[..start].ends_with(char::is_alphanumeric))
    };
    let end = match groups.lens() {
        [2, 2, 2] => return from_letters("QQ ".len()),
        [7] => return from_letters("X-".len()),
        [8, ..] | [2, 3, 3] => dni(text, start),
        [3, 2, 4, ..] => checked(&[3, 2, 4], |_| true),
        // Canada: SIN. Spanish telephone numbers are grouped alike, and start with 6 to 9.
        [3, 3, 3] if groups.first_digit() < 6 => checked(&[3, 3, 3], passes_luhn),
        [2, 8, 2] | [12] => checked(groups.lens(), passes_spanish_social_security),
        _ => None,
    };
    let punctuated =
        || PUNCTUATED.iter().find_map(|s| shape::end_of(s, text, start)).filter(ends_there);
    Some(Kind::NationalId.at(start..end.or_else(punctuated)?))
}

/// Eight digits and a letter. One that is also a hex digit, a unit or a word must pass the check.
fn dni(text: &str, start: usize) -> Option<usize> {
    let end = ["99999999 A", "99.999.999 A"].iter().find_map(|s| shape::end_of(s, text, start))?;
    let (id, letter) = (&text[start..end], text.as_bytes()[end - 1]);
    let number = digits(id).fold(0, |number, digit| number * 10 + digit);
    let is_date = letter == b'Z' && (19_000_000..21_000_000).contains(&number);
    let is_unmistakable = !id.contains(' ') && !b"ABCDEFLTU".contains(&letter) && !is_date;
    (is_unmistakable || DNI_LETTERS[number as usize % 23] == letter).then_some(end)
}

fn passes_spanish_social_security(id: &str) -> bool {
    let number = digits(id).fold(0, |number, digit| number * 10 + u64::from(digit));
    (1..=53).contains(&(number / 10_u64.pow(10))) && number / 100 % 97 == number % 100
}
