//! Cheap tests of what follows a label, since most labels are only words of a sentence.

use super::link::has_sign;
use super::{ANY_LABEL, OF_NUMBERS, OF_PEOPLE, OF_PLACES, OF_SECRETS};
use crate::find::lanes::{any_within, count_within, padded};
use crate::find::lexicon::Class;
use crate::find::patterns::patterns;
use crate::find::word::{Shape, Word};

/// The labels of what needs no digit.
const OF_OTHERS: Class = Class::union(&[OF_SECRETS, OF_PEOPLE, OF_PLACES]);
/// How far from its label a number may stand.
const REACH: usize = 80;
/// How far from its label a question may end.
pub(super) const MAX_QUESTION: usize = 32;

/// The everyday words that a value, or the way to one, may start with.
const LEADS_ON: Class = Class::union(&[
    Class::FILLER,
    Class::NUMBER_WORD,
    Class::ANY_NAME,
    Class::PARTICLE,
    Class::STREET_BEFORE,
]);

patterns! {
    /// What comes directly after a label.
    struct Sequel(3 bytes);
    WORD = [b' ', b'a'..=b'z', _];
    CAPITAL = [b' ' | b'-', b'A'..=b'Z', _];
    HYPHENATED = [b'-', b'a'..=b'z', _];
    JOINED = [b'_', b'A'..=b'Z' | b'a'..=b'z', _];
    HUMP = [b'A'..=b'Z', _, _];
    /// Not a row of dots, which leads to a value on a form.
    STOP = [b'.', 0..=b'-' | b'/'.., _];
    DEAD_END = [b',' | b';' | b'/' | b'`' | b'[' | b'}', _, _];
    CALL = [b'(' | b'.', b')' | b'a'..=b'z', b'a'..=b'z' | b')' | b','];
    /// These may start the arguments of a call.
    OPENING = [b'(' | b'"' | b'\'', _, _];
    MARK = [b'\n' | b'\r' | b'"' | b'\'' | b'.' | b'(' | b')' | b']', _, _];
}

/// Whether a value may follow a label that ends with `word`, whatever the label is.
#[inline(always)]
pub(crate) fn may_lead(word: &Word) -> bool {
    let bytes = word.text.as_bytes();
    let has_digits = any_within::<REACH>(bytes, word.end, b'0', b'9');
    let is_asked = any_within::<MAX_QUESTION>(bytes, word.end, b'?', b'?');
    let sequel = Sequel::of(padded(bytes, word.end));
    let is_short = word.is(Class::ABBREVIATION) | (word.end - word.start == 1);
    let is_cut = sequel.is(Sequel::DEAD_END)
        | sequel.is(Sequel::STOP) & !is_short
        | sequel.is(Sequel::CALL) & !word.is(OF_SECRETS);
    (has_digits | may_end_any(word) | word.is(OF_OTHERS)) & (is_asked | !is_cut)
        && (is_asked || leads_on(word, sequel, has_digits))
}

/// The phrases that end with `code` or `number` are all labels of numbers.
fn may_end_any(word: &Word) -> bool {
    word.is(Class::PHRASE_END) & !word.is(Class::NUMBER_WORD)
}

fn leads_on(word: &Word, sequel: Sequel, has_digits: bool) -> bool {
    let may_be_secret = word.is(OF_SECRETS) | may_end_any(word) & !word.is(ANY_LABEL);
    let is_identifier = sequel.is(Sequel::JOINED | Sequel::HUMP) & !may_be_secret;
    let is_everyday = word.is(Class::TERSE)
        & !word.is(Class::ADDRESS_LABEL)
        & (word.shape != Shape::Upper)
        & sequel.is(Sequel::WORD | Sequel::CAPITAL | Sequel::HYPHENATED);
    if is_everyday & !has_digits {
        false
    } else if is_identifier | is_everyday {
        let next = Word::part_at(word.text, word.end + usize::from(!sequel.is(Sequel::HUMP)));
        next.is_some_and(|next| {
            next.is(Class::NUMBER_WORD) | next.is(Class::FILLER) & is_identifier
        })
    } else if sequel.is(Sequel::WORD) & !word.is(Class::PASSWORD_LABEL) {
        (word.is(OF_NUMBERS | Class::PHRASE_END) & has_digits)
            || !Word::at(word.text, word.end + 1).is_some_and(|next| is_plain(&next))
    } else {
        let may_call = sequel.is(Sequel::OPENING) & (may_end_any(word) | word.is(OF_SECRETS));
        let needs_sign = sequel.is(Sequel::MARK) & !sequel.is(Sequel::STOP | Sequel::CALL);
        may_call | !needs_sign || has_sign(word)
    }
}

fn is_plain(word: &Word) -> bool {
    // A token may start with a word: `live_8f3a`.
    let ends = matches!(word.bytes_after(), [b' ' | b'\n', ..] | [_, b' ', ..]);
    ends && word.is(Class::ORDINARY) && !word.is(LEADS_ON)
}

/// Whether the label is only of numbers, and too few digits follow `word` to make one.
pub(super) fn lacks_digits(word: &Word, label: Class) -> bool {
    let fewest = match label {
        _ if label.is(OF_OTHERS) => return false,
        _ if label.is(Class::BIRTH_LABEL | Class::COORDINATES_LABEL) => 1,
        _ if label.only(OF_NUMBERS) == Class::PHONE_CUE => 7,
        _ => 2,
    };
    count_within::<REACH>(word.text.as_bytes(), word.end, b'0', b'9') < fewest
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry of the vocabulary, with its class and that of its last word.
    fn entries() -> impl Iterator<Item = (&'static str, Class, Class)> {
        let lines = include_str!("../../../data/vocabulary.txt").lines();
        let entries =
            lines.filter(|line| !line.starts_with(['#', '['])).flat_map(str::split_whitespace);
        entries.map(|entry| (entry, Class::of(entry), Class::of(entry.rsplit('_').next().unwrap())))
    }

    #[test]
    fn only_labels_of_numbers_end_with_a_number_word() {
        let numbered = || entries().filter(|(.., last)| last.is(Class::NUMBER_WORD));
        assert!(numbered().any(|(_, class, _)| class.is(OF_NUMBERS)));
        for (entry, class, _) in numbered() {
            assert!(!class.is(OF_OTHERS), "{entry}");
        }
    }

    #[test]
    fn no_label_of_a_secret_ends_with_a_label_of_something_else() {
        for (entry, _, last) in entries().filter(|(_, class, _)| class.is(OF_SECRETS)) {
            assert!(last.is(OF_SECRETS) || !last.is(ANY_LABEL), "{entry}");
        }
    }

    #[test]
    fn no_label_of_an_address_ends_with_a_terse_label_of_something_else() {
        for (entry, _, last) in entries().filter(|(_, class, _)| class.is(Class::ADDRESS_LABEL)) {
            assert!(last.is(Class::ADDRESS_LABEL) || !last.is(Class::TERSE), "{entry}");
        }
    }
}
