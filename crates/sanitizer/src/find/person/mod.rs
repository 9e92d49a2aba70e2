//! People's names.
//!
//! A run of capitalised words is a name when the evidence adds up: what the lists say of its words
//! ([`points`]), and what stands around it ([`context`]).

mod candidate;
mod code;
mod context;
mod cue;
mod opening;
mod points;
mod recent;

use super::label::Link;
use super::lexicon::Class;
use super::word::{Shape, Word};
use super::{Finding, Kind};
use candidate::Candidate;
use context::Around;
use recent::Recent;

/// The points that make a name. A common given name has them alone.
const ENOUGH: i32 = 6;

/// What a label adds to the evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Expectation {
    /// `name:`
    Possible = 2,
    /// `patient:`
    Likely = 4,
    /// `surname:`, `Mrs`
    Certain = 6,
}

/// Reads the names of one text, in order.
#[derive(Default)]
pub(super) struct Names {
    done: usize,
    pub(super) recent: Recent,
}

impl Names {
    /// The name that starts with `part`, which for `McAllister` is just `Mc`.
    pub(super) fn read(&mut self, part: &Word) -> Option<Finding> {
        let whole;
        let first = if part.is(Class::NAME_PREFIX) {
            whole = Word::at(part.text, part.start)?;
            &whole
        } else {
            part
        };
        (first.start >= self.done && opening::may_start_with(first))
            .then(|| self.read_from(first))?
    }

    #[inline(never)]
    fn read_from(&mut self, first: &Word) -> Option<Finding> {
        if code::surrounds(first) {
            return None;
        }
        let is_known = first.has_capital() && self.recent.has(first);
        let is_listed = self.done > 0
            && matches!(
                &first.text[self.done..first.start],
                ", " | " and " | ", and " | " y " | " & "
            );
        if !is_known && !is_listed && opening::is_hopeless(first) {
            return None;
        }
        let candidate = Candidate::starting_with(first, false)?;
        let points = candidate.points
            + if is_known { 4 } else { 3 * i32::from(is_listed && !first.is(Class::PLACE)) };
        // The hyphen of `Kim Min-jun` is not that of an option.
        let ends_in_code = if candidate.words > 2 && candidate.last.left().ends_with('-') {
            code::follows(&candidate.last)
        } else {
            code::surrounds(&candidate.last)
        };
        if points + context::MOST_POINTS < ENOUGH || ends_in_code {
            return None;
        }
        let around = context::vouching(first, &candidate, ENOUGH - points)?;
        let is_brand = points::is_coined(first)
            || (!first.is(Class::ANY_NAME) && points::is_coined(&candidate.last));
        if (is_brand && !is_known) || context::names_a_thing(first, &candidate.last, &around) {
            self.done = candidate.last.end;
            return None;
        }
        let span = first.start..candidate.last.end;
        self.done = span.end;
        if candidate.words > 1 {
            self.recent.add(first.text, span.clone());
        }
        Some(Kind::Person.at(span))
    }

    /// The name after a word such as `hi` or `ask`.
    #[inline(never)]
    pub(super) fn read_after_cue(&mut self, cue: &Word) -> Option<Finding> {
        let (first, last) = cue::name_after(cue).filter(|(_, last)| !code::follows(last))?;
        self.recent.add(cue.text, first.start..last.end);
        Some(Kind::Person.at(first.start..last.end))
    }
}

/// The name at `at`, after a label.
pub(super) fn labelled(
    text: &str,
    at: usize,
    expected: Expectation,
    link: Link,
) -> Option<Finding> {
    let mut first = Word::at(text, at)?;
    if first.is(Class::TITLE) {
        // The title is a label of its own.
        first = first.next().filter(|_| link == Link::Enclosed)?.1;
    }
    let is_certain = expected == Expectation::Certain;
    if is_certain && link == Link::Enclosed && is_only_a_name(&text[at..]) {
        return Some(Kind::Person.at(at..text.len()));
    }
    let is_variable = first.shape == Shape::Lower
        && !first.is(Class::ANY_NAME | Class::PARTICLE)
        && !["is ", "llamo "].iter().any(|verb| first.left().ends_with(verb));
    if is_variable {
        return None;
    }
    let is_expected = expected != Expectation::Possible && (is_certain || link != Link::Spoken);
    let candidate = Candidate::starting_with(&first, is_expected)?;
    let last = candidate.last;
    let is_next_label = last.right().starts_with(':') && last.is_ordinary();
    // Any word may be a surname, but `Doctor Visit` and `Miss Rate` are headings.
    let is_any_word = is_certain
        && first.shape == Shape::Capitalised
        && !first.is(candidate::STARTS_SOMETHING_ELSE)
        && (link == Link::Assigned || first.is(Class::SPANISH));
    let is_name = (candidate.points + expected as i32 >= ENOUGH || is_any_word)
        && !(is_next_label || code::follows(&last))
        && (is_certain || !context::names_a_thing(&first, &last, &Around::of(&first, &last)));
    is_name.then(|| Kind::Person.at(first.start..last.end))
}

fn is_only_a_name(value: &str) -> bool {
    let in_name = |c: char| c.is_alphabetic() || matches!(c, ' ' | '-' | '\'' | '’' | '.' | ',');
    let is_description = Class::PRODUCT | Class::PERSON_LABEL | Class::NAME_LABEL;
    value.len() <= 60
        && value.chars().all(in_name)
        && !value.split([' ', '.']).any(|word| Class::of(word).is(is_description))
}
