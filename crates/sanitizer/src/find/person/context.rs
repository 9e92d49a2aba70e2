//! What the text around a run of words says of it.

use super::candidate::Candidate;
use crate::find::lexicon::Class;
use crate::find::spelling::is_one_of;
use crate::find::word::{Shape, Word};

/// The bounds of the points that the words on either side give.
const LEAST_POINTS: i32 = -4;
const MOST_ON_A_SIDE: i32 = 3;
pub(super) const MOST_POINTS: i32 = 2 * MOST_ON_A_SIDE;

/// The words on either side of a run, each with the gap that parts it from the run.
pub(super) struct Around<'t> {
    before: Option<(&'t str, Word<'t>)>,
    after: Option<(&'t str, Word<'t>)>,
}

impl<'t> Around<'t> {
    #[inline(always)]
    pub(super) fn of(first: &Word<'t>, last: &Word<'t>) -> Self {
        Self { before: first.previous(), after: last.next() }
    }
}

/// `Hospital Ramón y Cajal`, `Parkinson's disease`, `Baker Street`
#[inline(never)]
pub(super) fn names_a_thing(first: &Word, last: &Word, around: &Around) -> bool {
    let before = around.before.filter(|(gap, _)| matches!(*gap, " " | ". "));
    let is_thing_before = |(gap, word): (&str, Word)| {
        let is_proper = word.has_capital() || word.is(Class::FUNCTION | Class::SPANISH);
        is_proper
            && (gap == " " || word.is(Class::ABBREVIATION))
            && word.phrase(Class::THING_BEFORE) != Class::NONE
    };
    let after = match around.after {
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
    (first.is(Class::THING_BEFORE) && !is_alone && !first.is(Class::COMMON_GIVEN))
        || (!is_alone && first.class_through(last).is(Class::PLACE | Class::PRODUCT))
        || before.is_some_and(is_thing_before)
        || after.is_some_and(is_thing_after)
}

/// What is around the candidate, if it adds the points that are `lacking`.
#[inline(always)]
pub(super) fn vouching<'t>(
    first: &Word<'t>,
    candidate: &Candidate<'t>,
    lacking: i32,
) -> Option<Around<'t>> {
    if lacking <= LEAST_POINTS {
        return Some(Around::of(first, &candidate.last));
    }
    let after = candidate.after;
    let lacking = lacking - after.map_or(0, |(gap, word)| points_after(candidate, gap, &word));
    if lacking > MOST_ON_A_SIDE {
        return None;
    }
    let around = Around { before: first.previous(), after };
    (points_on_the_left(first, candidate, &around) >= lacking).then_some(around)
}

fn points_on_the_left(first: &Word, candidate: &Candidate, around: &Around) -> i32 {
    let fills_line = (first.left().is_empty() || first.left().ends_with('\n'))
        && candidate.last.right().chars().next().is_none_or(char::is_control);
    let before = around.before.map_or(0, |(gap, word)| points_before(&word, gap, first, candidate));
    let signs_off = first.left().ends_with("— ")
        && candidate.last.right().trim_start_matches('\r').chars().next().is_none_or(|c| c == '\n');
    let before = if signs_off { before.max(2) } else { before };
    before.max(if fills_line && candidate.words > 1 { 1 } else { before })
}

