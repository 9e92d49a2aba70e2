//! Addresses of no known form, after a label.

use super::{ANY_TYPE, tail};
use crate::find::label::{ANY_LABEL, Link};
use crate::find::lexicon::Class;
use crate::find::spelling::{is_one_of, run};
use crate::find::word::{Shape, Word};
use crate::find::{Finding, Kind};

const MAX_LINE: usize = 160;

/// The address at `at`, after a label.
pub(crate) fn labelled(text: &str, at: usize, link: Link) -> Option<Finding> {
    let first = Word::at(text, at)?;
    if text[at..].starts_with("c/") {
        return super::from_street_type(&first);
    }
    let line =
        run(&text.as_bytes()[at..], MAX_LINE, |byte| !is_one_of(byte, b"\n\r\t;|\"<>={}[]_@`\\"));
    let (mut last, mut previous) = (first, first);
    let mut has_number = first.shape == Shape::Number;
    let mut has_name = first.shape == Shape::Capitalised && !first.is(Class::PRODUCT);
    let mut has_street = first.is(ANY_TYPE);
    let is_spoken = link == Link::Spoken;
    if first.shape == Shape::Mixed
        || first.as_str().starts_with("0x")
        || (is_spoken && !has_number && !has_name && !has_street)
    {
        return None;
    }
    for (gap, word) in first.following().take_while(|(_, word)| word.end <= at + line) {
        let is_next_label = word.right().starts_with(':')
            || (word.is(ANY_LABEL) && !word.is(ANY_TYPE | Class::TITLE) && gap != " ");
        let is_prose = is_spoken
            && word.shape == Shape::Lower
            && (!word.is(Class::PARTICLE | ANY_TYPE) || word.as_str() == "y");
        let ends_sentence = tail::ends_a_sentence(&previous, gap) && word.shape != Shape::Number;
        if is_next_label
            || is_prose
            || ends_sentence
            || gap.contains([':', '?', '!'])
            || gap.starts_with("  ")
            || gap == "."
                && word.shape != Shape::Number
                && !previous.is(Class::ABBREVIATION)
                && previous.end - previous.start > 1
        {
            break;
        }
        has_number |= word.shape == Shape::Number && gap != "." && word.end - word.start <= 6;
        has_name |= word.has_capital() && word.shape != Shape::Initial && !word.is(Class::PRODUCT);
        has_street |= word.is(ANY_TYPE)
            && (word.has_capital() || (has_number && !word.is(Class::STREET_AFTER_WEAK)));
        previous = word;
        if !word.is(Class::FUNCTION) || word.shape == Shape::Initial {
            last = word;
        }
    }
    let is_address = if is_spoken {
        has_name && (has_number || has_street)
    } else {
        u8::from(has_number) + u8::from(has_name) + u8::from(has_street) >= 2
    };
    let has_words = text[at..last.end].contains(' ');
    (is_address && has_words).then(|| Kind::Address.at(at..tail::end(&last)))
}
