//! What the text around a run of words says of it.

use super::candidate::Candidate;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word, in_word};

/// The most that [`points`] gives.
pub(super) const MOST_POINTS: i32 = 5;

/// Whether the word is part of an identifier, a path or an expression.
pub(super) fn is_code(word: &Word) -> bool {
    let follows_code = match word.left().as_bytes() {
        [.., b'_' | b'&' | b'`' | b'$' | b'#' | b'\\' | b'<'] | [.., b':', b':'] => true,
        [.., b'.' | b'/' | b'-' | b'@'] if word.shape != Shape::Capitalised => true,
        [.., b')' | b'a'..=b'z', b'.' | b'/'] => !word.is(Class::COMMON_NAME),
        [.., b'-' | b'=', b'>', b' '] => true,
        _ => word.left().ends_with(in_word),
    };
    follows_code || continues_as_code(word)
}

pub(super) fn continues_as_code(word: &Word) -> bool {
    match word.right().as_bytes() {
        [b'<', b'/' | b'b', ..] => false,
        [b'_' | b'(' | b'<' | b'[' | b'`' | b'=' | b'@', ..] => true,
        [b':', b':', ..] | [b' ', b'{' | b'=', ..] | [b'.', b'a'..=b'z', ..] => true,
        // The capital after `Mc` ends a part, and the whole word is read next.
        _ => word.right().starts_with(in_word),
    }
}

/// `Hospital Ramón y Cajal`, `Parkinson's disease`, `Baker Street`
pub(super) fn names_a_thing(first: &Word, last: &Word) -> bool {
    let before = first.previous().filter(|(gap, _)| matches!(*gap, " " | ". "));
    let is_thing_before = |(gap, word): (&str, Word)| {
        let is_proper = word.has_capital() || word.is(Class::FUNCTION | Class::SPANISH);
        is_proper
            && (gap == " " || word.is(Class::ABBREVIATION))
            && word.phrase(Class::THING_BEFORE) != Class::NONE
    };
    let after = match last.next() {
        Some(("'" | "’", s)) => s.next().filter(|(_, word)| {
            matches!(
                word.as_str(),
                "disease" | "syndrome" | "law" | "algorithm" | "theorem" | "method"
            )
        }),
        after => after,
    };
    let is_alone = first.start == last.start;
    let is_thing_after = |(gap, word): (&str, Word)| {
        gap == " " && word.is(Class::THING_AFTER) && (word.has_capital() || is_alone)
    };
    (first.is(Class::THING_BEFORE) && !is_alone && !first.is(Class::COMMON_NAME))
        || before.is_some_and(is_thing_before)
        || after.is_some_and(is_thing_after)
}

/// The evidence for or against a name in the words on either side.
pub(super) fn points(first: &Word, candidate: &Candidate) -> i32 {
    points_before(first, candidate) + points_after(candidate)
}

fn points_before(first: &Word, candidate: &Candidate) -> i32 {
    let starts_line = first.left().is_empty() || first.left().ends_with('\n');
    let fills_line =
        starts_line && candidate.last.right().chars().next().is_none_or(char::is_control);
    let line_points = i32::from(fills_line && candidate.words > 1);
    let Some((gap, word)) = first.previous() else { return line_points };
    let is_greeting =
        word.is(Class::FUNCTION) || word.is(Class::PERSON_BEFORE) && gap.starts_with(',');
    let is_adjacent =
        gap == " " || (is_greeting && gap.trim_matches([',', ' ', '\r', '\n']).is_empty());
    let is_alone = candidate.words == 1;
    match word.phrase(Class::PERSON_BEFORE | Class::ARTICLE) {
        class if is_adjacent && class.is(Class::PERSON_BEFORE) => {
            if matches!(word.as_str(), "with" | "by" | "con" | "called" | "named" | "call") {
                1
            } else {
                3
            }
        }
        _ if gap != " " => line_points,
        class if class.is(Class::ARTICLE) => {
            if is_alone {
                -3
            } else {
                -2
            }
        }
        // In a title, or the end of a longer proper noun.
        _ if is_alone
            && word.shape == Shape::Capitalised
            && !word.is(Class::FUNCTION)
            && !first.is(Class::COMMON_GIVEN) =>
        {
            -1
        }
        _ => 0,
    }
}

fn points_after(candidate: &Candidate) -> i32 {
    let last = &candidate.last;
    let Some((gap, word)) = last.next() else { return 0 };
    match gap {
        " <" | " (" if word.right().starts_with(['@', '.']) => 2,
        "'" | "’" if word.as_str() == "s" => 1,
        " " | ", " if word.is(Class::PERSON_AFTER) => 2,
        " " if word.shape == Shape::Lower
            && matches!(word.as_str(), "is" | "was" | "has" | "and" | "will") =>
        {
            1
        }
        " " if candidate.words == 1 && word.shape == Shape::Number => -1,
        _ => 0,
    }
}
