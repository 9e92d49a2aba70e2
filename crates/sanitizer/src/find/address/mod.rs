//! Postal addresses.
//!
//! An address is found by its street line, in one of several orders, and then takes in the flat,
//! the town and the postcode after it ([`tail`]).

mod head;
mod labelled;
mod name_first;
mod number_first;
mod postcode_last;
mod setting;
mod tail;
mod type_first;
mod unnumbered;

use std::ops::Range;

use super::lexicon::Class;
use super::word::{Shape, Word};
use super::{Finding, Kind};
use setting::Setting;

pub(super) use labelled::labelled;

const ANY_TYPE: Class = Class::union(&[
    Class::STREET_BEFORE,
    Class::STREET_AFTER,
    Class::STREET_AFTER_WEAK,
    Class::STREET_THEN_NUMBER,
]);
const MAX_NAME_WORDS: usize = 7;

/// A test that is cheap enough for every word.
pub(super) fn may_start_with(word: &Word) -> bool {
    word.is(Class::STREET_BEFORE | Class::STREET_AFTER)
        || (word.shape == Shape::Initial && word.right().starts_with(['/', 'º']))
}

/// The address that starts with a word such as `Calle`, or has no number and ends with `Street`.
pub(super) fn from_street_type(word: &Word) -> Option<Finding> {
    let type_first = || Some(with_tail(word, &type_first::last_word(word)?));
    let is_type_first = word.is(Class::STREET_BEFORE) || !word.is(Class::STREET_AFTER);
    (is_type_first.then(type_first).flatten())
        .or_else(|| Some(with_tail(&unnumbered::first_word(word)?, word)))
}

/// The address, or the postcode, that the number at `token` is part of.
#[inline]
pub(super) fn from_number(text: &str, token: Range<usize>) -> Option<Finding> {
    let setting = Setting::of(text.as_bytes(), &token)?;
    if !is_house_number(&text[token.clone()]) {
        return None;
    }
    around(Word::at(text, token.start)?, setting)
}

#[inline(never)]
fn around(
    number: Word,
    Setting { name_precedes, name_follows, may_be_postcode }: Setting,
) -> Option<Finding> {
    let before = if name_precedes { number.previous() } else { None };
    let number_first = || Some((number, number_first::last_word(&number)?));
    let name_first = || Some((name_first::first_word(before?, &number)?, number));
    let postcode_last = || {
        let last = postcode_last::postcode(&number)?;
        Some((postcode_last::first_word(&number)?, last))
    };
    let ends = (name_follows.then(number_first).flatten())
        .or_else(|| may_be_postcode.then(postcode_last)?)
        .or_else(name_first);
    match ends {
        Some((first, last)) => Some(with_tail(&first, &last)),
        None => is_postcode(before, &number)
            .then(|| Kind::Postcode.at(number.start..tail::zip_end(&number))),
    }
}

/// The address that ends with a postcode that is known by its letters.
pub(super) fn from_postcode(text: &str, postcode: Finding) -> Option<Finding> {
    let first = postcode_last::first_word(&Word::at(text, postcode.start)?)?;
    Some(with_tail(&first, &Word::before(text, postcode.end)?))
}

/// `12`, `221B`, `3rd`
fn is_house_number(token: &str) -> bool {
    let suffix = token.trim_start_matches(|c: char| c.is_ascii_digit());
    suffix.len() <= 1 || matches!(suffix, "st" | "nd" | "rd" | "th")
}

fn is_year(number: &Word) -> bool {
    matches!(number.as_str().as_bytes(), [b'1', b'9', _, _] | [b'2', b'0', _, _])
}

/// `IL 62704`, `28013 Madrid`
fn is_postcode(before: Option<(&str, Word)>, number: &Word) -> bool {
    let is_state = |(gap, word): (&str, Word)| {
        let follows_town =
            || word.previous().is_some_and(|(gap, town)| gap == ", " || town.is(Class::PLACE));
        gap == " "
            && word.shape == Shape::Upper
            && word.is(Class::STATE)
            && word.as_str() != "ID"
            && follows_town()
    };
    let is_town = |(gap, word): (&str, Word)| {
        gap == " " && word.has_capital() && word.is(Class::PLACE) && !word.is(Class::ENGLISH)
    };
    tail::is_zip(number) && (before.is_some_and(is_state) || number.next().is_some_and(is_town))
}

fn with_tail(first: &Word, last: &Word) -> Finding {
    Kind::Address.at(head::start(first)..tail::end(last))
}
