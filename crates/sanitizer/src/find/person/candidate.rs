//! A run of words that could be a name.

use super::points;
use crate::find::label::ANY_LABEL;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

const MAX_WORDS: usize = 9;
const NEVER_IN_A_NAME: Class = Class::union(&[Class::FUNCTION, Class::TITLE]);
/// These end a name unless they are common ones.
pub(super) const STARTS_SOMETHING_ELSE: Class = Class::union(&[
    Class::THING_BEFORE,
    Class::THING_AFTER,
    Class::STREET_BEFORE,
    Class::PRODUCT,
    Class::CALENDAR,
    Class::UNIT,
    ANY_LABEL,
]);

pub(super) struct Candidate<'t> {
    pub(super) last: Word<'t>,
    /// The gap after the last word, and the word after that.
    pub(super) after: Option<(&'t str, Word<'t>)>,
    /// The count of words, less initials and particles.
    pub(super) words: usize,
    pub(super) points: i32,
}

impl<'t> Candidate<'t> {
    /// The longest run from `first`. Where a name `is_expected`, less is asked of its words.
    pub(super) fn starting_with(first: &Word<'t>, is_expected: bool) -> Option<Self> {
        let is_initial = first.shape == Shape::Initial;
        let is_word = !matches!(first.shape, Shape::Number | Shape::Mixed);
        let is_particle = is_expected && first.is(Class::PARTICLE);
        if !is_word || (first.is(NEVER_IN_A_NAME) && !is_initial && !is_particle) {
            return None;
        }
        let mut run = Self { last: *first, after: first.next(), words: 0, points: 0 };
        if !is_initial && !first.is(NEVER_IN_A_NAME) {
            (run.words, run.points) = (1, points::as_first(first));
        }
        let (mut previous, mut has_initial, mut best_later) = (*first, is_initial, 0);
        let mut next = run.after;
        for _ in 0..MAX_WORDS {
            let Some((gap, word)) = next else { break };
            let is_inverted =
                gap == ", " && run.words <= 2 && run.is_inverted(first, &word, is_expected);
            if !joins(&previous, gap) && !is_inverted && !is_wrapped(&previous, gap, &word) {
                break;
            }
            previous = word;
            if is_initial_after(first, &word) {
                has_initial = true;
            } else if word.is(Class::PARTICLE) && (!word.has_capital() || word.is(Class::FUNCTION))
            {
                // `y` joins two people more often than two surnames.
                if word.as_str() == "y" {
                    break;
                }
            } else if run.continues_with(first, &word, gap, is_expected) {
                best_later = best_later.max(points::as_later(&word));
                (run.last, run.words) = (word, run.words + 1);
            } else if gap != "." || word.as_str() != "a" {
                break;
            }
            next = word.next();
            if run.last.start == word.start {
                run.after = next;
            }
        }
        // `Nkechi O.`
        let ends_with_initial = matches!(run.last.bytes_after(), [b' ', b'A'..=b'Z', b'.', ..])
            && !first.is(Class::ORDINARY);
        let has_initial = has_initial && (is_initial || run.words > 1 || ends_with_initial);
        // `J. Vandersloot`
        run.points += i32::from(
            is_initial
                && first.right().starts_with(". ")
                && first.left().ends_with(' ')
                && run.last.class == Class::NONE,
        );
        run.points += best_later + if has_initial { 2 } else { 0 };
        run.points -= run.doubt(first);
        (run.words > 0).then_some(run)
    }

    /// `Smith, John`
    fn is_inverted(&self, first: &Word, word: &Word, is_expected: bool) -> bool {
        let is_surname = (first.is(Class::COMMON_SURNAME)
            || (first.is(Class::SURNAME) && !first.is(Class::ORDINARY)))
            && !first.is(Class::COMMON_GIVEN | Class::PLACE);
        let ends_there =
            || word.next().is_none_or(|(gap, next)| gap != " " || next.shape != word.shape);
        let is_set_apart =
            is_expected || first.shape == Shape::Upper || first.left().ends_with('"');
        let has_mailbox = word.right().starts_with(" <") && !first.is(Class::ANY_GIVEN);
        (word.is(Class::COMMON_GIVEN) || (word.is(Class::GIVEN) && is_set_apart) || has_mailbox)
            && word.shape == first.shape
            && !word.is(Class::ORDINARY)
            && (is_expected
                || (has_mailbox && self.words == 1)
                || (is_surname && (self.words == 1 || first.shape == Shape::Upper) && ends_there()))
    }

