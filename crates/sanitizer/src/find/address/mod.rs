//! Postal addresses.
//!
//! An address is found by its street line ([`street`]), and then takes in the flat, the town and
//! the postcode after it ([`tail`]).

mod street;
mod tail;

use std::ops::Range;

use super::label::{ANY_LABEL, Link};
use super::lexicon::Class;
use super::spelling::{is_one_of, run};
use super::word::{Shape, Word};
use super::{Finding, Kind};

const MAX_LINE: usize = 160;

/// A test that is cheap enough for every word.
pub(super) fn may_start_with(word: &Word) -> bool {
    word.is(Class::STREET_BEFORE)
        || (word.shape == Shape::Initial && word.right().starts_with(['/', 'º']))
}

/// The address that starts with a word such as `Calle` or `Rue`.
pub(super) fn from_street_type(word: &Word) -> Option<Finding> {
    let last = street::type_then_name(word)?;
    Some(with_tail(word, &last))
}

/// The address, or the postcode, that the number at `token` is part of.
pub(super) fn from_number(text: &str, token: Range<usize>) -> Option<Finding> {
    let (left, right) = (&text.as_bytes()[..token.start], &text.as_bytes()[token.end..]);
    let name_follows = matches!(right, [b' ', b'A'..=b'Z' | b'a'..=b'z' | b'1'..=b'9' | 0xc3.., ..] | [b',', b' ', b'A'..=b'Z', ..]);
    let name_precedes = matches!(left, [.., b'A'..=b'Z' | b'a'..=b'z' | 0x80.., b' '] | [.., b'a'..=b'z' | 0x80.., b',' | b'.', b' ']);
    let stands_alone = !matches!(left, [.., b'.' | b'_' | b':' | b'$' | b'%' | b'/']);
    if token.len() > 6
        || !stands_alone
        || !(name_follows || name_precedes)
        || !is_house_number(&text[token.clone()])
    {
        return None;
    }
    let number = Word::at(text, token.start)?;
    let before = if name_precedes { number.previous() } else { None };
    (name_follows.then(|| street::number_then_name(&number)).flatten().map(|last| (number, last)))
        .or_else(|| Some((street::name_then_number(before?, &number)?, number)))
        .map(|(first, last)| with_tail(&first, &last))
        .or_else(|| {
            is_postcode(before, &number)
                .then(|| Kind::Postcode.at(number.start..tail::zip_end(&number)))
        })
}

/// `12`, `221B`, `3rd`
fn is_house_number(token: &str) -> bool {
    let suffix = token.trim_start_matches(|c: char| c.is_ascii_digit());
    suffix.len() <= 1 || matches!(suffix, "st" | "nd" | "rd" | "th")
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
    Kind::Address.at(street::start_with_numbers(first)..tail::end(last))
}

/// The address at `at`, after a label.
pub(super) fn labelled(text: &str, at: usize, link: Link) -> Option<Finding> {
    let first = Word::at(text, at)?;
    let line =
        run(&text.as_bytes()[at..], MAX_LINE, |byte| !is_one_of(byte, b"\n\r\t;|\"<>={}[]_@`\\"));
    let (mut last, mut previous) = (first, first);
    let mut has_number = first.shape == Shape::Number;
    let mut has_name = first.shape == Shape::Capitalised && !first.is(Class::PRODUCT);
    let mut has_street = first.is(street::ANY_TYPE);
    let is_spoken = link == Link::Spoken;
    if first.shape == Shape::Mixed
        || first.as_str().starts_with("0x")
        || (is_spoken && !has_number && !has_name && !has_street)
    {
        return None;
    }
    for (gap, word) in first.following().take_while(|(_, word)| word.end <= at + line) {
        let is_next_label = word.right().starts_with(':')
            || (word.is(ANY_LABEL) && !word.is(street::ANY_TYPE | Class::TITLE) && gap != " ");
        let is_prose =
            is_spoken && word.shape == Shape::Lower && !word.is(Class::PARTICLE | street::ANY_TYPE);
        let ends_sentence = tail::ends_a_sentence(&previous, gap) && word.shape != Shape::Number;
        if is_next_label
            || is_prose
            || ends_sentence
            || gap.contains([':', '?', '!'])
            || gap == "."
                && word.shape != Shape::Number
                && !previous.is(Class::ABBREVIATION)
                && previous.end - previous.start > 1
        {
            break;
        }
        has_number |= word.shape == Shape::Number && gap != "." && word.end - word.start <= 6;
        has_name |= word.has_capital() && word.shape != Shape::Initial && !word.is(Class::PRODUCT);
        has_street |= word.is(street::ANY_TYPE) && (word.has_capital() || has_number);
        previous = word;
        if !word.is(Class::FUNCTION) || word.shape == Shape::Initial {
            last = word;
        }
    }
    let is_address = if is_spoken {
        has_number && has_name
    } else {
        u8::from(has_number) + u8::from(has_name) + u8::from(has_street) >= 2
    };
    let has_words = text[at..last.end].contains(' ');
    (is_address && has_words).then(|| Kind::Address.at(at..tail::end(&last)))
}
