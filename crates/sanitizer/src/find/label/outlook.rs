//! Cheap tests of what follows a label, since most labels are only words of a sentence.

use super::link::has_sign;
use super::{OF_NUMBERS, OF_PEOPLE, OF_PLACES, OF_SECRETS};
use crate::find::lanes::count_within;
use crate::find::lexicon::Class;
use crate::find::word::Word;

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

/// Whether a value may follow a label that ends with `word`, whatever the label is.
pub(crate) fn may_lead(word: &Word) -> bool {
    // The phrases that end with `code` or `number` are labels of numbers too.
    let may_end_any = word.is(Class::PHRASE_END) & !word.is(Class::NUMBER_WORD);
    let has_digits = count_digits(word) > 0;
    if !(has_digits | may_end_any | word.is(OF_SECRETS | OF_PEOPLE | OF_PLACES)) {
        return false;
    }
    let may_lead = match word.bytes_after() {
        [b' ', b'a'..=b'z', ..] if !word.is(Class::PASSWORD_LABEL) => {
            let is_plain = |next: Word| {
                // A token may start with a word: `live_8f3a`.
                let ends = matches!(next.bytes_after(), [b' ' | b'\n', ..] | [_, b' ', ..]);
                ends && next.is(Class::ORDINARY) && !next.is(LEADS_ON)
            };
            (word.is(OF_NUMBERS | Class::PHRASE_END) & has_digits)
                || !Word::at(word.text, word.end + 1).is_some_and(is_plain)
        }
        [b'.', b' ' | b'\n', ..] => word.is(Class::ABBREVIATION) || word.end - word.start == 1,
        [b',' | b';', ..] => false,
        [b'(' | b'.', b')' | b'a'..=b'z', b'a'..=b'z' | b')' | b',', ..] => word.is(OF_SECRETS),
        // These may start the arguments of a call.
        [b'(' | b'"' | b'\'', ..] if may_end_any || word.is(OF_SECRETS) => true,
        [
            b'\n' | b'\r' | b'"' | b'\'' | b'`' | b'.' | b'/' | b'(' | b')' | b'[' | b']' | b'}',
            ..,
        ] => has_sign(word),
        _ => true,
    };
    may_lead || count_within::<MAX_QUESTION>(word.text.as_bytes(), word.end, b'?', b'?') > 0
}

/// Whether the label is only of numbers, and too few digits follow `word` to make one.
pub(super) fn lacks_digits(word: &Word, label: Class) -> bool {
    let fewest = match label {
        _ if label.is(OF_SECRETS | OF_PEOPLE | OF_PLACES) => return false,
        _ if label.is(Class::BIRTH_LABEL | Class::COORDINATES_LABEL) => 1,
        _ if label.only(OF_NUMBERS) == Class::PHONE_CUE => 7,
        _ => 2,
    };
    count_digits(word) < fewest
}

fn count_digits(label: &Word) -> u8 {
    count_within::<REACH>(label.text.as_bytes(), label.end, b'0', b'9')
}
