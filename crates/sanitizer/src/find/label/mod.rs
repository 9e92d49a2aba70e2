//! Values that are known by what stands before them: `dob: 3/4/85`, `my password is hunter2`.

mod answer;
mod link;
mod outlook;
mod sign;
pub(super) mod sql;
pub(super) mod table;

use std::ops::Range;

use super::edges::part_before;
use super::lexicon::Class;
use super::person::{self, Expectation};
use super::scan::typography;
use super::word::Word;
use super::{Finding, Kind, address, number, secret};

pub(super) use link::Link;
pub(super) use outlook::may_lead;

const OF_NUMBERS: Class = Class::union(&[
    Class::PIN_LABEL,
    Class::POSTCODE_LABEL,
    Class::COORDINATES_LABEL,
    Class::PHONE_LABEL,
    Class::PHONE_CUE,
    Class::CARD_LABEL,
    Class::IP_LABEL,
    Class::BIRTH_LABEL,
    Class::ID_LABEL,
    Class::REFERENCE_LABEL,
]);
const OF_SECRETS: Class =
    Class::union(&[Class::PASSWORD_LABEL, Class::SECRET_LABEL, Class::KEY_LABEL]);
const OF_PEOPLE: Class =
    Class::union(&[Class::TITLE, Class::PERSON_LABEL, Class::ROLE_LABEL, Class::NAME_LABEL]);
const OF_PLACES: Class = Class::union(&[Class::ADDRESS_LABEL, Class::ADDRESS_CUE]);
/// What a person is asked for.
const ASKED: Class =
    Class::union(&[OF_NUMBERS, Class::PASSWORD_LABEL, Class::PERSON_LABEL, Class::ADDRESS_LABEL]);
pub(super) const ANY_LABEL: Class = Class::union(&[OF_NUMBERS, OF_SECRETS, OF_PEOPLE, OF_PLACES]);
pub(super) const ENDS_A_LABEL: Class = Class::union(&[ANY_LABEL, Class::PHRASE_END]);

/// What a label says its value may be. `patient` stands before both names and numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Label(Class);

impl Label {
    pub(super) fn ending_with(word: &Word) -> Option<Self> {
        let class = word.phrase(ANY_LABEL | Class::HARMLESS);
        class.is(ANY_LABEL).then_some(Self(class))
    }

    /// The label that an object's key or a column's heading is.
    pub(super) fn of_key(key: &str) -> Option<Self> {
        let key = key.trim_end_matches(|c: char| !c.is_alphabetic());
        let last = Word::part_at(key, part_before(key, key.len())?)?;
        let owner = || Self::ending_with(&Word::part_at(key, part_before(key, last.start)?)?);
        // In Spanish the head comes first: `telefono_contacto`.
        let head = || Self::ending_with(&Word::part_at(key, 0).filter(|w| w.is(Class::SPANISH))?);
        match Self::ending_with(&last) {
            None if last.is(Class::NUMBER_WORD) => owner()?.only(OF_NUMBERS),
            None if last.is(Class::FILLER) => {
                owner()?.only(OF_PLACES | OF_SECRETS | Class::BIRTH_LABEL)
            }
            None => head()?.only(Class::PHONE_LABEL | Class::ADDRESS_LABEL),
            Some(label) => Some(head().map_or(label, |head| Self(head.0 | label.0))),
        }
    }

    fn only(self, classes: Class) -> Option<Self> {
        self.0.is(classes).then_some(Self(self.0.only(classes)))
    }

    /// The value after the label that ends with `word`.
    #[inline(never)]
    pub(super) fn read_after(self, word: &Word) -> Option<Finding> {
        if outlook::lacks_digits(word, self.0) {
            return None;
        }
        let argument = || secret::argument(word, self.0);
        let answer = || self.only(ASKED)?.read(word.text, answer::start(word)?, Link::Spoken);
        self.read_linked(word).or_else(argument).or_else(answer)
    }

    fn read_linked(self, word: &Word) -> Option<Finding> {
        let lead = link::follow(word, self.0)?;
        let mut label = if lead.names_a_number { self.only(OF_NUMBERS)? } else { self };
        // `Name:` heads a line of a form, where `name:` is as often a key in a program.
        if label.0.is(Class::NAME_LABEL)
            && word.has_capital()
            && word.previous().is_none_or(|(gap, _)| gap.len() > 1 || gap == "\n")
        {
            label.0 = label.0 | Class::ROLE_LABEL;
        }
        label.read(&word.text[..lead.limit], lead.start, lead.link)
    }

    /// The value in a cell or a string of its own.
    pub(super) fn read_whole(self, text: &str, span: Range<usize>) -> Option<Finding> {
        let Some(plain) = typography::plain(text, span.clone()) else {
            return self.read_trimmed(text, span);
        };
        let mut found = Vec::new();
        plain.read(&mut found, |text, found| found.extend(self.read_trimmed(text, 0..text.len())));
        found.pop()
    }

    fn read_trimmed(self, text: &str, span: Range<usize>) -> Option<Finding> {
        let value = text[span.clone()].trim_start();
        let start = span.end - value.len();
        self.read(&text[..start + value.trim_end().len()], start, Link::Enclosed)
    }

    fn read(self, text: &str, at: usize, link: Link) -> Option<Finding> {
        let is = |classes| self.0.is(classes);
        let secret = || secret::labelled(text, at, self.0, link).map(|span| Kind::Secret.at(span));
        let number = || number::labelled(text, at, self.0, link);
        let place = || address::labelled(text, at, link);
        let name = || person::labelled(text, at, self.expectation(link), link);
        (is(OF_SECRETS).then(secret).flatten())
            .or_else(|| is(OF_NUMBERS).then(number)?)
            .or_else(|| is(OF_PLACES).then(place)?)
            .or_else(|| is(OF_PEOPLE).then(name)?)
    }

    fn expectation(self, link: Link) -> Expectation {
        match link {
            _ if self.0.is(Class::PERSON_LABEL | Class::TITLE) => Expectation::Certain,
            Link::Assigned | Link::Enclosed if self.0.is(Class::ROLE_LABEL) => Expectation::Likely,
            _ => Expectation::Possible,
        }
    }
}
