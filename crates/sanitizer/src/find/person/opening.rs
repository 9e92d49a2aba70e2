//! Cheap tests of the word that would open a name.

use super::context::follows_a_time;
use super::points::ends_like_a_surname;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

/// A test that is cheap enough for every capitalised word.
pub(super) fn may_start_with(word: &Word) -> bool {
    let (is_name, is_ordinary) = (word.is(Class::ANY_NAME), word.is(Class::ORDINARY));
    let allow = |shape: Shape, condition: bool| u8::from(condition) << shape as u8;
    // A `match` would be a jump that the processor cannot foresee.
    let shapes =
        allow(Shape::Capitalised, !word.is(Class::PERSON_BEFORE) & (is_name | !is_ordinary))
            | allow(Shape::Upper, is_name)
            | allow(Shape::Lower, word.is(Class::COMMON_GIVEN) & !is_ordinary);
    shapes & allow(word.shape, true) != 0
        || (word.shape == Shape::Initial && word.right().starts_with(['.', '\'', '’', 'ª']))
}

/// Whether the word is too weak to be a name alone, and nothing that could help stands by it.
#[inline(never)]
pub(super) fn is_hopeless(word: &Word) -> bool {
    let capital_follows = match word.bytes_after() {
        [b',' | b'.', b' ', next, ..] => next.is_ascii_uppercase(),
        [b' ' | b'-' | b'.' | b'\'' | 0xe2, next, ..] => matches!(next, b'A'..=b'Z' | 0x80..),
        _ => false,
    };
    let is_introduced = || {
        word.previous()
            .is_some_and(|(_, before)| before.is(Class::PERSON_BEFORE | Class::PHRASE_END))
    };
    let is_a_subject =
        || word.next().is_some_and(|(gap, next)| gap == ", " || next.is(Class::PERSON_AFTER));
    match word.shape {
        _ if capital_follows && !(word.is(Class::CALENDAR) && word.right().starts_with('.')) => {
            false
        }
        // `in March`, `by the end of June`
        _ if word.is(Class::CALENDAR)
            && [" in ", " of ", " on ", " en ", " de "]
                .iter()
                .any(|before| word.left().ends_with(before)) =>
        {
            true
        }
        _ if word.is(Class::COMMON_NAME) => false,
        Shape::Capitalised if word.is(Class::ORDINARY) => true,
        Shape::Capitalised if word.is(Class::ANY_NAME) => false,
        Shape::Capitalised => {
            word.is_ordinary()
                || !(ends_like_a_surname(word)
                    || is_introduced()
                    || is_a_subject()
                    || follows_a_time(word))
        }
        _ => true,
    }
}