fn points_before(word: &Word, gap: &str, first: &Word, candidate: &Candidate) -> i32 {
    let is_alone = candidate.words == 1;
    let is_greeting = word.is(Class::FUNCTION) || gap.starts_with(',');
    let is_adjacent =
        gap == " " || (is_greeting && gap.bytes().all(|byte| is_one_of(byte, b", \r\n")));
    if is_adjacent && word.phrase(Class::PERSON_BEFORE) != Class::NONE {
        let is_vague = matches!(word.as_str(), "with" | "by" | "con" | "called" | "named" | "call");
        return if is_vague { 1 } else { 3 };
    }
    match word.shape {
        _ if gap != " " && gap != ", " => 0,
        // In Spanish `a` is no article, and comes before people.
        _ if word.as_str() == "a"
            && word
                .previous()
                .is_some_and(|(_, verb)| !verb.is(Class::ENGLISH) && verb.is_ordinary()) =>
        {
            if first.is(Class::PLACE | Class::ORDINARY) { 0 } else { 3 }
        }
        // `loop in Kofi`
        _ if word.as_str() == "in"
            && first.is(Class::ANY_GIVEN)
            && !first.is(Class::PLACE | Class::ORDINARY) =>
        {
            -1
        }
        _ if gap == " " && word.is(Class::ARTICLE) => -2 - i32::from(is_alone),
        _ if is_alone && first.is(Class::PLACE) && word.is(Class::PLACE_BEFORE | Class::PLACE) => {
            -2
        }
        // In a heading, or at the end of a longer proper noun.
        Shape::Upper
            if first.shape == Shape::Upper && (is_alone || !first.is(Class::COMMON_GIVEN)) =>
        {
            -4
        }
        Shape::Capitalised if is_alone && gap == " " && !word.is(Class::FUNCTION) => {
            -i32::from(!first.is(Class::COMMON_GIVEN))
        }
        // Only the capital in the middle of a sentence tells `Mark` from `mark`.
        _ if is_alone
            && first.shape == Shape::Capitalised
            && first.is(Class::ANY_GIVEN)
            && (word.shape == Shape::Lower || word.is(Class::FUNCTION)) =>
        {
            i32::from(!first.is(Class::CALENDAR | Class::PRODUCT))
        }
        _ => 0,
    }
}

/// `Clara` and `Rosa` are everyday words only in Spanish.
fn is_spanish_word_in_english(name: &Word, next: &Word) -> bool {
    let is_english =
        next.is(Class::ENGLISH) && next.shape == Shape::Lower && next.end - next.start > 3;
    is_english
        && name.is(Class::AMBIGUOUS)
        && name.is(Class::COMMON_GIVEN)
        && !name.is(Class::ENGLISH)
}

/// The word after the comma in `Chip Wood, our driver` or `Sunny Bright, MD`.
fn describes_a_person(word: &Word) -> bool {
    word.is(Class::APPOSITION) || (word.is(Class::ROLE_LABEL) && word.shape == Shape::Lower)
}

fn points_after(candidate: &Candidate, gap: &str, word: &Word) -> i32 {
    let last = &candidate.last;
    let is_name = |word: &Word| {
        word.shape == Shape::Capitalised
            && word.is(Class::COMMON_NAME)
            && !word.is(Class::PRODUCT | Class::CALENDAR | Class::PLACE)
    };
    // A product is the subject of a verb as often as a person is, so it takes a listed name.
    let listed = 1 + i32::from(
        last.is(Class::ANY_NAME) && !last.is(Class::PLACE | Class::PRODUCT | Class::CALENDAR),
    );
    match (gap, word.as_str()) {
        (" <" | " (", _) if word.right().starts_with(['@', '.']) => 2,
        (", " | " (", _) if candidate.words > 1 && describes_a_person(word) => 3,
        _ if last.shape != Shape::Capitalised => 0,
        ("'" | "’", "s") => listed,
        (" " | ", ", _) if word.is(Class::PERSON_AFTER) => 3,
        (" ", _) if is_spanish_word_in_english(last, word) => 3,
        (
            " ",
            "is" | "was" | "has" | "had" | "will" | "never" | "just" | "also" | "did" | "sent",
        ) => listed,
        (" ", verb) if word.shape == Shape::Lower && verb.ends_with("ed") => listed,
        (" ", "and" | "y")
            if !last.is(Class::PLACE) && word.next().is_some_and(|(_, other)| is_name(&other)) =>
        {
            1 + listed
        }
        (", ", _) if is_name(word) => listed,
        (" ", _) if candidate.words == 1 && word.shape == Shape::Number => -1,
        // Somebody is spoken to, or speaks.
        (", ", "can" | "could" | "please" | "thanks") if candidate.words == 1 => 3,
        // A speaker in a transcript.
        (": ", _) if follows_a_time(last) && !last.is(Class::ORDINARY) => 3,
        (": ", _) if last.left().ends_with('\n') || last.left().ends_with("] ") => listed,
        (", " | ": ", _) if word.is(Class::FUNCTION) => 1,
        _ => 0,
    }
}

/// `[10:03] Torvald`
pub(super) fn follows_a_time(word: &Word) -> bool {
    matches!(word.bytes_before(), [.., b':', _, _, b']', b' '] | [.., b'M', b']', b' '])
}
