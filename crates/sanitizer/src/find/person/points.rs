//! What the lists say of one word of a name.

use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

const SURNAME_ENDINGS: [&str; 24] = [
    "ová", "ova", "eva", "ov", "ev", "vich", "vić", "ić", "ski", "ska", "sky", "czyk", "enko",
    "escu", "sson", "sen", "dóttir", "nen", "berg", "poulos", "oglu", "yan", "shvili", "ez",
];

pub(super) fn as_first(word: &Word) -> i32 {
    match word.is_ordinary() {
        true if word.is(Class::PRODUCT | Class::CALENDAR) && !word.is(Class::ANY_GIVEN) => -2,
        true if word.shape == Shape::Lower => {
            if word.is(Class::COMMON_GIVEN) {
                0
            } else {
                -2
            }
        }
        true if word.is(Class::COMMON_GIVEN) => 3,
        true if word.is(Class::COMMON_SURNAME) => 2,
        true if word.is(Class::ANY_GIVEN) => 1 + i32::from(!word.is(Class::ENGLISH)),
        true if word.is(Class::SURNAME) => 0,
        true => -3,
        false if word.is(Class::COMMON_GIVEN) => 6,
        false if word.is(Class::COMMON_SURNAME) => 5,
        false if word.is(Class::PLACE) => 1 + i32::from(word.is(Class::ANY_NAME)),
        false if word.is(Class::GIVEN) => (word.end - word.start).clamp(3, 5) as i32 + 1,
        false if word.is(Class::SURNAME) || ends_like_a_surname(word) => 4,
        false => 2 + i32::from(word.end - word.start > 3),
    }
}

pub(super) fn as_later(word: &Word) -> i32 {
    match word.is_ordinary() {
        true if word.is(Class::COMMON_SURNAME) => 3,
        true if word.is(Class::ANY_NAME) => 1,
        true => 0,
        false if word.is(Class::COMMON_NAME) => 5,
        false if word.is(Class::ANY_NAME) || ends_like_a_surname(word) => 4,
        false if word.is(Class::PLACE) => 1,
        false => 3,
    }
}

pub(super) fn ends_like_a_surname(word: &Word) -> bool {
    let name = word.as_str();
    // Letters that neither English nor Spanish has mostly come in names.
    let is_foreign = name.bytes().any(|byte| matches!(byte, 0xc4 | 0xc5 | 0xe1));
    is_foreign
        || name.starts_with("Mc")
        || (name.len() > 5 && SURNAME_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

/// `Databricks`, `Lakehouse`: in no list, and made of two English words.
pub(super) fn is_coined(word: &Word) -> bool {
    let name = word.as_str().strip_suffix('s').unwrap_or(word.as_str());
    let is_english = |part| Class::of(part).is(Class::ENGLISH);
    let mut cuts = (4..name.len().saturating_sub(2)).filter_map(|at| name.split_at_checked(at));
    word.class == Class::NONE && cuts.any(|(head, tail)| is_english(head) && is_english(tail))
}
