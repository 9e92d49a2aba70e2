//! Payment cards and IBANs.

use super::groups::Groups;
use super::shape::{self, passes_luhn};
use crate::find::spelling::run;
use crate::find::{Finding, Kind};

/// How cards are printed.
const CARD_GROUPS: [&[u8]; 4] = [&[4, 4, 4, 4, 3], &[4, 4, 4, 4], &[4, 6, 5], &[4, 6, 4]];
/// The countries whose IBANs have each length.
const IBAN_LENGTHS: [(usize, &str); 14] = [
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FO GL NL"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS"),
    (23, "AE GI IL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN"),
    (25, "PT"),
    (26, "IS TR"),
    (27, "FR GR IT MC SM"),
    (28, "AL AZ CY DO GT HU LB PL SV"),
    (29, "BR EG QA UA"),
];

/// A card printed as one is taken whatever its check digit. Bare digits must pass.
pub(super) fn card(text: &str, groups: &Groups) -> Option<Finding> {
    let start = groups.start;
    if groups.digits < 13 || !(2..=6).contains(&groups.first_digit()) {
        return None;
    }
    let passes = |end: &usize| passes_luhn(&text[start..*end]);
    let is_issued = matches!(
        (groups.first_digit(), groups.lens()[0]),
        (_, 16) | (3, 14 | 15) | (4, 13 | 19) | (6, 19)
    );
    let end = if is_issued {
        groups.end_of(1).filter(passes)
    } else if groups.separator() == Some(b'.') {
        None
    } else {
        let mut printed = CARD_GROUPS.iter().filter(|lens| groups.lens().starts_with(lens));
        let checked = printed.find_map(|lens| groups.end_of(lens.len()).filter(passes));
        let is_years = groups.first_digit() == 2;
        checked.or_else(|| {
            CARD_GROUPS[1..]
                .iter()
                .find(|lens| {
                    groups.lens().starts_with(lens) && groups.lens().get(lens.len()) != Some(&4)
                })
                .and_then(|lens| groups.end_of(lens.len()))
                .filter(|_| !is_years)
        })
    };
    Some(Kind::Card.at(start..end?))
}

/// An IBAN of its country's length, or of any length that passes the check.
pub(super) fn iban(text: &str, start: usize) -> Option<Finding> {
    let bytes = text.as_bytes();
    let [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..] = bytes[start..] else {
        return None;
    };
    let country = &text[start..start + 2];
    let usual = IBAN_LENGTHS.iter().find(|(_, countries)| countries.contains(country));
    let (mut at, mut len) = (start, 0);
    loop {
        let group =
            run(&bytes[at..], 35, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        (at, len) = (at + group, len + group);
        if group == 0 || len > 34 || bytes.get(at).is_some_and(u8::is_ascii_lowercase) {
            return None;
        }
        let iban = &text[start..at];
        let fits =
            usual.map_or_else(|| len >= 15 && passes_mod_97(iban), |&(usual, _)| len == usual);
        if fits && shape::digits(iban).count() >= 10 {
            return Some(Kind::Iban.at(start..at));
        }
        at += matches!(bytes.get(at)?, b' ' | b'-').then_some(1)?;
    }
}

fn passes_mod_97(iban: &str) -> bool {
    let values = iban[4..].chars().chain(iban[..4].chars()).filter_map(|c| c.to_digit(36));
    let is_hex = iban.bytes().all(|byte| byte.is_ascii_hexdigit());
    !is_hex
        && values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97)
            == 1
}