    fn continues_with(&self, first: &Word, word: &Word, gap: &str, is_expected: bool) -> bool {
        // `Kim Min-jun`
        if gap == "-" && word.shape == Shape::Lower && first.shape == Shape::Capitalised {
            let is_syllable = word.end - word.start <= 3 && !word.is(Class::FUNCTION);
            return (self.words > 1
                && (!word.is(Class::ENGLISH)
                    || (is_syllable && self.last.end - self.last.start <= 3)))
                || ((is_syllable || !word.is_ordinary())
                    && first.is(Class::ANY_NAME)
                    && !first.is(Class::ENGLISH));
        }
        let fits_case = match (first.shape, word.shape) {
            (Shape::Lower, Shape::Lower) => {
                let is_plain =
                    !word.is(Class::ORDINARY) && (word.is(Class::ANY_NAME) || is_expected);
                is_plain || (word.is(Class::COMMON_SURNAME) && !word.is(Class::FUNCTION))
            }
            (Shape::Upper | Shape::Initial, Shape::Upper) => true,
            (_, Shape::Upper) => word.is(Class::ANY_SURNAME) && word.end - word.start > 3,
            (Shape::Lower, Shape::Capitalised) => is_expected,
            (_, shape) => shape == Shape::Capitalised,
        };
        let is_common = word.is(Class::COMMON_NAME);
        let is_saint = word.is(Class::THING_BEFORE) && word.as_str().starts_with("San");
        if !fits_case
            || word.is(NEVER_IN_A_NAME)
            || (word.is(STARTS_SOMETHING_ELSE) && !is_common && !is_saint)
        {
            return false;
        }
        let follows_particle = word.start > self.last.end + gap.len() && self.words > 0;
        let is_first_surname = self.words <= 1 && !follows_particle;
        is_common
            || !word.is_ordinary()
            || gap == "-"
            || (gap == ". " && self.words == 1 && self.points >= 4)
            || (word.is(Class::ANY_NAME) && (!follows_particle || is_expected))
            || (is_first_surname && self.points >= 6 && !word.is(Class::ENGLISH))
            || (is_expected && word.is(Class::SPANISH) && !word.right().starts_with(':'))
            || (word.is(Class::SPANISH)
                && word.next().is_some_and(|(gap, next)| {
                    gap == " "
                        && next.shape == word.shape
                        && next.is(Class::COMMON_SURNAME)
                        && !next.is(Class::ORDINARY)
                }))
    }

    /// What speaks against the run as a whole.
    fn doubt(&self, first: &Word) -> i32 {
        let whole = &first.text[first.start..self.last.end];
        match (self.words, first.shape) {
            (1, _) if self.last.start != first.start => 0,
            (1, Shape::Upper) => 3,
            (1, Shape::Lower) => 1 + 2 * i32::from(whole.len() <= 3),
            (1, _) => i32::from(whole.len() <= 2) * 2 + i32::from(first.is(Class::PLACE)),

            // `Mueller-Hinton` is named after two people, and `Mei-Ling` is one.
            _ if !whole.contains(' ') && !first.is(Class::COMMON_GIVEN) => {
                if first.is(Class::GIVEN) && whole.len() <= 9 { 2 } else { 5 }
            }
            (_, Shape::Lower) => 1,
            _ => 0,
        }
    }
}

fn is_initial_after(first: &Word, word: &Word) -> bool {
    match word.as_str() {
        "I" => word.right().starts_with('.'),
        "y" | "a" | "s" | "o" | "e" | "i" => false,
        letter => {
            word.shape == Shape::Initial
                || (first.shape == Shape::Lower && word.shape == Shape::Lower && letter.len() == 1)
        }
    }
}

/// Whether a line was broken between a given name and a surname.
fn is_wrapped(given: &Word, gap: &str, surname: &Word) -> bool {
    gap.trim_matches([' ', '\r']) == "\n"
        && given.is(Class::ANY_GIVEN)
        && given.previous().is_some_and(|(gap, before)| {
            gap == ", " || (gap == " " && before.shape == Shape::Lower)
        })
        && !surname.is(Class::COMMON_GIVEN)
        && !surname.is_ordinary()
        && !surname.right().starts_with(':')
}

fn joins(previous: &Word, gap: &str) -> bool {
    match gap {
        " " | "-" => true,
        "  " => previous.is(Class::COMMON_GIVEN),
        "." | ". " | "ª " | ".ª " => previous.shape == Shape::Initial,
        "'" | "’" => previous.end - previous.start == 1,
        _ => false,
    }
}
