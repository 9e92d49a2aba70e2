//! Street lines of no known form, which are read backwards from the postcode after them.

use std::iter::successors;

use super::tail::{ends_a_sentence, is_zip};
use super::{ANY_TYPE, is_house_number, is_year};
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

const MAX_WORDS: usize = 12;

/// The last word of the postcode that starts with `number`, if a town or a state stands by it.
pub(super) fn postcode<'t>(number: &Word<'t>) -> Option<Word<'t>> {
    let len = |word: &Word| word.end - word.start;
    let may_go_on = matches!(number.bytes_after(), [b' ' | b'-', b'0'..=b'9', ..]);
    let last = match (len(number), may_go_on.then(|| number.next()).flatten()) {
        (2..=5, Some(("-", more))) if more.shape == Shape::Number && len(&more) >= 3 => more,
        (3, Some((" ", more))) if more.shape == Shape::Number && len(&more) == 2 => more,
        (4..=7, _) => *number,
        _ => return None,
    };

    let (gap, before) = number.previous()?;
    let follows_region = before.has_capital()
        && (before.is(Class::PLACE)
            || (len(number) > 4 && !before.is_ordinary() && before.left().ends_with(", "))
            || (before.shape == Shape::Upper && before.is(Class::STATE)));
    let starts_town = gap.contains([',', '\n'])
        && last.next().is_some_and(|(gap, town)| {
            gap == " " && town.has_capital() && !town.is(Class::ENGLISH | Class::PRODUCT)
        });
    (!is_year(number) && (starts_town || (follows_region && (is_zip(number) || gap.len() <= 2))))
        .then_some(last)
}

/// The first word of the street line that stands a few words before `postcode`.
pub(super) fn first_word<'t>(postcode: &Word<'t>) -> Option<Word<'t>> {
    numbered_line(postcode).or_else(|| named_line(postcode))
}

/// `Rose Cottage, Mill Lane, Telford`: no number, but a type of street after a name.
fn named_line<'t>(postcode: &Word<'t>) -> Option<Word<'t>> {
    let words = successors(postcode.previous(), |(_, word)| word.previous()).take(MAX_WORDS);
    let mut names =
        words.take_while(|(gap, word)| word.has_capital() && may_be_in_address(word, gap));
    names.find(|(gap, word)| {
        gap.contains([',', '\n'])
            && (word.is(Class::STREET_AFTER | Class::STREET_AFTER_WEAK)
                || matches!(word.as_str(), "End" | "House" | "Cottage" | "Farm"))
    })?;
    names.take_while(|(gap, _)| !gap.contains('\n')).last().map(|(_, word)| word)
}

fn numbered_line<'t>(postcode: &Word<'t>) -> Option<Word<'t>> {
    let mut words = successors(postcode.previous(), |(_, word)| word.previous()).take(MAX_WORDS);
    let (mut after, mut is_parted) = (*postcode, false);
    let (gap, house) = loop {
        let (gap, word) = words.next().filter(|(gap, word)| may_be_in_address(word, gap))?;
        is_parted |= gap.contains([',', '\n']);
        if word.shape == Shape::Number {
            break (gap, word);
        }
        after = word;
    };
    if !is_parted || house.end - house.start > 5 || !is_house_number(house.as_str()) {
        return None;
    }
    // `9 Kelly Key`, `3, rue Guérin`
    let is_name = |word: &Word| word.shape == Shape::Capitalised || word.is(Class::STREET_BEFORE);
    if (is_name(&after) || matches!(after.as_str(), "N" | "S" | "E" | "W"))
        && (gap == " " || after.is(Class::STREET_BEFORE))
    {
        return Some(house);
    }
    // `Pod zidom 3a`
    let mut first = None;
    for (index, (gap, word)) in words.take(5).enumerate() {
        let is_joined = matches!(gap, " " | "-" | ". ") || (index == 0 && gap == ", ");
        if !is_joined
            || !may_be_in_address(&word, gap)
            || (index == 0 && word.is(Class::ENGLISH) && !word.is(ANY_TYPE | Class::UNIT))
        {
            break;
        }
        if is_name(&word) {
            first = Some(word);
        }
    }
    first.or((gap == ", " && is_name(&after)).then_some(house))
}

/// Whether `word`, with the `gap` after it, may be part of an address.
fn may_be_in_address(word: &Word, gap: &str) -> bool {
    let is_plain = gap.len() <= 4
        && gap.chars().all(|c| matches!(c, ' ' | ',' | '.' | '-' | '/' | '#' | '\r' | '\n'));
    let fits = match word.shape {
        Shape::Number | Shape::Initial => true,
        Shape::Upper => !word.is(Class::PRODUCT),
        Shape::Capitalised => {
            !word.is(Class::PRODUCT | Class::CALENDAR | Class::FUNCTION)
                || word.is(Class::PARTICLE | Class::COMMON_GIVEN)
        }
        Shape::Lower => word.is(Class::PARTICLE | ANY_TYPE) || !word.is_ordinary(),
        Shape::Mixed => false,
    };
    is_plain
        && fits
        && !gap.contains("\n\n")
        && (word.shape == Shape::Number || !ends_a_sentence(word, gap))
}
